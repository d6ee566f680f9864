"""The lines of one file that the agent has seen, and what a reader can tell from them alone."""

import keyword
import re
from collections.abc import Iterator
from functools import cached_property

from graphbench.scripted.policy import MODULE

_RUST_MODIFIERS = r'(?:(?:pub(?:\([^)]*\))?|async|unsafe|default|const(?= fn)|extern(?: "[^"]*")?) )*'
_PYTHON_HEADER = re.compile(r"\s*(?:async )?(def|class|type) (\w+)")
_RUST_HEADER = re.compile(
    rf"\s*{_RUST_MODIFIERS}(fn|struct|union|enum|trait|type|const|static(?: mut)?|mod|macro_rules!) (\w+)"
)
_RUST_IMPL = re.compile(r"\s*(?:unsafe )?impl (?:.* for )?+&?(?:'\w+ )?(?:mut )?(?:\w+::)*(\w+|[(\[].*[)\]])")
# Comments and strings. One that is not closed runs to the end of what was seen.
_PYTHON_NOISE = re.compile(
    r"""#[^\n]*|(?:\b([rR]?[fF][rR]?))?(?:("{3}|'{3})(?:\\.|[^\\])*?(?:\2|\Z)|(["'])(?:\\.|[^\\\n])*?(?:\3|$))""",
    re.DOTALL | re.MULTILINE,
)
_RUST_NOISE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|\br(#*)".*?(?:"\1|\Z)|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])'|#!?\[[^\n]*\]""",
    re.DOTALL,
)
_KEYWORDS = {*keyword.kwlist, "match", "case", "type"}


class Excerpt:
    def __init__(self, path: str) -> None:
        self.path = path
        self.is_rust = path.endswith(".rs")
        self.lines: dict[int, str] = {}

    def add(self, number: int, text: str) -> None:
        self.lines[number] = text
        self.__dict__.pop("code", None)

    @cached_property
    def code(self) -> dict[int, str]:
        """Each line with its comments and strings blanked: surely if read from the top, else by its look."""
        top = 0
        while top + 1 in self.lines:
            top += 1
        opening = self._blank("\n".join(self.lines[number] for number in range(1, top + 1)))
        code = dict(zip(range(1, top + 1), opening.split("\n"), strict=False))
        for number in sorted(self.lines.keys() - code.keys()):
            line = self._blank(self.lines[number])
            code[number] = "" if self._is_prose(line) else line
        return code

    def around(self, number: int, column: int) -> tuple[str, str]:
        """The code before and after a place, as far as it was seen without a gap."""
        first = last = number
        while first - 1 in self.code and first > number - 10:
            first -= 1
        while last + 1 in self.code and last < number + 60:
            last += 1
        line = self.code[number]
        before = [*(self.code[at] for at in range(first, number)), line[:column]]
        after = [line[column:], *(self.code[at] for at in range(number + 1, last + 1))]
        return "\n".join(before), "\n".join(after)

    def parents(self, number: int) -> Iterator[str]:
        """The lines that open the blocks around a line, innermost first, judged by indentation."""
        depth = _indent(self.code[number])
        for at in sorted((at for at in self.code if at < number), reverse=True):
            line = self.code[at]
            if line.strip() and _indent(line) < depth:
                depth = _indent(line)
                yield line

    def header(self, line: str) -> tuple[str, str] | None:
        """The keyword and the name, when a line opens a definition or an impl."""
        if found := (_RUST_HEADER if self.is_rust else _PYTHON_HEADER).match(line):
            return found[1], found[2]
        found = _RUST_IMPL.match(without_generics(line)) if self.is_rust else None
        return ("impl", found[1].replace(" ", "")) if found else None

    def defined_at(self, number: int) -> tuple[str, str] | None:
        """The name and the qualified name that a line defines."""
        line = self.code[number]
        outer = [header for parent in self.parents(number) if (header := self.header(parent))]
        if own := self.header(line):
            name = "" if own[0] == "impl" else own[1]
        else:
            holder = self.header(next(self.parents(number), ""))
            is_member = holder is not None and holder[0] in ("enum", "class")
            pattern = r"\s*([A-Z]\w*)\s*(?:[,({=]|$)" if self.is_rust else r"\s*(\w+)\s*(?::\s*\S|=(?!=))"
            found = re.match(pattern, line) if is_member or not (self.is_rust or _indent(line)) else None
            name = found[1] if found and (self.is_rust or not keyword.iskeyword(found[1])) else ""
        names = [header[1] for header in reversed(outer) if header[0] != "mod"]
        return (name, self._join([*names, name])) if name else None

    def container(self, number: int) -> str:
        """The outermost function around a line, else the class or type."""
        names = []
        for line in reversed([self.code[number], *self.parents(number)]):
            if (header := self.header(line)) and header[0] != "mod":
                names.append(header[1])
                if header[0] in ("def", "fn"):
                    break
        return self._join(names) or MODULE

    def _join(self, names: list[str]) -> str:
        return ("::" if self.is_rust else ".").join(names)

    def _blank(self, text: str) -> str:
        def blank(noise: re.Match[str]) -> str:
            has_fields = not self.is_rust and noise[1]
            kept = r"(\{[^{}\n]*\})|[^\n]" if has_fields else r"(\n)|."
            return re.sub(kept, lambda part: part[1] or " ", noise[0])

        return (_RUST_NOISE if self.is_rust else _PYTHON_NOISE).sub(blank, text)

    def _is_prose(self, line: str) -> bool:
        if self.is_rust:
            return "`" in line or line.lstrip().startswith("* ")
        pairs = re.findall(r"(?<!\w)([A-Za-z_]\w*)\)? (?=([A-Za-z_]\w*))", line.replace("()", ""))
        return "`" in line or ">>>" in line or any(not _KEYWORDS & {*pair} for pair in pairs)


def without_generics(line: str) -> str:
    line, shorter = "", line.replace("->", "")
    while shorter != line:
        line, shorter = shorter, re.sub(r"<[^<>]*>", "", shorter)
    return line


def _indent(line: str) -> int:
    """The tail of a long signature stands level with its head, yet belongs under it."""
    text = line.lstrip()
    return len(line) - len(text) + (text.startswith((")", "]", ">", "{")) or text.rstrip() == "where")
