"""One question to a judge: a model with no tools, in an empty folder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from graphbench.harness.execution.agent_run import start
from graphbench.harness.execution.confinement import confined_agent
from graphbench.harness.execution.faults import Fault, ending_fault
from graphbench.harness.execution.job import Job
from graphbench.harness.execution.requests import keys_of, make_request
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.scope import ShouldStop, process_scope
from graphbench.harness.processes.scrubbing import hide_keys
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import Judging
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, Usage
from graphbench.model.settings import Provider
from graphbench.model.task import Task
from graphbench.store.runs.transcripts import parse_transcript


@dataclass(frozen=True)
class JudgeReply:
    text: str | None
    """Unchecked: no program holds a model to the schema. None with a fault."""
    usage: Usage
    """Its cost is at the round's `prices` if none was reported."""
    model: str | None
    fault: Fault | None


def ask_judge(
    provider: Provider,
    *,
    instructions: str,
    prompt: str,
    schema: Mapping[str, Any],
    inputs: SweepInputs,
    should_stop: ShouldStop,
    timeout: float,
) -> JudgeReply:
    """`provider` has its kind, model and effort filled in. Only a judge that cannot be started raises."""
    agent = find_agent(provider)
    task = Task.model_validate({"task_id": "judge", "prompt": prompt})
    job = Job(RunKey("judge", "judge", "judge", 1), task, provider, Arm(), timeout)
    with process_scope(should_stop) as scope:
        (empty := scope.folder / "workspace").mkdir()
        request = make_request(job, inputs, scope, empty, corpus_state="")
        request = replace(request, judging=Judging(instructions, schema), max_calls=None)
        launch = agent.launch(request)
        output = start(agent, confined_agent(agent, launch, request, inputs), launch, request, timeout)
    try:
        transcript = parse_transcript(
            output.stdout[: None if output.ending == "exited" else output.bytes_in_time], agent.dialect
        )
    except GraphbenchError:
        return JudgeReply("", Usage(), provider.model, None)
    usage, model = transcript.usage or Usage(), transcript.model or provider.model
    price = inputs.prices.get(model or "") or inputs.prices.get(provider.model or "")
    if usage.cost_usd is None and price:
        usage = usage.model_copy(update={"cost_usd": price.cost(usage)})
    if transcript.failure and agent.off_schema in transcript.failure.codes:
        return JudgeReply("", usage, model, None)
    env = keys_of(request, inputs)
    if fault := ending_fault(agent, request, output, transcript):
        return JudgeReply(None, usage, model, replace(fault, reason=hide_keys(fault.reason, env)))
    return JudgeReply(transcript.answer, usage, model, None)
