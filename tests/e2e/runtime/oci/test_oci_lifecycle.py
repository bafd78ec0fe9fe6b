"""hedgerow-oci's commands, hooks and errors."""
import json
import os
import signal
import socket

import pytest

from testhost import wait_until

WAIT = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
STAGES = ["prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop"]


def hook(script, **more):
    return {"path": "/bin/sh", "args": ["sh", "-c", script], **more}


def test_run_gives_the_programs_streams_and_status(container):
    box = container("cat; echo err >&2; exit 3")
    result = box.run(input="in\n")
    assert (result.returncode, result.stdout, result.stderr) == (3, "in\n", "err\n")
    box.assert_gone()


def test_create_start_kill_delete(container):
    box = container(WAIT)
    box.config["annotations"] = {"a": "b"}
    box.create("--pid-file", "pid")
    state = box.state()
    assert (state["status"], state["bundle"], state["annotations"]) == ("created", str(box.bundle), {"a": "b"})
    assert box.user.path("pid").read_text() == str(state["pid"])
    assert box.output() == ""
    assert "is created" in box.oci("delete", box.id).stderr
    (box.bundle / "config.json").unlink()

    box.oci("start", box.id, check=True)
    box.wait_for_output("ready")
    assert "is running" in box.oci("start", box.id).stderr
    assert box.oci("list", "-q").stdout == box.id + "\n"
    assert json.loads(box.oci("list", "--format", "json").stdout) == [{**state, "status": "running"}]
    assert state["pid"] in json.loads(box.oci("ps", "--format", "json", box.id).stdout)
    assert "echo ready" in box.oci("ps", box.id).stdout

    box.oci("kill", box.id, check=True)
    box.wait_for("stopped")
    assert "container not running" in box.oci("kill", box.id, "9").stderr
    box.oci("delete", box.id, check=True)
    assert "does not exist" in box.oci("state", box.id).stderr
    box.assert_gone()


def test_a_created_container_ends_on_term(container):
    box = container("echo ran")
    box.create()
    box.oci("kill", box.id, "SIGTERM", check=True)
    box.wait_for("stopped")
    assert box.output() == ""


def test_a_taken_id_leaves_its_holder_alone(container):
    box = container(WAIT).start()
    assert "already exists" in box.run().stderr
    assert box.state()["status"] == "running"


def test_kill_all_reaches_every_process(container):
    box = container("sh -c 'trap \"echo child; exit\" USR1; echo ready; while :; do sleep 0.05; done'; echo end")
    box.start().wait_for_output("ready")
    box.oci("kill", "--all", box.id, "USR1", check=True)
    box.wait_for_output("child\nend")


def test_run_keeps_and_detaches(container):
    box = container("exit 4")
    assert box.run("--keep").returncode == 4
    assert box.state()["status"] == "stopped"
    box = container(WAIT)
    with open(box.log, "a") as log:
        box.run("--detach", stdout=log, stderr=log, check=True)
    box.wait_for_output("ready")
    assert box.state()["status"] == "running"


def test_run_passes_signals_on(container):
    box = container(WAIT)
    box.save()
    runner = box.user.popen(*box.argv("run", "-b", box.bundle, box.id))
    assert runner.stdout.readline() == "ready\n"
    runner.send_signal(signal.SIGTERM)
    assert runner.wait(30) == 7
    box.assert_gone()


def test_exec_is_confined_as_the_container_is(container):
    show = ("grep -E '^(Cap|NoNewPrivs|Seccomp:|Uid)' /proc/self/status; cat /proc/self/cgroup; ulimit -n;"
            "for n in /proc/self/ns/*; do readlink $n; done; touch /x 2>&1; echo ready")
    box = container(show + "; exec sleep 99")
    box.linux["seccomp"] = {"defaultAction": "SCMP_ACT_ALLOW",
                            "syscalls": [{"names": ["uname"], "action": "SCMP_ACT_ERRNO"}]}
    box.start().wait_for_output("ready")
    assert box.exec(show).stdout == box.output()
    result = box.exec("echo $TERM $PWD; exit 5", "-e", "TERM=mine", "--cwd", "/tmp")
    assert (result.returncode, result.stdout) == (5, "mine /tmp\n")
    assert box.oci("exec", box.id, "absent").returncode == 127


