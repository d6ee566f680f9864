"""Deciding which of several same-named definitions a use means, as a reader would: by its context."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from graphbench.scripted.policy import PACKAGE_FILES, Policy, Site, module_name

# Methods that the standard collections have too, so that one definition in the workspace settles nothing.
_EVERYDAY_METHODS = frozenset(
    "add append clear clone close contains copy count extend find format get index insert is_empty items "  # noqa: SIM905
    "iter join keys len map next open pop push read remove replace sort split update values write".split()
)
_COLLECTIONS = re.compile(r"[\[{]|(?:dict|list|set|str|String|Vec|vec|Hash\w+|BTree\w+|Mapping)\b")


class Namesakes:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._imported: dict[str, dict[str, set[str]]] = {}

    def means(self, use: Site, wanted: Site, rivals: Sequence[Site], *, careful: bool) -> bool:
        """`careful` says that the name may also come from outside the workspace."""
        if wanted.owner:
            return self._means_member(use, wanted, rivals)
        rivals = [rival for rival in rivals if not rival.owner]
        if not use.prefix:
            is_clear = use.path == wanted.path or not (rivals or careful)
            return is_clear or use.path in self._holders(wanted.path, wanted.name)
        if use.qualifier == module_name(wanted.path):
            is_clear = all(module_name(rival.path) != use.qualifier for rival in rivals)
            return is_clear or use.path in self._importers(wanted.path)
        if not rivals:
            folders = [part.replace("-", "_") for part in PurePosixPath(wanted.path).parent.parts]
            return use.qualifier in folders or use.prefix in ("crate::", "super::", "self::")
        packages = (path for path in self._holders(wanted.path, wanted.name) if _is_package(path))
        return use.qualifier in map(module_name, packages)

    def _means_member(self, use: Site, wanted: Site, rivals: Sequence[Site]) -> bool:
        owners = {rival.owner or module_name(rival.path) for rival in rivals}
        receiver = use.qualifier
        if not receiver:
            # A variant can be brought in by `use`.
            return use.path.endswith(".rs") and wanted.name[0].isupper() and use.role != "type" and not rivals
        if receiver == "super":
            return use.owner != wanted.owner
        if receiver in ("self", "Self", "cls"):
            if use.owner in (wanted.owner, *owners):
                return use.owner == wanted.owner and (use.owner not in owners or use.path == wanted.path)
        elif use.prefix.endswith("::") or (receiver[0].isupper() and not receiver.isupper()):
            return receiver == wanted.owner and (receiver not in owners or self._sees(use, wanted))
        elif rivals or wanted.name in _EVERYDAY_METHODS:
            declared = self._declared_type(use)
            mentioned = set(re.findall(r"\w+", declared))
            if _COLLECTIONS.match(declared):
                return False
            if mentioned & {wanted.owner, *owners}:
                return wanted.owner in mentioned
            if named := [owner for owner in (wanted.owner, *owners) if _is_named_for(receiver, owner)]:
                return wanted.owner in named
            return self._sees(use, wanted)
        return not rivals or self._sees(use, wanted)

    def _declared_type(self, use: Site) -> str:
        if use.qualifier == "?":
            return ""
        pattern = rf"\b{use.qualifier}\s*(?::(?!:)|= )\s*&?(?:mut )?([^,=()\n]*)"
        declared: list[str] = re.findall(pattern, self._policy.declarations(use))
        return next((text for text in reversed(declared) if text.strip() != use.qualifier), "")

    def _sees(self, use: Site, wanted: Site) -> bool:
        return use.path == wanted.path or use.path in self._holders(wanted.path, wanted.owner)

    def _holders(self, path: str, name: str) -> list[str]:
        """The files that import a name from `path`, or from a package that passes it on."""
        found = [path]
        for source in found:
            if source == path or _is_package(source):
                takers = self._importers(source)
                found += [taker for taker in takers if takers[taker] & {name, "*"} and taker not in found]
        return found

    def _importers(self, path: str) -> dict[str, set[str]]:
        if path not in self._imported:
            self._imported[path] = {}
            for link in self._policy.importers([path]):
                self._imported[path].setdefault(link.path, set()).update(link.names)
        return self._imported[path]


def _is_package(path: str) -> bool:
    return PurePosixPath(path).name in PACKAGE_FILES


def _is_named_for(variable: str, owner: str) -> bool:
    return variable.replace("_", "").lower() == owner.replace("_", "").lower()
