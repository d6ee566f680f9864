"""The manual's generated parts are committed, so they can fall behind the code."""

import runpy

import pytest


@pytest.fixture(scope="module")
def generator(checkout):
    return runpy.run_path(str(checkout / "docs/_reference.py"))


def test_every_page_is_current(generator):
    texts = {page.name: page.read_text("utf-8") for page in generator["pages"]()}
    assert "graphbench import [OPTIONS]" in texts["commands.md"]
    stale = [name for name, text in texts.items() if generator["filled"](text) != text]
    assert stale == [], "run `make reference`"


def test_only_the_text_between_the_markers_is_replaced(generator):
    page = "<!-- reference: price -->\nMine.\n<!-- reference: limits -->\nOld.\n<!-- /reference -->\nEnd.\n"
    filled = generator["filled"](page)
    assert [word in filled for word in ("Mine.", "Old.", "End.", "| A record |")] == [True, False, True, True]
    assert generator["filled"](filled) == filled