def test_detached_exec_from_a_process_file(container):
    box = container(WAIT).start()
    box.user.write("p.json", json.dumps({"args": ["/bin/sleep", "98"], "cwd": "/"}))
    with open(box.log, "a") as log:
        box.oci("exec", "--detach", "--pid-file", "pid", "--process", "p.json", box.id, stdout=log, stderr=log,
                check=True)
    with open(f"/proc/{box.user.path('pid').read_text()}/cmdline") as cmdline:
        assert wait_until(cmdline.read) == "/bin/sleep\00098\0"


def test_the_terminal_goes_to_the_console_socket(container):
    box = container("tty; stty size; read line; echo got $line")
    box.process.update(terminal=True, consoleSize={"height": 11, "width": 77})
    assert box.create(check=False).returncode and "--console-socket" in box.output()
    with socket.socket(socket.AF_UNIX) as server:
        with box.user.acting():
            server.bind(str(box.bundle / "console"))
        server.listen()
        box.create("--console-socket", box.bundle / "console")
        master = socket.recv_fds(server.accept()[0], 100, 1)[1][0]
    box.oci("start", box.id, check=True)
    with open(master, "r+b", buffering=0) as terminal:
        assert [terminal.readline(), terminal.readline()] == [b"/dev/pts/0\r\n", b"11 77\r\n"]
        terminal.write(b"hi\n")
        assert [terminal.readline(), terminal.readline()] == [b"hi\r\n", b"got hi\r\n"]


def test_a_foreground_run_relays_the_terminal(container):
    box = container("tty; read n; exit $n")
    box.process["terminal"] = True
    box.save()
    terminal = box.user.terminal(*box.argv("run", "-b", box.bundle, box.id))
    terminal.expect("/dev/pts/0")
    terminal.send("5\n")
    assert terminal.wait() == 5


def test_only_preserved_descriptors_reach_the_program(container):
    box = container("echo three >&3; echo four >&4")
    box.save()
    argv = box.argv("run", "-b", box.bundle, "--preserve-fds", "1", box.id)
    box.user.run("sh", "-c", '"$@" 3>three 4>four', "-", *argv)
    assert (box.user.path("three").read_text(), box.user.path("four").read_text()) == ("three\n", "")


@pytest.mark.parametrize("foreground", [False, True])
def test_hooks_run_in_order_with_the_state(container, foreground):
    box = container()
    notes = box.user.mkdir("notes")
    box.bind(notes, str(notes))
    record = 'echo "$STAGE $(readlink /proc/self/ns/uts) $(cat)" >> ' + str(notes / "all")
    box.config["hooks"] = {stage: [hook(record, env=[f"STAGE={stage}", "PATH=/bin"])] for stage in STAGES}
    if foreground:
        box.run(check=True)
    else:
        box.start().wait_for("stopped")
        box.oci("delete", box.id, check=True)
    rows = [line.split(" ", 2) for line in (notes / "all").read_text().splitlines()]
    assert [row[0] for row in rows] == STAGES
    assert [row[1] == os.readlink("/proc/self/ns/uts") for row in rows] == [1, 1, 0, 0, 1, 1]
    assert [json.loads(row[2])["status"] for row in rows] == ["created"] * 4 + ["running", "stopped"]


@pytest.mark.parametrize("stage", STAGES[:4])
def test_a_failed_hook_stops_the_container(container, stage):
    box = container("echo ran")
    box.config["hooks"] = {stage: [hook("echo no good; exit 9")], "poststop": [hook("touch cleaned")]}
    result = box.run()
    assert (result.returncode, result.stdout) == (125, "")
    assert f"{stage} hook /bin/sh failed with status 9: no good" in result.stderr
    assert (box.bundle / "cleaned").exists()
    box.assert_gone()


