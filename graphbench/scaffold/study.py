"""Adding a study, its site and its publishing workflow to a folder, without overwriting anything."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from graphbench.model.errors import WrongCallError
from graphbench.scaffold import surroundings
from graphbench.scaffold.wheel import own_wheel
from graphbench.store.files.listing import is_included
from graphbench.store.files.reading import read_text
from graphbench.store.files.writing import write_atomic
from graphbench.store.git import ignored
from graphbench.store.layout import (
    DEFAULT_BENCHMARK,
    STUDY_FOLDER,
    benchmark_paths,
    round_number,
    round_paths,
)
from graphbench.store.stored_round import StoredRound

WORKFLOW = ".github/workflows/benchmarks.yml"
SAMPLE = "sample-project"
_EXAMPLE = "locate-example"
_NAME = re.compile(r"[^\W_][\w.-]{0,99}")
_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user asked `init` for."""

    name: str = DEFAULT_BENCHMARK
    demo: bool = False
    providers: Mapping[str, str | None] = field(default_factory=dict)
    """Real agents, each with its model."""

    @property
    def benchmark(self) -> str:
        return f"{STUDY_FOLDER}/{self.name}"

    @property
    def round(self) -> str:
        return f"{self.benchmark}/v1"

    @property
    def tests_the_graph(self) -> bool:
        """A benchmark of another name is about something else, and starts without the reference server."""
        return self.demo or self.name == DEFAULT_BENCHMARK


@dataclass
class Scaffold:
    """Files to add to a folder, by relative path, and what their owner should know."""

    folder: Path
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    commit: str | None = None
    """The one that the new round pins."""

    def write(self) -> None:
        for path, content in self.files.items():
            write_atomic(self.folder / path, content)

    def add(self, path: str, template: str, **values: object) -> None:
        if self.has(path):
            self.notes.append(f"Kept your {path}.")
        else:
            self.files[path] = _filled(_TEMPLATES / f"{template}.jinja", values).encode()

    def add_folder(self, path: str, templates: str, **values: object) -> None:
        for file in sorted((_TEMPLATES / templates).rglob("*.jinja")):
            name = file.relative_to(_TEMPLATES / templates).with_suffix("").as_posix()
            self.add(f"{path}/{name}", f"{templates}/{name}", **values)

    def has(self, path: str) -> bool:
        return os.path.lexists(self.folder / path)


def plan_study(folder: Path, choices: Choices) -> Scaffold:
    """What `init` would add. Nothing is written yet."""
    scaffold, benchmark = Scaffold(folder), choices.benchmark
    if (
        not _NAME.fullmatch(choices.name)
        or not is_included(choices.name)
        or round_number(choices.name) is not None
    ):
        raise WrongCallError(
            f"'{choices.name}' cannot be a benchmark's name",
            remedy="Use letters, digits and hyphens, as in my-skill. Names like v1 are for its rounds.",
        )
    for path in (folder, folder / STUDY_FOLDER, folder / benchmark):
        if os.path.lexists(path) and not path.is_dir():
            raise WrongCallError(
                "this is not a folder", path=path, remedy="Move it, or start the study elsewhere."
            )
    study = folder / STUDY_FOLDER
    if study.is_dir() and not benchmark_paths(study) and any(map(is_included, os.listdir(study))):
        scaffold.notes.append(
            f"Your {STUDY_FOLDER}/ is now the study: its Markdown files will be checked and published, and "
            "agents will see none of it. Move out what does not belong there."
        )
    # Even a new file would alter a round that has runs, or break the seal of a frozen one.
    if scaffold.has(benchmark) and round_paths(folder / benchmark):
        scaffold.notes.append(
            f"Kept {benchmark}/, which has rounds already. `graphbench new` starts another."
        )
    else:
        (_add_demo if choices.demo else _add_example)(scaffold, choices)
        values = {"graph": choices.tests_the_graph, "round": choices.round, "commit": scaffold.commit}
        scaffold.add_folder(benchmark, "study", **vars(choices), **values)
        if not choices.tests_the_graph:
            scaffold.add_folder(choices.round, "instructions")
        if not choices.tests_the_graph and not choices.providers:
            scaffold.notes.append("The two arms are alike until round.yaml gives `guided` what you test.")
    _add_publishing(scaffold)
    return scaffold


