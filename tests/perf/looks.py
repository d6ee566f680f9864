"""How often a rule with looks is met and how many runs it takes, and how often `plan` is right."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.simulated_looks import BETTER, CHEAPER, Rounds
from support.simulated_rounds import Simulator

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 2000


def main(folder):
    rules = {"cost": CHEAPER, "pass rate": BETTER, "init": Simulator(folder).rule}
    rounds = {name: Rounds(folder / name, 60, rule | {"looks": 5}) for name, rule in rules.items()}
    for name, truth in [
        ("cost", {}),
        *(("cost", {"ratio": ratio}) for ratio in (0.85, 0.7)),
        ("cost", {"ratio": 0.85, "varies": 0.2}),
        ("pass rate", {}),
        ("pass rate", {"gain": 0.15}),
        ("init", {}),
        ("init", {"ratio": 0.7}),
    ]:
        met, used = rounds[name].outcomes(ROUNDS // 4 if truth else ROUNDS, 1, **truth)
        print(f"{name}, {truth or 'equal arms'}: met {met:.1%}, runs used {used:.0%}", flush=True)
    plain = Rounds(folder / "no-looks", 60, CHEAPER)
    for varies in (0, 0.2):
        met, _ = plain.outcomes(ROUNDS // 4, 1, ratio=0.85, varies=varies)
        print(f"cost with no looks, ratio 0.85, varies {varies}: met {met:.1%}", flush=True)
    pilot = Rounds(folder / "pilot", 10)
    for truth in ({}, {"varies": 0.2, "gain": 0.1}, {"varies": 0.6, "runaways": 0.1}):
        points, ratio = pilot.coverage(ROUNDS // 4, 1, **truth)
        print(f"plan, {truth or 'equal arms'}: holds {points:.0%} (points), {ratio:.0%} (ratio)", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
