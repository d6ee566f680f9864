"""Each round.yaml of the guide "What do you want to test?", on the real agents and the mock model."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from support.mock_model import MCP_KEY
from support.real_agents import install_ripgrep, provider, requests_by_arm, with_mock
from support.sweeps import SUPPORT, server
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
    "Does my plugin help?": {"Tests are in spec/": {"plugin"}},
    "Is the smaller model enough?": {'"model": "claude-haiku-5-5"': {"small"}, "graph found": {"small"}},
    "Does it help another agent?": {"Ask the index": {"skill"}},
    "Does it help a local model?": {"graph found src/right.py": {"ours"}},
}
CALLS = [
    *([f"mcp__{name}__search", {"q": "alpha"}] for name in ("ours", "rival", "hosted")),
    ["ours_search", {"q": "alpha"}],
    ["activate_skill", {"name": "navigate"}],
    ["Bash", {"command": "codesearch alpha"}],
    ["Skill", {"skill": "project:navigate"}],
    ["Grep", {"pattern": "Look in src", "output_mode": "content"}],
]


def install_what_the_guide_names(project):
    serve = " ".join(server()["command"][:-2])
    scripts = {
        project.bin / "rival-server": f'test -n "$RIVAL_KEY" && exec {serve} "$1"',
        project.bin / "my-indexer": 'cat "$1"/src/* > "$3/index.py"',
        project.round.write("bin/codesearch", ""): '[ "$1" = --build-index ] && echo built > .index\n'
        'echo "$(cat .index), fast=$CODESEARCH_FAST"',
    }
    for path, script in scripts.items():
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    # In one file, since a sandbox shows the agent nothing else of it.
    source = (SUPPORT / "mcp_server.py").read_text().replace("sys.argv[1:]", "sys.argv[2:]")
    (project.bin / "my-server").write_text(f"#!{os.path.realpath(sys.executable)} -S\n{source}")
    (project.bin / "my-server").chmod(0o755)
    for kind in ("claude", "gemini", "opencode"):
        (project.bin / kind).symlink_to(provider(kind)["command"][0])
    install_ripgrep(project)
    for name, text in re.findall(r'^```json title="(.*?)"\n(.*?)^```', GUIDE, re.MULTILINE | re.DOTALL):
        project.round.write(name, text)
    project.write("AGENTS.md", "Look in src first.\n")
    project.round.write("skills/navigate/SKILL.md", SKILL)


def test_every_example_is_run():
    assert list(ROUNDS) == list(SIGNS) and GUIDE.count("```yaml") == len(SIGNS)


@pytest.mark.parametrize("question", SIGNS)
def test_the_example_gives_its_arms_what_it_says(project, question):
    install_what_the_guide_names(project)
    text = ROUNDS[question].replace("3f2a9c1", project.commit())
    text = re.sub(r"https://mcp.example.com|http://127.0.0.1:8080", "MOCK_URL", text)
    project.round.write("round.yaml", text)
    env = provider("claude")["env"] | {"MY_KEY": MCP_KEY, "RIVAL_KEY": "dummy"}
    env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": "MOCK_URL"}
    _, requests = with_mock(project, "sweep", "--no-probe", "--n", "1", "--jobs", "2", calls=CALLS, env=env)
    arms = requests_by_arm(project, requests)
    assert "plain" in arms and {record["verdict"] for record, _ in arms.values()} == {"pass"}
    for sign, expected in SIGNS[question].items():
        assert {arm for arm, (_, own) in arms.items() if sign in json.dumps(own)} == expected
