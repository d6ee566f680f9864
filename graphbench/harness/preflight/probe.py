"""The pre-flight probe: can the agent reach the arm's tools at all?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from graphbench.harness.execution.job import Attempt, Job
from graphbench.harness.planning.plan import SweepPlan
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey
from graphbench.model.task import Task
from graphbench.store.runs.writer import keep_elsewhere

PROBE = "probe"


def probe_jobs(plan: SweepPlan, timeout_seconds: float) -> Iterator[Job]:
    """One for each provider and arm that has runs to do and tools to try."""
    server = plan.stored.config.server
    steps = {
        "files": "Use one of your file or shell tools to look at the working directory.",
        "graph": f"Call one read-only tool of the MCP server '{server and server.name}', "
        "with any plausible arguments.",
    }
    for provider, name in sorted({(key.provider, key.arm) for key in plan.pending}):
        arm = plan.stored.plan.given[name]
        if asks := [steps[tool_set] for tool_set in arm.tool_sets]:
            prompt = " ".join(("This is a probe of your tools.", *asks, "Then say OK."))
            task = Task.model_validate({"task_id": PROBE, "prompt": prompt})
            key = RunKey(provider, name, PROBE, 1)
            yield Job(key, task, plan.providers[provider], arm, timeout_seconds, probe=True)


@dataclass
class Probes:
    """The stage before the runs. It writes nothing to the round."""

    tell: Callable[[str], None]
    passed: list[Attempt] = field(default_factory=list)

    def take(self, job: Job) -> bool:
        return True

    def set_aside(self, job: Job, attempt: Attempt) -> None:
        pass

    def finish(self, job: Job, attempt: Attempt) -> None:
        """Only a call in the transcript counts. What the agent says of its tools does not."""
        record, name = attempt.record, f"{job.key.provider}/{job.key.arm}"
        unseen = [tool_set for tool_set in job.arm.tool_sets if tool_set not in attempt.tool_sets_reached]
        if record.outcome != "error" and len(unseen) < len(job.arm.tool_sets):
            self.passed.append(attempt)
            caution = f", but saw no working call of its {unseen[0]} tools" if unseen else ""
            self.tell(f"probe {name}: called {', '.join(record.tool_calls or ())}{caution}")
            return
        cause = record.diagnostic
        if record.outcome != "error":
            seen = "no tool call worked" if record.tool_calls else "no tool call was seen"
            cause = f"{seen}, and the agent said {cause!r}"
        folder = keep_elsewhere(attempt)
        kept = f"Its transcript is in {folder}. " if folder else ""
        raise GraphbenchError(
            f"the probe of {name} failed: {cause}",
            remedy=f"No run was started. {kept}--no-probe skips the probes.",
        )
