import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.model.errors import GraphbenchError
from graphbench.model.secrets import MARK, Redactor, find_secrets
from graphbench.model.user_names import find_users

from support.planting import planted

redact = Redactor().text


def random_looking(length):
    return ("Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 9)[:length]


DASHES = "-" * 5
PEM_LINES = [
    f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}",
    *[random_looking(64)] * 3,
    "Qw==",
    f"{DASHES}END RSA PRIVATE KEY{DASHES}",
]
KEYS = [
    ("Anthropic API key", "sk-" + "ant-api03-" + random_looking(50) + "_-" + random_looking(43)),
    ("OpenAI API key", "sk-" + "proj-" + random_looking(9) + "_" + random_looking(90)),
    ("API key", "sk-" + random_looking(48)),
    ("API key", "sk-" + "or-v1-" + random_looking(64)),
    ("API key", "gsk_" + random_looking(52)),
    ("GitHub token", "ghp_" + random_looking(36)),
    ("GitHub token", "github_" + "pat_" + random_looking(22) + "_" + random_looking(59)),
    ("GitLab token", "glpat-" + random_looking(20)),
    ("AWS access key", "AKIA" + random_looking(16).upper()),
    ("Google API key", "AIza" + random_looking(35)),
    ("Google OAuth token", "ya29." + random_looking(80)),
    ("Slack token", "xoxb-" + "1234567890-" + random_looking(24)),
    ("Stripe key", "sk_" + "live_" + random_looking(24)),
    ("Stripe webhook secret", "whsec_" + random_looking(32)),
    ("SendGrid key", ".".join(["SG", random_looking(22), random_looking(43)])),
    ("access token", "dckr_" + "pat_" + random_looking(27)),
    ("Hugging Face token", "hf_" + random_looking(34)),
    ("npm token", "npm_" + random_looking(36)),
    ("PyPI token", "pypi-" + "AgE" + random_looking(70)),
    (
        "JSON Web Token",
        ".".join(["eyJ" + random_looking(17), "eyJ" + random_looking(30), random_looking(43)]),
    ),
    ("private key", "\n".join(PEM_LINES)),
]
each_key = pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])


@each_key
def test_a_key_is_found_once_with_its_place_and_hidden_whole(kind, key):
    text = f"first\nuse {key} here"
    [secret] = find_secrets(text)
    assert (secret.kind, secret.line, text[secret.start : secret.end]) == (kind, 2, key)
    assert redact(text) == f"first\nuse {MARK} here"


@each_key
@pytest.mark.parametrize("before", ["\n", "\t", "é ", "«", "\x1b[31m", "x=", "?k%3D", "\ud83d "])
def test_a_key_is_found_behind_escapes_and_in_stored_json(kind, key, before):
    for text in (before + key, json.dumps(before + key), json.dumps(json.dumps(before + key))):
        assert [secret.kind for secret in find_secrets(text)] == [kind]
        assert key[-12:] not in redact(text)
    assert json.loads(redact(json.dumps({"a": before + key, "b": 1}))) == {"a": before + MARK, "b": 1}


