"""Which of the user's variables a run gets, and that the values which round.yaml reads are never stored."""

import html
import json
import re
import shlex
import string
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.harness.processes.evidence import Keys
from graphbench.harness.processes.scrubbing import FLAG
from graphbench.model.cutting import head, tail
from graphbench.store.runs.transcripts import parse_transcript

from support.coding import FIX, ORACLE, CodingProject

UNASKED = {"SLACK_WEBHOOK": "dummy-hook-8f3k", "MYSQL_PWD": "dummyMy5ql"}
PASSED = {
    "PIN": "zq7",
    "PLAIN": "correcthorse",
    "ADDRESS": "postgres://app:dummyPw9x7@db.invalid/prod",
    "ODD": 'a "quoted" \\ välue',
    "PEM": "first-line-of-it\nsecond-line-of-it",
}
PIECES = ("zq7", "correcthorse", "dummyPw9x7", "quoted", "line-of-it", *UNASKED.values())
READ = {f"MY_{name}": f"${{{name}}}" for name in PASSED}


def without_keys(stream, env):
    return Keys(env).in_stream(stream, lambda stream: parse_transcript(stream, "command"))


@pytest.fixture
def coding(tmp_path):
    return CodingProject(tmp_path)


@pytest.mark.parametrize("route", ["agent", "crash", "oracle", "setup", "arm setup", "judge"])
def test_no_value_is_stored_by_any_route(coding, route):
    show = "env | grep -v ^PATH"
    config = {"env": READ, "arms": {"a": {"tools": ["files"], "env": READ}}}
    script = {"agent": f"{show}; {show} > made.txt", "crash": f"{show} | grep -A1 ^MY >&2; exit 1"}.get(
        route, ":"
    )
    if route == "oracle":
        coding.task(cmd={"shell": f"{show}; exit 1"})
    elif route == "setup":
        coding.task(corpus={"setup": ["sh", "-c", f"{show}; exit 1"]})
    elif route == "arm setup":  # it passes when it is tried, and fails in the run
        seen = coding.folder / "seen"
        config["arms"]["a"]["setup"] = ["sh", "-c", f"[ -e {seen} ] && {show} && exit 1; : > {seen}"]
    elif route == "judge":
        coding.task(oracle={"rubric": {"criteria": {"good": "It is good."}}})
        config["judge"] = {
            "command": ["sh", "-c", f"{show} | grep -A1 ^MY >&2; exit 1"],
            "env": READ,
            "retries": 0,
        }
    coding.agents(config, mine=script)
    coding.sweep(env=UNASKED | PASSED, exits=route not in ("agent", "oracle"))
    stored = "".join(path.read_text() for path in coding.runs.rglob("*") if path.is_file())
    assert "MY_PIN=$PIN" in stored and "SLACK_WEBHOOK" not in stored
    assert [piece for piece in PIECES if piece in stored] == []


def stored_text(coding):
    return "".join(path.read_text() for path in coding.runs.rglob("*") if path.is_file())


def test_no_value_is_stored_as_a_name_or_in_a_binary_file(coding):
    events = [
        {"type": "tool_call", "id": "1", "tool": "t-$A"},
        {"type": "usage", "usage": {"input_tokens": 1}, "model": "$B", "version": "1.0+$A"},
    ]
    script = "".join(f"echo {json.dumps(json.dumps(event))}\n" for event in events)
    script += r"""printf '\0%s' "$A" > "state-$B.db"; printf '\0fine' > other.db"""
    env = {name: f"${{{name}}}" for name in "ABC"}
    coding.task(cmd={"shell": r"""echo "{\"score\": 1, \"metrics\": {\"rows_$A\": 2, \"top_1\": 3}}" """})
    result = json.dumps({"type": "result", "text": "Done."})
    mine = {"kind": "command", "command": ["sh", "-c", f'{script}; echo "$0"', result], "env": env}
    coding.only_files(providers={"mine": mine}, env=env)
    coding.sweep("--no-verify", env={"A": "dummy-7f3a9c", "B": "correcthorse", "C": "1"})
    record = coding.record()
    assert (record["resolved_model"], record["cli_version"]) == ("$B", "1.0+$A")
    assert (record["tool_calls"], record["metrics"]) == ({"t-$A": 1}, {"rows_$A": 2, "top_1": 3})
    assert record["diff_omits"] == ["state-$B.db"] and b"other.db" in coding.diff("mine")
    assert "7f3a9c" not in stored_text(coding) and "correcthorse" not in stored_text(coding)


