"""Telling which tool wrote the files that the user named."""

import os
from collections.abc import Sequence
from pathlib import Path

from graphbench.importers import archives
from graphbench.importers.formats import FORMATS, atif, inspect_logs, mini_swe_agent
from graphbench.importers.source import (
    Options,
    Remarks,
    Source,
    UnreadableError,
    json_items,
    list_files,
    located,
)
from graphbench.importers.tables.rows import SUFFIXES
from graphbench.model.errors import GraphbenchError, WrongCallError

Given = tuple[str | None, Path]
"""An arm's name, if the user gave one, and a file or folder."""

_HARBOR_RESULT = f"{os.sep}result.json"
_LIKELIEST = (
    (f"{os.sep}benchmark.json", f"{os.sep}grading.json", f"{os.sep}aggregate-result.json"),
    (_HARBOR_RESULT,),
    (".eval",),
    (".json", ".jsonl"),
)


def find_sources(
    given: Sequence[Given], options: Options, remarks: Remarks, *, ours: Sequence[Path]
) -> list[tuple[str, Source]]:
    """Each with its format. Paths of one arm and format are read together: a report and its predictions."""
    sources: dict[tuple[str, str | None], Source] = {}
    for arm, path in given:
        source = Source(list_files(path, remarks, ours), arm, options, remarks)
        name = options.format or _format_of(source, path)
        if name == "harbor" and path.is_file() and source.named(_HARBOR_RESULT):
            source.files = list_files(path.absolute().parent, remarks, ours)  # the rest lies beside it
        sources.setdefault((name, arm), source).files |= source.files
    for (name, arm), source in list(sources.items()):
        # Beside a SWE-bench report, JSON Lines are the list of its instances.
        if name == "table" and ("swebench", arm) in sources and _lists_instances(source):
            sources["swebench", arm].files |= sources.pop((name, arm)).files
    formats = {name for name, _ in sources}
    for flag, value, takers in (
        ("--column", options.columns, ["table"]),
        ("--scorer", options.scorer, ["harbor", "inspect", "promptfoo"]),
        ("--max-score", options.max_score, ["harbor", "inspect", "promptfoo", "table"]),
    ):
        if value and formats.isdisjoint(takers):
            cause = f"{flag} does not apply to {' or '.join(sorted(formats))} results"
            raise WrongCallError(cause, remedy=f"It is for: {', '.join(takers)}.")
    return [(name, source) for (name, _), source in sources.items()]


def _lists_instances(source: Source) -> bool:
    return all(
        path.endswith((".json", ".jsonl")) and b'"instance_id"' in source.content(path)
        for path in source.files
    )


def _format_of(source: Source, given: Path) -> str:
    is_one_file = given.is_file()
    # A tool's own folder may hold tables and logs too, so the likeliest files are asked first.
    candidates = [path for names in _LIKELIEST for path in source.named(*names)]
    problem: GraphbenchError | None = None
    for path in source.files if is_one_file else dict.fromkeys(candidates):
        try:
            with located(path):
                if name := _file_format(path, source.content(path), is_one_file=len(source.files) == 1):
                    return name
        except UnreadableError as error:
            problem = problem or error
    if source.named(*SUFFIXES):
        return "table"
    raise problem or WrongCallError(
        "found no results of Harbor, Inspect, promptfoo, SWE-bench, mcpbr, skill-creator, plugin eval or "
        "Terminal-Bench here, and no table",
        path=given,
        remedy="Give the JSON or .eval files that the tool wrote, or a CSV, TSV, JSON Lines or .xlsx table.",
    )


def _file_format(path: str, data: bytes, *, is_one_file: bool) -> str | None:
    if data.startswith(archives.MARK):
        return "inspect" if archives.Archive(data).members.keys() & inspect_logs.HEADERS else "table"
    if path.endswith(".eval"):
        raise UnreadableError("an .eval log is a zip, and this is not", remedy="Copy the file again.")
    is_object = data[:100].lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{")
    if not is_object and not path.lower().endswith((".json", ".jsonl")):
        return None if path.lower().endswith((".yaml", ".yml", ".html")) else "table"
    if not data.strip():
        raise UnreadableError("this is empty", remedy="Export or copy the file again.")
    if not (items := json_items(data)):
        return None
    for name, reader in FORMATS.items():
        if name != "table" and reader.recognises(items[0]):
            return name
    if is_one_file and (atif.recognises(items[0]) or mini_swe_agent.recognises(items[0])):
        raise WrongCallError(
            "this is a transcript, which does not say whether its run passed",
            remedy="Give the folder of the Harbor job or SWE-bench run that it belongs to.",
        )
    is_list = len(items) > 1 or data.lstrip().startswith(b"[")
    return "table" if is_one_file and is_list and FORMATS["table"].recognises(items) else None