def test_late_hooks_only_warn(container):
    box = container("echo ran")
    box.config["hooks"] = {"poststop": [hook("sleep 99; :", timeout=1), hook("touch second")]}
    result = box.run()
    assert (result.returncode, result.stdout) == (0, "ran\n")
    assert "warning" in result.stderr and "timeout of 1 s" in result.stderr
    assert (box.bundle / "second").exists()


@pytest.mark.parametrize("program, status, words", [("absent", 127, "executable file not found in"),
                                                    ("/absent", 127, "no such file or directory"),
                                                    ("/tmp", 126, "permission denied")])
def test_create_names_a_bad_program_as_engines_expect(container, program, status, words):
    box = container()
    box.process["args"] = [program]
    box.save()
    result = box.oci("--log", "log", "--log-format", "json", "create", "-b", box.bundle, box.id)
    entry = json.loads(box.user.path("log").read_text())
    assert (result.returncode, entry["level"], result.stderr) == (status, "error", f"hedgerow: {entry['msg']}\n")
    assert words in entry["msg"]
    box.assert_gone()


@pytest.mark.parametrize("text, words", [
    pytest.param("", "config.json", id="empty"),
    pytest.param('{"ociVersion": "1.0.0",\n]', "config.json:2", id="malformed"),
    pytest.param("[" * 999, "deeper than", id="deep"),
    pytest.param(" " * (17 << 20), "larger than", id="oversized"),
    pytest.param('{"root":"another shape","ociVersion":"2.0"}', "'2.0'", id="newer"),
])
def test_a_bad_config_gives_one_line_and_leaves_nothing(container, text, words):
    box = container()
    box.user.write(box.bundle / "config.json", text)
    result = box.oci("create", "-b", box.bundle, box.id)
    assert result.returncode == 125 and words in result.stderr and result.stderr.count("\n") == 1
    box.assert_gone()


def test_bad_ids_are_refused(container):
    box = container()
    for bad in ("..", "a/b", "", "a\nb", "x" * 256):
        for words in (["create", "-b", box.bundle], ["delete", "--force"], ["state"]):
            result = box.oci(*words, bad)
            assert "invalid container id" in result.stderr and result.stderr.count("\n") == 1


def test_delete_clears_up_after_a_kill_at_any_step_of_create(container, leaks):
    """strace kills create as it enters its Nth call of one kind, until there is no Nth."""
    box = container("echo ran")
    box.config["annotations"] = {"hedgerow.network.allow": "ok.test"}
    box.save()
    kills = 0
    for call in ("mkdirat", "renameat,renameat2", "bind", "clone,clone3", "sendmsg", "recvmsg"):
        for nth in range(1, 40):
            with open(box.log, "a") as log:
                result = box.user.run("strace", "-qq", "-o", "/dev/null", f"-einject={call}:signal=KILL:when={nth}",
                                      *box.argv("create", "-b", box.bundle, box.id), stdout=log, stderr=log)
            box.oci("delete", "--force", box.id, check=True)
            leaks.assert_none()
            box.assert_gone()
            if result.returncode == 0:
                break
            assert result.returncode == -signal.SIGKILL, box.output()
            kills += 1
    assert kills > 10 and "ran" not in box.output()


def test_features_lists_what_a_config_may_name(root):
    features = json.loads(root.run("hedgerow-oci", "features", check=True).stdout)
    assert features["hooks"] == STAGES
    assert {"tmpcopyup", "rro"} <= set(features["mountOptions"])
    assert "CAP_BPF" in features["linux"]["capabilities"]
    assert "SCMP_ACT_ERRNO" in features["linux"]["seccomp"]["actions"]