def test_a_proxys_password_is_not_stored_though_no_one_named_it(coding):
    coding.agents(mine='echo "$HTTPS_PROXY" | tee made.txt; echo "$http_proxy"')
    proxies = {"HTTPS_PROXY": "http://me:correcthorse@127.0.0.1:9", "http_proxy": "http://127.0.0.1:8"}
    coding.sweep(env=proxies)
    assert "correcthorse" not in stored_text(coding) and "http://127.0.0.1:8" in stored_text(coding)


def test_a_headers_token_is_hidden_by_itself():
    env = {"ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer dummy-7f3a9c"}
    assert without_keys(b"bad key dummy-7f3a9c", env) == b"bad key $ANTHROPIC_CUSTOM_HEADERS"


@pytest.mark.parametrize(
    ("value", "part"),
    [
        ("https://hooks.invalid/services/T0AAA/B0BBB/dXy7Zq9Lm2Np4Rs6Tu8Vw", "dXy7Zq9Lm2Np4Rs6Tu8Vw"),
        ("https://9f86d081884c7d659a2feaa0c55ad015@errors.invalid/4", "9f86d081884c7d659a2feaa0c55ad015"),
        ("https://maps.invalid/tiles?zoom=3&token=dummy%2F7f3a9c", "dummy/7f3a9c"),
        ("postgres://app:dummy%40wLm%23vT4x@db.invalid/services", "dummy@wLm#vT4x"),
        ('{"type": "services", "password": "correcthorse"}', "correcthorse"),
        (r'{"pem": "BEGIN\nMIIEvQ7ADANBgkq/iG9w0BAQ+FAASC\nEND"}', "MIIEvQ7ADANBgkq/iG9w0BAQ+FAASC"),
        ('{"type": "services", "client": "Xo7pQ2mmRt55hhZ4"}', "Xo7pQ2mmRt55hhZ4"),
        ("host=services user=app password=correcthorse dbname=x", "correcthorse"),
        ("jdbc:postgresql://db.invalid/services?user=app&password=swordfish", "swordfish"),
        ("app:dummypw9@tcp(db:3306)/services", "dummypw9"),
        ("Server=services;Password=dummy7f3a9c;Pooling=true", "dummy7f3a9c"),
    ],
)
def test_the_secret_in_a_value_is_hidden_by_itself_and_its_words_are_not(value, part):
    keys, said = Keys({"$X": value}), f"services refused {part} today".encode()
    assert without_keys(said, {"$X": value}) == b"services refused $X today"
    assert part.encode() not in keys.in_file(said) and keys.filled_in(keys.in_file(said)) == said


@pytest.mark.parametrize(
    "part",
    [
        "k8s-e2e-tests",
        "qwen3-235b-a22b-fp8",
        "Mixtral-8x7B-v0",
        "jdk8u292-b10",
        "OAuth2Client",
        "I18nProvider",
    ],
)
def test_a_name_or_a_commit_in_a_value_is_no_key(part):
    commit = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
    said = f"see {part}/run.py at {commit}".encode()
    assert without_keys(said, {"$X": f"git+https://git.invalid/{part}/sdk@{commit}"}) == said


