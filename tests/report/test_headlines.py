"""The sentence that people quote, on rounds whose truth is plain to see."""

import json

import pytest
import yaml

from graphbench.analysis.comparing.comparison import compare
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.registry import record_findings
from graphbench.report.comparison import summary_sentence
from graphbench.report.effects import conclusion
from graphbench.report.round_report import report_of
from graphbench.report.verdict import answer_sentence, next_step
from graphbench.store.rounds import read_round

from support.studies import RoundFiles, conversation, graphbench

EVERY_AGENT = {"where": {"arm": "tool"}, "require": [{"all": "provider"}]}
DOES_IT_HELP = {
    "if_met": "adopt",
    "otherwise": "not shown",
    "met_when": [["better"], ["no-worse", "cheaper"]],
    "criteria": {
        "better": {"metric": "pass_rate_difference_low", "at_least": 0.001, **EVERY_AGENT},
        "no-worse": {"metric": "pass_rate_difference_low", "at_least": -0.1, **EVERY_AGENT},
        "cheaper": {"metric": "bill_ratio_high", "at_most": 0.99, **EVERY_AGENT},
    },
}
_OUTCOMES = {"p": "pass", "f": "fail", "e": "error"}


def arm(files, name, outcomes, factor=1.0, provider="alpha", **keys):
    """A run for each letter of `outcomes`, which costs about `factor` times the usual."""
    for number, letter in enumerate(outcomes):
        tokens = round(1000 * factor * (1 + (factor != 1) * number % 3 / 50))
        files.run(
            provider,
            name,
            f"t{number}",
            verdict=_OUTCOMES[letter],
            **{"tokens": tokens, "events": False} | keys,
        )


@pytest.fixture
def files(tmp_path):
    made = RoundFiles(tmp_path)
    made.config(baseline="plain")
    return made


def report(files):
    return report_of(RoundAnalysis(read_round(files.path)))


def test_the_best_of_three_arms_leads_and_only_the_pairs_compared_are_spoken_of(files):
    for name, passes in (("plain", 4), ("middle", 15), ("top", 40)):
        arm(files, name, "p" * passes + "f" * (40 - passes))
    said = report(files)
    assert said.sentences == [f"“{name}” passed more often than “plain”" for name in ("top", "middle")]
    assert said.other_differences(3) == "Nothing else is clear in comparing each arm with “plain”."


def test_every_agent_s_result_is_in_the_headline(files):
    for provider, factor in (("alpha", 0.5), ("beta", 3), ("gamma", 1)):
        arm(files, "plain", "p" * 6, provider=provider)
        arm(files, "tool", "p" * 6, factor, provider)
    assert report(files).headline == (
        "With alpha, “tool” cost less than “plain”, with no clear difference in pass rate; "
        "with beta, it cost more; with gamma, no difference is clear"
    )


def test_where_the_typical_task_and_the_bill_disagree_both_are_said(files):
    arm(files, "plain", "p" * 40)
    arm(files, "tool", "p" * 40, 0.5)
    files.run("alpha", "tool", "t0", tokens=60_000, events=False)
    said = report(files)
    assert (
        said.headline
        == "“tool” cost less on a typical task than “plain”, but the bill rose from $4.00 to $7.99"
    )
    (row,) = said.analysis.table("effects").records()
    assert (
        row["bill_ratio"] == pytest.approx(7.989 / 4) and row["bill_ratio_low"] < 1 < row["bill_ratio_high"]
    )


def test_a_cheaper_run_that_makes_a_dearer_pass_is_not_simply_cheaper(files):
    arm(files, "plain", "pppppf")
    arm(files, "tool", "ppffff", 0.8)
    assert report(files).headline.endswith(
        "than “plain”, but cost more for each pass and may pass less often"
    )


def test_nothing_is_saved_or_adopted_in_green_where_nothing_passed(files):
    files.config(baseline="plain", rule=DOES_IT_HELP)
    arm(files, "plain", "f" * 40)
    arm(files, "tool", "f" * 40, 0.5)
    said = report(files)
    assert (said.headline, said.claims.made) == ("No run passed", [])
    assert (said.analysis.verdict.verdict, said.tone, said.flags) == ("adopt", "unknown", ["nothing passed"])
    assert graphbench("verdict", files.path, "--exit-code").returncode == 4


