"""Exit status, arguments, stdio, signals and lifetime behave as they do without a sandbox."""
import os
import random
import signal
import subprocess
import threading
import time

import pytest

from testhost import processes, wait_until
from testhost.network import listening

NETWORK = ["--allow", "ok.test"]
COUNT_SIGNALS = """
import signal, subprocess, sys
watched = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print("ready", flush=True)
seen = [signal.sigwait(watched)]
page = subprocess.check_output(["curl", "-sS", "http://ok.test/"], text=True)
while extra := signal.sigtimedwait(watched, 0.2):
    seen.append(extra.si_signo)
print("got", *map(int, seen), page.strip())
"""


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 1", 1), ("exit 125", 125), ("exit 255", 255),
                                            ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
def test_exit_status(anyone, script, status):
    result = anyone.sandbox(script, *NETWORK)
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "")


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("./absent", 127), ("./folder", 126),
                                             ("./plain", 126)])
def test_programs_that_cannot_run(user, program, status):
    user.mkdir("folder")
    user.write("plain", "#!/bin/sh\n")
    result = user.hedgerow("run", "--", program)
    assert result.returncode == status
    assert result.stderr.startswith("hedgerow: ") and program in result.stderr


def test_arguments_are_unchanged(user):
    words = [b"a b", b"", b"$X", b"*", b"--allow", b"--", b"line\nbreak", "ü".encode(), b"\xff", b"x" * 100000]
    result = user.hedgerow("run", "--", "printf", r"%s\0", *words, text=False)
    assert result.stdout.split(b"\0")[:-1] == words


def test_identity_folder_and_umask_are_kept(user):
    script = "id -u; id -g; id -un; pwd; echo $HOME; umask"
    options = {"cwd": user.mkdir("a folder"), "umask": 0o027}
    assert user.sandbox(script, **options).stdout == user.run("sh", "-c", script, **options).stdout


def test_stdio_carries_any_bytes(anyone):
    data = random.Random(1).randbytes(3 << 20)
    result = anyone.sandbox("cat; printf 'to stderr' >&2", input=data)
    assert result.stdout == data and result.stderr == b"to stderr"


def test_stdio_can_be_reopened_by_name(anyone):
    result = anyone.sandbox("cat /dev/stdin >/dev/stdout; echo two >/dev/stderr", input="one\n")
    assert (result.stdout, result.stderr) == ("one\n", "two\n")


def test_redirected_files_keep_their_offsets(anyone):
    anyone.write("~/in", "1\n2\n3\n")
    anyone.run("sh", "-c", """{ read a; echo $a; hedgerow run -- sh -c 'read b; echo $b'; read c; echo $c; } \
               <~/in >~/out""", check=True)
    assert anyone.path("~/out").read_text() == "1\n2\n3\n"


def test_a_closed_pipe_ends_the_command(anyone):
    result = anyone.run("bash", "-c", 'hedgerow run -- yes | head -n 1; echo "${PIPESTATUS[0]}"')
    assert (result.stdout, result.stderr) == ("y\n141\n", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once_and_the_network_still_works(user, web, number, send):
    process = user.popen("hedgerow", "run", *NETWORK, "--", "python3", "-c", COUNT_SIGNALS)
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.communicate(timeout=30) == (f"got {int(number)} hello from ok.test\n", "")
    assert process.returncode == 0


def test_ctrl_c_arrives_once_and_the_network_still_works(anyone, web):
    terminal = anyone.terminal("hedgerow", "run", *NETWORK, "--", "python3", "-c", COUNT_SIGNALS)
    terminal.expect("ready")
    terminal.send("\x03")
    assert terminal.expect(r"got (.*)\r")[1].strip() == "2 hello from ok.test"
    assert terminal.wait() == 0


def test_a_background_process_does_not_hold_the_pipe(anyone):
    result = anyone.run("sh", "-c", "hedgerow run --allow ok.test -- sh -c 'setsid sleep 999 & echo done' | cat",
                        timeout=20)
    assert result.stdout == "done\n"


def test_nothing_outlives_a_launcher_killed_early(anyone, leaks):
    for delay in range(0, 50, 2):
        process = anyone.popen("hedgerow", "run", *NETWORK, "-p", "18080:80", "--", "sleep", "999")
        time.sleep(delay / 1000)
        assert process.poll() is None, process.stderr.read()
        process.kill()
        process.communicate(timeout=20)
        leaks.assert_none()
        wait_until(lambda: not listening(18080), what="the published port to close")


def test_the_run_outlasts_the_thread_that_started_it(user):
    def start():
        started.append(user.popen("hedgerow", "run", *NETWORK, "--", "sh", "-c", "echo up; cat",
                                  stdin=subprocess.PIPE))
        started[0].stdout.readline()

    started = []
    thread = threading.Thread(target=start)
    thread.start()
    thread.join()
    wait_until(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"))
    assert started[0].communicate("still here", timeout=20)[0] == "still here"


def test_orphans_are_reaped(user):
    result = user.sandbox("pid=$(sh -c 'true & echo $!'); while [ -e /proc/$pid ]; do sleep 0.01; done", timeout=20)
    assert result.returncode == 0


def test_only_stdio_reaches_the_command(anyone):
    script = 'exec 3</ 7</etc/passwd 200</; exec "$@" sh -c "ls /proc/\\$\\$/fd; true"'
    assert anyone.run("bash", "-c", script, "-").stdout.split() == ["0", "1", "2", "200", "3", "7"]
    inside = anyone.run("bash", "-c", script, "-", "hedgerow", "run", *NETWORK, "--")
    assert inside.stdout.split() == ["0", "1", "2"]


@pytest.mark.parametrize("text, mode, words", [
    (None, 0, ["No such file"]),
    ("", 0o644, ["empty"]),
    ("network: [ok.test]\n", 0, ["Permission denied"]),
    ("version: 1\nnetwrok: [ok.test]\n", 0o644, ["policy.yaml:2", "netwrok", "network"]),
    ("network: [ok.test]\nnested: false\nnetwork: [no.test]\n", 0o644, ["policy.yaml:3", "network"]),
])
def test_a_bad_policy_stops_the_run(user, text, mode, words):
    if text is not None:
        user.write("policy.yaml", text, mode)
    result = user.sandbox("touch started", "--policy", "policy.yaml")
    assert result.returncode == 125 and not user.path("started").exists()
    assert all(word in result.stderr for word in ["hedgerow: ", "policy.yaml", *words]), result.stderr

    user.path("policy.yaml").unlink(missing_ok=True)
    user.write("policy.yaml", "network: [ok.test]\n")
    assert user.sandbox("touch started", "--policy", "policy.yaml").returncode == 0


def test_twenty_runs_share_a_workspace(anyone, web):
    script = "curl -sS http://ok.test/ >$0; cat"
    runs = [anyone.popen("hedgerow", "run", *NETWORK, "--", "sh", "-c", script, number, stdin=subprocess.PIPE)
            for number in range(20)]
    wait_until(lambda: sum(process.name == "cat" for process in processes()) == 20, timeout=60)
    assert [(run.communicate("", timeout=30), run.returncode) for run in runs] == [(("", ""), 0)] * 20
    assert [path.read_text() for path in anyone.workspace.iterdir()] == ["hello from ok.test\n"] * 20
