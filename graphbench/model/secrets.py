"""Finding keys and tokens in text, and hiding them, people's account names and the user's own patterns."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from graphbench.model.errors import GraphbenchError
from graphbench.model.named_secrets import HINT, named_secrets, names_a_secret
from graphbench.model.searching import AFTER_ESCAPE, searchable, searcher
from graphbench.model.user_names import users_hint, without_users

MARK = "[redacted]"

_ALNUM = "[A-Za-z0-9]"
_BODY = "[A-Za-z0-9_-]"
_BASE64 = r"(?:[A-Za-z0-9+/]|\\/)"
_WORD_START = f"(?:(?<!{_ALNUM})|{AFTER_ESCAPE})"
_PEM_START = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM_LINE = f'[^"]{{0,120}}?{_BASE64}{{40,}}+=*'
_VALUE = "[A-Za-z0-9+/_.=-]"


@dataclass(frozen=True)
class _Shape:
    kind: str
    hint: str
    """Found in every text that holds the shape. Rust's engine runs it, so it has no look-arounds."""
    exact: str | None = None
    """By default the hint, at the start of a word. If it has a group, only that is secret."""
    certain: bool = True
    """Whether it fails a check. A guess from context is hidden, but may well be a fixture in the corpus."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.exact or f"{_WORD_START}(?:{self.hint})")


# Each pattern either fails within a bounded distance or cannot start again in what it scanned.
_SHAPES = (
    _Shape("Anthropic API key", f"sk-ant-{_BODY}{{16,}}"),
    _Shape("OpenAI API key", f"sk-(?:proj|svcacct|admin|None)-{_BODY}{{16,}}"),
    _Shape("API key", f"sk-(?:[a-z0-9]{{1,12}}-){{0,2}}{_ALNUM}{{20}}{_BODY}*"),
    _Shape("API key", f"(?:gsk_|xai-|pplx-){_ALNUM}{{40,}}"),
    _Shape("GitHub token", f"gh[pousr]_{_ALNUM}{{30,}}|github_pat_[A-Za-z0-9_]{{40,}}"),
    _Shape("GitLab token", f"glpat-{_BODY}{{20,}}"),
    _Shape(
        "AWS access key",
        r"A[KS]IA[A-Z0-9]{16}(?:[^A-Za-z0-9]|$)",
        rf"{_WORD_START}A[KS]IA[A-Z0-9]{{16}}(?!{_ALNUM})",
    ),
    _Shape("Google API key", f"AIza{_BODY}{{35,}}"),
    _Shape("Google OAuth token", rf"ya29\.{_BODY}{{30}}[A-Za-z0-9_.-]*"),
    _Shape("Slack token", "xox[abeprs]-[0-9][A-Za-z0-9-]{16,}"),
    _Shape("Stripe key", f"[sr]k_live_{_ALNUM}{{20,}}"),
    _Shape("Stripe webhook secret", f"whsec_{_BASE64}{{32,}}"),
    _Shape("Slack token", "xapp-[0-9]-[A-Za-z0-9-]{30,}"),
    _Shape(
        "Slack webhook",
        r"hooks\.slack\.com",
        rf"hooks\.slack\.com\\?/(?:services|workflows|triggers)\\?/(?!T0{{8}})({_BASE64}{{40,}})",
    ),
    _Shape(
        "Discord webhook",
        r"discord(?:app)?\.com",
        rf"discord(?:app)?\.com\\?/api\\?/webhooks\\?/[0-9]{{17,20}}\\?/({_BODY}{{60,}})",
    ),
    _Shape("Google OAuth secret", f"GOCSPX-{_BODY}{{28,}}"),
    _Shape("SendGrid key", rf"SG\.{_BODY}{{22}}\.{_BODY}{{43,}}"),
    _Shape("access token", f"(?:dop_v1_|shpat_|sbp_|lin_api_|lsv2_pt_|dckr_pat_|glsa_|ATATT3){_BODY}{{27,}}"),
    _Shape("Hugging Face token", f"hf_{_ALNUM}{{34,}}"),
    _Shape("npm token", f"npm_{_ALNUM}{{36,}}"),
    _Shape("PyPI token", f"pypi-AgE{_BODY}{{40,}}"),
    _Shape(
        "JSON Web Token",
        rf"\.eyJ{_BODY}{{8}}",
        rf"(?:(?<!{_BODY})|{AFTER_ESCAPE})eyJ{_BODY}{{8,}}+\.eyJ{_BODY}{{8,}}+\.{_BODY}{{8,}}",
    ),
    _Shape(
        "private key",
        _PEM_START,
        # Lines may carry numbers or file names, and the end may have been cut off.
        f'{_PEM_START}{_PEM_LINE}(?:(?:(?!-----)[^"])*+-----END [A-Z ]{{0,40}}-----|(?:{_PEM_LINE})*+)',
    ),
    _Shape(
        "bearer token",
        f"[Bb]earer {_VALUE}{{20}}",
        f"[Bb]earer (?={_VALUE}{{0,40}}[0-9])({_VALUE}{{20,}})",
        certain=False,
    ),
    _Shape(
        "password in a URL",
        r"://[A-Za-z0-9_.%+-]*:[!#%&*+,.0-9:;=A-Z^_a-z~-]+@",
        r"://[A-Za-z0-9_.%+-]*+:([!#%&*+,.0-9:;=A-Z^_a-z~-]++)@",
        certain=False,
    ),
    _Shape("Stripe test key", f"[sr]k_test_{_ALNUM}{{20,}}", certain=False),
    _Shape(
        "basic credentials",
        f"Basic {_BASE64}{{8}}",
        rf"""(?i:authorization)[\\"'\]:=, ]{{1,12}}Basic ({_BASE64}{{8,}}+=*)""",
        certain=False,
    ),
    _Shape(
        "password in a command",
        r"""curl [ -~]*(?:-u|--user) [!-9;-~]+:|mysql[ -~]* -p[!-~]""",
        r"""(?:curl [^\n]{0,300}?(?:-u|--user) [^\s:]{1,80}:|mysql[^\n]{0,200}? -p'?)"""
        r"""([^\s$"'\\][^\s"'\\]++)""",
        certain=False,
    ),
)

