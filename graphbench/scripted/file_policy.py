"""Finding things with grep, read and glob: search narrowly, then look only at what is in doubt."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from random import Random

from graphbench.scripted.conversation import Conversation
from graphbench.scripted.excerpt import Excerpt
from graphbench.scripted.imports import STATEMENT, Parts, imported, is_complete, locate
from graphbench.scripted.policy import (
    DEFINITION,
    PACKAGE_FILES,
    Link,
    Site,
    batches,
    module_name,
    split_name,
)
from graphbench.scripted.query import Query
from graphbench.scripted.roles import prefix_of, python_role, rust_role

SOURCES = "*.{py,rs}"
_KEYWORD = r"\b(def|class|type|fn|struct|union|enum|trait|const|static|mod|macro_rules!)"
_PYTHON_OUTLINE = r"^\s*(async def|def|class) |^\S.*[:(\[{]$"
_RUST_OUTLINE = r"^\s*(\S+ ){0,3}(fn|impl|trait|enum|struct|macro_rules!)[ <]|^\S.*[(\[{]$"
# Reading down to a hit is surer than an outline, and a person does it when there is little to read.
FEW_LINES = 300

Hit = tuple[Excerpt, int]


class FilePolicy:
    def __init__(self, talk: Conversation, query: Query, dice: Random) -> None:
        self._talk = talk
        self._query = query
        self._dice = dice
        self._seen: dict[str, Excerpt] = {}

    def definitions(self, names: Sequence[str]) -> list[Site]:
        word = _any(names)
        hits = self._grep(rf"{_KEYWORD} {word}\b|^{word}\s*[:=]")
        if not hits or self._query.owner:
            hits += self._grep(rf"^\s+{word}\s*([:=,({{]|$)", [hit.path for hit in self._owners()])
        self._place(hits)
        return [site for site in _definitions(hits) if site.name in names]

    def members(self, owner: str) -> list[Site]:
        holders = self._grep(rf"\b(class|enum|trait) {owner}\b|^\s*impl\b.*\b{owner}\b")
        paths = [file.path for file, at in holders if (file.header(file.code[at]) or "  ")[1] == owner]
        if not paths:
            return []
        member = r"^( {4}|\t)(\w+\s*(: |= )|[A-Z]\w*\s*([,({]|$)|(pub )?(type|const) )"
        hits = self._grep(f"{_outline(paths)}|{member}", paths)
        return [site for site in _definitions(hits) if site.owner == owner]

    def uses(self, names: Sequence[str], roles: Sequence[str]) -> list[Site]:
        hits: list[Hit] = []
        for batch in batches(names, self._dice):
            hits += self._grep(_use_pattern(batch, roles), self._query.under)
        spellings = {(file.path, name): name for file, _ in hits for name in names}
        spellings |= self._other_spellings(hits, names, roles)
        if others := {key: name for key, name in spellings.items() if key[1] != name}:
            words = _any(word + r"(?= ?[({])" * (word in ("Self", "cls")) for _, word in others)
            hits += self._grep(rf"\b{words}\b", [path for path, _ in others])
        defining = [(file, at) for file, at in hits if file.defined_at(at)]
        hits = [(file, at) for file, at in dict.fromkeys(hits) if self._query.covers(file.path)]

        if not roles or {"construct", "match", "implement"} & set(roles):
            self._read_around(hit for hit in hits if _is_doubtful(hit, names))
        member = self._query.name if self._query.owner else ""
        wanted = {(use.path, use.line) for use in _sites(hits, spellings, member) if _plays(use, roles)}
        self._place(defining + [hit for hit in hits if self._needs_place(hit, wanted)])
        defined = [site for site in _definitions(defining + hits) if site.name in names]
        uses = [site for site in _sites(hits, spellings, member) if _plays(site, roles)]
        if unseen := [name for name in names if all(site.name != name for site in defined)]:
            defined += self.definitions(unseen)
        return sorted({*defined, *self._without_module_aliases(uses, defined)})

    def importers(self, paths: Sequence[str]) -> list[Link]:
        modules = _any(_import_name(path) for path in paths)
        # A name may also stand on a later line of its statement, or go unspoken in a relative one.
        pattern = rf"{STATEMENT}.*\b{modules}\b|^\s*from \S*\b{modules} import"
        if any(path.endswith(".rs") for path in paths):
            pattern += r"|^\s*(pub\S* )?use [\w:]*(?<!std::)\{$|^(pub\S* )?use (super::|crate::)+[A-Z*{]"
        else:
            packages = _any(PurePosixPath(path).parent.name or "." for path in paths)
            pattern += rf"|^\s*from (\.+|\S*\b{packages}) import \($"
        if any(path.endswith("__init__.py") for path in paths):
            pattern += r"|^\s*from \.+ import"
        statements = self._statements(self._grep(pattern))
        is_plain = all(path.endswith(".py") and not path.endswith("__init__.py") for path in paths)
        known = paths if is_plain else self._files_named_by(statements)
        return [link for link in _links(statements, known) if link.target in paths]

    def imports(self, paths: Sequence[str]) -> list[Link]:
        statements = self._statements(self._grep(STATEMENT, paths))
        return _links(statements, self._files_named_by(statements))

    def declarations(self, use: Site) -> str:
        hits = self._grep(rf"\b{re.escape(use.qualifier)}\s*(:[^:]|= )", [use.path])
        nearest_last = sorted(hits, key=lambda hit: (hit[1] <= use.line, hit[1]))
        return "\n".join(file.code[at] for file, at in nearest_last)

    def _grep(self, pattern: str, paths: Iterable[str] = ()) -> list[Hit]:
        chosen = sorted(set(paths))
        glob = "" if chosen and all(path.endswith((".py", ".rs")) for path in chosen) else SOURCES
        hits = []
        for line in self._talk.lines("grep", pattern=pattern, glob=glob, paths=chosen):
            if found := re.match(r"(.+?\.(?:py|rs)):(\d+):(.*)", line):
                file = self._seen.setdefault(found[1], Excerpt(found[1]))
                file.add(int(found[2]), found[3])
                hits.append((file, int(found[2])))
        return [(file, at) for file, at in hits if file.code[at].strip()]

    def _read(self, file: Excerpt, start: int, end: int) -> None:
        unseen = [at for at in range(max(start, 1), end + 1) if at not in file.lines]
        if unseen:
            for line in self._talk.lines("read", path=file.path, start=unseen[0], end=unseen[-1]):
                if found := re.match(r"(\d+):(.*)", line):
                    file.add(int(found[1]), found[2])

    def _read_around(self, hits: Iterable[Hit]) -> None:
        for file, at in list(hits):
            if not all(near in file.lines for near in (max(at - 2, 1), at + 4)):
                self._read(file, at - 3, at + 10)

    def _place(self, hits: Sequence[Hit]) -> None:
        """See enough of each file to tell which definitions stand around its hits."""
        last: dict[Excerpt, int] = {}
        for file, at in hits:
            if file.lines[at][:1] in " \t)]>" and any(line not in file.lines for line in range(1, at)):
                last[file] = max(at, last.get(file, 0))
        if last and sum(last.values()) <= FEW_LINES and self._dice.random() < 0.5:
            for file, at in last.items():
                self._read(file, 1, at)
        elif last:
            paths = [file.path for file in last]
            self._grep(_outline(paths), paths)

    def _needs_place(self, hit: Hit, wanted: set[tuple[str, int]]) -> bool:
        file, at = hit
        if re.search(r"\b(self|Self|cls)\b", file.code[at]) or self._query.needs_containers:
            return (file.path, at) in wanted or bool(re.search(r"\b(Self|cls) ?[({]", file.code[at]))
        return False

    def _owners(self) -> list[Site]:
        owner = self._query.owner
        return list(_definitions(self._grep(rf"\b(class|enum) {owner}\b"))) if owner else []

    def _other_spellings(
        self, hits: Sequence[Hit], names: Sequence[str], roles: Sequence[str]
    ) -> dict[tuple[str, str], str]:
        """Where a file imports a name under another, or builds its own type as `Self` or `cls`."""
        spellings = {}
        for file, at in hits:
            line = file.code[at]
            if not re.match(r"\s*(except|with|case)\b", line):
                for name, alias in re.findall(rf"\b({_any(names)}) as (\w+)", line):
                    spellings[file.path, alias] = name
            kind, name = file.header(line) or ("", "")
            if kind in ("impl", "class") and name in names and (not roles or "construct" in roles):
                spellings[file.path, "Self" if file.is_rust else "cls"] = name
        return spellings

    def _without_module_aliases(self, uses: list[Site], defined: list[Site]) -> list[Site]:
        modules = {module_name(site.path) for site in defined if not site.owner}
        strange = [use for use in uses if use.qualifier not in ("", "?", "self", *modules)]
        if not (modules and strange):
            return uses
        pattern = rf"\b({_any(modules)}) as (\w+)"
        real = {
            (file.path, alias): module
            for file, at in self._grep(pattern, [use.path for use in strange])
            for module, alias in re.findall(pattern, file.code[at])
        }
        return [
            replace(use, prefix=use.prefix.replace(use.qualifier, real[use.path, use.qualifier]))
            if (use.path, use.qualifier) in real
            else use
            for use in uses
        ]

    def _statements(self, hits: Sequence[Hit]) -> list[tuple[str, Parts]]:
        found = []
        for file, start in hits:
            statement, at = file.code[start], start
            while not is_complete(statement, is_rust=file.is_rust):
                at += 1
                if at not in file.lines:
                    self._read(file, at, at + 7)
                if at not in file.lines:
                    break
                statement += " " + file.code[at]
            # An indented `use super::` is nearly always a test module reaching its own file.
            if not re.match(r"\s+use super::(?!super)", statement):
                found += [(file.path, parts) for parts in imported(statement, is_rust=file.is_rust)]
        return found

    def _files_named_by(self, statements: Sequence[tuple[str, Parts]]) -> list[str]:
        if not statements:
            return []
        stems = {part for _, parts in statements for part in parts if re.fullmatch(r"[a-z_]\w*", part)}
        stems |= {name for path, parts in statements if "super" in parts for name in path.split("/")[:-1]}
        stems |= {PurePosixPath(name).stem for name in PACKAGE_FILES}
        return list(self._talk.lines("glob", glob=f"{{{','.join(sorted(stems))}}}.{{py,rs}}"))


def _any(words: Iterable[str]) -> str:
    unique = sorted(set(words))
    return unique[0] if len(unique) == 1 else f"(?:{'|'.join(unique)})"


def _import_name(path: str) -> str:
    file = PurePosixPath(path)
    is_crate = file.name in ("lib.rs", "main.rs")
    return re.escape(file.parent.parent.name.replace("-", "_") or "crate" if is_crate else module_name(path))


def _outline(paths: Sequence[str]) -> str:
    return "|".join(sorted({_RUST_OUTLINE if path.endswith(".rs") else _PYTHON_OUTLINE for path in paths}))


def _use_pattern(names: Sequence[str], roles: Sequence[str]) -> str:
    word = _any(names)
    if "implement" in roles:
        return rf"\b(class|impl|trait)\b.*\b{word}\b|\b{word} as |^\s+[\w.]*\b{word}(\[.*\])?,?$"
    if "call" in roles and not any(name[0].isupper() for name in names):
        return rf"\b{word}(\(|!|<|::<|\[T| as )|@[\w.]*\b{word}$"
    return rf"\b{word}\b"


def _plays(site: Site, roles: Sequence[str]) -> bool:
    return not roles or site.role in roles


def _is_doubtful(hit: Hit, names: Sequence[str]) -> bool:
    """A type's name whose role depends on the lines before or after."""
    file, at = hit
    types = [name for name in names if name[0].isupper()]
    opens_line = rf"\s+(?:\| )?(?:\w+(?:\.|::))*{_any(types)}\b(?!.*=>)" + (
        r"" if file.is_rust else r"(?!\()"
    )
    return bool(types and re.match(opens_line, file.code[at]))


