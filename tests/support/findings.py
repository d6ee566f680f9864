"""Running the checks and the prose on a small study."""

from graphbench.analysis.round import analyse_round
from graphbench.checks.registry import evaluate_prose, round_findings
from graphbench.documents.document import parse_document

METHOD_SECTIONS = ("Harness SHA", "Delta", "Scope", "Fixtures", "Caveats", "Reproduction")
METHOD = "# Method\n\n" + "".join(f"## {title}\n\nText.\n\n" for title in METHOD_SECTIONS)
RESULTS = "# Results\n\n## Headline\n\nText.\n\n## Primary table\n\nText.\n\n"


def found(files, code=None):
    """The findings of a `RoundFiles`, all or of one code."""
    return [one for one in round_findings(*analyse_round(files.path)) if code in (None, one.code)]


def errors(files):
    return [one for one in found(files) if one.severity == "error"]


def places(findings):
    return [(one.path.name, one.line) for one in findings]


def prose_of(text, analysed):
    """`analysed` is what `analyse_round` gives."""
    return evaluate_prose(parse_document(text), *analysed)


def written_up(files):
    files.write("METHOD.md", METHOD)
    files.write("RESULTS.md", RESULTS)
    return files
