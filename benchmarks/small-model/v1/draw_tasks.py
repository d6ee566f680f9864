"""Draw the round's tasks from a checkout of its corpus: `draw_tasks.py CHECKOUT OUT FIRST COUNT`.

A candidate is a function under graphbench/ whose name is on two lines of the Python files (its definition and
one call from a function in the same file) or on three (with an import into another file).
"""

import ast
import random
import sys
from pathlib import Path

import yaml

checkout, out, first, count = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
files = [path for folder in ("graphbench", "tests", "docs") for path in (checkout / folder).rglob("*.py")]
text = "\n".join(path.read_text(encoding="utf-8") for path in files)
defined, callers = {}, {}
for path in sorted((checkout / "graphbench").rglob("*.py")):
    for function in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(function, ast.FunctionDef):
            defined.setdefault(function.name, []).append(path.relative_to(checkout).as_posix())
            for node in ast.walk(function):
                if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                    callers.setdefault(node.func.id, []).append((path, function.name))

names = []
for name, paths in defined.items():
    if len(paths) == len(callers.get(name, ())) == 1 and not name.startswith("_") and "_" in name:
        imported = callers[name][0][0] != checkout / paths[0]
        names += [name] * (text.count(name) == 2 + imported and callers[name][0][1] != name)
random.Random(1).shuffle(names)

for index, name in list(enumerate(names))[first : first + count]:
    kind, question, truth = [
        ("locate", f"Which file defines the function `{name}`?", defined[name][0]),
        ("trace", f"Which function calls `{name}`?", callers[name][0][1]),
    ][index % 2]
    task = {
        "task_id": f"{kind}-{name.replace('_', '-')}",
        "class": kind,
        "prompt": question,
        "oracle": {"structured": {"case_sensitive": True, "ground_truth": {"answer": [truth]}}},
    }
    (out / f"{task['task_id']}.yaml").write_text(yaml.safe_dump(task, sort_keys=False, width=120))
print(f"{len(names)} candidates")
