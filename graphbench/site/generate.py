"""The generator: adds a study to the MkDocs build that is under way, through gen-files' editor."""

import contextlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page as ThemePage
from mkdocs_gen_files.editor import FilesEditor

from graphbench.analysis.round import StudyAnalysis, analyse_study
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import counted
from graphbench.report.findings_text import place_of
from graphbench.report.text import one_line
from graphbench.site.assets import SCRIPTS, AssetWriter, scripts, stylesheet
from graphbench.site.charts.catalogue import chart_stylesheet
from graphbench.site.composition import Composition, run_assets
from graphbench.site.content import Place
from graphbench.site.hooks import BuildHooks
from graphbench.site.material import drop_default_fonts
from graphbench.site.mirror.site_files import SiteFiles
from graphbench.site.options import Options
from graphbench.site.other_plugins import docs_folders
from graphbench.site.pages.markers import fill_markers
from graphbench.site.pages.study import index_page
from graphbench.site.pages.writer import PageWriter
from graphbench.site.progress import Progress, log
from graphbench.site.publication import Publication
from graphbench.site.repository import RepositoryBrowser
from graphbench.site.reuse import analyse_again
from graphbench.site.runs.chrome import Chrome
from graphbench.site.runs.pages import RunPages
from graphbench.site.runs.withholding import study_redactor
from graphbench.site.worker import scanning_aside
from graphbench.store.files.links import repository_root
from graphbench.store.files.markdown import read_document

_HOOKS = "graphbench-pages"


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
    generate_into(editor, options, builds_once=False)


def generate_into(editor: FilesEditor, options: Options, *, builds_once: bool) -> None:
    config = editor.config
    if isinstance(hooks := config.plugins.get(_HOOKS), BuildHooks) and hooks.has_published(config):
        return
    progress = Progress("Reading the runs")
    assets = AssetWriter(config.site_dir, builds_once=builds_once)
    with _stopping_the_build(progress, assets):
        if hooks is not None:
            raise GraphbenchError(
                "graphbench is added to this site twice",
                remedy="Keep the plugin or the gen-files line, not both.",
            )
        publication = _read(config, options, builds_once)
        progress.step = "Checking the runs"
        _report(publication)
        progress.step = "Making tables and charts"
        whole = _compose(publication, config, options, assets, builds_once)
        _refuse_clashes([place.source for place in whole.places], _own_files(editor.files, ()))
    for place in whole.places:
        editor.open(place.source, "w").close()
    progress.step = "Writing pages"
    config.plugins[_HOOKS] = BuildHooks(
        whole,
        assets=assets,
        options=options,
        complete=_stopping_the_build(progress, assets)(
            partial(_complete, whole, assets, publication, editor)
        ),
        fill_markers=partial(_fill_markers, publication),
        progress=progress,
        builds_once=builds_once,
    )


@contextlib.contextmanager
def _stopping_the_build(progress: Progress, assets: AssetWriter) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        progress.stop()
        assets.stop()
        if isinstance(error, GraphbenchError):
            raise PluginError(str(error)) from error
        raise


def _compose(
    publication: Publication, config: MkDocsConfig, options: Options, assets: AssetWriter, builds_once: bool
) -> Composition:
    stylesheets = [stylesheet(), chart_stylesheet()]
    config.extra_css[:0] = [sheet.path for sheet in stylesheets]  # First, so that the site's own win.
    # Material loads these before its own script.
    config.extra["polyfills"] = [*SCRIPTS, *config.extra.get("polyfills", ())]
    if options.self_contained:
        drop_default_fonts(config)
    run_pages = RunPages(
        chrome=Chrome.of(config),
        colours=publication.charts.colours,
        transcripts=options.transcripts,
        builds_once=builds_once,
    )
    assets.start(run_assets(publication, run_pages))
    whole = Composition(publication)
    whole.assets += [*stylesheets, *scripts()]
    return whole