def _definitions(hits: Iterable[Hit]) -> Iterator[Site]:
    for file, at in dict.fromkeys(hits):
        if defined := file.defined_at(at):
            yield Site(file.path, at, DEFINITION, defined[0], "", defined[1])


def _sites(hits: Iterable[Hit], spellings: dict[tuple[str, str], str], member: str) -> Iterator[Site]:
    """`member` is a name that the task gives as belonging to a type."""
    for file, at in hits:
        defines = (file.defined_at(at) or ("", ""))[0]
        for word in re.finditer(r"\w+", file.code[at]):
            if word[0] == defines:
                defines = ""
            elif name := spellings.get((file.path, word[0])):
                before, after = file.around(at, word.start())
                context = before, name, after[len(word[0]) :], next(file.parents(at), "")
                role = (
                    rust_role(*context, is_variant=name == member) if file.is_rust else python_role(*context)
                )
                container = file.container(at)
                if role == "implement" and (subclass := file.defined_at(at)):
                    container = subclass[1]
                is_own_type = role in ("construct", "match") and split_name(container)[0] == name
                if word[0] not in ("Self", "cls") or is_own_type:
                    yield Site(file.path, at, role, name, prefix_of(before), container)


def _links(statements: Iterable[tuple[str, Parts]], known: Sequence[str]) -> list[Link]:
    links = set()
    for path, parts in statements:
        if (found := locate(path, parts, set(known))) and found[0] != path:
            links.add(Link(path, found[0], found[1][:1]))
    return sorted(links)
