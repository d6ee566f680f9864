"""Dummy secrets, written in many syntaxes and under many names."""

import string

_OWNERS = ["acme", "db", "my service", "prod smtp", "x"]
_KEY_WORDS = ["api key", "key", "token", "secret", "secret key base", "auth", "credentials", "token prod"]
_PASSWORD_WORDS = ["password", "passwd", "pwd", "passphrase"]
_QUOTED = [
    'N = "V"',
    "N: str = 'V'",
    'os.environ["N"] = "V"',
    'N := "V"',
    'const N: &str = "V";',
    'var N string = "V"',
    "{'N' => 'V'}",
    '{"N": "V", "port": 1}',
    '{"name": "N", "value": "V"}',
    '- name: N\n  value: "V"',
    'os.getenv("N", "V")',
    '<add key="N" value="V"/>',
    'N <- "V"',
    "run --N 'V'",
    "export N='V'",
]
_BARE = ["N=V", "N:          V", "run --N V -v", "run --N=V", "<N>V</N>", "ENV N V", "N\tV"]
_OF_KEYS = ["https://example.org/a?N=V&b=1", "Your N is V", "N: >-\n  V", 'N = (\n    "V"\n)', "| N | `V` |"]
_NAME_LAST = [
    *(
        "V  # N",
        '"V", // the N',
        "V is my N",
        "echo V | login r.io:80 -u $USER --N-stdin",
        "echo 'V' > ~/.config/N",
    ),
    *('if "V" == N:', '{"value": "V", "name": "N"}', "- value: V\n  name: N", '<add value="V" key="N"/>'),
]
_ALPHABETS = [string.ascii_letters + string.digits, "0123456789abcdef", string.ascii_letters + "0123456789-_"]


def planted(chance):
    """A line or two that hold a secret, and that secret."""
    is_password = chance.random() < 0.3
    words = (
        f"{chance.choice(_OWNERS)} {chance.choice(_PASSWORD_WORDS if is_password else _KEY_WORDS)}".split()
    )
    camel = words[0] + "".join(map(str.title, words[1:]))
    name = chance.choice(["_".join(words).upper(), "_".join(words), "-".join(words), camel])
    if is_password:
        syntax = chance.choice(_QUOTED + _BARE)
        marks = "!#@%^*" + "$&(),;: " * (syntax in _QUOTED)
        secret = "p" + "".join(chance.choices(string.ascii_letters + marks, k=chance.randint(7, 14))) + "7q"
    else:
        syntax = chance.choice(_QUOTED + _BARE + _OF_KEYS + _NAME_LAST)
        secret = "".join(chance.choices(chance.choice(_ALPHABETS), k=chance.randint(24, 64)))
    return name.join(part.replace("V", secret) for part in syntax.replace("ENV", "env").split("N")), secret