_ANY_KEY = "|".join(shape.hint for shape in _SHAPES if shape.certain)
_ANY_SHAPE = "|".join(shape.hint for shape in _SHAPES)
TERMINAL_CODE = re.compile(r"(?:\x1b|\\u001[bB])(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
"""As a terminal gets it, and as JSON stores it."""
_COLOUR = r"\x1b|u001[bB]"
_SHORT = 200
_NAME_KEYS = ("name", "Name", "key", "Key")

_Span = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class Secret:
    """Where a key or token stands. It never holds the value, so it is safe to print."""

    kind: str
    line: int
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """The keys and tokens that their shape gives away, in order. JSON may be passed as it is stored."""
    secrets: list[Secret] = []
    line, position = 1, 0
    for start, end, kind in sorted(_spans(text, guesses=False), key=lambda span: (span[0], -span[1])):
        if secrets and start < secrets[-1].end:
            continue
        line += text.count("\n", position, start)
        position = start
        secrets.append(Secret(kind, line, start, end))
    return secrets


@dataclass(frozen=True)
class Redactor:
    """Replaces secrets and matches of `patterns` with MARK, and a home folder with `~`."""

    patterns: tuple[str, ...] = ()
    users: frozenset[str] = frozenset()
    """Account names, which become MARK wherever they stand as a name."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "patterns", tuple(self.patterns))
        for pattern in self.patterns:
            try:
                re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise GraphbenchError(
                    f"the redact pattern '{pattern}' is not a regular expression ({error})",
                    remedy="Use Python's syntax, with a backslash before a literal ( ) [ ] + * or ?.",
                ) from None

    def text(self, text: str) -> str:
        """Redact before cutting or escaping: half a key, or an escaped one, is no longer recognised."""
        return (_redacted_label if len(text) < _SHORT else _redacted)(str(text), self.patterns, self.users)

    def data(self, value: Any, name: str = "") -> Any:
        """A JSON value with every string redacted, keys too. Redacting its serialised text could break it.

        `name` is what the value stands under or after, which may show it to be a secret.
        """
        if isinstance(value, str):
            return self.text(_without_named(value, name) if name and names_a_secret(name) else value)
        if isinstance(value, list | tuple):  # ["--api-key", "..."]
            names = [name, *(_as_name(item, "-") or name for item in value)]
            return list(map(self.data, value, names))
        if not isinstance(value, dict):
            return value
        redacted: dict[Any, Any] = {}
        for key, item in value.items():
            shown = self.data(key)
            if shown in redacted:
                shown = f"{shown} ({len(redacted) + 1})"
            if key in ("value", "Value", "default"):  # {"name": "API_KEY", "value": "..."}
                key = next(filter(None, (_as_name(value.get(one)) for one in _NAME_KEYS)), name)
            redacted[shown] = self.data(item, str(key))
        return redacted


def _as_name(value: Any, prefix: str = "") -> str:
    return value if isinstance(value, str) and len(value) < _SHORT and value.startswith(prefix) else ""


def _without_named(value: str, name: str) -> str:
    quote = next((mark for mark in "\"'`" if mark not in value), '"')
    before = f"{name}={quote}"
    spans = _spans(f"{before}{value}{quote}", guesses=True)
    return _marked(
        value, ((a - len(before), b - len(before), kind) for a, b, kind in spans if a >= len(before))
    )


def _spans(text: str, *, guesses: bool, patterns: tuple[str, ...] = ()) -> Iterator[_Span]:
    """Also what a terminal would show as a secret: `grep --color` puts its codes in the middle of a key."""
    yield from _plain_spans(text, guesses, patterns)
    if not _has_colour(text):
        return
    # For each code: where it stood in the text without codes, and how much was removed up to its end.
    places, removed = [], [0]
    for code in TERMINAL_CODE.finditer(text):
        places.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    for start, end, kind in _plain_spans(TERMINAL_CODE.sub("", text), guesses, patterns):
        yield start + removed[bisect_right(places, start)], end + removed[bisect_left(places, end)], kind


def _has_colour(text: str) -> bool:
    return searcher(_COLOUR)(searchable(text))


def _plain_spans(text: str, guesses: bool, patterns: tuple[str, ...]) -> Iterator[_Span]:
    for pattern in patterns:
        yield from ((*match.span(), pattern) for match in re.finditer(pattern, text) if match[0])
    haystack = searchable(text)
    if guesses and searcher(HINT)(haystack):
        yield from ((start, end, "named secret") for start, end in named_secrets(text))
    if not searcher(_ANY_SHAPE if guesses else _ANY_KEY)(haystack):
        return
    seen: set[int] = set()
    for shape in _SHAPES:
        if (guesses or shape.certain) and searcher(shape.hint)(haystack):
            for match in shape.pattern.finditer(text):
                start, end = match.span(shape.pattern.groups)
                if guesses or start not in seen:  # the first shape to match names it best
                    seen.add(start)
                    yield start, end, shape.kind


def _marked(text: str, spans: Iterable[_Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, _ in sorted(spans):
        if start >= position:
            pieces += text[position:start], MARK
        position = max(position, end)
    return "".join([*pieces, text[position:]])


@lru_cache(maxsize=8)
def _suspects(users: frozenset[str]) -> Callable[[str | bytes], bool]:
    """One pass that clears most texts."""
    return searcher("|".join((_ANY_SHAPE, HINT, _COLOUR, users_hint(users))))


def _redacted(text: str, patterns: tuple[str, ...], users: frozenset[str]) -> str:
    if not patterns and not _suspects(users)(searchable(text)):
        return text
    text = _marked(text, _spans(text, guesses=True, patterns=patterns))
    if _has_colour(text):
        plain = TERMINAL_CODE.sub("", text)
        if without_users(plain, users, MARK) != plain:
            text = plain
    return without_users(text, users, MARK)


# Names and labels come up thousands of times in a build.
_redacted_label = lru_cache(maxsize=16384)(_redacted)