def test_nor_where_the_tool_s_calls_failed(files):
    arms = {"plain": ["files"], "tool": {"tools": ["files"], "servers": ["ours"]}}
    files.config(baseline="plain", arms=arms, servers={"ours": {"command": ["ours"]}}, rule=DOES_IT_HELP)
    arm(files, "plain", "p" * 30)
    arm(
        files, "tool", "p" * 30, 0.5, events=conversation([("mcp__ours__find", "no index", True)], "right.py")
    )
    said = report(files)
    assert said.headline.endswith("on 30 tasks; most calls of the tools under test failed in “tool”")
    assert (said.claims.made, said.tone, said.flags) == ([], "unknown", ["tools failing"])


def test_uncached_tokens_alone_make_no_claim(files):
    for number in range(8):
        for name, uncached in (("plain", 900), ("tool", 100 + number)):
            files.run(
                "alpha",
                name,
                f"t{number}",
                tokens=uncached,
                cache_read_tokens=1000 - uncached,
                total_cost_usd=0.1,
                events=False,
            )
    said = report(files)
    assert said.claims.made == [] and said.headline.startswith("No clear difference")
    assert conclusion(said.claims, said.effects[0], "token_ratio").startswith("not claimed")


@pytest.mark.parametrize(
    ("factors", "measure", "words"),
    [
        ([0.5, 3, 2], "cost_ratio", "inconclusive"),
        ([9], "cost_ratio", "inconclusive: one task"),
        ([2, 2], "cost_ratio", "inconclusive: every task gave the same"),
        ([1.2, 1.4, 1.6, 1.3], "cost_ratio", "more expensive"),
        ([1.1, 1.3, 1.6, 1.3], "cost_ratio", "not clear: one of 5 comparisons"),
        ([0.5, 0.51, 0.52, 0.5], "token_ratio", "fewer tokens"),
    ],
)
def test_the_words_beside_an_effect(files, factors, measure, words):
    arm(files, "plain", "p" * len(factors))
    for number, factor in enumerate(factors):
        files.run("alpha", "tool", f"t{number}", tokens=round(1000 * factor), events=False)
    said = report(files)
    assert conclusion(said.claims, said.effects[0], measure).startswith(words)


def test_error_runs_decide_no_claim_and_no_criterion_and_their_cost_is_shown(files):
    files.config(baseline="plain", rule=DOES_IT_HELP)
    for seed, outcomes in ((1, "p" * 20), (2, "e" * 20)):
        arm(files, "plain", "pf" * 10, seed=seed)
        arm(files, "tool", outcomes, seed=seed)
    said = report(files)
    assert said.effects[0].is_conclusive("pass_rate_difference") and said.claims.made == []
    assert not said.effects[0].estimate("pass_rate_difference").excludes(0)
    assert said.headline.endswith("but error runs could be hiding one")
    assert said.analysis.verdict.verdict == "undetermined"
    for text in (answer_sentence(said.analysis.verdict), said.errors_note):
        assert "`graphbench sweep --retry-errors`" in text and "`graphbench exclude`" in text
    assert "20 runs ended in an error, at a cost of $2.00" in said.errors_note
    assert [row["error_cost_usd"] for row in said.analysis.table("cost").records()] == [0, pytest.approx(2)]


def test_an_error_run_that_could_not_change_the_answer_does_not_hold_it_up(files):
    files.config(baseline="plain", rule=DOES_IT_HELP)
    arm(files, "plain", "f" * 19 + "p")
    arm(files, "tool", "e" + "p" * 19)
    said = report(files)
    assert (said.headline, said.tone) == ("“tool” passed more often than “plain”", "met")
    assert set(said.analysis.verdict.sensitivity.without_task.values()) == {"adopt"}


@pytest.mark.parametrize(
    ("tasks", "factor", "verdict", "advice"),
    [
        (30, 0.7, "adopt", ""),
        (30, 1.25, "not shown", "More tasks with results like these would hardly meet it."),
        (30, 1, "not shown", "More tasks with results like these would hardly meet it."),
        (10, 0.7, "not shown", "If the arms differ as they did here, about 29 tasks would show it."),
    ],
)
def test_does_it_help(files, tasks, factor, verdict, advice):
    files.config(baseline="plain", rule=DOES_IT_HELP)
    arm(files, "plain", "p" * tasks)
    arm(files, "tool", "p" * tasks, factor)
    analysis = report(files).analysis
    assert analysis.verdict.verdict == verdict
    assert next_step(analysis.verdict, analysis.effects).partition(" Showing")[0] == advice


