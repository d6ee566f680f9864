"""Finding secrets that have no known shape, by the name that stands near them.

Two rules, for any language. A random-looking word soon after a name such as `token`, or said to be one, is a
secret. So is a value that is assigned to such a name, unless it reads as code, a placeholder or plain words.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from graphbench.model.searching import searchable, searcher

_STEMS = (
    b"key",
    b"token",
    b"secret",
    b"pass",
    b"pwd",
    b"auth",
    b"credential",
    b"webhook",
    b"cookie",
    b"_pat",
)
_WORD = (
    "(?i-u:keys?|token|secrets?|pass(?:word|wd|phrase)?|pwd"
    "|auth(?:orization)?|credentials?|webhook|cookie|_pat)"
)
_MIXED = "[A-Za-z][0-9]+[A-Za-z]|[0-9][A-Za-z]+[0-9]|(?:[A-Z][a-z]{1,2}){3}[A-Z]|[a-z][A-Z]{2,}[a-z]"
"""Changes between cases and digits that nearly every random word has, and few names do."""

_SPACE = r"(?:[ \t]|\\{1,2}t)"
_BREAK = rf"(?:\r?\n|(?:\\{{1,2}}r)?\\{{1,2}}n)(?:[ \t]*[0-9]+(?:→|:|{_SPACE}))?"  # with its line number
_QUOTE = r"""\\{0,3}["'`]"""
_PUNCTUATION = rf"(?:{_SPACE}|{_QUOTE}|[!-/:-@\[\]^_`{{-~])"
_NEXT_LINE = rf"(?:[:=(>|\[{{,\\-] *{_BREAK}|{_BREAK}{_PUNCTUATION}*(?i-u:value|default))"
_GAP = rf"(?:{_NEXT_LINE}|{_PUNCTUATION})"
_FIRST_GAP = rf"{_NEXT_LINE}|{_SPACE}|{_QUOTE}|[:=(),>\]|*]"  # not what goes on in a path, or in Base64
_TYPE = r"(?: ?: ?[&A-Za-z][A-Za-z0-9_.&'<>\[\]| ]{0,30}| [a-z]{3,6} )"
_ASSIGN = (
    rf"(?:{_QUOTE})?[\])]?(?:{_TYPE}?{_SPACE}*(?:[:?]?=|=>|<-)|{_SPACE}*:|>){_SPACE}*"
    rf"|(?:{_QUOTE}|{_BREAK})[ \t,]*(?:{_BREAK}[ \t]*)?(?:{_QUOTE})?value(?:{_QUOTE})? ?[:=] *"  # name, value
    rf"|{_QUOTE}, *|\(|{_SPACE}+"
)
_LEADS_TO = (  # from a value to its name, as in `V  # API key` or `echo V | docker login --password-stdin`
    rf"(?:{_QUOTE})?[,;)]?(?:{_SPACE}*(?:#|//|[|>]|[=!]==?|[=-]>)| is| as|(?:{_BREAK}|{_SPACE})*"
    rf"(?:{_QUOTE})?(?:name|key)(?:{_QUOTE})? ?[:=])[A-Za-z0-9 \\\"'./_~$:-]"
)

HINT = (
    rf"{_WORD}(?:[A-Z0-9_-][A-Za-z0-9_-]*)?(?:{_FIRST_GAP})(?:{_GAP}*[A-Za-z0-9]+{_GAP}){{0,4}}"
    rf"{_GAP}*[A-Za-z0-9+/_.=-]*(?:{_MIXED})"
    rf"|{_WORD}[0-9]?(?:{_ASSIGN})(?:{_QUOTE})?(?:[!#-&(-~]*[0-9]|[A-Za-z]{{16}})"
    rf"|(?:(?i-u:pass(?:word|wd|phrase)|pwd)|_PASS|SECRET)[0-9]?(?:{_ASSIGN})[!-~]"
    rf"|(?:{_MIXED})[A-Za-z0-9+/_=-]*{_LEADS_TO}+{_WORD}"
)
"""Found in every text that holds such a secret. Rust's engine runs it."""


def _python(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("(?i-u:", "(?i:"))


_NAME = _python(rf"({_WORD})(?![a-z])(?:(?<![A-Z])|(?![A-Z]))[0-9]?([A-Za-z0-9_-]{{0,40}}+)")
_QUALIFIER = re.compile(r"[A-Za-z0-9_-]*\Z")
_HARMLESS = re.compile(
    r"(?:cache|sort|primary|foreign|partition|public|pub|idempotency|row|mon|hot)[_-]?key|key_?error"
    r"|(?:by|com|sur|must|to)[_-]?pass|^-*pass$|^(?-i:(?:OLD)?PWD)$"
    r"|[_-](?:id|hash|sha\d*|digest|path|file|dir)$",
    re.IGNORECASE,
)
_PASSWORD = re.compile(r"(?:(?i:pass(?:word|wd|phrase)|pwd)|_PASS|SECRET)\d?$")
_CREDENTIAL = re.compile(
    r"(?:(?i:(?:api|access|secret|private|signing|encryption|license|master|account)[_-]?key"
    r"|token|secret|auth|authorization|credentials?|webhook|_pass|_pat)|_KEY)\d?$"
)

_ASSIGNED = _python(
    rf"(?P<how>{_ASSIGN})(?:[bru]?(?P<quote>{_QUOTE})"
    r"(?P<quoted>(?:(?!(?P=quote))(?:[^\\\n]|\\.)){4,400}+)(?P=quote)"
    r"""|(?P<bare>[^\s"'`\\]{4,}+))"""
)
_NEAR = _python(rf"(?={_FIRST_GAP})(?:{_GAP}{{1,80}}+[A-Za-z0-9]{{1,24}}+){{0,4}}{_GAP}{{1,80}}+")
_BEFORE = _python(rf"(?<![\w+/-])(?:(?<=\\)[nrt])?+([\w+/-]{{16,}}+=*){_LEADS_TO}{{1,48}}\Z")
_IS_AN_ID = _python(
    rf"(?<![\w-])(?i-u:(?:tool_use_|call_)?id|rev|commit|sha|git [a-z-]+)(?:{_QUOTE}|[ :=])+\Z"
)
_RUN = re.compile(r"(?:\\+[nrt])?+([A-Za-z0-9+/_-][A-Za-z0-9+/_.~-]*+=*)")
_PIECE = re.compile("[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_HEX = re.compile("[0-9a-f-]+|[0-9A-F-]+")
_IS_MIXED = re.compile(_MIXED)
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$[A-Za-z_][A-Za-z_]*\d?$|\$[A-Z_0-9]+$|\{\{|\{[\w.]*\}|%\(?\w+[%)]|<[\w -]+>"
    r"|\[redacted|[*x.…]+$|~?/[a-z]+/|\.\.?/"
    r"|(?i:none|null|true|false|undefined|required|optional|string"
    r"|your[_ -].*|(?:.*[_ -])?password(?:[_ -]\D*)?)$"
)
_CODE = re.compile(
    r"[&*!(\[{-]*[A-Za-z_]+(?:(?:\d{0,3}[a-z_]*(?:\.|::|->)[A-Za-z_]{3})"  # a member
    r"|\d{0,3}[(\[<][\w&()\[\]]*(?:$|[.,;>])|[,;:)\]}?]*$)"  # a call, an index or a type; a variable
)
_WORDS = re.compile(r"(?:(?:[A-Za-z]{1,15}\d{0,3}|\d{1,4})(?:[\s_./:,=-]+|$)){2,}+")
_SHORTEST_RANDOM, _SHORTEST_ASSIGNED = 16, 8
_SHORTEST_UNSPEAKABLE = 24
_LOOKED_AT, _BLOCK = 200, 4096


def named_secrets(text: str) -> list[tuple[int, int]]:
    """The start and end of each. They may overlap."""
    spans: list[tuple[int, int]] = []
    for offset in range(0, len(text), _BLOCK):  # Python reads only the blocks that Rust suspects.
        block = text[max(0, offset - _LOOKED_AT) : offset + _BLOCK + 2 * _LOOKED_AT]
        if searcher(HINT)(searchable(block)):
            spans += _in_block(text, offset)
    return spans


def random_words(text: str) -> set[str]:
    """Whatever their name. Base64 counts whole, and each step of a path by itself too.

    Names such as `qwen3-235b-a22b-fp8` have short pieces too, but no long stretch without a hyphen.
    """
    runs = {match[1] for match in _RUN.finditer(text)}
    words = runs.union(*(re.split("[/.]", run) for run in runs))
    return {word for word in words if _is_random(word) and re.search("[A-Za-z0-9]{11}", word)}


def _in_block(text: str, offset: int) -> Iterator[tuple[int, int]]:
    lowered = text[offset : offset + _BLOCK + 16].encode("ascii", "replace").lower()  # a byte a character
    for stem in _STEMS:
        spans: list[tuple[int, int]] = []
        place = lowered.find(stem)
        while place >= 0:
            is_in_a_secret = any(start <= offset + place < end for start, end in spans[-2:])
            if not is_in_a_secret and (name := _NAME.match(text, offset + place)):
                spans += _secrets_of(text, name)
            place = lowered.find(stem, place + len(stem))
        yield from spans


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    return _NAME.search(name) is not None


def _secrets_of(text: str, found: re.Match[str]) -> Iterator[tuple[int, int]]:
    start, end = found.span()
    qualifier = _QUALIFIER.search(text[max(0, start - 24) : start])
    name = (qualifier[0] if qualifier else "") + found[0]
    if _HARMLESS.search(name) or _is_random(name):  # Base64 holds every short word, sooner or later.
        return
    before = _BEFORE.search(text, max(0, start - _LOOKED_AT), start)
    if before and _is_random(before[1]) and not _IS_AN_ID.search(text, before.start(1) - 40, before.start(1)):
        yield before.span(1)
    if (value := _ASSIGNED.match(text, end, end + 4096)) and _is_secret(name, value):
        if value["quoted"]:
            yield value.span("quoted")
        else:
            yield value.start("bare"), value.start("bare") + len(_bare(value))
        return
    if near := _NEAR.match(text, end, end + _LOOKED_AT):
        for run in _RUN.finditer(text, end, near.end() + 4096):
            if run.start() > near.end():
                break
            if _is_random(run[1]):
                yield run.span(1)
                return


def _bare(value: re.Match[str]) -> str:
    """Without the syntax that follows it: a closing tag, the rest of a query, a comma."""
    return re.split(r"</|[&;][\w ]+=|[,;)}]+$", value["bare"], maxsplit=1)[0]


def _is_secret(name: str, found: re.Match[str]) -> bool:
    is_password = _PASSWORD.search(name) is not None
    if not is_password and not _CREDENTIAL.search(name):
        return False
    value, how = found["quoted"] or _bare(found), found["how"]
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return False
    has_digit = any(map(str.isdigit, value))
    # As a shell or a settings file has it, where a bare word is no variable.
    is_setting = name.startswith("--") or (name.isupper() and (how == "=" or how.endswith(": ")))
    if found["bare"] and not is_setting:
        if how == "(" or "," in how or _CODE.match(value):
            return is_password and how.strip() == ":" and re.fullmatch("[a-z]{8,}", found["bare"]) is not None
        if how.isspace() and not (is_password and has_digit and not value[0].isdigit()):
            return False
    if is_password and (is_setting or not how.endswith(", ") or has_digit):
        return value[0] != "-" or not how.isspace()
    if len(value) < _SHORTEST_ASSIGNED or " " in value or _WORDS.fullmatch(value):
        return False
    return (has_digit and not value.isdigit()) or _is_random(value) or _is_one_long_word(value)


def _is_one_long_word(value: str) -> bool:
    return len(value) >= _SHORTEST_RANDOM and _PIECE.fullmatch(value) is not None


def _is_random(word: str) -> bool:
    """Names and paths fall into words. Random letters and digits fall into pieces of two or three."""
    if len(word) < _SHORTEST_RANDOM or not _IS_MIXED.search(word):
        return False
    pieces = _PIECE.findall(word)
    longest = 3.4 if any(map(str.isdigit, word)) else 2.8  # on average; getValueByQName has 3
    if len(word) >= _SHORTEST_UNSPEAKABLE and _is_unspeakable(word):
        longest = 5  # by chance, one in a thousand has pieces as long as a name's
    return bool(_HEX.fullmatch(word)) or 0.8 * len(word) < sum(map(len, pieces)) < longest * len(pieces)


def _is_unspeakable(word: str) -> bool:
    """More capitals and fewer vowels than words have."""
    capitals, vowels = (len(re.findall(letters, word)) / len(word) for letters in ("[A-Z]", "(?i)[aeiou]"))
    return 0.22 < capitals < 0.8 and vowels < 0.3
