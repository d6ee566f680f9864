"""The pre-flight probe: can the agent reach the arm's tools, servers, programs and skills at all?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from graphbench.harness.execution.agent_run import run_agent
from graphbench.harness.execution.attempt import concluded
from graphbench.harness.execution.grader import Graded, Grading
from graphbench.harness.execution.job import Attempt, Job
from graphbench.harness.execution.reach import parts_of
from graphbench.harness.execution.workspace import sample_workspace
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.processes.scope import ShouldStop
from graphbench.harness.providers import find_agent
from graphbench.model.arms import Arm
from graphbench.model.cutting import head
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, is_graded
from graphbench.model.task import Task
from graphbench.model.treatments import treatments_of
from graphbench.model.words import joined
from graphbench.store.runs.writer import NewRun, keep_elsewhere

PROBE = "probe"
_STEPS = {
    "server": "Call one read-only tool of the MCP server '{}', with any plausible arguments.",
    "program": "Run `{} --help` in your shell.",
    "skill": "Load your skill '{}', but do not act on it.",
    "plugin": "Use a skill, subagent or tool of the plugin '{}', if it has one, as briefly as you can.",
}


class Probe(Job):
    """It has no oracle: the driver judges it by its calls."""

    is_probe = True

    def attempt(self, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
        with sample_workspace(inputs, should_stop) as (scope, workspace, state, _):
            run = run_agent(self, inputs, scope, workspace, corpus_state=state)
        said = run.fault.reason if run.fault else head(run.transcript.answer or "", 300)
        graded = Graded(Grading("error" if run.fault else "pass", run.scrub(said)), run.fault, step="agent")
        done = concluded(NewRun(record=run.record, transcript=run.stream, readable=run.readable), graded)
        return replace(done, reached=run.reached)


def probe_jobs(plan: SweepPlan, timeout_seconds: float) -> Iterator[Probe]:
    """One for each provider and arm that has runs to do and tools to try."""
    for provider, name in sorted({(key.provider, key.arm) for key in plan.pending}):
        arm = plan.stored.plan.given[name]
        if (asks := list(_steps(arm))) and find_agent(plan.providers[provider]).reports_calls:
            prompt = " ".join(("This is a probe of your tools.", *asks, "Then say OK."))
            task = Task.model_validate({"task_id": PROBE, "prompt": prompt})
            key = RunKey(provider, name, PROBE, 1)
            yield Probe(key, task, arm.applied_to(provider, plan.providers[provider]), arm, timeout_seconds)


def _steps(arm: Arm) -> Iterator[str]:
    if arm.has_files:
        yield "Use one of your file or shell tools to look at the working directory."
    if arm.has_shell:
        yield "Run `ls` in your shell."
    yield from (_STEPS[one.kind].format(one.name) for one in treatments_of(arm))


@dataclass
class Probes:
    """Judges the probes, and writes nothing to the round."""

    tell: Callable[[str], None]
    passed: list[Attempt] = field(default_factory=list)

    def take(self, job: Job) -> bool:
        return True

    def set_aside(self, job: Job, attempt: Attempt) -> None:
        pass

    def finish(self, job: Job, attempt: Attempt) -> None:
        """Only a call in the transcript counts. What the agent says of its tools does not."""
        record, name = attempt.record, f"{job.key.provider}/{job.key.arm}"
        broken = [part for part, worked in attempt.reached.items() if not worked]
        # Where only a call can show that a server's tools reach the model, the probe needs one.
        unproven = [part for part in record.unenforced or () if part in parts_of(job.arm)]
        if is_graded(record) and attempt.reached and not broken and not unproven:
            self.passed.append(attempt)
            unseen = [part for part in parts_of(job.arm) if part not in attempt.reached]
            caution = f", but saw no working call of its {joined(unseen)}" if unseen else ""
            self.tell(f"probe {name}: called {', '.join(record.tool_calls or ())}{caution}")
            return
        cause = record.diagnostic
        if is_graded(record):
            seen = "no tool call worked" if record.tool_calls else "no tool call was seen"
            if unproven:
                seen = f"its {joined(unproven)} was not called, and may not have reached the model"
            cause = (
                f"{f'its {joined(broken)} did not work' if broken else seen}, and the agent said {cause!r}"
            )
        folder = keep_elsewhere(attempt)
        kept = f"Its transcript is in {folder}. " if folder else ""
        raise GraphbenchError(
            f"the probe of {name} failed: {cause}",
            remedy=f"No run was started. {kept}--no-probe skips the probes.",
        )
