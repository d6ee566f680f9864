"""How a name is used, read from the text before and after it."""

import re

from graphbench.scripted.excerpt import without_generics

_PATH_SO_FAR = re.compile(r"(?:\w+(?:\.|::))*$")
_ASSIGNMENT_OR_ARM = re.compile(r"=>|(?<![=!<>+\-*/|&])=(?!=)")


def prefix_of(before: str) -> str:
    """The word and the separator just before a name, with `?` for any other expression."""
    found = re.search(r"(\w*)(\(\)|::<[^<>]*>)?(\.|::)$", before[-200:])
    if not found or before.endswith(".."):
        return ""
    is_named = found[1] and (found[2] != "()" or found[1][0].isupper() or found[1] == "super")
    return (found[1] if is_named else "?") + found[3]


def python_role(before: str, name: str, after: str, parent: str) -> str:
    """`parent` is the line that opens the block or the brackets around this one."""
    line = _PATH_SO_FAR.sub("", before.rpartition("\n")[2])
    is_continued = parent.rstrip().endswith("(")
    statement = (parent + line if is_continued else line).lstrip()
    if statement.startswith(("import ", "from ")):
        return "import"
    if after.startswith("."):
        return "use"
    if re.fullmatch(r"class \w+(?:\[.*\])?\([\w\s.,]*", re.sub(r"\[[^\[\]]*\]", "", statement)):
        return "implement"
    is_pattern = re.match(r"case (?!.* if )|except\b[^:]*$", statement)
    if is_pattern or re.search(r"\bis(?:instance|subclass)\((?:[^()]|\([^()]*\))*,[\w\s.,|(]*$", before):
        return "match"
    if name.lstrip("_")[:1].isupper() and (after.startswith("(") or statement == "raise "):
        return "construct"
    return "call" if after.startswith("(") or statement == "@" else "use"


def rust_role(before: str, name: str, after: str, parent: str, *, is_variant: bool) -> str:
    line = before.rpartition("\n")[2]
    if any(re.search(r"\buse [^;]*$", text) for text in (before, parent)):
        return "import"
    if not name[0].isupper():
        return "call" if re.match(r"\(|::<|![(\[{]", after) else "use"
    header = without_generics(f"{line}@{after.partition(chr(10))[0]}")
    if re.match(r"\s*(?:unsafe )?impl (?:\w+::)*@ for ", header):
        return "implement"
    is_type = re.search(r"(?:->|\bimpl\b|\bdyn\b)[^{=]*$|<[\w\s:,&']*$", line)
    if is_type or after.startswith("::"):
        return "use"
    has_fields = after.lstrip(" ").startswith(("(", "{"))
    is_variant = is_variant or prefix_of(before)[:1].isupper()
    if (has_fields or is_variant) and _is_rust_pattern(before, skip_brackets(after)):
        return "match"
    return "construct" if has_fields or is_variant else "use"


def skip_brackets(text: str) -> str:
    """What follows the brackets that `text` opens with; nothing if they are not seen to close."""
    if not text.lstrip(" ").startswith(("(", "{")):
        return text
    depth = 0
    for bracket in re.finditer(r"[(){}]", text):
        depth += 1 if bracket[0] in "({" else -1
        if not depth:
            return text[bracket.end() :]
    return ""


def _is_rust_pattern(before: str, rest: str) -> bool:
    line = before.rpartition("\n")[2]
    if macro := re.search(r"matches!\(((?:[^()]|\([^()]*\))*,(?:[^();]|\([^()]*\)|\w\()*)$", before):
        return " if " not in macro[1]
    if re.search(r"\blet [^=:]*(?:\w+::)*$", line):
        return True
    if re.match(r"[\s)]*(?:=>|\|(?!\|))", rest) and not re.search(r"[=!]= *[\w:]*$", line):
        return True
    is_left_side = not _ASSIGNMENT_OR_ARM.search(line) and not re.search(r"\S if |== ", line)
    return is_left_side and bool(_ASSIGNMENT_OR_ARM.search(re.split(r"[\n;]", rest)[0]))
