"""Finding people's account names in home paths, and hiding them there and elsewhere."""

import re
from functools import cache, lru_cache

from graphbench.model.searching import AFTER_ESCAPE, ESCAPES, searchable, searcher

_USER = r"""[^\s/\\:;,"'`<>|*?$(){}\[\]&#=\x1b]{1,64}(?<!\.)"""


def _home_pattern(folder: str) -> str:
    # The literal comes first, which lets the engine skip to it. `src/home/x` and `site.org/home/x` are none.
    mounts = ("/var", "/usr", "/export", "/Data", "/mnt/[a-z]", r"\W/[a-z]")
    allowed = "".join(f"|(?<={start}{folder})" for start in (*ESCAPES, " -[A-Z]", *mounts))
    return rf"{folder}(?:(?<![\w.)\]}}*~-]{folder}){allowed}|(?<=\W-{folder})|(?<=^-{folder}))({_USER})"


# A hint that `searcher` can run, the pattern with the name as its group, and its replacement.
_HOMES = (
    ("/Users/", _home_pattern("/Users/"), "~"),
    ("/home/", _home_pattern("/home/"), "~"),
    (r":\\+(?i:users)\\", rf"[A-Za-z]:\\{{1,4}}(?i:users)\\{{1,4}}({_USER} {_USER}(?=\\)|{_USER})", "~"),
    (r"\\/(?:Users|home)", rf"(?<![\w.])\\/(?:Users|home)\\/({_USER})", "~"),
    # Shared machines mount homes under a folder of their own.
    (
        "/(?:nfs|net|afs|gpfs|lustre|cluster|mnt)/home/",
        rf"/(?:nfs|net|afs|gpfs|lustre|cluster|mnt)/home/({_USER})",
        "~",
    ),
    # Claude Code names a project's folder after its path, with hyphens for slashes.
    ("/-(?:Users|home)-", r"/-(?:Users|home)-(\w{1,64})", "/~"),
)
_ANY_HOME = "|".join(hint for hint, _, _ in _HOMES)
_ANY_RARE_HOME = "|".join(hint for hint, _, _ in _HOMES[2:])
_ACCOUNT = re.compile(r"[^\W\d][\w.-]{0,30}\w(?: \w+)?")

_NOBODY = re.compile(
    "root|users?|user_?name|name|tests?|tester|testing|admin|administrator|guest|default|public|shared|me|you"
    "|foo|bar|example|demo|dev|developer|app|agent|runner|runneradmin|build|builder|ci|docker|node|git|www"
    "|ubuntu|debian|ec2-user|vagrant|vscode|codespace|jovyan|linuxbrew|nobody|nonroot|sandbox|claude|codex",
    re.IGNORECASE,
)
"""Accounts that identify no one."""

_ALSO_A_WORD = re.compile(
    ".{1,3}|sample|mark|will|bill|grant|frank|page|chase|drew|rich|miles|lane|dean|hope|penny|reed|wade|ruby"
    "|alice|work|data|code|main|home|index|settings|profile|dashboard|about|login|list|search|project|person",
    re.IGNORECASE,
)
"""Names that prose and code use in another sense. They are hidden only where an account must be meant."""

_WORD_START = re.compile(rf"(?<!\w)|{AFTER_ESCAPE}")
_Q = r"""\\{0,3}["'`]?"""
_SEPARATOR = r"(?:\\{0,3}/|\\{1,4})"
_LINE_START = r"(?:\n|\\n)"
_BEFORE_AN_ACCOUNT = re.compile(
    "(?:"
    rf"(?:{_SEPARATOR}|-|%2F)(?:homes?|users)\d{{0,2}}(?:{_SEPARATOR}|-|%2F)"  # /data/home/jane, -Users-jane
    rf"|(?:^|[^\w.~/:)}}\]>-]|\\n)(?:/[\w.-]+){{1,2}}/"  # /scratch/jane, /var/mail/jane
    r"|[-dlcbps](?:[-r][-w][-xsStT]){3}[@+.]? +\d+ +(?:\S+ +)?"  # ls -l
    rf"|(?:user|user[_.]?name|logname|login|owner|author|whoami){_Q} ?[:=] *{_Q}"  # USER=jane
    rf"|(?:chown(?: -\w+)? |su(?: -)? |sudo -u |--user[= ]|owned by |logged in as |running as ){_Q}"
    r"|chown(?: -\w+)? \S+:|[ug]id=\d+\(|groups=\d+\(|id: \( *\d+/ *|pytest-of-|(?<!\w)~"
    r")\Z",
    re.IGNORECASE,
)
_MACHINES = "macbook|mbp|imac|mac-|thinkpad|laptop|desktop|workstation|xps|pc\\b"
_AFTER_AN_ACCOUNT = re.compile(
    r"@\w|:[x*]:\d| +(?:\d+ +\d+\.\d |pts/|ttys?\d|console )"  # a prompt; ps; who
    rf"|-(?i:{_MACHINES})|[\w-]{{0,40}}\.(?:local|lan)\b(?![.(])"  # jane-thinkpad
)
_BEFORE_A_BRANCH = re.compile(
    rf"(?:[Bb]ranch:? |origin[/ ]|upstream[/ ]|refs/heads/|HEAD -> |(?:checkout|switch)(?: -[bBcC])? ){_Q}\Z"
)
_IN_A_WEB_ADDRESS = re.compile(r"(?:://|\w\.(?:com|org|io|net|dev)[/:])[^\s\"'<>]*\Z")
_ENDS_A_LINE, _STARTS_A_LINE = re.compile(r"\r?\n|\\n|\Z"), re.compile(rf"(?:{_LINE_START}|\A)\Z")
_IN_A_FILE_NAME_OR_CODE = re.compile(r"\(|::|[\w/-]{0,200}\.[A-Za-z]")
_IN_AN_ABSOLUTE_PATH = re.compile(r"""(?:^|[\s"'`=]|\\n)(?:/[\w.-]+)+[/-]\Z""")
_LOOKED_AT = 100


