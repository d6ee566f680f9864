import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.documents.document import parse_document, plain_text


def links(text):
    return [(link.target, link.line) for link in parse_document(text).links]


def heading_ids(document):
    return [token.attrs["id"] for token in document.tokens if token.type == "heading_open"]


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Cost & accuracy", "cost--accuracy"),
        ("The `graph_only` arm (v3)", "the-graph_only-arm-v3"),
        ("Résumé — 結果", "résumé--結果"),
        ("1.3× [rule](x.md)", "13-rule"),
    ],
)
def test_heading_ids_follow_github(heading, expected):
    assert heading_ids(parse_document(f"## {heading}")) == [expected]


def test_repeated_headings_are_numbered_past_any_clash():
    ids = heading_ids(parse_document("# A\n# A-1\n# A\n# A"))
    assert ids == ["a", "a-1", "a-2", "a-3"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_links_carry_the_line_of_the_file(line_end):
    text = (
        "---\ntitle: T\n---\nfirst `a\nb` then\n[x](a.md)\n\n| h |\n|---|\n| ![i](b.png) |\n\n"
        '<div>\n<a href="c.md">c</a>\n</div>\n\n> - q\n>   [r][ref]\n\n[ref]: d.md\n'
    )
    assert links(text.replace("\n", line_end)) == [("a.md", 6), ("b.png", 10), ("c.md", 13), ("d.md", 17)]


def test_code_comments_and_file_names_are_not_links():
    assert links("```\n[x](a.md)\n```\n\n`[y](b.md)` METHOD.md <!-- <a href='c'> -->") == []


def test_front_matter_gives_the_title_and_a_leading_rule_is_not_front_matter():
    assert parse_document("---\ntitle: 0123\n---\n# Other").front_matter == {"title": "0123"}
    assert heading_ids(parse_document("---\n# Kept\n\n---\n")) == ["kept"]


def test_named_anchors_can_be_reached():
    assert parse_document('# T\n\n<a name="old"></a> <span id=new>x</span>').anchors == {"t", "old", "new"}


@pytest.mark.parametrize(
    ("row", "cells"),
    [("| `a | b` | c |", ["a | b", "c"]), ("| a | b | c |", ["a", "b | c"]), ("a | b", ["a", "b"])],
)
def test_no_table_cell_is_dropped(row, cells):
    tokens = parse_document(f"| x | y |\n|---|---|\n{row}").tokens
    assert [plain_text(token.children) for token in tokens if token.type == "inline"][2:] == cells


PIECES = [
    "---",
    "\n",
    "\r",
    "|",
    "`",
    "[",
    "](",
    ")",
    "<a href=",
    "<!--",
    "-->",
    ">",
    "# ",
    "[^1]",
    ": ",
    "x",
    "!",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_parses_and_its_lines_lie_within_it(text):
    document = parse_document(text)
    assert all(1 <= item.line <= len(document.lines) for item in document.links)
    assert len(set(ids := heading_ids(document))) == len(ids)
