"""A key is caught in each encoding, in a server's answer and in the command's output alike."""
import base64
import json
import re
from urllib.parse import quote, quote_plus

import pytest

from support.intercepted import WITH_CREDENTIAL, Runner

# Its base64 holds '+' and '/' at every alignment.
KEY = 'Zq7 w/Xv+k9???>>>~Lm2&T"t=8Hs\\4Jd'


def lower_digits(text):
    return re.sub("%..", lambda escape: escape[0].lower(), text)


def in_base64(encode, before):
    return lambda text: encode(f"{'-' * before}{text}--".encode()).decode()


ESCAPES = {
    "bare": str,
    "percent": lambda text: quote(text, safe=""),
    "percent, lower": lambda text: lower_digits(quote(text, safe="")),
    "path": quote,
    "form": quote_plus,
    "form, lower": lambda text: lower_digits(quote_plus(text)),
    "json": json.dumps,
    "json, slashes": lambda text: json.dumps(text).replace("/", "\\/"),
    "json, html": lambda text: re.sub("[<>&]", lambda mark: f"\\u{ord(mark[0]):04x}", json.dumps(text)),
}
FORMS = {"plain": str} | {f"{encode.__name__} after {before}": in_base64(encode, before)
                          for encode in (base64.b64encode, base64.urlsafe_b64encode) for before in range(3)}


def spelled(value):
    return {"lower": value.lower()} | {f"{form} in {escape}": ESCAPES[escape](FORMS[form](value))
                                       for form in FORMS for escape in ESCAPES}


@pytest.fixture
def echo(web):
    web.routes["/"] = lambda handler: handler.reply("\n".join(spelled(handler.headers["X-Key"]).values()))
    return 'printf "%s\\n" "$TOKEN"; curl -sS -H "X-Key: $TOKEN" https://ok.test/'


def answers(result):
    first, *lines = result.stdout.splitlines()
    assert len(lines) == len(spelled(KEY))
    return first, dict(zip(spelled(KEY), lines))


def test_a_servers_echo_comes_back_as_the_stand_in(user, ca, web, echo):
    stand_in, lines = answers(Runner(user, ca).sh(WITH_CREDENTIAL, echo, env={"TOKEN": KEY}, check=True))
    assert web.requests[0].headers["X-Key"] == KEY
    for name, real in spelled(KEY).items():
        assert len(lines[name]) == len(real) and spelled(stand_in)[name][5:30] in lines[name], name
        assert not any(real[at:at + 8] in lines[name] for at in range(len(real) - 16)), name


def test_the_commands_output_is_redacted(user, ca, echo):
    def run(*flags):
        env = {"TOKEN": KEY, "CURL_CA_BUNDLE": ca.path}
        return answers(user.sandbox(echo, "--allow", "ok.test", "--allow-read", ca.path, "-e", "TOKEN", *flags,
                                    env=env, check=True))

    assert run() == (KEY, spelled(KEY))
    for name, line in run("--redact")[1].items():
        assert re.fullmatch(r".{0,4}\[REDACTED\].{0,14}", line), name