def _add_demo(scaffold: Scaffold, choices: Choices) -> None:
    if scaffold.has(SAMPLE):
        raise WrongCallError(
            "the demo's answers hold only for its own sample, and this is in its place",
            path=scaffold.folder / SAMPLE,
            remedy="Start the demo in a new folder.",
        )
    scaffold.add_folder(SAMPLE, "sample")
    scaffold.add_folder(choices.round, "demo")


def _add_example(scaffold: Scaffold, choices: Choices) -> None:
    scaffold.commit = surroundings.head_commit(scaffold.folder)
    found = surroundings.example_definition(scaffold.folder, scaffold.commit)
    if scaffold.commit and not found:
        return  # a made-up example would stop the sweep of the tasks that are mined next
    path, symbol = found or ("src/main.py", "main")
    tasks = f"{choices.round}/tasks"
    scaffold.add_folder(tasks, "example", symbol=symbol, symbol_path=path)
    if not found:
        scaffold.notes.append(
            f"Found no Python or Rust to ask about: edit or delete {tasks}/{_EXAMPLE}.yaml."
        )


def unedited_example(stored: StoredRound) -> str | None:
    """The id of the example task, if the round has it just as `init` wrote it."""
    task = stored.tasks.get(_EXAMPLE)
    if not (task and task.oracle and task.oracle.structured and isinstance(task.query, dict)):
        return None
    answer = task.oracle.structured.ground_truth.answer
    values = {"symbol": task.query.get("symbol"), "symbol_path": "".join(answer)}
    written = _filled(_TEMPLATES / f"example/{_EXAMPLE}.yaml.jinja", values)
    return _EXAMPLE if read_text(stored.task_paths[_EXAMPLE]) == written else None


def _add_publishing(scaffold: Scaffold) -> None:
    docs_dir = "docs"
    if config := next(filter(scaffold.has, ("mkdocs.yml", "mkdocs.yaml")), None):
        scaffold.notes.append(
            f"Kept your {config}. The study joins that site once `plugins:` lists graphbench."
        )
    else:
        # Someone's docs/ was not written for this site, and is not ours to publish.
        docs_dir = "benchmark-docs" if scaffold.has("docs") else "docs"
        scaffold.add("mkdocs.yml", "site/mkdocs.yml", docs_dir=docs_dir)
        scaffold.add(f"{docs_dir}/index.md", "site/index.md")
        if not scaffold.has(".gitignore") and not scaffold.has("site"):
            scaffold.add(".gitignore", "site/gitignore")
        elif not ignored(scaffold.folder, ["site/index.html"]):
            scaffold.notes.append(
                "`mkdocs build` replaces site/. Add /site/ to .gitignore, or set `site_dir`."
            )

    if publisher := surroundings.pages_workflow(scaffold.folder):
        scaffold.notes.append(f"Added no workflow, since {publisher.name} already publishes to GitHub Pages.")
        return
    if not (source := surroundings.install_source()) and not scaffold.has(WORKFLOW):
        name, content = own_wheel()
        source = f".github/{name}"
        scaffold.files |= {} if scaffold.has(source) else {source: content}
        scaffold.notes.append(f"Commit {source} too: the workflow installs graphbench from it.")
    site = {"has_own_site": bool(config), "requirements": surroundings.docs_requirements(scaffold.folder)}
    scaffold.add(WORKFLOW, "site/workflow.yml", source=source, docs_dir=docs_dir, **site)


def _filled(template: Path, values: dict[str, object]) -> str:
    # Jinja's own braces are taken by GitHub's expressions.
    parsed: jinja2.Template = jinja2.Template(
        template.read_text("utf-8"),
        *("<%", "%>", "<<", ">>"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return parsed.render(values, quoted=lambda text: json.dumps(text, ensure_ascii=False))
