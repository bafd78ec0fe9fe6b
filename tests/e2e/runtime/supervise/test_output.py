"""Redaction, output.max_bytes, limits.timeout and subprocess: false."""
import base64
import os
import select
import urllib.parse
from subprocess import PIPE

import pytest

SECRET = "Zq7w/Xv+k9?Lm2&Tt-only-a-test"
ENV = {"DEPLOY_TOKEN": SECRET}
REDACT = ("--redact", "-e", "DEPLOY_TOKEN")


def policy(user, text):
    return "--policy", user.write("policy.yaml", text)


def read_until(stream, end):
    seen = b""
    while not seen.endswith(end):
        assert select.select([stream], [], [], 30)[0], f"only {seen!r} came"
        piece = os.read(stream.fileno(), 4096)
        assert piece, f"the output ended after {seen!r}"
        seen += piece
    return seen.decode()


def test_a_secret_is_replaced_in_both_streams_only_when_asked(anyone):
    script = 'echo "a $DEPLOY_TOKEN b"; echo "$DEPLOY_TOKEN" >&2; exit 3'
    result = anyone.sandbox(script, *REDACT, env=ENV)
    assert (result.stdout, result.stderr, result.returncode) == ("a [REDACTED] b\n", "[REDACTED]\n", 3)
    assert anyone.sandbox(script, "-e", "DEPLOY_TOKEN", env=ENV).stdout == f"a {SECRET} b\n"


def test_a_secret_that_the_filter_dropped_is_replaced_too(user):
    user.write("notes", SECRET)
    assert user.sandbox("cat notes", *policy(user, "output: {redact: true}"), env=ENV).stdout == "[REDACTED]"


@pytest.mark.parametrize("lead", [0, 1, 2, 50, 56])
def test_base64_from_the_real_tool_cannot_be_decoded(user, lead):
    script = f'printf "%{lead}s%s and more" "" "$DEPLOY_TOKEN" | base64'
    plain = user.sandbox(script, "-e", "DEPLOY_TOKEN", env=ENV).stdout
    assert SECRET.encode() in base64.b64decode(plain)
    before, after = user.sandbox(script, *REDACT, env=ENV).stdout.split("[REDACTED]")
    assert len(before + after) <= len(plain) - len(SECRET) * 4 // 3 + 1


def test_url_encodings_token_shapes_and_credential_files_are_replaced(user):
    user.write("~/.config/tool/token.json", '{"user": "alice",\n"token": "f1le-s3cret-value"}')
    user.write("text", " ".join([urllib.parse.quote(SECRET), urllib.parse.quote_plus(SECRET), "ghp_" + "a1" * 18]))
    flags = policy(user, "credentials: [{file: ~/.config/tool/token.json}]")
    result = user.sandbox("cat text ~/.config/tool/token.json", *REDACT, *flags, env=ENV)
    assert result.stdout == '[REDACTED] [REDACTED] [REDACTED]{"user": "alice",\n"token": "[REDACTED]"}'


def test_a_prompt_arrives_while_half_a_secret_waits(user):
    script = f'printf "Go on, Z"; read x; printf " {SECRET[:12]}"; read x; printf "%s." "{SECRET[12:]}"'
    process = user.popen("hedgerow", "run", *REDACT, "--", "sh", "-c", script, env=ENV, stdin=PIPE)
    assert read_until(process.stdout, b"Z") == "Go on, Z"
    os.write(process.stdin.fileno(), b"\n")
    assert read_until(process.stdout, b" ") == " "
    assert not select.select([process.stdout], [], [], 0.6)[0]
    assert process.communicate("\n", 30)[0] == "[REDACTED]."


def test_redaction_works_on_a_terminal(user):
    script = 'test -t 1 && printf "Name: "; read name; echo "$name $KEY_TEXT end"'
    terminal = user.terminal("hedgerow", "run", "--redact", "-e", "KEY_TEXT", "--", "sh", "-c", script,
                             env={"KEY_TEXT": "first-line\nsecond-line"})
    terminal.expect("Name: ")
    terminal.send("f")
    terminal.expect("f")
    terminal.send("red\r")
    terminal.expect(r"fred \[REDACTED\] end\r\n")
    assert terminal.wait() == 0


def test_other_bytes_pass_unchanged_and_a_closed_reader_ends_the_writer(user):
    user.write("data", bytes(range(256)) * 20000)
    result = user.run("sh", "-c", "hedgerow run --redact -- cat data | cmp - data && "
                                  "hedgerow run --redact -- yes | head -n 1")
    assert (result.stdout, result.returncode) == ("y\n", 0)


def test_max_bytes_caps_each_stream_and_the_command_goes_on(user):
    flags = policy(user, "output: {max_bytes: 1k}")
    result = user.sandbox("yes | head -c 3000000; yes e | head -c 2000 >&2; touch done; exit 7", *flags)
    assert (result.stdout, result.returncode) == ("y\n" * 512, 7)
    assert result.stderr.startswith("e\n" * 512 + "hedgerow: 2998976 bytes of stdout were cut")
    assert user.path("done").exists()
    assert user.sandbox("yes | head -c 1024", *flags).stderr == ""


def test_the_cap_does_not_expose_the_start_of_a_secret(user):
    result = user.sandbox('echo "$DEPLOY_TOKEN"', *REDACT, *policy(user, "output: {max_bytes: 8}"), env=ENV)
    assert result.stdout == "[REDACTE"


def test_timeout_sends_term_and_gives_124(anyone):
    result = anyone.sandbox("trap 'echo term; exit 0' TERM; sleep 50 & wait", *policy(anyone, "limits: {timeout: 2s}"))
    assert (result.stdout, result.returncode) == ("term\n", 124)
    assert "timed out" in result.stderr
    assert anyone.sandbox("exit 5", *policy(anyone, "limits: {timeout: 50s}")).returncode == 5


def test_timeout_kills_what_ignores_term(user):
    result = user.sandbox("trap '' TERM; setsid sleep 500 & sleep 500", "--timeout", "1", timeout=30)
    assert result.returncode == 124


WAYS_TO_START = """
import os, subprocess, threading
thread = threading.Thread(target=print, args=["thread"]); thread.start(); thread.join()
for start in (lambda: os.fork() or os._exit(0), lambda: os.posix_spawn("/bin/true", ["true"], {}),
              lambda: subprocess.run(["/bin/true"])):
    try:
        start(); print("started", flush=True)
    except OSError:
        print("refused", flush=True)
"""


@pytest.mark.parametrize("allowed, outcome", [("true", "started"), ("false", "refused")])
def test_subprocess_false_refuses_processes_and_keeps_threads(anyone, allowed, outcome):
    result = anyone.hedgerow("run", *policy(anyone, f"subprocess: {allowed}"), "--", "python3", "-c", WAYS_TO_START)
    assert result.stdout.split() == ["thread"] + [outcome] * 3, result.stderr
