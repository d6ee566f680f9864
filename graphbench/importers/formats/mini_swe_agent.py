"""mini-swe-agent's `.traj.json`, the transcript of one SWE-bench instance."""

import re
from typing import Any

from graphbench.importers.source import UnreadableError, parsed
from graphbench.importers.tokens import summed, token_fields
from graphbench.importers.trial import Fields, Trial, call_counts, settings_among
from graphbench.model.blame import Cause, cause_of
from graphbench.transcripts.events import amount, at, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```", re.DOTALL)
_STATUSES = {
    "TimeExceeded": Cause.TIME,
    "FormatError": Cause.MALFORMED,
    "RepeatedFormatError": Cause.MALFORMED,
    "Timeout": Cause.NETWORK,  # litellm's, for a request
}
_EXIT_CODE = re.compile(r"\s*<returncode>(-?\d+)")


def recognises(data: Any) -> bool:
    return {"info", "messages"} <= mapping(data).keys()


def describe(trial: Trial, content: bytes) -> str:
    """Gives the trial all that its trajectory tells. Returns the status with which the agent stopped."""
    if not recognises(data := parsed(content)):
        raise UnreadableError("this is not a mini-swe-agent trajectory")
    info, messages = mapping(data["info"]), mappings(data["messages"])
    status, model = text(info.get("exit_status")) or "", mapping(at(info, "config", "model"))
    trial.steps = steps = _steps(messages)
    trial.fields |= summed(_tokens(_usage(message)) for message in messages) | {
        "total_cost_usd": amount(at(info, "model_stats", "instance_cost")) or None,
        "turns": count(at(info, "model_stats", "api_calls")),
        "tool_calls": call_counts(steps),
        "cli_version": text(info.get("mini_version")),
    }
    trial.model, trial.shows_every_reply = text(model.get("model_name")), trial.fields["turns"] == 0
    trial.prompt = next((one.text for one in steps if isinstance(one, Message) and one.kind == "user"), None)
    trial.diff = text(info.get("submission")) if status == "Submitted" else ""
    trial.settings = settings_among(at(info, "config", "agent"), model.get("model_kwargs"))
    return status


def cause_of_stop(status: str) -> Cause | None:
    """What ended the run before it submitted."""
    crash = Cause.CRASH if status.endswith(("Error", "Exception")) else None
    return _STATUSES.get(status) or cause_of(status) or crash


def _usage(message: dict[str, Any]) -> dict[str, Any]:
    # Chat completions are kept under `extra`, and a reply of the Responses API is the message itself.
    return mapping((mapping(at(message, "extra", "response")) or message).get("usage"))


def _input(usage: dict[str, Any]) -> int | None:
    return count(usage.get("prompt_tokens", usage.get("input_tokens")))


def _tokens(usage: dict[str, Any]) -> Fields:
    of_input = mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    of_output = mapping(usage.get("completion_tokens_details") or usage.get("output_tokens_details"))
    return token_fields(
        _input(usage),
        count(usage.get("completion_tokens", usage.get("output_tokens"))),
        read=count(of_input.get("cached_tokens")),
        written=count(usage.get("cache_creation_input_tokens")),
        reasoning=count(of_output.get("reasoning_tokens")),
        stated_total=count(usage.get("total_tokens")),
    )


def _steps(messages: list[dict[str, Any]]) -> list[Message | Call]:
    steps: list[Message | Call] = []
    waiting: list[Call] = []
    for message in messages:
        role, extra = message.get("role"), mapping(message.get("extra"))
        if role == "assistant" or message.get("object") == "response":
            parts = [message, *mappings(message.get("output"))]
            said = "".join(content_text(part.get("content")) for part in parts)
            commands = [action.get("command") for action in mappings(extra.get("actions"))]
            # Version 1 runs a reply's command only if there is exactly one.
            if "actions" not in extra and len(blocks := _COMMAND.findall(said)) == 1:
                commands, said = blocks, _COMMAND.sub("", said).strip()
            context = _input(_usage(message))
            waiting = [Call("bash", {"command": command}, context_tokens=context) for command in commands]
            steps += [Message(said, "agent", context), *waiting] if said else waiting
            continue
        said = content_text(message.get("content") or message.get("output"))
        if waiting:
            call, code = waiting.pop(0), _EXIT_CODE.match(said)
            call.output, call.failed = said, code is not None and code[1] != "0"
        elif said:
            steps.append(Message(said, "user" if role == "user" else "notice"))
    return steps