@pytest.mark.parametrize(
    "text",
    [
        "task-as-source-of-truth",
        "task-ant-colony-optimisation-benchmark",
        "disk-" + random_looking(30),
        "sk-learn-is-a-library-for-machine-learning",
        "export ANTHROPIC_API_KEY=$ANTHROPIC_API_KEY",
        'let token = lexer.next_token_with_lookahead_2();  "input_tokens": 1234567890123456',
        '"cache_key": "' + random_looking(32) + '"',
        "Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        f'if line.starts_with("{PEM_LINES[0]}") {{',
        "commit 3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d",
        "src/home/index.ts https://example.org/home/news ../Users/list.py",
        "https://example.org:8080/a@b",
        "def login(user: str, password: str, api_key: Optional[str] = None) -> Token:",
        'password = os.environ["DB_PASSWORD"]; token = response.json()["token"]; secret = self.secret2',
        "password=password, PGPASSWORD=$PGPASSWORD DB_PASS=${DB_PASS} password: '{{ vault_db }}'",
        'PWD=/srv/app OLDPWD=/srv "verdict": "pass", "must_pass": "tests/a.py::test_1"',
        'STORAGE_KEY = "app-settings-v2"; key = "gpt-5.4-mini"; {"password": "Enter your password"}',
        "Author: Ann\ncommit 3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d\nThe password must be long.",
        "mysql --password --host db",
        "src/auth/Ab3dE6gH9jK2mN5pQ8sT.rs",
        "git show 3f9a1c7e5b2d8046a9c1e3f5b7d90a2c4e6f8b1d | grep -n token",
        "Commit 3f9a1c7e5b2d8046a9c1e3f5b7d90a2c4e6f8b1d is the one that broke token refresh",
        "rev: 3f9a1c7e5b2d8046a9c1e3f5b7d90a2c4e6f8b1d  # detect-secrets",
        '{"id":"toolu_01Xq7Zr4Kp9Wm2Vb6Nc8Td3F","name":"mcp__playwright__browser_press_key"}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert find_secrets(text) == []
    assert redact(text) == text


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer {}",
        "postgres://me:{}@db/x",
        "MY_SERVICE_KEY={}",
        '{{"apiKey": "{}"}}',
        "password: {}",
        'api_key: str = "{}"',
        'os.environ["X_API_KEY"] = "{}"',
        'apiKey := "{}"',
        "api_key:      {}",
        "SECRET_KEY_BASE={}",
        "run --api-key {} --verbose",
        "Authorization: Basic {}",
        '{{"name": "X_KEY", "value": "{}"}}',
        "The token is {} today",
        "curl -s -u ann:{} https://example.org",
    ],
)
def test_a_guess_from_context_is_hidden_but_fails_no_check(template):
    text = template.format(random_looking(28))
    assert redact(text) == template.format(MARK)
    assert find_secrets(text) == []


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("PGPASSWORD={} psql", "hunter2"),
        ("DB_PASSWORD={}", "correcthorse"),
        ("password: {}\n", "correcthorse"),
        ("password = '{}'", 'c0rr#ct "horse" & (staple)'),
        ("BASIC_AUTH={}", "ann:dummyBasic42pw"),
        ("Server=db;Pwd={};Port=1", "s3cr!t"),
        ("mysql -u ann -p{} shop", "hunter2"),
        ("machine db login ann password {}", "hunter2"),
        ("SLACK_WEBHOOK={}", "https://hooks.corp.invalid/services/T0/B0/dummyHook8f3kQ2mZ"),
        ("https://hooks.slack" + ".com/services/{}", "T1234ABCD/B1234ABCD/" + random_looking(24)),
    ],
)
def test_a_password_or_webhook_need_not_look_random(template, value):
    assert redact(template.format(value)) == template.format(MARK)


@pytest.mark.parametrize("key", ["CvedqfRmxARYNniIwSnQwrlUFHZbHup", "IKXDSZGdqM5OmmCtgqDbbgtktek44"])
def test_a_key_is_hidden_though_its_pieces_are_as_long_as_words(key):
    assert key not in redact(f'<add key="acme_credentials" value="{key}"/> or "{key}"  # the key')


@pytest.mark.parametrize("name", ["secret_id", "secret-id", "session_id"])
def test_an_id_that_is_said_to_be_a_secret_is_one(name):
    assert "TZ6M5n0L" not in redact(f"{name}: TZ6M5n0LtNb3fjmmxLuDCXjn  # the login token")


def test_a_secret_on_the_next_line_does_not_shield_this_one():
    text = '<add value="4Hs1CaOUAn8gfcIp2VTBfhomcyrwv4zw" key="DB_KEY"/>\ntoken: TZ6M5n0LtNb3fjmmxLuDCXjn'
    assert redact(text) == f'<add value="{MARK}" key="DB_KEY"/>\ntoken: {MARK}'


def test_a_secret_is_hidden_in_any_syntax_and_under_any_telling_name():
    chance = random.Random(1)
    for _ in range(2000):
        text, secret = planted(chance)
        text = "x " * chance.choice([0, 2040, 2047]) + text  # across the end of a block, too
        for shown in (redact(text), json.loads(redact(json.dumps(text)))):
            assert secret[:6] not in shown and secret[-6:] not in shown, text.lstrip("x ")


