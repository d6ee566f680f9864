"""What round.yaml gives each arm: whether it is there, and whether each provider can pass it on."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from graphbench.harness.execution.batches import grading_inputs
from graphbench.harness.planning.corpora import corpus_folder
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.plan import SCRIPTED, SweepPlan
from graphbench.harness.preflight.arm_files import file_errors
from graphbench.harness.preflight.providers import provider_errors
from graphbench.harness.processes.programs import is_local
from graphbench.harness.processes.scrubbing import is_secret
from graphbench.harness.providers import find_agent
from graphbench.harness.treatments.equipment import is_installed, skill_folder
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import Location
from graphbench.model.settings import Server
from graphbench.model.treatments import treatments_of
from graphbench.model.words import joined

_SERVER_NAME = re.compile(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
_VARIABLE_NAME = re.compile(r"[^=\0\s]+")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_KEY_IN_ADDRESS = re.compile(r"://[^/@]*:[^/@$]+@|[?&][\w-]*(?:key|token|secret)=(?!\$\{)", re.IGNORECASE)
_LONGEST_PLAIN_VALUE = 15


def sweep_inputs(plan: SweepPlan, corpus: Snapshot) -> SweepInputs:
    stored = plan.stored
    shared = grading_inputs(stored, corpus)
    paths = {word: os.path.normpath(stored.path / os.path.expanduser(word)) for _, word in _paths(plan)}
    # The scripted agent writes no code, so its oracles run only the project's own.
    is_scripted = all(one.kind == SCRIPTED for one in plan.providers.values())
    return replace(
        shared,
        servers=_servers(plan),
        local_paths={**shared.local_paths, **paths},
        arms=plan.given,
        max_calls=stored.config.max_calls,
        sandbox=None if is_scripted else shared.sandbox,
    )


def treatment_errors(plan: SweepPlan) -> Iterator[GraphbenchError]:
    stored = plan.stored
    for at, word in _paths(plan):
        if not os.path.exists(stored.path / os.path.expanduser(word)):
            remedy = "Such paths start at round.yaml; those in the corpus start with {workspace}."
            yield stored.config_error(f"there is no {word}", *at, remedy=remedy)
    for name, server in _servers(plan).items():
        for cause, key, remedy in _server_errors(server):
            yield stored.config_error(cause, *_place(plan, name), key, remedy=remedy)
    if any(name not in stored.config.servers for arm in plan.given.values() for name in arm.servers):
        remedy = 'Add one, such as `server: {command: [my-server, "{workspace}"]}`.'
        yield stored.config_error(
            "an arm has a server's tools, but there is no server", "arms", remedy=remedy
        )
    for cause, key, remedy in _env_errors(stored.config.env):
        yield stored.config_error(cause, key, remedy=remedy)
    for name, arm in plan.given.items():
        for cause, key, remedy in (*_arm_errors(arm), *file_errors(arm, stored.path)):
            yield stored.config_error(cause, "arms", name, key, remedy=remedy)
    for provider, name, key, remedy in _not_given(plan):
        if not _is_dry_run(plan, provider):
            cause = f"{provider} cannot give the arm '{name}' its {key}"
            yield stored.config_error(cause, "arms", name, key, remedy=remedy)
    yield from provider_errors(plan)
    agents = {("providers", name): one for name, one in plan.providers.items()}
    for at, agent in (*agents.items(), (("judge",), stored.config.judge)):
        if agent and _KEY_IN_ADDRESS.search(agent.base_url or ""):
            cause = "the address holds a key, and round.yaml is published"
            yield stored.config_error(cause, *at, "base_url", remedy='Write "${MY_KEY}" in its place.')
    if stored.config.judge and stored.config.judge.kind == SCRIPTED:
        remedy = "Use a real agent."
        yield stored.config_error("the scripted agent is no model, and cannot judge", "judge", remedy=remedy)


def leak_errors(plan: SweepPlan, corpus: Snapshot) -> Iterator[GraphbenchError]:
    """An arm's file that is also in the corpus is there for every arm to read."""
    stored = plan.stored
    if stored.config.corpus is None or len(stored.plan.given) < 2:
        return
    root = corpus_folder(stored, stored.config.corpus)
    for name in plan.given:
        for key in ("instructions", "skills", "plugins", "programs"):
            files = (
                Path(os.path.realpath(one.path)) for one in stored.arm_files.get(name, ()) if one.key == key
            )
            inside = (path.relative_to(root).as_posix() for path in files if path.is_relative_to(root))
            if seen := [path for path in inside if path in corpus.files]:
                cause = f"{seen[0]} is in the corpus, so the other arms could use it too"
                remedy = "List it, or its folder, under `corpus.exclude`."
                yield stored.config_error(cause, "arms", name, key, remedy=remedy)