@pytest.mark.parametrize(
    ("met_when", "words"),
    [
        ([["better"], ["no-worse", "cheper"]], "unknown criterion 'cheper'"),
        ([["better"], ["no-worse"]], "'cheaper' is in no list"),
        (["better", "no-worse", "cheaper"], "write a list of lists"),
        ([["better", "no-worse", "cheaper"], []], "met_when"),
    ],
)
def test_a_met_when_that_could_be_misread_is_refused(files, met_when, words):
    files.config(baseline="plain", rule=DOES_IT_HELP | {"met_when": met_when})
    assert words in str(report(files).analysis.rule_problem)


def test_the_answer_from_before_an_exclusion_is_kept_without_a_rule(files):
    arm(files, "plain", "p" * 12)
    arm(files, "tool", "f" * 7 + "p" * 5)
    files.write(
        "amendments.yaml",
        yaml.safe_dump([{"reason": "Odd.", "exclude": {"tasks": [f"t{n}" for n in range(7)]}}]),
    )
    said = report(files)
    assert said.headline.startswith("No clear difference")
    assert said.before_amendments.endswith("the answer was: “tool” passed less often than “plain”.")


@pytest.mark.parametrize(
    ("shared", "headline"),
    [
        (False, "The arms have no task in common, so they cannot be compared"),
        (True, "Every arm passed 100% of its runs on the 1 task in common"),
    ],
)
def test_arms_are_ranked_only_on_tasks_that_they_share(tmp_path, shared, headline):
    files = RoundFiles(tmp_path)
    arm(files, "one", "pff")
    files.run("alpha", "two", "t0" if shared else "easy", events=False)
    assert report(files).headline == headline


def test_added_tasks_are_not_blamed_for_a_move_on_the_common_ones(tmp_path):
    rounds = [RoundFiles(tmp_path, name) for name in ("v1", "v2")]
    for files, tasks in zip(rounds, (3, 5), strict=True):
        arm(files, "plain", "p" * tasks, tasks)
    comparison = compare(*(report(files).analysis for files in rounds))
    assert [change.subject for change in comparison.changes] == ["tasks"]
    assert summary_sentence(comparison).startswith(
        "Nothing recorded changed that can affect results on the tasks"
    )


def test_a_cost_that_one_arm_lacks_is_not_said_to_be_the_agent_s(files):
    arm(files, "plain", "pp")
    arm(files, "tool", "pp", total_cost_usd=None)
    (finding,) = record_findings(report(files).analysis)["unbilled"]
    assert finding.headline == "alpha's cost is not reported in tool"


def test_the_command_gives_short_markdown_and_the_same_as_json(files, tmp_path):
    files.config(baseline="plain", rule=DOES_IT_HELP)
    arm(files, "plain", "p" * 30, provider="a|<b>")
    arm(files, "tool", "p" * 30, 0.5, provider="a|<b>")
    data = json.loads(graphbench("report", files.path, "--format", "json").stdout)
    assert (data["verdict"], data["headline"]) == ("adopt", report(files).headline) and "ceiling" in data[
        "caveats"
    ]
    first = {"provider": "a|<b>", "arm": "tool", "against": "plain", "measure": "cost_ratio", "better": True}
    assert data["claims"][0] == first
    done = graphbench(
        "report", files.path, "--out", tmp_path / "r.md", "--site-url", "https://example.org/x/"
    )
    text = (tmp_path / "r.md").read_text(encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, "") and len(text.splitlines()) <= 30
    assert text.startswith(f"## {data['headline']}\n\n**Verdict: adopt.**")
    assert "| a\\|\\<b\\> | tool against plain | 100% against 100% | $0.0510 against $0.1000 |" in text
    assert text.endswith("(https://example.org/x/benchmarks/graph/v1/).\n")


@pytest.mark.parametrize(("outcome", "is_shown"), [("drop it", True), ("Adopt", False)])
def test_the_report_says_when_the_authors_decided_otherwise(files, outcome, is_shown):
    files.config(baseline="plain", rule=DOES_IT_HELP, decision={"outcome": outcome, "reason": "Too <slow>."})
    arm(files, "plain", "p" * 30)
    arm(files, "tool", "p" * 30, 0.5)
    text = graphbench("report", files.path).stdout
    said = "**The authors decided: drop it. This departs from the rule, which says adopt.** Too \\<slow\\>.\n"
    assert "**Verdict: adopt.**" in text
    assert (said in text, "authors" in text) == (is_shown, is_shown)
