"""Whether two names are those of one model."""

import re

_PREFIX = re.compile(r".*/|(?:[a-z]+\.)+(?=[a-z])")  # openai/, us.anthropic.
_SUFFIX = re.compile(r"(?:\[\w+\]|[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d{3,4}|[-:]latest|-v\d+(?::\d+)?|-0|\.gguf)+$")


def _plain(name: str) -> str:
    """Without its vendor, region and date."""
    name = name.strip().lower()
    bare = name[found.end() :] if (found := _PREFIX.match(name.replace(".gguf", ""))) else name
    return _SUFFIX.sub("", bare).replace(".", "-")


def is_same_model(asked: str, used: str) -> bool:
    """A name with no digit, such as `sonnet`, stands for any version."""
    asked, used = _plain(asked), _plain(used)
    return asked == used or (not re.search(r"\d", asked) and f"-{asked}-" in f"-{used}-")


def is_same_family(asked: str, used: str) -> bool:
    """Then a difference is no matter of spelling: `gpt-5` and `gpt-5-mini`, but not `fast` and `gpt-5`."""
    return re.split(r"[^a-z]", _plain(asked))[0] == re.split(r"[^a-z]", _plain(used))[0]
