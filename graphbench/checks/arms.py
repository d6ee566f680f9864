"""Whether the arms differed in their tools as the round says, and in nothing else."""

import itertools
import re
from collections.abc import Iterator, Sequence

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.amended import exclude_command
from graphbench.checks.check import counted_by_provider, record_check, run_names, scan, treatment_words
from graphbench.model.arms import DEFAULT_SERVER, Arm
from graphbench.model.finding import Finding, Impact
from graphbench.model.tools import ToolNames
from graphbench.model.treatments import Treatment, treatments_of
from graphbench.model.words import counted, joined
from graphbench.store.runs.records import StoredRun
from graphbench.store.stored_round import StoredRound

_LOADER = re.compile(r"tools?[_.-]?search|(?:search|load|discover)[_.-]?tools?", re.IGNORECASE)


@record_check("error", "A run that counts used a tool or server that its arm does not have.")
def arm_violation(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    offenders = [(run, tools) for run in counted_runs(stored) if (tools := _forbidden_calls(stored, run))]
    leave_out = f" Leave the runs out with `{exclude_command(stored, (run.key for run, _ in offenders))}`."
    for run, tools in offenders:
        yield Finding(
            headline=f"{counted(len(offenders), 'run')} used tools that the arm forbids",
            found=f"{run.key} called {joined(tools, most=5)}, which {run.key.arm} does not have.",
            why="The run counts for an arm whose rules it broke.",
            advice=f"Fix how the agent's tools are restricted.{'' if stored.frozen else leave_out}",
            path=run.path,
            runs=run_names([run]),
        )


def _forbidden_calls(stored: StoredRound, run: StoredRun) -> list[str]:
    arm, names = stored.plan.given.get(run.key.arm), stored.tool_names
    if arm is None:
        return []
    seen = scan(stored, run)
    offered = {names.kind(tool) for tool in run.record.allowed_tools or ()}
    # Without a transcript, an agent that was offered only a shell can have reached a server no other way.
    shell_only = bool(offered) and "server" not in offered and run.transcript_path is None
    shell_only &= any(names.kind(tool) == "files" for tool in _called(run))
    forbidden = []
    for tool in sorted((_called(run) - seen.refused - _denied(run)) | seen.used):
        kind = names.kind(tool)
        if _allows(arm, tool, names):
            continue
        if kind == "server":
            by_shell = names.server_tool(tool) in seen.through_shell or shell_only
            excused = by_shell and tool not in seen.used and not tool.startswith("mcp")
        else:  # the shell is this arm's way to the server
            excused = "server" not in offered and (bool(seen.through_shell) or "files" in offered)
        if not excused:
            forbidden.append(tool)
    return forbidden


def _allows(arm: Arm, tool: str, names: ToolNames) -> bool:
    match names.kind(tool):
        case "files":  # a shell can do whatever file tools do
            return arm.has_files or arm.has_shell
        case "server":
            return names.server_of(tool) in arm.servers
    return True


def _servers(analysis: RoundAnalysis) -> str:
    return treatment_words(
        Treatment("server", one) for one in analysis.stored.config.servers or [DEFAULT_SERVER]
    )


def _called(run: StoredRun) -> set[str]:
    return {tool for tool, count in (run.record.tool_calls or {}).items() if count}


def _denied(run: StoredRun) -> set[str]:
    denials = (run.record.model_extra or {}).get("permission_denials")
    items = denials if isinstance(denials, list) else []
    return {str(item.get("tool_name") if isinstance(item, dict) else item) for item in items}


@record_check(
    "caveat", "Arms were offered the same tools, or a run reached what is being tested by another way."
)
def surface_gap(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    for provider, runs in counted_by_provider(stored).items():
        alike, arms = _arms_alike(stored, runs), {run.key.arm for run in runs}
        surplus = [run for run in runs if run.key.arm not in alike and _offered_too_much(stored, run)]
        by_shell = [run for run in runs if scan(stored, run).through_shell]
        borrowed = {run.key: found for run in runs if (found := _borrowed(stored, run))}
        facts = []
        if alike:
            facts.append(f"The same tools were on offer in {joined(alike)}.")
        if surplus:
            where = joined(sorted({run.key.arm for run in surplus}))
            facts.append(
                f"In {where}, {counted(len(surplus), 'run')} had tools on offer that the arm forbids."
            )
        if by_shell:
            facts.append(f"{counted(len(by_shell), 'run')} reached {_servers(analysis)} through the shell.")
        if borrowed:
            what = treatment_words(set().union(*borrowed.values()))
            facts.append(f"{counted(len(borrowed), 'run')} of arms without {what} seem to have used it.")
        if not facts:
            continue
        same = f"the same tools in {'every arm' if len(alike) == len(arms) else joined(alike)}"
        yield Finding(
            headline=f"{provider} was offered {same}" if alike else f"{provider}'s arms were not kept apart",
            found=" ".join(facts),
            why="A difference between these arms may come from the prompt or from chance, and not from "
            "what is being tested.",
            advice="Offer the tools under test as tools of their own, and withhold what an arm forbids.",
            runs=run_names([*(run for run in runs if run.key.arm in alike), *surplus, *by_shell, *borrowed]),
        )


def _offered(stored: StoredRound, run: StoredRun) -> frozenset[str] | None:
    tools, digest = run.record.allowed_tools, scan(stored, run).digest
    tools = digest.tools_offered if tools is None and digest else tools
    return None if tools is None else frozenset(tools)


def _offered_too_much(stored: StoredRound, run: StoredRun) -> bool:
    arm = stored.plan.given.get(run.key.arm)
    offered = _offered(stored, run) or ()
    return arm is not None and not all(_allows(arm, tool, stored.tool_names) for tool in offered)


def _borrowed(stored: StoredRound, run: StoredRun) -> set[Treatment]:
    """Other arms' programs and skills that it seems to have used. A pipe can hide that a command failed."""
    digest, arm = scan(stored, run).digest, stored.plan.given.get(run.key.arm)
    if digest is None or arm is None:
        return set()
    used = {one for call in digest.calls if not call.failed for one in call.uses if one.kind != "server"}
    return used and used.difference(treatments_of(arm))


def _arms_alike(stored: StoredRound, runs: Sequence[StoredRun]) -> list[str]:
    offers: dict[str, set[frozenset[str]]] = {}
    for run in runs:
        if not run.record.source and (tools := _offered(stored, run)):
            offers.setdefault(run.key.arm, set()).add(tools)
    # Arms that are declared with the same tools differ in something else, or are meant as a control.
    declared = {
        name: (arm.has_files or arm.has_shell, set(arm.servers))
        for name, arm in stored.plan.given.items()
        if name in stored.config.arms
    }
    pairs = (
        (one, other)
        for one, other in itertools.combinations(offers, 2)
        if offers[one] == offers[other] and (one not in declared or declared[one] != declared.get(other))
    )
    return sorted({arm for pair in pairs for arm in pair})


@record_check("caveat", "The harness could not hold an agent to its arm, or prove that the model got it.")
def unenforced(analysis: RoundAnalysis) -> Iterator[Finding]:
    for provider, runs in counted_by_provider(analysis.stored).items():
        # What one run of an arm proves, by a call, holds for the others.
        unproven: dict[str, set[str]] = {}
        for run in runs:
            own = set(run.record.unenforced or ())
            unproven[run.key.arm] = unproven.get(run.key.arm, own) & own
        for part in sorted(set().union(*unproven.values())):
            arms = sorted(arm for arm in unproven if part in unproven[arm])
            yield Finding(
                headline=f"{provider} may not have had what its arms say",
                found=f"In {joined(arms, most=5)}, nothing holds the agent to the arm's built-in tools."
                if part == "tools"
                else f"In {joined(arms, most=5)}, nothing shows that the {part} reached the model.",
                why="The arms may differ by more, or by less, than round.yaml says.",
                advice="Use an agent that has a preset, or say in METHOD.md how you checked it.",
                impact=Impact.LIMITING if part == "tools" else Impact.DECISIVE,
                runs=run_names(run for run in runs if run.key.arm in arms),
            )


@record_check("caveat", "One set of tools had to be loaded through a search tool, and the other did not.")
def deferred_tools(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    names, words = stored.tool_names, {"server": _servers(analysis), "files": "the file tools"}
    for provider, runs in counted_by_provider(stored).items():
        loaders = {
            run.key: {tool for tool in _called(run) if names.kind(tool) == "other" and _LOADER.search(tool)}
            for run in runs
        }
        users = {
            kind: [run for run in runs if any(names.kind(tool) == kind for tool in _called(run))]
            for kind in words
        }
        loaded = {kind: [run for run in users[kind] if loaders[run.key]] for kind in users}
        for hard, easy in itertools.permutations(words):
            # Nearly all, and not some: an agent may also search for a tool that it already has.
            needed = loaded[hard] and len(loaded[hard]) >= 0.9 * len(users[hard])
            direct = len(users[easy]) - len(loaded[easy])
            if needed and direct and direct >= 0.1 * len(users[easy]):
                loader = joined(sorted({tool for run in loaded[hard] for tool in loaders[run.key]}))
                yield Finding(
                    headline=f"{provider} had to load {words[hard]} first, but not {words[easy]}",
                    found=f"{len(loaded[hard]):,} of {counted(len(users[hard]), 'run')} that used "
                    f"{words[hard]} also called {loader}; {direct:,} of {len(users[easy]):,} used "
                    f"{words[easy]} without it.",
                    why="The extra step costs tokens and steers the agent's choice, however good the tools "
                    "are.",
                    advice="Turn deferred tool loading off, so that both sets are there from the start.",
                    runs=run_names(loaded[hard]),
                )
