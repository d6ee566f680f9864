"""A project with a bug to fix, and agents that are a few lines of shell."""

import json
import shutil

from support.sweeps import Project

BUGGY, FIXED = "add() { echo $(($1 - $2)); }\n", "add() { echo $(($1 + $2)); }\n"
VISIBLE_TEST = '. src/add.sh; [ "$(add 1 0)" = 1 ]\n'
HIDDEN_TEST = '. src/add.sh; [ "$(add 2 3)" = 5 ] || { echo "2 + 3 is not $(add 2 3)"; exit 1; }\n'
SOLUTION = f"--- a/src/add.sh\n+++ b/src/add.sh\n@@ -1 +1 @@\n-{BUGGY}+{FIXED}"
FIX = f"printf '%s' '{FIXED}' > src/add.sh"
ORACLE = {"shell": "sh tests/test_add.sh", "files": {"tests/test_add.sh": "fix/test_add.sh"}}


class CodingProject(Project):
    """One task, `fix`, at the commit that has the bug. A later commit, which the round pins, fixes it."""

    def __init__(self, folder):
        super().__init__(folder, tasks=())
        for program in ("rm", "mkdir", "ln", "chmod", "head", "mkfifo", "find"):
            if not (self.bin / program).exists():
                (self.bin / program).symlink_to(shutil.which(program))
        self.write("src/add.sh", BUGGY)
        self.write("tests/test_add.sh", VISIBLE_TEST)
        self.write(".gitignore", "build/\n")
        self.before = self.commit()
        self.write("src/add.sh", FIXED)
        self.write("tests/test_add.sh", HIDDEN_TEST)
        self.after = self.commit()
        self.round.write("tasks/fix/test_add.sh", HIDDEN_TEST)
        self.round.write("tasks/fix/solution.diff", SOLUTION)
        self.task()
        self.agents(idle=":")

    def task(self, name="fix", cmd=None, **keys):
        keys = {"corpus": {"commit": self.before}, "oracle": {"cmd": ORACLE | (cmd or {})}} | keys
        return self.round.task(name, "fix", **{"prompt": "add() subtracts. Fix it."} | keys)

    def agents(self, config=None, answer="Done.", **scripts):
        """A provider for each script, which it runs in the workspace before it answers."""
        result = json.dumps(
            {"type": "result", "text": answer, "usage": {"input_tokens": 9, "output_tokens": 1}}
        )
        providers = {
            name: {
                "kind": "command",
                "command": ["sh", "-c", f'echo "{{}}" >> {self.log}\n{script}\nprintf "%s\\n" "$0"', result],
            }
            for name, script in scripts.items()
        }
        corpus = {"path": "../../..", "commit": self.after}
        self.only_files(**{"providers": providers, "corpus": corpus} | (config or {}))

    def by_provider(self, key):
        return {record["provider"]: record.get(key) for record in self.records().values()}

    def diff(self, provider):
        (path,) = (self.runs / provider).glob("*/*/1.diff")
        return path.read_bytes()
