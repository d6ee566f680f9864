"""What hidden tests need and an agent could only guess: the names and texts that the fix brings in.

It reads any language by its words, strings and comments, without parsing it.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

_PROSE = re.compile(r"(?i)\.(md|markdown|rst|txt|adoc|lock)$|(^|/)(docs?|examples?)/|(^|/)[A-Z]+$|-lock\.")
_HASH_COMMENTS = (".py", ".pyi", ".sh", ".bash", ".rb", ".pl", ".pm", ".t", ".r", ".ex", ".exs")
_SLASH_COMMENTS = (
    *(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".go", ".rs", ".java", ".kt", ".scala"),
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".swift", ".php", ".dart"),
)
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_LONG = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\''''
_HASH_TOKEN = re.compile(rf"(?m)(?P<comment>#.*|^[ \t]*r?(?:{_LONG})[ \t]*$)|{_LONG}|{_QUOTED}")
_SLASH_TOKEN = re.compile(
    rf"(?P<comment>//.*|/\*(?s:.*?)\*/)|`[^`]*+`|{_QUOTED}|(?<=[(,] )/[^/\n]+/|(?<=\()/[^/\n]+/"
)
_NAME = re.compile(r"(?<![\w$])[^\W\d][\w$]*")
_USE = re.compile(
    r"(?:\.|::|->)\s*(\w+)|\b(\w+)\s*\(|[(,{]\s*(\w+)\s*(?:=(?![=>])|:)"
    r"|\b(?:import|use)\s+(\([^)]*\)|\{[^}]*\}|.*)|(\{[^{}]*\})\s*=\s*require"
)
_FUNCTION = r"\b(?:def|function\*?|fn|func(?: \([^)\n]*\))?)\s+"
_DECLARES = rf"(?:{_FUNCTION}|\b(?:class|struct|enum|trait|interface)\s+)"
_DEFINITION = re.compile(rf"{_DECLARES}(\w+)")
_VARIABLE = re.compile(
    r"(?m)^(?:export |pub )?(?:(?:const|let|var|static|type) )?(\w+)\s*(?::[^=\n]+)?=(?!=)"
    r"|^[ \t]*(?:(?:async|static|get|set|public) )*(\w+)\([^()\n]*\)[^(){};\n]*\{"
    r"|\b(?:self|this|exports|prototype)\.(\w+)\s*(?::[^=\n]+)?=(?!=)"
    r"|^    (\w+): \w.*[^,\n]$|^    ([A-Z]\w*) = "
)
_SIGNATURE = re.compile(rf"{_FUNCTION}(\w+)\s*\(((?:[^()]|\([^()]*\))*+)\)")
_PARAMETER = re.compile(r"(?:^|,)\s*(\w+)\s*(?=[:=,]|$)")
_LOCAL = re.compile(rf"(?m)(?:{_DECLARES}|\b(?:const|let|var)\s+|^[ \t]*(?=\w+ = ))(\w+)")
_ASSERTION = re.compile(r"\b(?:assert|expect\()")
_EXPECTED = re.compile(
    rf"(?:== \[?|(?:startswith|endswith|toBe|toEqual|toContain|toThrow)\()({_QUOTED})|({_QUOTED}) in "
)
_HOLE = re.compile(r"\$?\{[^{}]*\}|%[-#\d.]*[a-z]|\\[ntrsdwb][*+?]?|\.[*+]\??|\n")
_WORD = re.compile(r"-{0,2}\w+(?:[-'.]\w+)*")
_CONDITION = re.compile(r"\b(?:if|elif|elsif|unless|while|case|when|except|catch|rescue|and|or)\b|&&|\|\|")
_MOST_BYTES = 1024 * 1024


@dataclass(frozen=True, order=True)
class Need:
    kind: Literal["module", "name", "text"]
    name: str
    path: str
    """The file that has it."""
    signature: str = ""

    @property
    def is_private(self) -> bool:
        """No prompt should have to ask for it, so the tests are of one solution and not of behaviour."""
        if self.kind == "text":
            return False
        name = _module_name(self.name) if self.kind == "module" else self.name
        is_unexported = self.kind == "name" and self.path.endswith(".go") and name[0].islower()
        return is_unexported or (name.startswith("_") and not name.endswith("__"))


class _Source(NamedTuple):
    code: str
    """Without comments, and with its strings empty."""
    strings: frozenset[str]


def unnamed_interface(
    prompt: str, parent: Mapping[str, bytes], fix: Mapping[str, bytes], tests: Mapping[str, bytes]
) -> list[Need]:
    """`fix` and `tests` hold the files that they change or add, as these are afterwards."""
    known_texts = [prompt.encode(), *(data for data in parent.values() if b"\0" not in data[:8000])]

    @cache
    def is_known(text: str) -> bool:
        written = text.encode()
        whole = re.compile(rb"%b(?!\w)(?<!\w%b)" % ((re.escape(written),) * 2))
        return any(written in data and whole.search(data) for data in known_texts)

    used, keywords, expected = _needed_by(tests, parent)
    used_before = {name for path in tests for name in _NAME.findall(_read(path, parent.get(path, b"")).code)}
    needs: dict[str, Need] = {}
    for path in sorted(path for path in fix if path not in tests and not _PROSE.search(path)):
        before, after = _read(path, parent.get(path, b"")), _read(path, fix[path])
        module = _module_name(path)
        if path not in parent and _is_code(path) and module in used and not _says(prompt, module):
            needs[path] = Need("module", path, path)
        defined = set(_DEFINITION.findall(after.code)).difference(_DEFINITION.findall(before.code))
        is_new = set(_NAME.findall(after.code)).difference(_NAME.findall(before.code))
        declared = defined | (is_new & {name for match in _VARIABLE.findall(after.code) for name in match})
        signatures, earlier = _parameters(after.code), _parameters(before.code)
        # A common word is somewhere in any project, so for a declaration only the prompt can name it.
        for name in sorted(declared & used):
            is_inner = not re.search(rf"(?m)^(?:\w+ )*{name}\b", after.code)
            if not _says(prompt, name) and not (is_inner and name in used_before):
                signature = f"{name}({', '.join(signatures[name])})" if name in signatures else ""
                needs[name] = Need("name", name, path, signature)
        for function, parameters in signatures.items():
            for name in keywords.intersection(parameters).difference(earlier.get(function, ())):
                if function not in needs and not _says(prompt, name) and _is_called(function, used):
                    needs.setdefault(name, Need("name", name, path, f"{function}(..., {name}=)"))
        # Elsewhere, a key or a property needs no declaration. In Python such a name is a library's.
        for name in () if path.endswith(".py") else sorted(is_new & used):
            if not is_known(name):
                needs.setdefault(name, Need("name", name, path))
        for text in _shared_texts(expected, after.strings - before.strings):
            if not is_known(text):
                needs.setdefault(text, Need("text", text, path))
    for path, data in tests.items():
        for text in _asserted_sentences(parent.get(path, b""), data):
            if not is_known(text):
                needs.setdefault(text, Need("text", text, path))
    texts = [need.name for need in needs.values() if need.kind == "text"]
    return sorted(
        need
        for need in needs.values()
        if need.kind != "text" or not any(need.name in other and need.name != other for other in texts)
    )


def as_prompt(needs: Iterable[Need]) -> str:
    """The paragraph that tells an agent of them."""
    forms = {"module": "the new file `{0.name}`", "text": "the text `{0.name}`"}
    lines = (
        forms[need.kind].format(need)
        if need.kind in forms
        else f"`{need.signature or need.name}` in `{need.path}`"
        for need in needs
    )
    return "The tests expect these names and texts, exactly:\n" + "".join(f"- {line}\n" for line in lines)


def added_conditions(parent: Mapping[str, bytes], fix: Mapping[str, bytes]) -> int:
    """Each is a case that the fix's author thought of, and that a test may check. Moved code adds none."""
    before, after = (
        sum(
            len(_CONDITION.findall(_read(path, data).code))
            for path, data in files.items()
            if not _PROSE.search(path)
        )
        for files in (parent, fix)
    )
    return max(0, after - before)