def test_no_part_of_a_value_is_stored_where_a_long_message_is_cut(coding):
    key = "dummy#8Lq0!Zx7Vb3Nm5Rt9Wy1Ue4Io6Pa8Sd2Fg"
    for name, before in {"reason": 270, "tail": 0}.items():
        show = f"printf '%0{before}d %s %0{7980 * (not before)}d' 0 \"$A\" 0"
        coding.task(
            f"setup-{name}", corpus={"commit": coding.before, "setup": ["sh", "-c", f"{show}; exit 1"]}
        )
        coding.task(f"absent-{name}", cmd={"shell": f"{show}; exit 127"})
        coding.task(f"failed-{name}", cmd={"shell": f"{show}; exit 1"})
    lines = ["{score %060d %s", '{"score": "%09d %s"}', '{"metrics": {"%09d %s": "x"}}']
    for number, line in enumerate(lines):
        coding.task(f"score-{number}", cmd={"shell": f"printf '{line}' 0 \"$A\""})
    coding.agents({"env": {"A": "${A}"}}, mine=":")
    done = coding.sweep("--no-verify", env={"A": key}, exits=1)
    assert sum("$A" in json.dumps(record) for record in coding.records().values()) == 9
    assert not re.search(f"{key[:8]}|{key[-8:]}", stored_text(coding) + done.stderr)


def test_a_value_that_names_another_arms_program_hides_no_call_of_it(coding):
    coding.round.write("codeq", "#!/bin/sh\n").chmod(0o755)
    call = {"type": "tool_call", "id": "1", "tool": "shell", "input": {"command": "codeq search add"}}
    events = (call, {"type": "tool_result", "id": "1", "output": "src/add.sh"})
    arms = {"plain": ["files", "shell"], "tool": {"tools": ["files", "shell"], "programs": ["./codeq"]}}
    script = "; ".join(f"echo '{json.dumps(event)}'" for event in events)
    coding.agents({"env": {"TOOL": "${TOOL}"}, "arms": arms, "baseline": "plain"}, mine=script)
    coding.sweep(env={"TOOL": "codeq"})
    assert "surface-gap" in coding.call("check", "--format", "json").stdout


@pytest.mark.parametrize("value", ["tasks", "yaml", "fix"])
def test_a_value_hides_no_sight_of_the_tasks_own_file(coding, value):
    call = {"type": "tool_call", "id": "1", "tool": "grep", "input": {"q": "add"}}
    events = (call, {"type": "tool_result", "id": "1", "output": "benchmarks/graph/v1/tasks/fix.yaml"})
    coding.agents({"env": {"A": "${A}"}}, mine="; ".join(f"echo '{json.dumps(one)}'" for one in events))
    coding.sweep(env={"A": value})
    assert "own-files-seen" in coding.call("check", "--format", "json").stdout


def test_a_logins_password_is_hidden_by_itself_and_an_images_tag_is_not():
    env = {"$BASIC_AUTH": "admin:Winter2024!", "$IMAGE": "postgres:16-alpine"}
    assert without_keys(b"Winter2024! on 16-alpine", env) == b"$BASIC_AUTH on 16-alpine"


def test_a_declared_metric_keeps_its_name(coding):
    coding.task(cmd={"shell": """echo '{"metrics": {"test_coverage": 0.9}}'"""})
    metrics = {"test_coverage": {"better": "higher"}}
    coding.agents({"env": {"STAGE": "${STAGE}"}, "metrics": metrics}, mine=":")
    coding.sweep("--no-verify", env={"STAGE": "test"})
    assert coding.record()["metrics"] == {"test_coverage": 0.9}


def test_a_cut_leaves_no_part_of_a_key():
    text = "it said dummy-7f3a9c and left"
    for chars in range(1, len(text) + 2):
        for part in (head(text, chars), tail(text, chars)):
            assert len(part) <= chars and set(part.split()) <= set(text.split())
    assert (head(text, 12), tail(text, 12), tail(text, 99)) == ("it said ", " and left", text)


VALUES = st.text(string.ascii_letters + string.digits + string.punctuation + "é ", min_size=1, max_size=24)


@given(
    VALUES.map(str.strip).filter(lambda value: not FLAG.fullmatch(value))
    | st.sampled_from(["100", "text", "result", "null"]),
    st.booleans(),
)
def test_a_value_of_any_shape_leaves_an_event_whole_and_without_it(value, only_ascii):
    event = {"type": "result", "text": f"☃\n{value} ☃", "usage": {"input_tokens": 1}, "is_error": True}
    stream = without_keys(json.dumps(event, ensure_ascii=only_ascii).encode(), {"$X": value})
    assert json.loads(stream) == event | {"text": "☃\n$X ☃"}


