"""ATIF, the transcripts that Harbor's agents write. They hold no outcome, so only Harbor reads them."""

import os
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from graphbench.importers.source import Source, UnreadableError, parsed
from graphbench.importers.trial import is_reply, last_said, said_by
from graphbench.transcripts.events import at, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message


@dataclass
class Trajectory:
    steps: list[Message | Call] = field(default_factory=list)
    totals: dict[str, Any] = field(default_factory=dict)
    """The last file's `final_metrics`, which include subagents and the files before it."""
    model: str | None = None
    prompt: str | None = None
    is_cut_off: bool = False


def recognises(data: Any) -> bool:
    return str(at(data, "schema_version")).startswith("ATIF")


def read_trajectory(source: Source, path: str, content: bytes) -> Trajectory:
    """The file and those that continue it, which must lie beside it."""
    found, seen = Trajectory(), set()
    while path not in seen:
        seen.add(path)
        data = mapping(parsed(content))
        if not isinstance(data.get("steps"), list):
            raise UnreadableError("this is not an ATIF trajectory")
        for step in mappings(data["steps"]):
            if not step.get("is_copied_context"):
                _add_step(found.steps, step)
        found.totals = mapping(data.get("final_metrics")) or found.totals
        found.model = found.model or text(at(data, "agent", "model_name"))
        if name := text(data.get("continued_trajectory_ref")):
            if (following := os.path.join(os.path.dirname(path), name)) in source.files:
                path, content = following, source.content(following)
            else:
                found.steps.append(Message(f"The run continues in {name}, which is not beside it.", "notice"))
                found.totals, found.is_cut_off = {}, True
    # Agents put their own instructions first, so the task is the last thing said before the agent starts.
    opening = takewhile(lambda item: not is_reply(item), found.steps)
    found.prompt = last_said(list(opening), "user") or None
    return found


def _add_step(steps: list[Message | Call], step: dict[str, Any]) -> None:
    context, calls = count(at(step, "metrics", "prompt_tokens")), {}
    if thinking := text(step.get("reasoning_content")):
        steps.append(Message(thinking, "thinking", context))
    if said := content_text(step.get("message")):
        steps.append(said_by(step.get("source"), said, context))
    for item in mappings(step.get("tool_calls")):
        call = Call(str(item.get("function_name")), item.get("arguments"), context_tokens=context)
        calls[str(item.get("tool_call_id"))] = call
        steps.append(call)
    for result in mappings(at(step, "observation", "results")):
        output = content_text(result.get("content"))
        if subagents := len(mappings(result.get("subagent_trajectory_ref"))):
            output = output or f"The steps of its subagents ({subagents}) are not shown."
        # One result without an id is the terminal's output after all of the step's calls.
        answered = calls.get(str(result.get("source_call_id")))
        if answered is None and calls and len(step["observation"]["results"]) == 1:
            *earlier, answered = calls.values()
            for call in earlier:
                call.output = ""
        if answered is not None:
            answered.output = output if answered.output is None else f"{answered.output}\n{output}"
        elif output:
            steps.append(Message(output, "notice"))