def find_users(text: str) -> frozenset[str]:
    """The names in a text's home paths: `jane` for `/home/jane/code`. JSON may be passed as it is stored."""
    names = {name for pattern, _ in _homes_in(text) for name in pattern.findall(text)}
    return frozenset(name for name in names if _ACCOUNT.fullmatch(name) and not _NOBODY.fullmatch(name))


def without_users(text: str, users: frozenset[str], mark: str) -> str:
    """Any home folder becomes `~`, and each of `users` becomes `mark` wherever it stands as a name."""
    homes = _homes_in(text)
    if users and homes:  # in `/-Users-jane-doe-app`, only a known name tells where it ends
        text = _compiled(rf"/-(?:Users|home)-(?:{_any_of(users)[0]})(?!\w)").sub("/~", text)
    for pattern, replacement in homes:
        text = pattern.sub(replacement, text)
    if not users:
        return text
    hint, pattern = _any_of(users)
    if not searcher(hint)(searchable(text)):
        return text
    return pattern.sub(lambda found: mark if _is_a_name(found, users) else found[0], text)


def users_hint(users: frozenset[str]) -> str:
    """A pattern for `searcher`, found in every text that `without_users` would change."""
    return f"{_ANY_HOME}|{_any_of(users)[0]}" if users else _ANY_HOME


def _homes_in(text: str) -> list[tuple[re.Pattern[str], str]]:
    haystack = searchable(text)
    if not searcher(_ANY_HOME)(haystack):
        return []
    likely = _HOMES if searcher(_ANY_RARE_HOME)(haystack) else _HOMES[:2]
    return [(_compiled(exact), short) for hint, exact, short in likely if searcher(hint)(haystack)]


_compiled = cache(re.compile)


@lru_cache(maxsize=8)
def _any_of(users: frozenset[str]) -> tuple[str, re.Pattern[str]]:
    # Spelled out, and with nothing before them: ignoring case or looking behind is thirty times slower.
    spellings = {spell(name) for name in users for spell in (str, str.lower, str.title, str.upper)}
    # Claude Code's folder names have hyphens for dots. A name's other characters need no escape.
    names = "|".join(re.sub("[._]", "[._-]", name) for name in sorted(spellings, key=len, reverse=True))
    return names, re.compile(rf"(?:{names})(?:s(?=-(?i:{_MACHINES})))?(?!\w)")


def _is_a_name(found: re.Match[str], users: frozenset[str]) -> bool:
    text, (start, end) = found.string, found.span()
    if not _WORD_START.match(text, start):
        return False
    before = text[max(0, start - _LOOKED_AT) : start]
    if _AFTER_AN_ACCOUNT.match(text, end) or _BEFORE_AN_ACCOUNT.search(before):
        return True
    if text.startswith(("/", "-"), end) and _BEFORE_A_BRANCH.search(before):
        return True
    if found[0] not in users:  # Jane, who signed her write-up
        return False
    if _ALSO_A_WORD.fullmatch(found[0]):  # as `whoami` prints it
        return found[0] != text and bool(_ENDS_A_LINE.match(text, end) and _STARTS_A_LINE.search(before))
    if _IN_AN_ABSOLUTE_PATH.search(before) and not text.startswith(".", end):  # /mnt/disk/work/jane
        return True
    # `github.com/jane/app` and `jane.py` are addresses, which must keep working.
    return not (
        before.endswith(".") or _IN_A_WEB_ADDRESS.search(before) or _IN_A_FILE_NAME_OR_CODE.match(text, end)
    )
