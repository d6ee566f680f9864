"""Tables as people save them."""

import io
import json

import openpyxl
import pytest

HEADER = ["arm", "task", "outcome", "score", "cost_usd", "output_tokens"]
ROWS = [["plain", 0, "pass", 0.85, 0.12, 1234], ["café", 0, "fail", 0.0, None, 20]]


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


CLEAN = "arm,task,outcome,score,cost_usd,output_tokens\nplain,0,pass,0.85,0.12,1234\ncafé,0,fail,0,,20\n"
SAVED = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "unicode.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "typed.csv": "\ufeffRuns, March\n\nArm, Task ID, Outcome, Score, Cost (USD), Output tokens\n,,,,,\n"
    'plain, 0, TRUE, 85%, $0.12, "1,234"\n\ncafé , 0, Failed, 0%, n/a, 20.0,\n',
    "german.csv": "sep=;\n" + ";".join(HEADER) + "\nplain;0;passed;0,85;0,12 $;1.234\ncafé;0;no;0;-;20\n",
    "joined.csv": CLEAN.replace("café", CLEAN.split("\n")[0] + "\ncafé"),
    "lines.jsonl": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "array.json": [dict(zip(HEADER, row, strict=True)) for row in ROWS],
    "book.xlsx": workbook(
        [["Notes"]], [["Our results"], [], HEADER, ["plain", 0.0, True, *ROWS[0][3:]], ROWS[1]]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_runs(importer, name):
    importer(importer.write(name, SAVED[name]))
    found = {
        name: [one.outcome, one.score, one.cost_usd, one.output_tokens]
        for name, one in importer.records.items()
    }
    assert found == {f"{arm}/{task}/1": values for arm, task, *values in ROWS}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,score\na,1\nb,85\n", "t.csv:3: score: '85' is not from 0 to 1"),
        ("task,outcome\na,partly\n", "t.csv:2: outcome: 'partly' is not an outcome"),
        ("task;score;cost_usd\na;1;1,234\n", "'1,234' could mean 1234 or 1.234"),
        ("task,score,cost_usd\na,1,3 €\n", "has the unit '€'"),
        ("task,score,cost_usd\na,1,-2\n", "cannot be negative"),
        ("task,score,output_tokens\na,1,2.5\n", "is not a whole number"),
        ("task,score,output_tokens\na,1,1e99\n", "is too large"),
        ("task,score,cost_usd\na,1,0,12\n", "t.csv:2: the row has 4 cells, and the header has 3"),
        ('task,score\na,1\n"b,1\nc,0\n', "t.csv:3: a quote opens in this row and never closes"),
        ("task,score,Score\na,1,0\n", "two columns are called score"),
        (
            "task,seed,score\na,1,1\na,1,0\n",
            "row 3 is the same run as t.csv, row 2, but its outcome is fail here",
        ),
        ("arm,task,score\nPlain,a,1\nplain,b,1\n", "the arms 'Plain' and 'plain' differ only in letter case"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_place(importer, text, message):
    assert message in importer.refused(importer.write("t.csv", text))


def test_columns_of_other_names(importer):
    table = importer.write(
        "t.csv", "Variant,Q,Marks,Tests OK,Notes\na,q1,10,4,x\na,q2,,,\na,q3,5,-1,\nTotal,,15,3,\n"
    )
    assert "--column task=NAME. Its columns: variant, q, marks" in importer.refused(table, exits=2)
    assert "Did you mean 'variant'?" in importer.refused(table, "--column", "arm=varant", exits=2)
    assert "Did you mean 'cost_usd'?" in importer.refused(table, "--column", "cost=Marks", exits=2)
    pairs = ("arm=Variant", "task=q", "score=Marks", "metrics.tests=Tests OK")
    said = importer(table, "--max-score=10", *(f"--column={pair}" for pair in pairs))
    assert "t.csv, row 3: it has no outcome or score" in said
    assert "t.csv, row 5: 'Total' seems to sum up other rows" in said
    assert "Columns not imported: notes." in said
    found = [(one.outcome, one.score, one.metrics) for one in importer.records.values()]
    assert found == [("pass", 1, {"tests": 4}), ("fail", 0.5, {"tests": -1})]
    assert list(importer.stored.config.metrics) == ["tests"]


def test_a_workbook_with_two_tables_is_ambiguous(importer):
    book = importer.write("t.xlsx", workbook([HEADER, *ROWS], [HEADER, *ROWS]))
    assert "each look like a table of runs" in importer.refused(book)


def test_without_seeds_a_longer_table_or_another_one_adds_runs_and_a_copy_does_not(importer):
    importer(importer.write("monday.csv", "arm,task,score\na,t,1\n"))
    importer(importer.write("monday.csv", "arm,task,score\na,t,1\na,t,0\n"))
    importer(importer.write("tuesday.csv", "arm,task,score\na,t,0.5\n"))
    assert "Imported 0 runs" in importer(importer.write("copy.csv", "arm,task,score\na,t,0.5\n"))
    assert [record.score for record in importer.records.values()] == [1, 0, 0.5]


def test_names_stay_text_and_inside_the_round(importer):
    names = ["../../up", "_hidden", ".", "a\nb", "<b>=1</b>", "long " * 100]
    rows = [{"arm": name, "task": name, "outcome": "pass"} for name in names]
    importer(importer.write("t.json", rows))
    assert len(importer.stored.runs) == len(names)
    assert {path.name for path in importer.folder.iterdir()} == {"t.json", "benchmarks"}
    assert {"../../up", "_hidden", ".", "a b", "<b>=1</b>"} < set(importer.stored.plan.arms)


def test_seeds_that_would_plan_over_a_million_runs_are_refused(importer):
    rows = "".join(f"task-{number},{number},1\n" for number in range(1001))
    assert "A seed is a run's number" in importer.refused(importer.write("t.csv", f"task,seed,score\n{rows}"))