def test_data_is_redacted_by_the_name_beside_it():
    def data(value):
        env = [{"value": value, "name": "X_KEY"}, {"name": "MODE", "value": "fast2"}]
        return {"env": env, "args": ["--api-key", value, "--n", "2"], "password": {"value": value}}

    assert Redactor().data(data(random_looking(20))) == data(MARK)
    assert Redactor().data({"password": 'a"b c'}) == {"password": MARK}


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("jane", "* jane/fix-retry origin/jane/wip", "* {0}/fix-retry origin/{0}/wip"),
        ("jane", "Linux jane-thinkpad 6.1 fix-by-jane", "Linux {0}-thinkpad 6.1 fix-by-{0}"),
        (
            "jane",
            "Darwin Janes-MacBook-Pro.local Jane-box.local",
            "Darwin {0}-MacBook-Pro.local {0}-box.local",
        ),
        ("max", "On branch max/fix at max-laptop: max-width", "On branch {0}/fix at {0}-laptop: max-width"),
    ],
)
def test_a_name_is_hidden_in_branches_and_host_names(name, text, shown):
    assert Redactor(users=frozenset({name})).text(text) == shown.format(MARK)


def test_a_private_key_is_hidden_with_line_numbers_or_without_its_end():
    numbered = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(PEM_LINES, 1))
    assert redact(numbered + "\nafter") == f"     1\t{MARK}\nafter"
    assert redact("\n".join(PEM_LINES[:3]) + "\n... cut") == f"{MARK}\n... cut"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/Users/ann/code/a.rs:3", "~/code/a.rs:3"),
        ("cd /home/josé.p && ls /home/ann.", "cd ~ && ls ~."),
        ("file:///home/ann/x -I/home/ann/include", "file://~/x -I~/include"),
        ("${HOME:-/home/ann}", "${HOME:-~}"),
        (r'"a\n/Users/ann/x"', r'"a\n~/x"'),
        (r'"\/home\/ann\/x"', r'"~\/x"'),
        (r"C:\Users\Ann Lee\code", r"~\code"),
        (r'"C:\\Users\\ann\\code"', r'"~\\code"'),
        (r"c:\users\ann\code", r"~\code"),
        ("/nfs/home/ann/code", "~/code"),
        ("/home/\x1b[01;31m\x1b[Kann\x1b[m\x1b[K/code", "~/code"),
        ("/mnt/c/Users/ann/code", "/mnt/c~/code"),
        (".claude/projects/-Users-ann-code-app/1.txt", ".claude/projects/~-code-app/1.txt"),
    ],
)
def test_home_folders_lose_the_user_name(text, expected):
    assert redact(text) == expected


def test_names_are_learned_from_home_paths_unless_they_identify_no_one():
    text = (
        r'"/Users/ann/x", C:\\Users\\Bo Li\\y /nfs/home/cy.d /home/root /home/user/a /home/test src/home/di'
    )
    assert find_users(text) == {"ann", "Bo Li", "cy.d"}


@pytest.mark.parametrize("name", ["jane", "sample", "max", "jane.doe"])
@pytest.mark.parametrize(
    "template",
    [
        "total 8\ndrwxr-xr-x@ 33 {0}  staff   1056 Apr 2 src\n-rw-r--r-- 1 {0} {0} 9 Apr 2 a.py",
        "USER={0}\nLOGNAME={0}",
        '{{"username": "{0}"}}',
        "projects: -Users-{0}-x-proj",
        "cd /cluster/lab/a/home/{0}/x /scratch/{0}/y /tmp/pytest-of-{0} ~{0}",
        "uid=501({0}) gid=20(staff)",
        "{0}@laptop:~$ chown {0}:{0} x",
        "{0}  4021  0.0  0.1 python",
        "$ whoami\n{0}\n",
        "USER=\x1b[31m{0}\x1b[0m",
    ],
)
def test_a_learned_name_is_hidden_wherever_it_stands_as_a_name(name, template):
    redactor = Redactor(users=find_users(f"/home/{name}/code"))
    for text in (template.format(name), json.dumps(template.format(name))):
        assert name not in redactor.text(text) and MARK in redactor.text(text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/tmp/x/-Users-jane-doe-app/a", "/tmp/x/~-app/a"),
        ("cd /Volumes/Data/work/jane.doe/app", f"cd /Volumes/Data/work/{MARK}/app"),
        ('"/tmp/claude-jane.doe/a"', f'"/tmp/claude-{MARK}/a"'),
    ],
)
def test_no_part_of_a_name_is_left_in_an_absolute_path(text, shown):
    assert Redactor(users=frozenset({"jane.doe"})).text(text) == shown


