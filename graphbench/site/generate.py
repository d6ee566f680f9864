"""The generator: adds a study to the MkDocs build that is under way, through gen-files' editor."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs_gen_files.editor import FilesEditor

from graphbench.model.errors import GraphbenchError
from graphbench.site.assets import AssetWriter
from graphbench.site.material import drop_default_fonts
from graphbench.site.options import Options, project_folder
from graphbench.site.other_plugins import docs_folders
from graphbench.site.progress import Progress
from graphbench.site.reuse import read_again
from graphbench.site.serving import HOOKS, serving
from graphbench.site.worker import scanning_aside
from graphbench.store.cache import context, single_build
from graphbench.store.runs.records import read_record
from graphbench.store.runs.scanning import TranscriptScan
from graphbench.store.study import read_study


def generate_pages(
    study: str | Path = "benchmarks",
    *,
    redact: Sequence[str] = (),
    transcripts: bool = True,
    run_pages: str = "plain",
    self_contained: bool = True,
) -> None:
    """Add a study's pages to the site, from a mkdocs-gen-files script. The options are the plugin's."""
    # Outside a build, gen-files would hand out an editor that writes into the real docs folder.
    editor = FilesEditor._current
    if editor is None:
        raise GraphbenchError(
            "generate_pages() works only during a MkDocs build",
            remedy="List this script under the gen-files plugin's `scripts`, and run `mkdocs build`.",
        )
    options = Options()
    options.study, options.transcripts, options.self_contained = str(study), transcripts, self_contained
    options.redact = [redact] if isinstance(redact, str) else list(redact)
    options.run_pages = run_pages
    for name, error in options.validate()[0]:
        raise PluginError(f"generate_pages({name}=...): {error}")
    generate_into(editor, options, "serve" if serving().has_server else None)


def generate_into(editor: FilesEditor, options: Options, command: str | None) -> None:
    """`command` is that of MkDocs, if it is known."""
    config = editor.config
    earlier: Any = config.plugins.get(HOOKS)
    if earlier is not None and earlier.has_published(config):
        return
    builds_once = command not in ("serve", None)
    progress, assets = (
        Progress("Reading the runs"),
        AssetWriter(config.site_dir, on_request=command == "serve"),
    )
    cleanup = ExitStack()
    if builds_once:
        cleanup.enter_context(single_build())
    cleanup.callback(assets.stop)
    cleanup.callback(progress.stop)
    try:
        if earlier is not None:
            raise GraphbenchError(
                "graphbench is added to this site twice",
                remedy="Keep the plugin or the gen-files line, not both.",
            )
        folder = _study_folder(config, options)
        config.watch.append(str(folder))
        if options.self_contained:
            drop_default_fonts(config)
        stored = read_study(folder) if builds_once else read_again(folder)
        context().forget(read_record)
        with scanning_aside(() if TranscriptScan in context().caches else stored.rounds):
            # Slow, with NumPy: the worker uses that time.
            from graphbench.site import composition, hooks, preparation

            study = preparation.analyse(stored)
        progress.step = "Checking the runs"
        publication = preparation.checked(study, config, options)
        progress.step = "Writing pages"
        whole = composition.Composition(publication, editor, assets)
        config.plugins[HOOKS] = hooks.BuildHooks(whole, options, progress, cleanup)
    except BaseException as error:
        cleanup.close()
        if isinstance(error, GraphbenchError):
            raise PluginError(str(error)) from error
        raise


def _study_folder(config: MkDocsConfig, options: Options) -> Path:
    study = (project_folder(config) / options.study).resolve()
    if not study.is_dir():
        raise GraphbenchError(
            "there is no study here",
            path=study,
            remedy="Set graphbench's `study` option to its folder, or start one with `graphbench init .`",
        )
    if Path(config.site_dir).resolve().is_relative_to(study):
        raise GraphbenchError(
            "site_dir is inside the study",
            path=config.site_dir,
            remedy="Set site_dir to a folder outside it.",
        )
    if any(study.is_relative_to(folder) for folder in docs_folders(config).values()):
        raise GraphbenchError(
            "the study is inside docs_dir, so MkDocs would publish its files without redaction",
            path=study,
            remedy="Move it beside the docs folder.",
        )
    return study
