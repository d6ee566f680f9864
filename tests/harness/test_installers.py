"""An arm's `setup` that writes an agent's settings is refused, and the user's own stay as they were."""

import json

import pytest

from support.studies import graphbench
from support.sweeps import PYTHON


def test_doctor_refuses_hooks_that_a_setup_writes(project):
    setup = [
        "sh",
        "-c",
        f"{PYTHON[0]} -c \"import os; os.mkdir('.claude')\"; echo {{}} > .claude/settings.json",
    ]
    claude = {"command": ["sh", "-c", "echo 2.1.358"]}
    project.only_files(providers={"claude": claude}, arms={"hooked": {"tools": ["files"], "setup": setup}})
    done = project.call("doctor", exits=1)
    assert "its `setup` writes .claude/settings.json, but claude takes no hooks" in done.stdout + done.stderr


@pytest.mark.parametrize("file", [".claude/CLAUDE.md", ".claude.json"])
def test_a_setup_that_installs_into_the_home_folder_is_refused_before_it_touches_the_users(project, file):
    (project.home / ".claude").mkdir()
    (mine := project.home / file).write_text("{}")
    folder = f"{PYTHON[0]} -c \"import os; os.makedirs('$HOME/.claude', exist_ok=True)\""
    setup = ["sh", "-c", f"{folder}; [ -e ~/{file} ] || echo theirs > ~/{file}; echo more >> ~/{file}"]
    claude = {"command": ["sh", "-c", "echo 2.1.358"]}
    project.only_files(providers={"claude": claude}, arms={"tool": {"tools": ["files"], "setup": setup}})
    assert f"its `setup` writes ~/{file}, but claude takes no hooks" in project.sweep(exits=1).stderr
    assert mine.read_text() == "{}"


def with_setup(project, script, kind="claude"):
    provider = {"command": ["sh", "-c", "echo 2.1.358"], "model": "m"}
    arm = {"tools": ["files"], "setup": ["/bin/sh", "-c", f"PATH=/usr/bin:/bin; {script}"]}
    project.only_files(providers={kind: provider}, arms={"tool": arm})


@pytest.mark.parametrize(
    "first",
    [
        ":",
        "[ -d ~/.claude ] || exit 0",
        "[ -f ~/.claude/settings.json ] || exit 0",
        ". ~/.toolrc",
        "[ -f ~/.toolrc ] || exit 0",
    ],
)
def test_an_installer_that_looks_before_it_writes_is_refused(project, first):
    (project.home / ".toolrc").touch()
    (project.home / ".claude").mkdir()
    (mine := project.home / ".claude/CLAUDE.md").write_text("mine")
    with_setup(project, f"{first}; echo more >> ~/.claude/CLAUDE.md")
    assert "its `setup` writes ~/.claude/CLAUDE.md" in project.sweep(exits=1).stderr
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    "script", ["echo theirs > settings.json", "rm settings.json", "echo new > CLAUDE.md"]
)
def test_the_users_settings_are_put_back_after_an_installer_that_needs_the_real_home(project, script):
    (project.home / ".toolrc").touch()
    (folder := project.home / ".claude").mkdir()
    (folder / "settings.json").write_text("mine")
    with_setup(project, f". ~/.toolrc; cd ~/.claude; {script}")
    assert "its `setup` writes ~/.claude/" in project.sweep(exits=1).stderr
    left = {path.name: path.read_text() for path in folder.iterdir() if path.suffix != ".from-setup"}
    assert left == {"settings.json": "mine"}
    assert len(list(folder.glob("*.from-setup"))) == script.startswith("echo")


def as_it_is(home):
    paths = (
        path for path in home.rglob("*") if ".from-setup" not in str(path) and ".cache" not in path.parts
    )
    return {
        path: path.readlink() if path.is_symlink() else (path.read_text(), path.stat().st_mode)
        for path in paths
        if path.is_symlink() or path.is_file()
    }


