"""Finding keys and tokens in text, and hiding them, people's account names and the user's own patterns."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from graphbench.model.errors import GraphbenchError
from graphbench.model.searching import AFTER_ESCAPE, searchable, searcher
from graphbench.model.user_names import without_users

MARK = "[redacted]"

_ALNUM = "[A-Za-z0-9]"
_BODY = "[A-Za-z0-9_-]"
_BASE64 = r"(?:[A-Za-z0-9+/]|\\/)"
_WORD_START = f"(?:(?<!{_ALNUM})|{AFTER_ESCAPE})"
_PEM_START = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM_LINE = f'[^"]{{0,120}}?{_BASE64}{{40,}}+=*'
_ASSIGNED = r"""\\{0,3}["']? ?[:=] ?\\{0,3}["']?"""
_SECRET_NAME = "(?:KEY|[Kk]ey|TOKEN|[Tt]oken|SECRET|[Ss]ecret|PASSWORD|[Pp]assword)"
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
    _Shape(
        "named secret",
        f"{_SECRET_NAME}{_ASSIGNED}[A-Za-z+/_.=-]{{0,40}}[0-9]",
        # A plain `key` is more often a cache's or a mapping's.
        r"(?:(?<=[A-Z]_)KEY|(?i:(?:api|access|secret|private)[_-]?key|token|secret|password))"
        f"{_ASSIGNED}(?={_VALUE}{{0,40}}[0-9])(?={_VALUE}{{0,40}}{_ALNUM}{{12}})({_VALUE}{{16,}})",
        certain=False,
    ),
)

_ANY_SHAPE = {
    guesses: "|".join(shape.hint for shape in _SHAPES if guesses or shape.certain)
    for guesses in (False, True)
}
TERMINAL_CODE = re.compile(r"(?:\x1b|\\u001[bB])(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
"""As a terminal gets it, and as JSON stores it."""
_SHORT = 200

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

    def data(self, value: Any) -> Any:
        """A JSON value with every string redacted, keys too. Redacting its serialised text could break it."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        if not isinstance(value, dict):
            return value
        redacted: dict[Any, Any] = {}
        for key, item in value.items():
            shown = self.data(key)
            if shown in redacted:
                shown = f"{shown} ({len(redacted) + 1})"
            redacted[shown] = MARK if _is_named_secret(key, item) else self.data(item)
        return redacted


def _is_named_secret(key: Any, value: Any) -> bool:
    if not isinstance(value, str) or not str(key).lower().endswith(("key", "token", "secret", "password")):
        return False
    return any(start == len(f"{key}=") for start, _, _ in _spans(f"{key}={value}", guesses=True))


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
    return "\x1b" in text or "u001" in text


def _plain_spans(text: str, guesses: bool, patterns: tuple[str, ...]) -> Iterator[_Span]:
    for pattern in patterns:
        yield from ((*match.span(), pattern) for match in re.finditer(pattern, text) if match[0])
    haystack = searchable(text)
    if not searcher(_ANY_SHAPE[guesses])(haystack):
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


def _redacted(text: str, patterns: tuple[str, ...], users: frozenset[str]) -> str:
    text = _marked(text, _spans(text, guesses=True, patterns=patterns))
    if _has_colour(text):
        plain = TERMINAL_CODE.sub("", text)
        if without_users(plain, users, MARK) != plain:
            text = plain
    return without_users(text, users, MARK)


# Names and labels come up thousands of times in a build.
_redacted_label = lru_cache(maxsize=16384)(_redacted)
