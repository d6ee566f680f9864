import base64
from urllib.parse import urljoin
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.documents.document import parse_document
from graphbench.documents.raw_html import ALLOWED_TAGS
from graphbench.site.content import relative_link
from graphbench.site.mirror.rendering import Destination, render_document
from graphbench.site.mirror.typesetting import code_block

from support.sites import parse_html, text_of


def anywhere(target):
    return Destination(
        f"/to/{target}", image=f"/to/{target.partition('#')[0]}" if target.startswith("own") else None
    )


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


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        (r"$a*b + c*d$ in $\{1, 2\}$.", ["a*b + c*d", r"\{1, 2\}"]),
        ("($`a_1 \\$ b_2`$), 费用$x$是", ["a_1 \\$ b_2", "x"]),
        ("Then\n$$a*b*c$$ follows", ["a*b*c"]),
        ("$$\na\n- b\n=\nc\n$$", ["a\n- b\n=\nc"]),
        ("> ```math\n> a<b\n> ```", ["a<b"]),
        ("<details>\n\n$x$\n\n</details>", ["x"]),
    ],
)
def test_a_formula_becomes_mathml(text, sources):
    assert [math.find(".//annotation").text for math in render(text).iter("math")] == sources


def test_a_displayed_formula_breaks_its_lines():
    rows = render("$$\nx = 1 \\\\\ny = 2\n$$").findall(".//math[@display='block']//mtr")
    assert [text_of(row) for row in rows] == ["x=1", "y=2"]


@pytest.mark.parametrize("latex", [r"\nosuch{a*b*c} <script>", "x^{" * 1600, "x+" * 3000])
def test_a_formula_that_cannot_be_converted_keeps_its_source(latex):
    assert render(f"```math\n{latex}\n```").find(".//code").text == latex


@pytest.mark.parametrize(
    "text",
    [
        "A run costs $5 and a sweep $20.",
        "From $5-$10, US$3 or 4$, 5$ ($/task) in ($)",
        "$HOME/$USER and $A:$B and ${a}/${b}",
        "At 10:30:45, 1:100:2, std::thread::spawn and :nosuch: or :octocat:",
        "https://example.org/:x:/a",
    ],
)
def test_prices_variables_and_times_stay_text(text):
    page = render(text)
    assert text_of(page) == text and page.find(".//math") is None


def test_a_price_reaches_into_no_code_span_or_marker():
    page = render("$5 for `a$` and **$1**<!-- = x --> **2$**")
    assert [text_of(element) for element in page.find("p")] == ["a$", "$1", "2$"]


def test_emoji_codes_become_characters_outside_code():
    page = render(":x::+1: :warning: `:x:` <code>:x:</code>\n\n<p>:white_check_mark:</p>\n\n    :x:")
    assert text_of(page) == "❌👍 ⚠️ :x: :x: ✅ :x:"


@pytest.mark.parametrize(
    "text",
    [
        "![a](own-l.png#gh-light-mode-only) ![a](own-d.png#gh-dark-mode-only)",
        '<img src="own-l.png#gh-light-mode-only"><img src="own-d.png#gh-dark-mode-only">',
        '<picture><source media="(prefers-color-scheme: dark)" srcset="own-d.png 2x"><img src="own-l.png">',
    ],
)
def test_an_image_for_one_colour_scheme_is_marked(text):
    assert [(image.get("src"), image.get("class")) for image in render(text).iter("img")] == [
        ("/to/own-l.png", "gb-only-light"),
        ("/to/own-d.png", "gb-only-dark"),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "flowchart LR\n  zebra --> b",
        "---\ntitle: T\n---\nsequenceDiagram\n  zebra->>b: hello",
        'pie\n  "zebra": 3',
        "gantt\n  dateFormat YYYY-MM-DD\n  zebra :2024-01-01, 3d",
        "stateDiagram-v2\n  [*] --> zebra",
    ],
)
def test_a_diagram_is_drawn_for_each_scheme_and_always_alike(source):
    drawings = []
    for _ in range(2):
        code_block.cache_clear()
        drawings.append([image.get("src") for image in render(f"```mermaid\n{source}\n```").iter("img")])
    light, dark = (ElementTree.fromstring(base64.b64decode(src.partition(",")[2])) for src in drawings[0])
    assert "zebra" in text_of(light) and text_of(light) != text_of(dark)
    assert drawings[0] == drawings[1]


@pytest.mark.parametrize("source", ["flowchart LR\n  <b> -->", "flowchart LR" + "\n  a --> b" * 600])
def test_a_diagram_that_cannot_be_drawn_says_so_and_keeps_its_source(source):
    page = render(f"```mermaid\n{source}\n```")
    assert "could not be drawn" in text_of(page) and page.find(".//code").text == f"{source}\n"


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