def _needed_by(tests: Mapping[str, bytes], parent: Mapping[str, bytes]) -> tuple[set[str], ...]:
    """In the tests' new lines: the names that they use and do not define, keyword arguments, and strings."""
    used, own, keywords, strings = (set[str]() for _ in range(4))
    for path, data in tests.items():
        before, after = _read(path, parent.get(path, b"")), _read(path, data)
        old_lines = set(before.code.splitlines())
        new_code = "\n".join(set(after.code.splitlines()) - old_lines)
        keywords.update(re.findall(r"(\w+)=(?!=)", new_code))
        strings |= (added := after.strings - before.strings)
        # As in `patch("shop.tax._rate")`, `setattr(tax, "_rate", 0)` and `require("../lib/tax")`.
        paths = (text for text in added if re.fullmatch(r"_\w+|[\w.-]*(?:[./][\w-]+)+", text))
        quoted = {name for text in paths for name in re.findall(r"[\w-]+", text)}
        uses = {name for match in _USE.findall(after.code) for name in _NAME.findall(" ".join(match))}
        members = set(re.findall(r"(?<!self)\.(\w+)|[(,]\s*(\w+)=", after.code))
        own |= set(_LOCAL.findall(after.code)) - {name for pair in members for name in pair}
        used |= uses.intersection(_NAME.findall(new_code)) | quoted
    return used - own, keywords, strings