@pytest.mark.parametrize("value", ["correcthorse", "hunter2", "zq7x", "48219377", "dummy-7f3a9c"])
def test_no_value_is_stored_as_a_key_a_number_a_tool_or_a_file(coding, value):
    number = "$A" if value.isdigit() else "0"
    call = f'{{"type": "tool_call", "id": "1", "tool": "t-$A", "input": {{"$A": {number}, "kind": "$A"}}}}'
    script = f"echo {json.dumps(call)}\n" + r"""mkdir "$A"; echo x > "$A/f"; printf '\0 %s' "$A" > new.db"""
    script += '; echo "b=2" >> settings.ini; printf "\\0" > made.db'
    setup = ["sh", "-c", r"""echo "a=$A" > settings.ini; printf '\0 %s' "$A" > made.db"""]
    oracle = {"shell": '[ -e "$A/f" ] && [ "$(head -n1 settings.ini)" = "a=$A" ]'}
    coding.task(cmd=oracle, corpus={"commit": coding.before, "setup": setup})
    coding.agents(
        {"env": {"A": "${A}"}, "arms": {"a": {"tools": ["files"], "env": {"A": "${A}"}}}}, mine=script
    )
    coding.sweep("--no-verify", env={"A": value})
    assert value not in stored_text(coding)
    record = coding.record()
    assert (record["verdict"], record["tool_calls"], record["input_tokens"]) == ("pass", {"t-$A": 1}, 9)
    assert record.get("diff_omits") == (["made.db", "new.db"] if len(value) >= 6 else None)
    assert b" a=$A[hidden]\n+b=2" in coding.diff("mine") and b"b/$A[hidden]/f" in coding.diff("mine")
    assert "record-mismatch" not in coding.call("check", "--format", "json").stdout


def test_a_value_that_is_also_a_tools_name_or_a_count_leaves_the_record_true(coding):
    call = {"type": "tool_call", "id": "1", "tool": "grep", "input": {"pattern": "grep"}}
    usage = {"type": "usage", "usage": {"input_tokens": 8080}}
    result = json.dumps({"type": "result", "text": "Done."})
    script = "".join(f"echo '{json.dumps(event)}'\n" for event in (call, usage))
    env = {name: f"${{{name}}}" for name in "ABC"}
    mine = {"kind": "command", "command": ["sh", "-c", f'{script} echo "$0"', result], "env": env}
    coding.only_files(providers={"mine": mine})
    coding.sweep("--no-verify", env={"A": "grep", "B": "8080", "C": "usage"})
    assert (coding.record()["tool_calls"], coding.record()["input_tokens"]) == ({"grep": 1}, 8080)
    stored = parse_transcript(next(coding.runs.rglob("*.transcript.json")).read_bytes(), "command")
    assert (stored.calls[0].tool, stored.calls[0].input) == ("grep", {"pattern": "$A"})
    assert stored.usage.input_tokens == 8080


def test_a_word_stays_in_the_lines_that_the_corpus_has():
    keys = Keys({"$X": "100"})
    assert keys.in_file(b"x = 100\ny = 100 + 1000\n", b"x = 100\n") == b"x = 100\ny = $X[hidden] + 1000\n"


@pytest.mark.parametrize("value", ["1", "16", "\\", "true", "False"])
def test_a_flag_is_no_secret_and_garbles_nothing(value):
    said = json.dumps({"type": "result", "text": f"RETRIES = {value}"}).encode()
    assert without_keys(said, {"$CI": value}) == Keys({"$CI": value}).in_file(said) == said


def in_json(escapes):
    return lambda value: json.dumps(value).translate(str.maketrans(escapes))


ESCAPERS = {
    "Go": in_json({char: f"\\u{ord(char):04x}" for char in "&<>"}),
    ".NET": in_json({char: f"\\u{ord(char):04X}" for char in "&<>'+="}),
    "PHP": in_json({"/": "\\/"}),
    "Python": repr,
    "Python's bytes": lambda value: repr(value.encode()),
    "shlex": shlex.quote,
    "set": lambda value: value.replace("'", "'\\''"),
    "export": lambda value: re.sub(r'([$"`\\])', r"\\\1", value),
    "HTML": html.escape,
    "a form": quote_plus,
    "set, in the C locale": lambda value: "".join(chr(n) if n < 128 else f"\\{n:o}" for n in value.encode()),
}


