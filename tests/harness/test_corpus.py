"""What goes into a workspace."""

import os

from graphbench.harness.planning.corpora import Corpora
from graphbench.store.rounds import read_round


def corpus(project, **settings):
    project.configure(corpus={"path": "../../.."} | settings)
    return Corpora(read_round(project.round.path)).of(None)


def test_a_commit_is_copied_as_it_is(project):
    project.write(".gitattributes", "src/right.py export-ignore\n")
    project.write("bin/é tool", "#!/bin/sh\n").chmod(0o755)
    (project.root / "src/link.py").symlink_to("right.py")
    commit = project.commit()
    folder = corpus(project)
    project.write("src/right.py", "changed")
    pinned = corpus(project, commit=commit[:7])
    assert list(pinned.files) == [".gitattributes", "bin/é tool", "src/link.py", "src/right.py"]
    assert (pinned.commit, pinned.digest) == (commit, folder.digest)
    pinned.write(copy := project.folder / "copy")
    assert (copy / "src/link.py").is_symlink() and "def alpha" in (copy / "src/link.py").read_text()
    assert os.access(copy / "bin/é tool", os.X_OK)


def test_a_subfolder_of_a_repository_is_a_corpus(project):
    commit = project.commit()
    for settings in ({}, {"commit": commit}):
        assert list(corpus(project, path="../../../src", **settings).files) == ["right.py"]


def test_answers_history_and_generated_folders_stay_out(project):
    for name in (".venv/pyvenv.cfg", "site/assets/graphbench/a.css", "site/index.html", "docs/results.md"):
        project.write(name, "")
    project.write("benchmarks-old/kept.py", "")
    (project.root / "key").symlink_to(project.round.path / "tasks/t1.yaml")
    (project.root / "src/up").symlink_to("../../project/benchmarks")
    expected = ["benchmarks-old/kept.py", "src/right.py"]
    without_git = corpus(project, exclude=["./docs/"])
    assert (list(without_git.files), without_git.left_out) == (expected, ("key", "src/up"))
    project.git("init", "-q")
    project.write(".gitignore", "*.log\n")
    project.write("sweep.log", "")
    assert list(corpus(project, exclude=["*.md", ".gitignore"]).files) == expected


def test_a_committed_site_stays_out_at_any_depth(project):
    for name in (
        "docs/assets/graphbench/a.css",
        "docs/t1.html",
        "web/out/assets/graphbench/a.css",
        "web/a.js",
    ):
        project.write(name, "")
    for settings in ({"commit": project.commit()}, {}):
        assert list(corpus(project, **settings).files) == ["src/right.py", "web/a.js"]


def test_a_corpus_inside_the_study_and_an_ignored_one_are_read(project):
    project.write(".gitignore", "sample/\n")
    project.commit()
    project.write("benchmarks/graph/sample/pkg/a.py", "")
    assert list(corpus(project, path="../sample").files) == ["pkg/a.py"]
    assert list(corpus(project, path="../sample/pkg").files) == ["a.py"]
    project.write("benchmarks/graph/notes.txt", "")
    assert list(corpus(project, path="..").files) == ["notes.txt"]


def test_the_hash_of_a_corpus_never_changes(project):
    assert corpus(project).digest == "95b0fdeeb575cf14069b05e678cff00180ee2609176acd50277f9713f300ccf8"
