"""Reading a JUnit report: how each test ended, by its name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar
from xml.parsers import expat

from graphbench.model.cutting import head

T = TypeVar("T")
Status = Literal["passed", "skipped", "failed"]
_WORST_LAST: tuple[Status, ...] = ("passed", "skipped", "failed")
_STATUS_OF: dict[str, Status] = {"failure": "failed", "error": "failed", "skipped": "skipped"}


class Result(NamedTuple):
    status: Status
    message: str = ""


Report = Mapping[str, Result]
"""By `classname::name`. Of tests that share a name, the worst counts."""


class UnreadableReportError(Exception):
    """The message says what is wrong with the report."""


def read_report(data: bytes, workspace: str = "") -> Report:
    """`workspace` is taken out of the names, since it is another folder in every run."""
    results: dict[str, Result] = {}
    open_tags: list[tuple[str, str]] = []

    def note(name: str, result: Result) -> None:
        results[name] = max(results.get(name, result), result, key=lambda one: _WORST_LAST.index(one.status))

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("name", "").strip()
        if not open_tags and tag not in ("testsuites", "testsuite"):
            raise UnreadableReportError(f"is not JUnit XML (it starts with <{tag[:40]}>)")
        if len(open_tags) > 100:
            raise UnreadableReportError("nests more than 100 levels deep")
        if tag == "testcase":
            if (group := attributes.get("classname", "").strip()) == "test":  # Node gives every test this one
                name = " > ".join([*(suite for kind, suite in open_tags if kind == "testsuite"), name])
            elif group not in ("", name):  # Jest gives the name twice
                name = f"{group}::{name}"
            name = name.replace(f"{workspace}/", "") if workspace else name
            note(name, Result("passed"))
        elif tag in _STATUS_OF and open_tags[-1][0] == "testcase":
            message = " ".join(head(attributes.get("message", ""), 3000).split())
            note(open_tags[-1][1], Result(_STATUS_OF[tag], message))
        open_tags.append((tag, name))

    def refuse_doctype(*_: object) -> None:  # its entities can grow without bound
        raise UnreadableReportError("has a DOCTYPE, which JUnit XML does not")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: open_tags.pop()
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise UnreadableReportError(f"is not valid XML ({error})") from None
    return results


def find(report: Mapping[str, T], name: str) -> T | None:
    """By its name in the report, or by pytest's own `tests/test_a.py::Class::test_b[x]`."""
    if name in report:
        return report[name]
    address, bracket, parameters = name.partition("[")
    path, *inside = address.removeprefix("./").split("::")
    if not inside or not path.endswith(".py"):
        return None
    group = ".".join([path.removesuffix(".py").replace("/", "."), *inside[:-1]])
    return report.get(f"{group}::{inside[-1]}{bracket}{parameters}")


def passed_as_other_cases(report: Report, names: Iterable[str]) -> set[str]:
    """The `names` of each parametrised test that has just as many cases in the report, all of which passed.

    A case's id may be made from a value in the code under test, which two right fixes spell differently.
    """
    reported = _by_test(report)
    return {
        name
        for test, cases in _by_test(set(names)).items()
        if len(found := find(reported, test) or []) == len(cases)
        and all(report[one].status == "passed" for one in found)
        for name in cases
    }


def _by_test(names: Iterable[str]) -> dict[str, list[str]]:
    cases = defaultdict(list)
    for name in names:
        if name.endswith("]"):
            cases[name.partition("[")[0]].append(name)
    return cases


def as_pytest_id(name: str, files: list[str]) -> str:
    """The name that pytest takes on its command line, for a test in one of these files."""
    group, _, test = name.partition("::")
    for path in (path for path in files if path.endswith(".py")):
        module = path.removesuffix(".py").replace("/", ".")
        if test and f"{group}.".startswith(f"{module}."):
            return "::".join([path, *group.removeprefix(module).split(".")[1:], test])
    return name