@given(st.text(string.punctuation + "aé ", min_size=1, max_size=6), st.sampled_from(sorted(ESCAPERS)))
def test_a_value_is_hidden_however_a_program_escapes_it(middle, program):
    value = f"dummy7{middle}q9z="
    printed = ESCAPERS[program](value)
    for event in (json.dumps({"text": printed}), f'{{"text": {ESCAPERS["Go"](printed)}}}'):
        text = json.loads(without_keys(event.encode(), {"$X": value}))["text"]
        assert "$X" in text and "dummy7" not in text and "q9z" not in text
    assert b"q9z" not in Keys({"$X": value}).in_file(printed.encode())


@pytest.mark.parametrize("value", ["z&q7", "dummy7/q9z+" * 300 + "=="], ids=["short", "long"])
@pytest.mark.parametrize("program", ["Go", ".NET", "PHP"])
def test_an_escaped_value_is_hidden_at_any_length(value, program):
    event = f'{{"text": {ESCAPERS[program](value)}}}'
    assert json.loads(without_keys(event.encode(), {"$X": value})) == {"text": "$X"}


def test_a_retry_runs_the_agent_again_if_its_work_holds_a_value(coding):
    up = coding.folder / "up"
    coding.task(oracle={"cmd": {"shell": f"[ -e {up} ] || exit 127; grep 8080 app.ini"}})
    coding.agents({"env": {"PORT": "${PORT}"}}, mine="echo port=8080 > app.ini")
    assert "stored work" not in coding.sweep("--no-verify", env={"PORT": "8080"}, exits=1).stderr
    up.touch()
    coding.sweep("--no-verify", "--retry-errors", env={"PORT": "9090"})
    assert coding.record()["verdict"] == "pass"


def test_an_answer_with_a_hidden_value_keeps_its_grade(coding):
    coding.task(oracle={"grep": {"must_include": ["8080"]}})
    coding.agents({"env": {"PORT": "${PORT}"}}, answer="It listens on 8080.", mine=":")
    coding.sweep(env={"PORT": "8080"})
    assert (coding.record()["verdict"], coding.record()["hidden_in"]) == ("pass", ["answer"])
    assert "record-mismatch" not in coding.call("check", "--format", "json").stdout
    (row,) = json.loads(coding.call("regrade", "--format", "json").stdout)
    assert row["regraded"] is None and "hidden" in row["reason"]


def test_a_judge_sees_only_the_values_that_the_task_names(coding):
    coding.task(edits=True, oracle={"rubric": {"criteria": {"port": "It uses port 8080."}}})
    reply = json.dumps({"type": "result", "text": '{"criteria": {"port": {"reason": "-", "met": true}}}'})
    seen = coding.folder / "seen"
    judge = {"command": ["sh", "-c", f'cat > {seen}; printf "%s\\n" "$0"', reply]}
    env = {name: f"${{{name}}}" for name in ("PORT", "PIN")}
    arms = {"a": {"tools": ["files"], "env": env}}
    coding.agents({"judge": judge, "arms": arms}, mine='echo "port=$PORT pin=$PIN" > app.ini')
    coding.sweep(env={"PORT": "8080", "PIN": "4821"})
    assert "+port=8080 pin=$PIN[hidden]" in seen.read_text()
    assert b"+port=$PORT[hidden] pin=$PIN[hidden]" in coding.diff("mine")