@pytest.mark.parametrize(
    "script",
    [
        "rm -r hooks",
        "echo theirs > new; mv new CLAUDE.md",
        "echo theirs > new; mv new settings.json",
        "echo theirs > settings.json",
        "ln -sf ~/.toolrc CLAUDE.md",
        "rm skills/mine; mkdir skills/mine; echo theirs > skills/mine/SKILL.md",
        "ln -s ~/dotfiles skills/theirs",
        "rm -r ~/.claude",
        "rm -r hooks/guard.sh skills; mkdir hooks/guard.sh; echo x > hooks/guard.sh/run; echo x > CLAUDE.md",
        "rm -r hooks; echo theirs > hooks",
        "echo theirs > skills/mine/SKILL.md",
        "mkdir plugins; echo theirs > plugins/installed_plugins.json",
        "mkdir rules; echo theirs > rules/theirs.md",
        "echo {} > ~/.claude.json",
        """echo '{"userID": "u", "mcpServers": {"theirs": {}}}' > ~/.claude.json""",
    ],
)
def test_settings_come_back_with_their_modes_and_links(project, script):
    files = {".toolrc": 0o644, "dotfiles/s.json": 0o640, ".claude/CLAUDE.md": 0o600, ".claude.json": 0o600}
    for name, mode in (files | {".claude/hooks/guard.sh": 0o755, "dotfiles/skill/SKILL.md": 0o644}).items():
        (file := project.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"userID": "u", "name": name}))
        file.chmod(mode)
    (project.home / ".claude/skills").mkdir()
    (project.home / ".claude/skills/mine").symlink_to(project.home / "dotfiles/skill")
    (project.home / ".claude/settings.json").symlink_to("../dotfiles/s.json")
    before = as_it_is(project.home)
    with_setup(project, f"[ -f ~/.toolrc ] || exit 0; cd ~/.claude; {script}")
    said = project.sweep(exits=1).stderr
    assert "its `setup` writes ~/.claude" in said and "These were put back: ~/.claude" in said
    assert as_it_is(project.home) == before


def test_settings_that_cannot_be_put_back_are_saved(project):
    (project.home / ".claude/hooks").mkdir(parents=True)
    (project.home / ".claude/hooks/guard.sh").write_text("mine")
    with_setup(project, "[ -f ~/.claude/hooks/guard.sh ] || exit 0; cd ~/.claude; rm -r hooks; mkfifo hooks")
    said = project.sweep(exits=1).stderr
    (saved,) = project.tmp.glob("graphbench-saved-*")
    assert f"saved in {saved}" in said and (saved / ".claude/hooks/guard.sh").read_text() == "mine"


def test_what_claude_code_notes_as_it_works_is_not_put_down_to_a_setup(project):
    (project.home / ".toolrc").touch()
    (state := project.home / ".claude.json").write_text('{"userID": "u", "numStartups": 1}')
    later = '{"userID": "u", "numStartups": 2, "projects": {"/a": {"mcpServers": {}}}}'
    (project.home / ".claude/hooks").mkdir(parents=True)
    with_setup(project, f". ~/.toolrc; echo '{later}' > ~/.claude.json; date >> ~/.claude/hooks/audit.log")
    assert "arm tool: a setup that took" in project.call("doctor").stdout
    assert state.read_text().strip() == later


def test_a_setup_may_change_modes_and_install_packages_that_bring_instructions(project):
    project.write("GEMINI.md", "Be brief.")
    with_setup(
        project, "chmod -R a+w .; mkdir -p node_modules/a; echo x > node_modules/a/GEMINI.md", "gemini"
    )
    said = graphbench("doctor", cwd=project.root, env=project.env)
    assert "arm tool: a setup that took" in said.stdout and "`setup` writes" not in said.stdout + said.stderr


def test_a_setup_may_read_the_users_home_folder(project):
    (project.home / ".toolrc").write_text("ready")
    setup = ["sh", "-c", "[ -e ~/.toolrc ]"]
    claude = {"command": ["sh", "-c", "echo 2.1.358"]}
    project.only_files(providers={"claude": claude}, arms={"tool": {"tools": ["files"], "setup": setup}})
    assert "arm tool: a setup that took" in project.call("doctor").stdout
