"""`graphbench report` is written to be published, so it hides what the site hides."""

import pytest

from support.studies import RoundFiles, cost_rule, graphbench

SETTINGS = {
    "list": "plugins:\n  - search\n  - graphbench:\n      redact: ['(?i)acme corp']\n",
    "mapping": "plugins:\n  search:\n  graphbench: {redact: [Acme Corp]}\n",
    "inherited": "INHERIT: base.yml\nplugins: {search: {}}\n",
    "variable": "plugins: [graphbench: {redact: [!ENV CUSTOMER]}]\n",
    "python tag": "hooks: !!python/object/apply:os.mkdir [ran]\nplugins: [graphbench: {redact: [Acme]}]\n",
}


@pytest.fixture
def root(tmp_path):
    files = RoundFiles(tmp_path)
    files.fill()
    files.config(rule=cost_rule() | {"question": "Does it help at Acme Corp?"})
    (tmp_path / "base.yml").write_text(SETTINGS["mapping"])
    return tmp_path


@pytest.mark.parametrize("form", ["md", "svg"])
@pytest.mark.parametrize("settings", SETTINGS)
def test_the_sites_own_patterns_apply(root, settings, form, monkeypatch):
    monkeypatch.setenv("CUSTOMER", "Acme Corp")
    (root / "mkdocs.yml").write_text(SETTINGS[settings])
    said = graphbench("report", "--format", form, cwd=root).stdout
    assert "Does it help at" in said and "Acme" not in said and not (root / "ran").exists()


def test_a_study_with_no_site_gives_its_patterns_as_an_option(root):
    assert "Acme Corp" in graphbench("report", cwd=root).stdout
    assert "Acme" not in graphbench("report", "--redact", "Acme", cwd=root).stdout


def test_nothing_is_printed_while_the_patterns_cannot_be_read(root):
    (root / "mkdocs.yml").write_text("plugins: [graphbench: {redact: [Acme")
    done = graphbench("report", cwd=root)
    assert (done.returncode, done.stdout) == (1, "") and "mkdocs.yml" in done.stderr


def test_a_site_in_a_folder_of_its_own_is_found(root):
    (root / "website").mkdir()
    (root / "website/mkdocs.yml").write_text("plugins: [graphbench: {study: ../benchmarks, redact: [Acme]}]")
    said = graphbench("report", cwd=root).stdout
    assert "Does it help at" in said and "Acme" not in said


def test_the_link_leads_to_a_benchmark_whose_name_is_hidden(root):
    (root / "benchmarks/graph").rename(root / "benchmarks/acme")
    options = "--redact", "acme", "--site-url", "https://example.org"
    said = graphbench("report", *options, cwd=root).stdout
    graphbench("build", "benchmarks", "--out", "site", *options, cwd=root)
    assert "acme" not in said
    assert (root / "site" / said.rpartition("example.org/")[2].partition(")")[0] / "index.html").is_file()
