"""A round whose one arm has every kind of treatment, for the fake agent."""

import json

from support.sweeps import server

SKILL = "---\nname: navigate\ndescription: Finds code.\n---\nAsk the index.\n"


def indexed_server(project, seconds=0):
    """Each start of its setup adds a line to the file `built`."""
    script = (
        f'echo once >> {project.folder}/built; sleep {seconds}; cat src/* > "$1/index.py"; : > left-behind'
    )
    project.round.write("index.sh", script)
    command = [word.replace("{workspace}", "{cache}") for word in server()["command"]]
    return {"command": command, "setup": ["sh", "./index.sh", "{cache}"]}


def give_every_treatment(project):
    project.round.write("bin/codesearch", '#!/bin/sh\necho "found $SPEED"\n').chmod(0o755)
    project.round.write("prepare.sh", "#!/bin/sh\ncodesearch > prepared.txt\n").chmod(0o755)
    project.round.write("arms/AGENTS.md", "Use codesearch.\n")
    project.round.write("skills/navigate/SKILL.md", SKILL)
    project.round.write("skills/navigate/notes.md", "More.\n")
    everything = {
        "tools": ["files", "shell"],
        "servers": ["ours"],
        "programs": ["./bin/codesearch"],
        "instructions": "./arms/AGENTS.md",
        "skills": ["./skills/navigate"],
        "system_prompt": "Prefer the skill.",
        "env": {"SPEED": "fast"},
        "setup": ["./prepare.sh"],
    }
    project.configure(
        {"shell": ["codesearch alpha"]},
        server=None,
        servers={"ours": indexed_server(project)},
        arms={"plain": {"tools": ["files", "shell"]}, "all": everything},
        baseline="plain",
    )


def check_every_treatment(project):
    starts = {start["arm"]: start for start in project.starts()}
    given, plain = starts["all"], starts["plain"]
    assert (given["instructions"], given["system_prompt"]) == ("Use codesearch.\n", "Prefer the skill.")
    assert given["skill_files"] == [["SKILL.md", "notes.md"]] and list(given["mcp_servers"]) == ["ours"]
    assert set(given["files"]) - set(plain["files"]) == {"prepared.txt"}
    assert str(project.root) not in json.dumps([given["skills"], given["env"]["PATH"]])
    assert plain.keys().isdisjoint({"instructions", "system_prompt", "skills"})
    assert not plain["mcp_servers"] and "SPEED" not in plain["env"]
    said = {arm: (project.runs / f"mine/{arm}/t1/1.transcript.json").read_text() for arm in starts}
    assert "found fast" in said["all"] and "codesearch: not found" in said["plain"].replace("command ", "")
    record = project.records()["mine/all/t1/1"]
    assert (record["program_calls"], record["skill_calls"]) == ({"codesearch": 1}, {"navigate": 0})
