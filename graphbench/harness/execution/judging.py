"""Asking a rubric's judge until it gives a reply that can be read."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from graphbench.grading import rubric
from graphbench.harness.execution.faults import Fault, backoff_seconds
from graphbench.harness.execution.judge_call import JudgeReply, ask_judge
from graphbench.harness.execution.workspace import StepError
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.errors import GraphbenchError
from graphbench.model.prices import tokens_used
from graphbench.model.record import CriterionGrade
from graphbench.model.settings import Provider
from graphbench.model.words import counted

T = TypeVar("T")


@dataclass
class Judge:
    provider: Provider
    inputs: SweepInputs
    should_stop: ShouldStop
    timeout_seconds: float
    _replies: list[JudgeReply] = field(default_factory=list)

    def judge(self, criteria: Mapping[str, str], prompt: str) -> dict[str, CriterionGrade]:
        read = partial(rubric.read_reply, criteria)
        return self.ask(rubric.INSTRUCTIONS, prompt, rubric.reply_schema(criteria), read)

    def ask(self, instructions: str, prompt: str, schema: Mapping[str, Any], read: Callable[[str], T]) -> T:
        tries = 1 + self.provider.retries
        for number in range(1, tries + 1):
            reply = self._call(instructions, prompt, schema)
            if reply.fault is None:
                try:
                    return read(reply.text or "")
                except rubric.UnreadableReplyError as error:
                    fault = Fault(f"its reply cannot be read: {error}")
            elif (fault := reply.fault).next_step in ("stop", "drop"):
                break
            elif fault.next_step == "retry" and number < tries:
                self._wait(backoff_seconds(self.provider, number - 1))
        reason = f"the judge gave no grade in {counted(len(self._replies), 'call')}; {fault.reason}"
        raise StepError(Fault(reason, "record" if fault.next_step == "retry" else fault.next_step))

    @property
    def model(self) -> str | None:
        return next((reply.model for reply in self._replies if reply.model), self.provider.model)

    @property
    def cost_usd(self) -> float | None:
        """Every call is paid for, also one whose reply was of no use."""
        costs = [reply.usage.cost_usd for reply in self._replies if reply.usage.cost_usd is not None]
        return sum(costs) if costs else None

    @property
    def tokens(self) -> int | None:
        counts = [count for reply in self._replies if (count := tokens_used(reply.usage)) is not None]
        return sum(counts) if counts else None

    def _call(self, instructions: str, prompt: str, schema: Mapping[str, Any]) -> JudgeReply:
        try:
            reply = ask_judge(
                self.provider,
                instructions=instructions,
                prompt=prompt,
                schema=schema,
                inputs=self.inputs,
                should_stop=self.should_stop,
                timeout=self.timeout_seconds,
            )
        except GraphbenchError as error:
            raise StepError(Fault(f"the judge did not start: {error.cause}", "stop")) from error
        self._replies.append(reply)
        return reply

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self.should_stop():
            time.sleep(0.05)
