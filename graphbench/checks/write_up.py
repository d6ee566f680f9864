"""The documents' links and sections."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from graphbench.checks.check import Subject, as_sentence, document_check
from graphbench.documents.document import Document, plain_text
from graphbench.model.finding import Finding, Impact
from graphbench.model.words import counted, joined
from graphbench.store.files.links import LinkResolver

SECTIONS: Mapping[str, Mapping[str, str]] = {
    "METHOD": {
        "Harness SHA": r"\bsha\b|\bcommit|\bharness\b|\brevision|\bprovenance",
        "Delta": r"\bdelta|\bchange|\bdiff|\bvs\b|\bversus\b|\bsince\b",
        "Scope": r"\bscope\b|\bdesign\b|\bset-?up\b",
        "Fixtures": r"\bfixture|\btasks\b|\btask list",
        "Caveats": r"\bcaveat|\blimit|\bthreats?\b",
        "Reproduction": r"\breproduc|\breplicat|\bre-?run",
    },
    "RESULTS": {
        "Headline": r"\bheadline|\bsummary|\bverdict|\bfinding|\banswer|\bconclusion|\btl;?dr",
        "Primary table": r"\btables?\b|\bprimary|\bresults\b|\bmeasure|\bnumbers\b",
    },
}
"""By document, each section's usual title and what a heading must hold to count as it."""

# A block's comment is content: the site fills it in.
_COMMENT = re.compile(r"<!--(?!\s*graphbench\s*:).*?(?:-->|\Z)", re.DOTALL)


@document_check("error", "A link or an anchor is broken.")
def broken_link(subject: Subject) -> Iterator[Finding]:
    resolver = LinkResolver(subject.study.stored.path)
    dead = dict.fromkeys(
        (path, link.line, link.target, reason)
        for path, document in subject.documents.items()
        for link, reason in resolver.dead_links(path, document)
    )
    for path, line, target, reason in dead:
        yield Finding(
            headline=counted(len(dead), "broken link"),
            found=as_sentence(f"the link to {target} is dead: {reason}"),
            advice="Fix or remove the link.",
            impact=Impact.NONE,
            path=path,
            line=line,
        )


@document_check("caveat", "METHOD or RESULTS is missing, or lacks a section. Blocks `freeze`.")
def missing_section(subject: Subject) -> Iterator[Finding]:
    if subject.analysis is None or subject.analysis.stored.other_files:
        return
    stored, documents = subject.analysis.stored, subject.documents
    for stem, sections in SECTIONS.items():
        path = stored.document(stem)
        if path is not None and path not in documents:
            continue  # `unreadable` names it
        titles = "\n".join(_filled_sections(documents[path])) if path else ""
        if lacking := [name for name, sign in sections.items() if not re.search(sign, titles, re.IGNORECASE)]:
            yield Finding(
                headline=f"{path.name} lacks {counted(len(lacking), 'section')}"
                if path
                else f"There is no {stem}.md",
                found=f"Missing or empty in {stem}: {joined(lacking)}.",
                why="Readers need them to judge the round and to repeat it.",
                advice="Write each under its own heading before you freeze the round.",
                impact=Impact.NONE,
                path=path or stored.path / f"{stem}.md",
                blocks_freeze=True,
            )


def _filled_sections(document: Document) -> Iterator[str]:
    """The headings that have something under them. The document's title is none."""
    has_title = sum(token.type == "heading_open" and token.tag == "h1" for token in document.tokens) == 1
    waiting: dict[str, str] = {}
    for before, token in pairwise(document.tokens):
        if before.type == "heading_open":
            waiting = {tag: text for tag, text in waiting.items() if tag < before.tag}
            if before.tag != "h1" or not has_title:
                waiting[before.tag] = plain_text(token.children or ())
        elif waiting and _COMMENT.sub("", token.content).strip():
            yield from waiting.values()
            waiting = {}
