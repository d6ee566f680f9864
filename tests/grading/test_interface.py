"""Finding the names and texts that hidden tests need, and that an agent could only guess."""

from graphbench.grading.interface import as_prompt, unnamed_interface


def needs(parent, fix, tests, prompt="It is broken."):
    files = ({path: text.encode() for path, text in one.items()} for one in (parent, fix, tests))
    return unnamed_interface(prompt, *files)


def test_python_names_keywords_modules_and_messages():
    before = "def send(url):\n    pass\n"
    after = '''\
from datetime import timedelta

class GaveUp(Exception):
    """It ran out of patience."""

def send(url, retries: dict[str, int] = {}):
    delay = _backoff(timedelta(1))  # Internal, like wording_in_a_comment.
    raise GaveUp(f"{url} did not answer in time")
'''
    test = """\
from datetime import timedelta
from net import GaveUp, send
from net.limits import most

def test_it():
    delay = timedelta(2)
    with raises(GaveUp, match="a.org did not answer in time"):
        send("a.org", retries=most("ran out of patience"))
"""
    fix = {"net/__init__.py": after, "net/limits.py": "def most(kind): ...\n", "CHANGES.md": "Add a.org"}
    found = needs({"net/__init__.py": before}, fix, {"tests/test_net.py": test})
    assert as_prompt(found).splitlines()[1:] == [
        "- the new file `net/limits.py`",
        "- `GaveUp` in `net/__init__.py`",
        "- `most(kind)` in `net/limits.py`",
        "- `send(..., retries=)` in `net/__init__.py`",
        "- the text `did not answer in time`",
    ]
    assert not any(need.is_private for need in found)
    assert not needs({"net/__init__.py": before}, fix, {"tests/test_net.py": test}, as_prompt(found))


def test_javascript_methods_keys_and_flags():
    before = "class Option {\n  hide() {\n  }\n}\n"
    after = before.replace(
        "  hide", "  helpGroup(heading) {\n    run(opts.sortGroups, '--no-groups');\n  }\n  hide"
    )
    test = (
        "test('groups', () => {\n  new Option({ sortGroups: 1 }).helpGroup('Ours').hide('--no-groups');\n});"
    )
    found = needs({"lib/option.js": before}, {"lib/option.js": after}, {"tests/a.test.js": test})
    assert [need.name for need in found] == ["helpGroup", "sortGroups", "--no-groups"]


def test_a_private_name_is_known_as_one_even_in_a_string():
    fix = {"tax.py": "_RATE = 2\ndef _round(n): ...\n"}
    test = "import tax\ndef test_it(monkeypatch):\n    monkeypatch.setattr(tax, '_RATE', tax._round(1))\n"
    found = needs({"tax.py": ""}, fix, {"test_tax.py": test})
    assert {need.name: need.is_private for need in found} == {"_RATE": True, "_round": True}


def test_a_sentence_that_the_fix_puts_together_is_needed_and_an_input_is_not():
    test = 'def test_it():\n    out = show("one two three")\n    assert "one two three" in out\n'
    test += '    assert "3 of 4 passed" in out\n    assert "no longer said here" not in out\n'
    found = needs({"a.py": ""}, {"a.py": "x = f'{a} of {b} {c}'"}, {"test_a.py": test})
    assert [need.name for need in found] == ["3 of 4 passed"]


def test_a_fix_of_behaviour_alone_needs_nothing():
    parent = {"calc.py": "def add(a, b):\n    return a - b\n"}
    fix = {"calc.py": "def add(a, b):\n    total = a + b\n    return total\n"}
    test = "from calc import add\ndef test_add():\n    total = add(a=2, b=3)\n    assert total == 5\n"
    assert not needs(parent, fix, {"test_calc.py": test})


def test_each_line_of_an_expected_text_is_given():
    test = 'assert report(1) == "one test has failed\\nsee the log above"\n'
    found = needs({}, {"a.py": "\n"}, {"test_a.py": test})
    assert [need.name for need in found] == ["one test has failed", "see the log above"]
