from graphbench.store.next_round import start_next_round
from graphbench.store.rounds import read_round

from support.studies import RoundFiles


def test_settings_without_a_decision_are_carried_over_as_written(tmp_path):
    files = RoundFiles(tmp_path)
    settings = "# Why.\nformat: 1\narms: {a: [files]}  # and why\n"
    files.write("round.yaml", settings)
    assert (start_next_round(read_round(files.path)) / "round.yaml").read_text() == settings