def test_a_name_that_is_no_word_is_hidden_in_prose_too():
    assert Redactor(users=frozenset({"jane"})).text("Ask jane, or 'jane'.") == f"Ask {MARK}, or '{MARK}'."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jane", "janet jane_utils jane.py https://github.com/jane/app by Jane Doe"),
        ("sample", "a sample workspace; SELECT idx,sample FROM t; src/sample/a.py; sample = 3"),
        ("max", "max(a, b) is the max of both"),
        ("root", "the root of the tree\nroot\n/src/root/a.py"),
        ("user", '{"role": "user"} user@example.org'),
        ("test", "the test passes: /tmp/test/a.py"),
    ],
)
def test_the_same_letters_in_another_sense_stay(name, text):
    assert Redactor(users=find_users(f"/home/{name}/code")).text(text) == text


@given(st.sampled_from(KEYS[:-1]), st.lists(st.integers(1, 19), min_size=1, max_size=3))
def test_colour_codes_inside_a_key_do_not_hide_it(known, places):
    kind, key = known
    for place in sorted(places, reverse=True):
        key = f"{key[:place]}\x1b[01;31m\x1b[K{key[place:]}"
    assert redact(f"a\x1b[1m {key}\x1b[m b") == f"a\x1b[1m {MARK}\x1b[m b"
    assert json.loads(redact(json.dumps(f"a {key} b"))) == f"a {MARK} b"
    assert [secret.kind for secret in find_secrets(json.dumps(key))] == [kind]


def test_own_patterns_hide_their_matches_and_cannot_split_a_key():
    redactor = Redactor(("(?i)acme", "api03", "x*"))
    assert redactor.text(f"ACME's {KEYS[0][1]}.") == f"{MARK}'s {MARK}."


def test_a_bad_pattern_is_named():
    with pytest.raises(GraphbenchError, match=r"pattern 'a\(' is not a regular expression"):
        Redactor(("a(",))


def test_data_is_redacted_in_keys_and_values_and_loses_no_entry():
    value = {"/home/ann": 1, "/home/bob": [KEYS[0][1], None], "auth_token": random_looking(30), "n": 2.5}
    assert Redactor().data(value) == {"~": 1, "~ (2)": [MARK, None], "auth_token": MARK, "n": 2.5}


@pytest.mark.parametrize(
    "unit",
    [
        "sk-",
        "ask-ant-",
        "eyJ",
        "-eyJaaaaaaaaa",
        "://a:",
        "token=a",
        "key1a1 " + "b" * 40,
        "password='" + " " * 40,
        "curl mysql ",
        "Bearer ",
        "/home/",
        "C:\\Users\\",
        "AKIA",
        PEM_LINES[0] + "a" * 40,
    ],
)
def test_a_megabyte_of_near_misses_is_read_to_its_end(unit):
    # Quadratic matching would take hours here. The keys make the patterns run over the whole line.
    keys = [key for kind, key in KEYS if kind.startswith(("Anthropic", "AWS", "JSON", "private"))]
    text = unit * (1_000_000 // len(unit)) + f'" {" ".join(keys)} token={random_looking(20)} a://b:c@d'
    assert redact(text).endswith(f"{' '.join([MARK] * len(keys))} token={MARK} a://b:{MARK}@d")


@given(st.text(), st.sampled_from(KEYS), st.text())
def test_no_surrounding_text_lets_a_key_through(before, known, after):
    _, key = known
    redacted = redact(f"{before} {key} {after}")
    assert key not in redacted
    assert find_secrets(redacted) == []


def test_the_orbit_study_holds_no_secret(orbit):
    files = [path for path in (orbit / "benchmarks").rglob("*") if path.is_file()]
    assert len(files) > 900
    assert [path for path in files if find_secrets(path.read_text(encoding="utf-8"))] == []
