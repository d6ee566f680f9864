"""From a stored study to the pages, assets and hooks of one build."""

import contextlib
from collections.abc import Container, Iterable, Sequence
from functools import partial

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page as ThemePage
from mkdocs_gen_files.editor import FilesEditor

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis, analyse_rounds
from graphbench.checks.check import scan
from graphbench.checks.registry import author_notes, main_caveats
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import counted
from graphbench.report.findings_text import place_of
from graphbench.report.text import one_line
from graphbench.site.assets import SCRIPTS, Assets, scripts, stylesheet
from graphbench.site.charts.catalogue import chart_stylesheet
from graphbench.site.composition import Composition, add_run_assets
from graphbench.site.content import Place
from graphbench.site.hooks import BuildHooks
from graphbench.site.material import drop_default_fonts
from graphbench.site.mirror.site_files import SiteFiles
from graphbench.site.options import Options, project_folder
from graphbench.site.pages.markers import fill_markers
from graphbench.site.pages.study import index_page
from graphbench.site.pages.writer import PageWriter
from graphbench.site.progress import Progress, log
from graphbench.site.publication import Publication
from graphbench.site.repository import RepositoryBrowser
from graphbench.site.runs.pages import RunPages
from graphbench.site.runs.theme import SiteTheme
from graphbench.site.runs.withholding import study_redactor
from graphbench.store.cache import context
from graphbench.store.files.links import repository_root
from graphbench.store.files.markdown import read_document
from graphbench.store.runs.scanning import TranscriptScan, scan_file
from graphbench.store.stored_round import StoredRound
from graphbench.store.study import StoredStudy


def analyse(stored: StoredStudy) -> StudyAnalysis:
    """Does the slowest of the work that needs no transcript, while a worker may be scanning them.

    Under `serve`, a round keeps its analysis while no file has changed in it, or in a round before it.
    """

    def cached(one: StoredRound, previous: RoundAnalysis | None) -> RoundAnalysis:
        return context().get(RoundAnalysis, one.path, (one, previous), partial(RoundAnalysis, one, previous))

    study = analyse_rounds(stored, cached)
    for analysis in study.rounds:
        _ = analysis.verdict, analysis.effects, analysis.table("accuracy")
        for document in analysis.stored.documents:
            with contextlib.suppress(GraphbenchError):  # The checks report it.
                read_document(document)
    return study


def assemble(
    study: StudyAnalysis,
    editor: FilesEditor,
    options: Options,
    *,
    progress: Progress,
    assets: Assets,
    cleanup: contextlib.ExitStack,
) -> BuildHooks:
    """Writes a stand-in for each page, and starts on the assets. The hooks do the rest."""
    progress.step = "Checking the runs"
    publication = _publication(study, editor.config, options)
    _report(publication)
    context().forget(scan, scan_file, TranscriptScan)
    progress.step = "Making tables and charts"
    whole = _compose(publication, editor.config, options, assets)
    _refuse_clashes([place.source for place in whole.places], _own_files(editor.files, ()))
    for place in whole.places:
        editor.open(place.source, "w").close()
    progress.step = "Writing pages"
    return BuildHooks(
        whole,
        assets=assets,
        options=options,
        complete=partial(_complete, whole, assets, publication, editor),
        fill_markers=partial(_fill_markers, publication),
        progress=progress,
        cleanup=cleanup,
    )


def _publication(study: StudyAnalysis, config: MkDocsConfig, options: Options) -> Publication:
    project, root = project_folder(config), repository_root(study.stored.path)
    if root.is_relative_to(project):  # Without git, mkdocs.yml may mark a top that lies further up.
        root = root if (root / ".git").exists() else project
    redactor = study_redactor(study, options.redact)
    return Publication(
        study,
        redactor=redactor,
        browser=RepositoryBrowser.from_config(config, root, redactor),
        directory_urls=config.use_directory_urls,
        has_url=bool(config.site_url),
        packed=options.run_pages == "packed",
        transcripts=options.transcripts,
    )


def _compose(publication: Publication, config: MkDocsConfig, options: Options, assets: Assets) -> Composition:
    stylesheets = [stylesheet(), chart_stylesheet()]
    config.extra_css[:0] = [sheet.path for sheet in stylesheets]  # First, so that the site's own win.
    # Material loads these before its own script.
    config.extra["polyfills"] = [*SCRIPTS, *config.extra.get("polyfills", ())]
    if options.self_contained:
        drop_default_fonts(config)
    run_pages = RunPages(
        theme=SiteTheme.of(config),
        colours=publication.charts.colours,
        transcripts=options.transcripts,
    )
    add_run_assets(assets, publication, run_pages)
    whole = Composition(publication)
    whole.assets += [*stylesheets, *scripts()]
    return whole


def _complete(
    whole: Composition, assets: Assets, publication: Publication, editor: FilesEditor, files: Files
) -> list[File]:
    known = {place.source for place in whole.places}
    own_files = _own_files(files, known)
    whole.mirror(SiteFiles(own_files, editor.config))
    if not any(file.dest_uri == "index.html" for file in own_files):
        whole.pages.append(index_page(publication, "index.md"))
    paths = [path for page in whole.pages for path in (page.place.source, page.place.output)]
    paths += [file.dest_uri for file in own_files if assets.find(file.dest_uri)]
    _refuse_clashes([*paths, *(asset.path for asset in whole.assets)], own_files)
    added = {page.place.source for page in whole.pages} - known
    for source in added:
        editor.open(source, "w").close()
    return [file for file in editor.files if file.src_uri in added]


def _own_files(files: Files, ours: Container[str]) -> list[File]:
    return [one for one in files if one.inclusion is not InclusionLevel.EXCLUDED and one.src_uri not in ours]


def _refuse_clashes(paths: Iterable[str], own_files: Sequence[File]) -> None:
    """Otherwise one of the two would replace the other without a word."""
    ours = set(paths)
    if clashes := [file.src_uri for file in own_files if file.src_uri in ours or file.dest_uri in ours]:
        names = ", ".join(clashes)
        raise PluginError(
            f"graphbench generates a page at the address of the site's own {names}. Rename or move yours."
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
    """Errors are warnings, which fail a strict build. The rest is on the pages, and only counted here."""
    for analysis in (None, *publication.study.rounds):
        findings = publication.findings(analysis)
        for finding in findings:
            if finding.severity == "error":
                place = place_of(finding) or finding.round
                log.warning("%s", one_line(f"{place}: {finding.code}: {finding.message}"))
        name = f"{analysis.stored.benchmark}/{analysis.stored.name}" if analysis else "The study"
        for groups, noun, whose in (
            (main_caveats(findings), "caveat", ""),
            (author_notes(findings), "note", " for its authors"),
        ):
            if codes := [group[0].code for group in groups if group[0].severity != "error"]:
                listed = ", ".join(dict.fromkeys(codes))
                log.info("%s", one_line(f"{name} has {counted(len(codes), noun)}{whose}: {listed}"))
