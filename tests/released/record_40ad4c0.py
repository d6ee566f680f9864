"""Makes `study-40ad4c0/` beside this file. Run it with the Python of that release:

    git worktree add ../released 40ad4c0 && make -C ../released setup
    ../released/.venv/bin/python tests/released/record_40ad4c0.py

What it writes stands for what users have on disk. Never edit it, or record it again, to make a test pass.
"""

import re
import shutil
import tempfile
from pathlib import Path

from record import HERE, NO_RUFF, NUMBERS, WRONG_KEY, small_demo

# Made up for this test: no agent produced these rows.
ROWS = "provider,arm,task,seed,outcome,cost_usd\n" + "".join(
    f"made-up,{arm},t{task},1,{task <= passes},0.{task}{passes}\n"
    for arm, passes in (("plain", 1), ("ours", 3))
    for task in (1, 2, 3, 4)
)


def make_study(study):
    run, first = small_demo(study), study / "benchmarks/graph/v1"
    task, line = WRONG_KEY
    right = (first / task).read_text()
    (first / task).write_text(right.replace(line, ""))
    (first / "RESULTS.md").write_text((first / "RESULTS.md").read_text() + NUMBERS)
    run("sweep --jobs 2 --no-probe")
    (first / task).write_text(right)
    run("regrade --apply --reason the-key-lacked-a-caller")
    run("exclude --run scripted/hybrid/deps-money/2 --reason a-test-of-exclusions")
    for step in ("refresh", "freeze", "new"):
        run(step)
    run("sweep --no-probe --token-ceiling 12000", check=False)

    imported = study / "benchmarks/imported/v1"
    (study / "rows.csv").write_text(ROWS)
    run("import rows.csv --into benchmarks/imported/v1 --baseline plain")
    run("exclude imported/v1 --task t4 --reason a-test-of-exclusions")
    for name in ("METHOD.md", "RESULTS.md"):
        headings = re.findall(r"(?m)^#+ .*", (first / name).read_text())
        (imported / name).write_text("".join(f"{one}\n\nMade-up rows, for a test.\n\n" for one in headings))
    with (imported / "RESULTS.md").open("a") as results:
        for block in ("table accuracy", "table effects", "scope", "caveats"):
            results.write(f"<!-- graphbench: {block} -->\n<!-- /graphbench -->\n\n")
    for step in ("refresh", "freeze imported/v1", "check"):
        run(step)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "study")
        made.mkdir()
        make_study(made)
        (made / "ruff.toml").write_text(NO_RUFF)
        shutil.copytree(made, HERE / "study-40ad4c0")
