from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.documents.document import parse_document
from graphbench.documents.raw_html import ALLOWED_TAGS
from graphbench.site.content import relative_link
from graphbench.site.mirror.rendering import Destination, render_document

from support.sites import parse_html, text_of


def anywhere(target):
    return Destination(f"/to/{target}", image="/to/own.png" if target == "own.png" else None)


def render(text, destination=anywhere):
    return parse_html(render_document(parse_document(text), destination, {}, {}))


@pytest.mark.parametrize(
    "text",
    [
        "Vec<T> and Box<Table> and Result<A, B>",
        "<script>alert(1)</script>",
        "a <iframe src=x></iframe> b",
        "<style>p {}</style>",
        "{{ 1 + 1 }} {% raw %}",
    ],
)
def test_what_is_not_an_allowed_tag_stays_text(text):
    assert text_of(render(text)) == text


def test_allowed_tags_lose_their_handlers_and_styles():
    page = render('<details open onclick="x()" style="a:b"><summary>S</summary>\n\n*in*\n\n</details>\n\nout')
    assert page.find("details").attrib == {"open": ""}
    assert text_of(page.find("details")) == "S in"


def test_a_tag_closed_inside_a_paragraph_still_closes():
    assert text_of(render("<details>\n\nin</details>\n\nout").find("details")) == "in"


def test_task_lists_footnotes_and_highlighting():
    page = render("- [x] done\n- [ ] open[^1]\n\n```python\ndef f(): ...\n```\n\n[^1]: note")
    assert ["checked" in box.attrib for box in page.iter("input")] == [True, False]
    assert page.find(".//code/span[@class='k']").text == "def"
    assert text_of(page.find(".//li[@id='fn1']")).startswith("note")


def test_raw_links_are_rewritten_like_markdown_ones():
    assert [a.get("href") for a in render('[a](x.md) <a href="y.md">b</a>').iter("a")] == [
        "/to/x.md",
        "/to/y.md",
    ]


def test_only_the_sites_own_images_are_embedded():
    page = render(
        '![own](own.png) ![far](https://example.org/a.png) [![badge](far.svg)](x.md) <img src="b.png">'
    )
    assert [image.get("src") for image in page.iter("img")] == ["/to/own.png"]
    assert [text_of(link) for link in page.iter("a")] == ["far", "badge", "b.png"]


def test_a_dead_link_is_marked_text():
    page = render("[gone](x.md)", lambda target: Destination(None, "why", dead=True))
    assert page.find(".//a") is None
    assert text_of(page) == "gone (dead link)"


PIECES = [
    *(
        "<div>",
        "</div>",
        "<b>",
        "</b>",
        "</p>",
        "</article>",
        "<script>",
        "<a href=x>",
        "</a>",
        "<!--",
        "-->",
    ),
    *(
        "<img src=own.png onerror=x>",
        "[a](b)",
        "[",
        "](c)",
        "*",
        "`",
        "\n",
        "\n\n",
        "- ",
        "> ",
        "|",
        "|-|",
        '"',
    ),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join))
def test_any_document_gives_balanced_html_with_every_link_rewritten(text):
    for element in render(text).iter():
        assert element.tag in ALLOWED_TAGS | {"root", "input", "section"}
        assert not any(name.startswith("on") for name in element.attrib)
        assert element.get("href", "/to/").startswith("/to/")


NAMES = st.lists(st.sampled_from(["a", "ab", "b", "v1"]), max_size=4)


@given(NAMES, NAMES, st.sampled_from(["", "x.html", "?arm=a", "#id"]))
def test_a_relative_link_reaches_its_address_under_any_subpath(here, there, end):
    page, address = "/".join([*here, "page.html"]), "/".join([*there, end])
    root = "https://example.org/sub/path/"
    assert urljoin(root + page, relative_link(page, address)) == root + address