def _complete(
    whole: Composition, assets: AssetWriter, publication: Publication, editor: FilesEditor, files: Files
) -> list[File]:
    known = {place.source for place in whole.places}
    own_files = _own_files(files, known)
    whole.mirror(SiteFiles(own_files, editor.config))
    if not any(file.dest_uri == "index.html" for file in own_files):
        whole.pages.append(index_page(publication, "index.md"))
    paths = [path for page in whole.pages for path in (page.place.source, page.place.output)]
    _refuse_clashes([*paths, *assets.paths, *(asset.path for asset in whole.assets)], own_files)
    added = {page.place.source for page in whole.pages} - known
    for source in added:
        editor.open(source, "w").close()
    return [file for file in editor.files if file.src_uri in added]


def _own_files(files: Files, ours: Container[str]) -> list[File]:
    return [one for one in files if one.inclusion is not InclusionLevel.EXCLUDED and one.src_uri not in ours]


def _read(config: MkDocsConfig, options: Options, builds_once: bool) -> Publication:
    project = Path(config.config_file_path or "mkdocs.yml").resolve().parent
    study = (project / options.study).resolve()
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
    config.watch.append(str(study))
    root = repository_root(study)
    if root.is_relative_to(project):  # Without git, mkdocs.yml may mark a top that lies further up.
        root = root if (root / ".git").exists() else project
    analysis = _analyse_once(study) if builds_once else analyse_again(study)
    redactor = study_redactor(analysis, options.redact)
    return Publication(
        analysis,
        redactor=redactor,
        browser=RepositoryBrowser.from_config(config, root, redactor),
        directory_urls=config.use_directory_urls,
        packed=options.run_pages == "packed",
        transcripts=options.transcripts,
    )


def _analyse_once(path: Path) -> StudyAnalysis:
    """While a worker scans the transcripts, this process does the slowest of the work that needs none."""
    study = analyse_study(path)
    with scanning_aside(study.stored.rounds):
        for analysis in study.rounds:
            _ = analysis.verdict, analysis.effects
            for document in analysis.stored.documents:
                with contextlib.suppress(GraphbenchError):  # The checks report it.
                    read_document(document)
    return study


def _refuse_clashes(paths: Iterable[str], own_files: Sequence[File]) -> None:
    """Otherwise one of the two would replace the other without a word."""
    ours = set(paths)
    if clashes := [file.src_uri for file in own_files if file.src_uri in ours or file.dest_uri in ours]:
        raise GraphbenchError(
            f"graphbench generates a page at the address of the site's own {', '.join(clashes)}",
            remedy="Rename or move yours.",
        )


def _fill_markers(publication: Publication, content: str, page: ThemePage) -> str:
    if "<!--" not in content:
        return content
    file = page.file

    def complain(comment: str, fault: str) -> None:
        before, found, _ = file.content_string.partition(comment)
        line = before.count("\n") + 1 if found else None
        log.warning("%s", GraphbenchError(fault, path=file.abs_src_path or file.src_uri, line=line))

    place = Place(file.src_uri, file.dest_uri, publication.directory_urls)
    return fill_markers(content, PageWriter(publication, place), complain)


def _report(publication: Publication) -> None:
    """Errors are warnings, which fail a strict build. Caveats are on the pages, and only counted here."""
    for analysis in (None, *publication.study.rounds):
        caveats: Counter[str] = Counter()
        for finding in publication.findings(analysis):
            if finding.severity == "caveat":
                caveats[finding.code] += 1
                continue
            place = place_of(finding) or finding.round
            log.warning("%s", one_line(f"{place}: {finding.code}: {finding.message}"))
        if caveats:
            name = f"{analysis.stored.benchmark}/{analysis.stored.name}" if analysis else "The study"
            log.info("%s", one_line(f"{name} has {counted(caveats.total(), 'caveat')}: {', '.join(caveats)}"))
