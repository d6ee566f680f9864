from graphbench.store.lifecycle.next_round import start_next_round
from graphbench.store.rounds import read_round

from support.studies import RoundFiles


def test_settings_without_a_decision_are_carried_over_as_written(tmp_path):
    files = RoundFiles(tmp_path)
    settings = "# Why.\nformat: 1\narms: {a: [files]}  # and why\n"
    files.write("round.yaml", settings)
    assert (start_next_round(read_round(files.path)) / "round.yaml").read_text() == settings


def test_files_that_start_with_an_underscore_are_carried_over_but_no_sweep(tmp_path):
    files = RoundFiles(tmp_path)
    for name in ("agent/__init__.py", "tasks/_draft.yaml", "runs/_sweeps/a/s/order.json"):
        files.write(name, "{}")
    new = start_next_round(read_round(files.path))
    assert sorted(path.name for path in new.glob("*/*")) == ["__init__.py", "_draft.yaml"]
