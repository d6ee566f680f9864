"""Each round.yaml of the guide "What do you want to test?", on the real Claude Code and the mock model."""

import json
import re
from pathlib import Path

import pytest

from support.mock_model import MCP_KEY
from support.real_agents import provider, requests_by_arm, with_mock
from support.sweeps import server
from support.treatments import SKILL

GUIDE = (Path(__file__).parents[2] / "docs/guides/what-to-test.md").read_text()
ROUNDS = dict(re.findall(r"^## ([^\n]+)\n\n```yaml\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL))
# What the model must see, and in which arms.
SIGNS = {
    "Does my MCP server help?": {"graph found index.py": {"ours", "ours-alone"}},
    "Is it better than the rival's?": {"mcp__ours__": {"ours"}, "mcp__rival__": {"theirs"}},
    "Does my hosted server help?": {"hosted found it": {"hosted"}},
    "Does my command-line tool help?": {"built, fast=1": {"cli"}},
    "Does my AGENTS.md help?": {"Look in src first": {"guided"}},
    "Does my skill help?": {"Ask the index": {"skill"}},
    "Does this system prompt help?": {"Search before you read": {"careful"}},
}
CALLS = [
    *([f"mcp__{name}__search", {"q": "alpha"}] for name in ("ours", "rival", "hosted")),
    ["Bash", {"command": "codesearch alpha"}],
    ["Skill", {"skill": "project:navigate"}],
    ["Grep", {"pattern": "Look in src", "output_mode": "content"}],
]


def install_what_the_guide_names(project):
    serve = " ".join(server()["command"][:-2])
    scripts = {
        project.bin / "my-server": f'exec {serve} "$2"',
        project.bin / "rival-server": f'test -n "$RIVAL_KEY" && exec {serve} "$1"',
        project.bin / "my-indexer": 'cat "$1"/src/* > "$3/index.py"',
        project.round.write("bin/codesearch", ""): '[ "$1" = --build-index ] && echo built > .index\n'
        'echo "$(cat .index), fast=$CODESEARCH_FAST"',
    }
    for path, script in scripts.items():
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    (project.bin / "claude").symlink_to(provider("claude")["command"][0])
    project.write("AGENTS.md", "Look in src first.\n")
    project.round.write("skills/navigate/SKILL.md", SKILL)


def test_every_example_is_run():
    assert list(ROUNDS) == list(SIGNS) and GUIDE.count("```yaml") == len(SIGNS)


@pytest.mark.parametrize("question", SIGNS)
def test_the_example_gives_its_arms_what_it_says(project, question):
    install_what_the_guide_names(project)
    text = (
        ROUNDS[question].replace("3f2a9c1", project.commit()).replace("https://mcp.example.com", "MOCK_URL")
    )
    project.round.write("round.yaml", text)
    env = provider("claude")["env"] | {"MY_KEY": MCP_KEY, "RIVAL_KEY": "dummy"}
    _, requests = with_mock(project, "sweep", "--no-probe", "--n", "1", "--jobs", "2", calls=CALLS, env=env)
    arms = requests_by_arm(project, requests)
    assert "plain" in arms and {record["verdict"] for record, _ in arms.values()} == {"pass"}
    for sign, expected in SIGNS[question].items():
        assert {arm for arm, (_, own) in arms.items() if sign in json.dumps(own)} == expected