@pytest.mark.parametrize("name", ["URL", "DJANGO_SECRET_KEY"])
@pytest.mark.parametrize(
    "oracle",
    [{"checks": [{"file": "app.ini", "regex": "7f3a9c"}]}, {"cmd": {"shell": "grep 7f3a9c app.ini"}}],
)
def test_a_diff_that_adds_a_value_is_not_graded_again_whatever_its_outcome(coding, name, oracle):
    coding.task(oracle=oracle)
    arms = {"a": {"tools": ["files"], "env": {"URL": "${URL}"}}}
    coding.agents({"arms": arms}, right="echo dummy-7f3a9c > app.ini", wrong="echo dummy-7f3a9c > other.ini")
    env = {"URL": "another", name: "dummy-7f3a9c"}
    coding.sweep("--no-verify", env=env)
    rows = json.loads(coding.call("regrade", "--format", "json", env=env).stdout)
    assert [(row["stored"], row["regraded"]) for row in rows] == [("pass", None), ("fail", None)]
    assert all("hidden" in row["reason"] for row in rows)


@pytest.mark.parametrize(
    "value", ["zq7x", "postgres://app:dummyPw9x7@db.invalid/prod", "one-line\nthe-other"]
)
def test_a_diff_beside_a_value_is_graded_again_with_it(coding, value):
    setup = ["sh", "-c", 'echo "${N#*app:}" > made.txt; echo "$N" >> made.txt']
    same = '[ "$(tail -n2 made.txt)" = "$({ echo "$N"; echo \\$N; } | tail -n2)" ]'
    shell = f"PATH=/usr/bin:/bin; {same} && {ORACLE['shell']}"
    coding.task(cmd={"shell": shell}, corpus={"commit": coding.before, "setup": setup})
    coding.agents({"env": {"N": "${N}"}}, mine=f"{FIX}; echo '$N' >> made.txt")
    coding.sweep("--no-verify", env={"N": value})
    assert b"\n $N[hidden" in coding.diff("mine") and b"+$N\n" in coding.diff("mine")
    assert not re.search("zq7x|dummyPw9x7|one-line|the-other", stored_text(coding))
    (row,) = json.loads(coding.call("regrade", "--format", "json", env={"N": value}).stdout)
    assert (row["stored"], row["regraded"]) == ("pass", "pass")
    without = coding.call("regrade", "--format", "json", exits=1)
    assert json.loads(without.stdout)[0]["regraded"] is None and "export N" in without.stderr


def test_a_login_that_the_agent_prints_is_not_stored(coding):
    (coding.home / ".claude").mkdir()
    login = {"claudeAiOauth": {"access": "dummyFirstLoginOfNoKnownShape"}}
    (coding.home / ".claude/.credentials.json").write_text(json.dumps(login))
    file = "~/.claude/.credentials.json"
    script = f"echo 2.1.358; head {file}; echo dummyRenewedLoginOfNoShape > {file}; head {file}"
    result = json.dumps({"type": "result", "subtype": "success", "result": "Done."})
    command = ["sh", "-c", f'[ "$1" = --version ] && exit; {script}; echo "$0"', result]
    coding.only_files(providers={"claude": {"command": command}})
    coding.call("run", "no-graph", "fix", "1", "--no-verify")
    assert "claudeAiOauth" in stored_text(coding) and "$LOGIN_KEY_" in stored_text(coding)
    assert "dummy" not in stored_text(coding)


@pytest.mark.parametrize("who", ["agent", "oracle", "setup"])
def test_a_failure_for_want_of_a_variable_says_how_to_pass_it(coding, who):
    needs = ': "${DATABASE_URL:?}"'
    keys = {"oracle": {"cmd": {"shell": needs}}, "setup": {"corpus": {"setup": ["sh", "-c", needs]}}}
    coding.task(**{"cmd": keys["oracle"]["cmd"]} if who == "oracle" else keys.get(who, {}))
    coding.agents(mine=needs if who == "agent" else ":")
    done = coding.sweep(env={"DATABASE_URL": "dummy-address"}, exits=who != "oracle")
    assert 'add `env: {DATABASE_URL: "${DATABASE_URL}"}`' in done.stdout + done.stderr


def test_a_variable_that_the_round_reads_must_be_set_before_any_run(coding):
    coding.agents({"env": {"URL": "${DATABASE_URL}"}}, mine=":")
    assert "Export DATABASE_URL" in coding.sweep(exits=1).stderr and not coding.starts()
