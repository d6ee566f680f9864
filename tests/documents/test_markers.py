import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.documents.document import parse_document
from graphbench.documents.markers import find_markers
from graphbench.documents.numerals import numerals

RUNS = "<!-- = runs -->"
OPEN, CLOSE = "<!-- graphbench: scope -->", "<!-- /graphbench -->"


def markers(text):
    return find_markers(parse_document(text))


def with_spans_replaced(text):
    lines = text.split("\n")
    for number in reversed(markers(text).numbers):
        place, line = number.place, lines[number.line - 1]
        lines[place.line - 1] = f"{line[: place.start]}7{line[place.end :]}"
    return "\n".join(lines)


@pytest.mark.parametrize(
    "template",
    [
        "**{}**" + RUNS,
        "&times; \\* **{}**" + RUNS,
        "a __{}__ " + RUNS,
        "`{}`<!--=runs-->",
        "**`{}`**" + RUNS,
        "---\ntitle: x\n---\n## A **{}**" + RUNS + " ##",
        "> - [x] first\n>   \tthen **{}**" + RUNS,
        "| a | b |\n|-|-|\n| x \\| <!-- y --> **{0}**" + RUNS + " | **{0}**" + RUNS + " |",
        "`**12**" + RUNS + "` and **{}**" + RUNS,
        "**{0}**<!-- = runs\n  arm=a --> and **{0}**" + RUNS,
        "[**{}**" + RUNS + "](x.md)",
        "a[^1]\n\n[^1]: Of **{}**" + RUNS,
        "> [!NOTE]\n> **{}**" + RUNS,
    ],
)
def test_a_number_is_found_at_its_place_in_the_source(template):
    assert markers(template.format(12)).problems == []
    assert with_spans_replaced(template.format(12)) == template.format(7)


@pytest.mark.parametrize(
    "text",
    [
        f"`**1**{RUNS}`",
        f"```\n**1**{RUNS}\n{OPEN}\n```",
        f"    {OPEN}",
        "**1**<!-- ===== a ===== --> <!-- b -->",
    ],
)
def test_code_and_other_comments_hold_no_marker(text):
    found = markers(text)
    assert (found.numbers, found.blocks, found.problems) == ([], [], [])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f"a\n12{RUNS}", 2, "no bold or code value"),
        (f"**12** runs{RUNS}", 1, "no bold or code value"),
        (f"**12**\n{RUNS}", 2, "starts a line"),
        (f"<div>\n**12**{RUNS}\n</div>", 2, "raw HTML"),
        (f"**[12](a.md)**{RUNS}", 1, "other markup"),
        (f"`1``2`{RUNS}", 1, "other markup"),
        (f"**1\n2**{RUNS}", 2, "line break"),
        (f"a\n\n{OPEN}\ntext", 3, "not closed"),
        (f"{OPEN}\nmine\n{OPEN}\n{CLOSE}", 1, "not closed"),
        (f"- {OPEN}\n- mine\n\n{CLOSE}", 1, "not closed"),
        (f"a\n\n{CLOSE}", 3, "no open block"),
        (f"{OPEN}{CLOSE}", 1, "joined to other text"),
        (f"see {OPEN}", 1, "joined to other text"),
    ],
)
def test_a_misplaced_marker_is_a_problem_with_its_line(text, line, cause):
    problem = markers(text).problems[0]
    assert problem.line == line
    assert cause in problem.cause


PIECES = [RUNS, OPEN, CLOSE, "**12**" + RUNS, "`12`" + RUNS, "**", "`", "\n", "\n\n", "> ", "- ", "| ", "\t"]
PIECES += ["|-|-|\n", "<!--", "-->", "\\", "a ", "# ", "[", "](x)", "![", "\0", "é", "~~", "[^1]: ", "[ ] "]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_in_any_text_a_numbers_place_holds_what_is_written(text):
    document = parse_document(text)
    found = find_markers(document)
    for number in found.numbers:
        source = document.lines[number.line - 1][number.place.start : number.place.end]
        assert [c for c in source if c.isalnum()] == [c for c in number.written if c.isalnum()]
    assert all(block.line < block.first_body_line <= block.end_line for block in found.blocks)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("5 089", [5089]),
        ("1,234,567.5", [1234567.5]),
        ("5\u202f089 tokens", [5089]),
        ("4,55×", [4.55]),
        ("0,591", [0.591]),
        ("12.5k", [12500]),
        ("0/3 = 0.0 %", [0, 3, 0]),
        ("−6.7 pp to +3 pp", [-6.7, 3]),
        ("59%-88%", [59, 88]),
        ("p90 of v3", []),
        ("Three", [3]),
    ],
)
def test_numbers_as_people_type_them(text, values):
    assert [one.value for one in numerals(text)] == values
