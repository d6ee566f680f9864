"""Makes `study/` and `promised/` beside this file. Run it with the Python of a released version:

    git worktree add ../released aff9f64 && make -C ../released setup
    ../released/.venv/bin/python tests/released/record.py

What it writes stands for what users have on disk. Never edit it, or record it again, to make a test pass.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from support import release  # noqa: E402

# The expected answer lacks one caller, so that the round has failed runs too.
WRONG_KEY = ("tasks/trace-stock-release.yaml", "        - shop/stock.py:release_all\n")
NO_RUFF = (
    '# Stored hashes cover these files, so no tool may rewrite them.\nline-length = 110\nexclude = ["*"]\n'
)
NUMBERS = """
The graph arm passed **?**<!-- = pass_rate arm=graph-only as=fraction --> runs, which is
**?**<!-- = pass_rate arm=graph-only as=interval --> with 95% confidence. It used
**?**<!-- = median_total_tokens arm=graph-only relative_to=no-graph --> the tokens. The hybrid arm called the
graph in **?**<!-- = graph_call_rate arm=hybrid as=percent --> of its runs, and its pass rate differs by
**?**<!-- = pass_rate_difference provider=scripted arm=hybrid as=interval -->.

<!-- graphbench: table effects -->
<!-- /graphbench -->
"""


def small_demo(study):
    """Writes it, and gives a function that runs a command in it."""

    def run(line, check=True):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["graphbench", *line.split()], cwd=study, env=os.environ | {"PATH": path}, check=check)

    run("init . --demo")
    first = study / release.SEALED
    for unused in (".github", "docs", "sample-project/tests"):
        shutil.rmtree(study / unused)
    for unused in (".gitignore", "mkdocs.yml"):
        (study / unused).unlink()
    method = (first / "METHOD.md").read_text().splitlines(keepends=True)
    for task in ("impact-out-of-stock", "trace-round-money"):
        (first / f"tasks/{task}.yaml").unlink()
        method = [line for line in method if task not in line]
    (first / "METHOD.md").write_text("".join(method))
    return run


def make_study(study):
    run, first = small_demo(study), study / release.SEALED
    task, line = WRONG_KEY
    (first / task).write_text((first / task).read_text().replace(line, ""))
    (first / "RESULTS.md").write_text((first / "RESULTS.md").read_text() + NUMBERS)

    run("run --arm hybrid --task deps-money --seed 2 --timeout 0.01", check=False)  # an error run
    run("sweep --jobs 2")
    (first / "CORRECTIONS.md").write_text("- `incomplete`: one run timed out, and was left as an error.\n")
    for step in ("refresh", "freeze", "new"):
        run(step)
    run("sweep --no-probe --token-ceiling 25000", check=False)
    run("check")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch, "study")
        study.mkdir()
        make_study(study)
        promised = {
            "interface": release.interface(),
            "values": release.values(study),
            "addresses": release.addresses(study, Path(scratch, "site")),
        }
        (study / "ruff.toml").write_text(NO_RUFF)
        shutil.copytree(study, HERE / "study")
    (HERE / "promised").mkdir()
    for name, data in promised.items():
        (HERE / f"promised/{name}.json").write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