def _asserted_sentences(before: bytes, after: bytes) -> Iterator[str]:
    """Wording that the fix puts together from pieces, so that no string of its own shows it."""
    old, lines = (data[:_MOST_BYTES].decode(errors="replace").splitlines() for data in (before, after))
    inputs = "\n".join(line for line in lines if not _ASSERTION.search(line))
    for line in sorted(set(lines).difference(old)):
        for match in _EXPECTED.finditer(line) if _ASSERTION.search(line) else ():
            for text in (match[1] or match[2])[1:-1].split("\\n"):
                is_plain = text.isprintable() and not re.search(r"[\\{]", text)
                if is_plain and len(text.split()) >= 3 and re.search("[a-z]{3}", text) and text not in inputs:
                    yield text


def _read(path: str, data: bytes) -> _Source:
    text = "" if len(data) > _MOST_BYTES or b"\0" in data else data.decode(errors="replace")
    if not _is_code(path):  # a template, a snapshot or a table of messages
        return _Source("", frozenset(text.splitlines()))
    strings = set()

    def take(token: re.Match[str]) -> str:
        if token["comment"]:
            return ""
        strings.add(token[0].strip(token[0][0]))
        return '""'

    code = (_HASH_TOKEN if path.lower().endswith(_HASH_COMMENTS) else _SLASH_TOKEN).sub(take, text)
    return _Source(code, frozenset(strings))


def _is_code(path: str) -> bool:
    return path.lower().endswith((*_HASH_COMMENTS, *_SLASH_COMMENTS))


def _module_name(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    return posixpath.basename(re.sub(r"/(?:__init__|index|mod)$", "", stem))


def _says(prompt: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", prompt) is not None


def _parameters(code: str) -> dict[str, list[str]]:
    """Of each function. Those of one name, as methods of two classes are, count as one."""
    found: dict[str, list[str]] = {}
    for function, inside in _SIGNATURE.findall(code):
        names = [*found.get(function, ()), *_PARAMETER.findall(_flat(inside).strip())]
        found[function] = [name for name in dict.fromkeys(names) if name not in ("self", "cls")]
    return found


def _is_called(function: str, used: set[str]) -> bool:
    return function in used or function in ("__init__", "__new__", "__call__")


def _flat(parameters: str) -> str:
    return re.sub(r"\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]|\([^()]*\)|<[^<>]*>", "", parameters)


def _shared_texts(expected: Iterable[str], given: Iterable[str]) -> Iterator[str]:
    """The longest runs of words that a test's string has in common with one of the fix's."""
    pieces = {piece.strip() for text in given for piece in _HOLE.split(text)}
    haystack = "\n".join(pieces).replace("\\", "")
    words_given = set(_WORD.findall(haystack))
    for piece in sorted(
        {piece.replace("\\", "").strip() for text in expected for piece in _HOLE.split(text)}
    ):
        words, start = list(_WORD.finditer(piece)), 0
        while start < len(words):
            end = start
            while (
                end < len(words)
                and words[end][0] in words_given
                and piece[words[start].start() : words[end].end()] in haystack
            ):
                end += 1
            text = piece[words[start].start() : words[end - 1].end()] if end > start else ""
            is_whole = end - start == len(words)
            # A few common words are shared by chance, unless they are all that one side says.
            if len(text) >= 4 and (is_whole or text in pieces or end - start >= 4):
                yield piece if is_whole and piece in haystack else text
            start = max(end, start + 1)
