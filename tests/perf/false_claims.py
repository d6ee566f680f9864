"""How often the report says what is false, and how often it finds what is true. It prints the manual's table.

Usage: python tests/perf/false_claims.py [ROUNDS]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from graphbench.analysis.measuring.effects import MEASURES

from support.simulated_rounds import MIXED, Scenario, Simulator

SCENARIOS = {
    "2 arms, 1 agent": Scenario(),
    "6 arms, 1 agent": Scenario(arms=(6,)),
    "6 arms, 2 agents": Scenario(arms=(6,), agents=(2,)),
    "1 seed against 5": Scenario(seeds=((1, 5), (5, 1))),
    "A tenth of runs cost about 4×": Scenario(runaways=0.1),
    "Errors hide 30% of one arm's failures": Scenario(hidden_fails=0.3),
    "Errors hide all of them": Scenario(hidden_fails=1),
    "2 to 6 arms, 1 or 2 agents, uneven seeds, dear runs and errors": MIXED,
}


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 1500
    print(
        "| Rounds | Any claim | Adopted | Pass rate covered | Ratios covered | Saving claimed |\n|---"
        + "|--:" * 5
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        simulator = Simulator(Path(folder))
        for seed, (name, scenario) in enumerate(SCENARIOS.items()):
            equal = simulator.shares(scenario, rounds, seed)
            cheaper = simulator.shares(replace(scenario, tasks=(20,), ratio=0.7), rounds // 3, seed)
            ratios = min(equal[one] for one, measure in MEASURES.items() if measure.is_ratio)
            shares = (equal["claim"], equal["adopt"], equal["pass_rate_difference"], ratios)
            print(
                f"| {name} | {' | '.join(f'{one:.1%}' for one in shares)} | {cheaper['saving']:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