def treatment_warnings(plan: SweepPlan) -> Iterator[str]:
    stored, arms = plan.stored, plan.given
    for provider, name, key, _ in _not_given(plan):
        if _is_dry_run(plan, provider):
            yield f"this dry run leaves out the {key} of the arm '{name}', which {provider} cannot use"
    entries = {f"the arm '{name}'": arm.env for name, arm in arms.items()}
    entries |= {f"the server '{name}'": server.env for name, server in _servers(plan).items()}
    for owner, env in {"the round": stored.config.env, **entries}.items():
        for variable, value in env.items():
            if is_secret(variable) and "${" not in value and len(value) > _LONGEST_PLAIN_VALUE:
                yield f'{owner} has {variable} in round.yaml; write "${{{variable}}}" and export it'
    if not any(stored.tasks[task].may_edit for task in plan.tasks_in_use):
        return
    if blind := [name for name, arm in arms.items() if not (arm.has_files or arm.has_shell)]:
        yield f"some tasks need edits, which {joined(blind)} cannot make without `files` or `shell`"
    for provider, settings in plan.providers.items():
        runs_commands = find_agent(settings).runs_commands
        unable = [name for name, arm in arms.items() if arm.has_files and not runs_commands(arm)]
        if unable and settings.kind != SCRIPTED:
            yield f"{provider} can edit but not run tests in {joined(unable)}; add `shell` to allow that"


def _servers(plan: SweepPlan) -> dict[str, Server]:
    used = {name for arm in plan.given.values() for name in arm.servers}
    return {name: server for name, server in plan.stored.config.servers.items() if name in used}


def _place(plan: SweepPlan, server: str) -> Location:
    source = plan.stored.config_source
    return ("servers", server) if source and ("servers", server) in source.lines else ("server",)


def _paths(plan: SweepPlan) -> Iterator[tuple[Location, str]]:
    """The files and folders that the sweep needs from this machine, with where round.yaml names them."""
    judge = plan.stored.config.judge
    commands: dict[Location, tuple[str, ...]] = {("judge", "command"): judge.command if judge else ()}
    commands |= {("providers", name, "command"): one.command for name, one in plan.providers.items()}
    for name, server in _servers(plan).items():
        commands |= {(*_place(plan, name), key): getattr(server, key) for key in ("command", "setup")}
    for name, arm in plan.given.items():
        commands["arms", name, "setup"] = arm.setup
        yield from ((("arms", name, "instructions"), word) for word in filter(None, [arm.instructions]))
        yield from ((("arms", name, "skills"), skill_folder(word)) for word in arm.skills)
        yield from ((("arms", name, "plugins"), word) for word in arm.plugins)
        yield from ((("arms", name, "programs"), word) for word in arm.programs if not is_installed(word))
    yield from ((at, word) for at, command in commands.items() for word in command if is_local(word))


def _is_dry_run(plan: SweepPlan, provider: str) -> bool:
    return plan.providers[provider].kind == SCRIPTED and provider not in plan.stored.config.providers


def _not_given(plan: SweepPlan) -> Iterator[tuple[str, str, str, str]]:
    for provider, settings in plan.providers.items():
        for name, arm in plan.given.items():
            for key, remedy in find_agent(settings).cannot_give(arm, plan.stored.config.servers):
                if key not in ("model", "effort") or key in arm.overrides(provider):
                    yield provider, name, key, remedy


def _server_errors(server: Server) -> Iterator[tuple[str, str, str]]:
    if not _SERVER_NAME.fullmatch(server.name):
        cause = f"agents would change the server's name {server.name!r} in their tools' names"
        yield cause, "name", "Use letters and digits, joined by single _ or -."
    remedy = 'Write "${MY_KEY}" in its place, and export MY_KEY.'
    for header, value in server.headers.items():
        if not _HEADER_NAME.fullmatch(header):
            yield f"{header!r} cannot be the name of a header", "headers", "Write `Name: value`."
        elif "${" not in value and (is_secret(header) or re.search("auth|cookie", header, re.IGNORECASE)):
            yield f"the header {header} holds a key, and round.yaml is published", "headers", remedy
    if server.url and _KEY_IN_ADDRESS.search(server.url):
        yield "the address holds a key, and round.yaml is published", "url", remedy
    if server.url and server.env and not server.setup:
        yield "a server with a `url` is not started by us, so `env` has no effect", "env", "Use `headers`."
    yield from _env_errors(server.env)


def _arm_errors(arm: Arm) -> Iterator[tuple[str, str, str]]:
    for one, count in Counter(treatments_of(arm)).items():
        if count > 1:
            yield f"the arm has the {one} twice", f"{one.kind}s", "Remove or rename one."
    if any("{cache}" in word for word in (*arm.setup, *arm.env.values())):
        yield "only a server has a {cache}", "setup" if arm.setup else "env", "Write into {workspace}."
    yield from _env_errors(arm.env)


def _env_errors(env: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    for name, value in env.items():
        if not _VARIABLE_NAME.fullmatch(name) or "\0" in value:
            yield f"{name!r} cannot be an environment variable", "env", "Write `NAME: value`."
