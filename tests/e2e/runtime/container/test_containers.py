"""Detached containers: ps, logs, stop, kill, wait, rm, inspect, and what is stored."""
import contextlib
import json
import os
import random
import re
import shlex
import signal
import time
from pathlib import Path

import pytest

from testhost import processes, wait_until
from testhost.images import BUSYBOX, Podman, busybox, busybox_archive

SECRET = "hunter2-only-a-test"
AWAIT_GO = "until test -e go; do sleep 0.02; done"


def detach(user, script, *flags, name="box", **options):
    return user.sandbox(script, "-d", "--name", name, *flags, check=True, **options).stdout.strip()


def inspect(user, name="box"):
    return json.loads(user.hedgerow("inspect", name, check=True).stdout)[0]


def names(user, *flags):
    return user.hedgerow("ps", "--format", "{{.Names}}", *flags, check=True).stdout.split()


def await_log(user, text, name="box"):
    wait_until(lambda: text in user.hedgerow("logs", name).stdout)


def store(user):
    return Path("/var/lib/hedgerow/containers") if user.uid == 0 else user.home / ".local/share/hedgerow/containers"


def stored(user):
    return [path for path in store(user).iterdir() if path.is_dir()]


def test_a_detached_container_from_start_to_removal(anyone):
    id = detach(anyone, f"echo out; echo err >&2; {AWAIT_GO}; exit 7", "--label", "a=b", "--cidfile", "cid")
    assert re.fullmatch("[0-9a-f]{64}", id) and anyone.path("cid").read_text() == id
    heading, row = (re.split(r"\s\s+", line) for line in anyone.hedgerow("ps").stdout.splitlines())
    assert heading == ["CONTAINER ID", "IMAGE", "COMMAND", "CREATED", "STATUS", "PORTS", "NAMES"]
    assert (row[0], row[1], row[3][:3], row[4]) == (id[:12], "sh -c echo out; e...", "Up ", "box")
    about = inspect(anyone, id[:6])
    assert (about["Id"], about["State"]["Running"], about["Config"]["Labels"]) == (id, True, {"a": "b"})

    anyone.write("go", "")
    assert anyone.hedgerow("wait", "box").stdout == "7\n"
    logs = anyone.hedgerow("logs", "box")
    assert (logs.stdout, logs.stderr) == ("out\n", "err\n")
    assert names(anyone) == [] and "Exited (7)" in anyone.hedgerow("ps", "-a").stdout
    listed, = json.loads(anyone.hedgerow("ps", "-a", "--format", "json").stdout)
    assert (listed["Id"], listed["Names"], listed["State"], listed["ExitCode"]) == (id, ["box"], "exited", 7)
    assert anyone.hedgerow("inspect", "-f", "{{.State.Status}} {{.State.Pid}}", "box").stdout == "exited 0\n"
    assert anyone.hedgerow("rm", "box").stdout == "box\n"
    assert stored(anyone) == []


def test_detaching_lets_go_of_the_caller_s_pipes_and_terminal(user):
    terminal = user.terminal("sh", "-c", "hedgerow run -d --name box -- sleep 500 3>&1 | cat")
    assert terminal.wait() == 0
    terminal.hang_up()
    assert names(user) == ["box"]
    user.hedgerow("rm", "-f", "box", check=True)


def test_a_failed_start_is_reported_once_and_leaves_nothing(user):
    result = user.hedgerow("run", "-d", "--name", "box", "--cidfile", "cid", "--", "no-such-program")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (127, "", 1)
    assert stored(user) == [] and not user.path("cid").exists()


@pytest.mark.parametrize("name", ["..", "a/b", "", "-x", "a\nb"])
def test_a_bad_name_is_refused(user, name):
    result = user.sandbox("touch started", f"--name={name}")
    assert result.returncode == 125 and "invalid" in result.stderr and not user.path("started").exists()


def test_a_name_has_one_holder_and_is_free_after_a_run_on_the_host_s_files(user):
    racers = [user.popen("hedgerow", "run", "-d", "--name", "box", "--", "sh", "-c", AWAIT_GO) for _ in range(8)]
    errors = [racer.communicate(timeout=60)[1] for racer in racers]
    assert sorted("already in use" in text for text in errors) == [False] + [True] * 7
    user.write("go", "")
    user.hedgerow("wait", "box", check=True)
    for _ in range(2):
        assert user.sandbox("echo hi", "--name", "box").stdout == "hi\n"
    assert stored(user) == [] and not list(user.runtime_dir.rglob("*.sock"))


def test_stop_sends_term_and_then_kill(user):
    detach(user, "trap 'exit 3' TERM; echo ready; sleep 500 & wait", name="kind")
    detach(user, "trap '' TERM; echo ready; sleep 500", name="deaf")
    for name in ("kind", "deaf"):
        await_log(user, "ready", name)
    assert user.hedgerow("stop", "kind").stdout == "kind\n"
    assert "SIGKILL" in user.hedgerow("stop", "-t", "1", "--all", check=True).stderr
    assert names(user) == [] and user.hedgerow("wait", "kind", "deaf").stdout == "3\n137\n"


def test_kill_sends_the_named_signal(anyone):
    detach(anyone, "trap 'echo got' USR1; echo ready; while :; do sleep 0.05; done")
    await_log(anyone, "ready")
    assert anyone.hedgerow("kill", "-s", "nonsense", "box").returncode == 125
    anyone.hedgerow("kill", "-s", "USR1", "box", check=True)
    await_log(anyone, "got")
    assert anyone.hedgerow("kill", "box").stdout == "box\n"
    assert inspect(anyone)["State"]["ExitCode"] == 137
    assert "not running" in anyone.hedgerow("kill", "box").stderr


def test_rm_has_podman_s_exit_statuses(user):
    detach(user, "sleep 500")
    assert [user.hedgerow("rm", *words).returncode
            for words in (["box"], ["absent"], ["-i", "absent"], [], ["-f", "box"])] == [2, 1, 0, 125, 0]
    for command in ("logs", "stop", "kill", "wait", "inspect"):
        result = user.hedgerow(command, "box")
        assert result.returncode == 125 and "no such" in result.stderr


def has_open(process, name):
    try:
        return any(os.readlink(link).endswith(name) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    except FileNotFoundError:
        return False


def test_wait_and_follow_see_the_end_of_a_container_that_removes_itself(user):
    detach(user, f"echo first; {AWAIT_GO}; echo last; exit 4", "--rm")
    waiter, follower = user.popen("hedgerow", "wait", "box"), user.popen("hedgerow", "logs", "-f", "box")
    assert follower.stdout.readline() == "first\n"
    wait_until(lambda: has_open(waiter, "/exit"))
    user.write("go", "")
    assert waiter.communicate(timeout=30) == ("4\n", "") and follower.communicate(timeout=30) == ("last\n", "")
    assert stored(user) == []


def test_logs_by_tail_and_time(user):
    detach(user, "printf 'one\\ntw'; sleep 0.1; printf 'o\\nthree'")
    user.hedgerow("wait", "box", check=True)
    assert [user.hedgerow("logs", "--tail", count, "box").stdout
            for count in (0, 2, 9)] == ["", "two\nthree", "one\ntwo\nthree"]
    stamped = [line.split() for line in user.hedgerow("logs", "-t", "box").stdout.splitlines()]
    assert [words[1] for words in stamped] == ["one", "two", "three"]
    assert [user.hedgerow("logs", "--since", since, "box").stdout
            for since in ("1h", "2001-01-01T00:00:00+01:00", "2100-01-01T00:00:00.5Z")
            ] == ["one\ntwo\nthree"] * 2 + [""]


def test_the_log_keeps_its_last_ten_mebibytes(user):
    detach(user, "seq 4000000")
    user.hedgerow("wait", "box", check=True)
    assert sum(path.stat().st_size for path in stored(user)[0].glob("log.*")) <= 10 << 20
    numbers = user.hedgerow("logs", "box").stdout.split()[1:]
    assert len(numbers) > 900000 and numbers == [str(n) for n in range(4000001 - len(numbers), 4000001)]


def test_refusals_go_to_the_log(user, web):
    detach(user, "curl -s http://ok.test/ http://no.test/", "--allow", "ok.test")
    user.hedgerow("wait", "box", check=True)
    logs = user.hedgerow("logs", "box")
    assert logs.stdout == "hello from ok.test\n" and "hedgerow: refused no.test" in logs.stderr


def test_no_secret_is_stored_or_listed(user):
    detach(user, f'echo "$API_TOKEN" done; sleep 500 # {SECRET}', "--redact", "-e", f"API_TOKEN={SECRET}",
           "-e", "PLAIN=unremarkable", "--label", f"note={SECRET}")
    await_log(user, "[REDACTED] done")
    about = inspect(user)
    shown = [json.dumps(about), user.hedgerow("ps", "--no-trunc").stdout,
             Path(f"/proc/{about['State']['ConmonPid']}/cmdline").read_text()]
    shown += [path.read_text(errors="replace") for top in (user.home, user.runtime_dir)
              for path in top.rglob("*") if path.is_file()]
    assert {"API_TOKEN", "PLAIN=unremarkable"} <= set(about["Config"]["Env"])
    assert not [text for text in shown if SECRET in text]
    assert not [process for process in processes() if f"API_TOKEN={SECRET}" in process.argv]
    user.hedgerow("rm", "-f", "box", check=True)


def test_a_command_s_bytes_stay_text_in_ps(user):
    user.hedgerow("run", "-d", "--name", "box", "--", "true", b"\x1b[2J\n\xff", check=True)
    user.hedgerow("wait", "box", check=True)
    assert "true \\x1b[2J\\x0a?" in user.hedgerow("ps", "-a").stdout
    assert inspect(user)["Args"] == ["\x1b[2J\n?"]


def test_ps_filters(user):
    detach(user, "exit 2", "--label", "team=a", name="first")
    detach(user, "sleep 500", "--label", "team=b", "-p", "8080:80", name="second")
    user.hedgerow("wait", "first", check=True)
    assert [names(user, *flags.split()) for flags in (
        "-a", "-l", "-f status=exited", "-f exited=2", "-a -f label=team=a", "-f label=team", "-a -f name=^s",
    )] == [["first", "second"], ["second"], ["first"], ["first"], ["first"], ["second"], ["second"]]
    assert "127.0.0.1:8080->80/tcp" in user.hedgerow("ps").stdout
    assert [user.hedgerow("ps", *flags).returncode
            for flags in (["-f", "colour=red"], ["-f", "status=gone"], ["--format", "{{.Nope}}"])] == [125] * 3
    user.hedgerow("rm", "-af", check=True)


@pytest.mark.parametrize("flags, left", [([], ["box"]), (["--rm"], [])])
def test_a_killed_supervisor_takes_its_container_along_and_is_cleared_up(user, leaks, flags, left):
    detach(user, "sleep 500", *flags)
    os.kill(inspect(user)["State"]["ConmonPid"], signal.SIGKILL)
    leaks.assert_none()
    assert names(user) == [] and names(user, "-a") == left and len(stored(user)) == len(left)
    assert not list(user.runtime_dir.rglob("*.sock"))
    assert not left or user.hedgerow("wait", "box").stdout == "137\n"


def test_a_kill_at_any_moment_of_a_short_run_leaves_nothing_stored(user, leaks):
    image, rng = busybox(user), random.Random(1)
    command = ["hedgerow", "run", "--rm", "--name", "box", image, "touch", "/file"]
    start = time.monotonic()
    user.run(*command, check=True)
    whole_run = time.monotonic() - start
    for _ in range(60):
        process = user.popen(*command)
        time.sleep(rng.uniform(0, whole_run))
        process.kill()
        assert "hedgerow:" not in process.communicate(timeout=30)[1]
    leaks.assert_none()
    assert user.hedgerow("ps", "-aq").stdout == "" and stored(user) == []


def test_a_full_disk_loses_output_but_not_the_command(user, root):
    disk = user.mkdir("~/small")
    root.run("mount", "-t", "tmpfs", "-o", f"size=1m,uid={user.uid},mode=700", "tmpfs", disk, check=True)
    user.env["XDG_DATA_HOME"] = disk
    try:
        detach(user, f"seq 1000000; touch written; {AWAIT_GO}; exit 6")
        wait_until(user.path("written").exists)
        assert user.hedgerow("logs", "box").stdout.startswith("1\n2\n")
        user.write("go", "")
        assert [user.hedgerow("wait", "box").stdout for _ in range(2)] == ["6\n"] * 2
        user.hedgerow("rm", "box", check=True)
    finally:
        root.run("umount", "-l", disk, check=True)


def edit_state(user, **changes):
    path = stored(user)[0] / "state.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def test_after_a_reboot_a_reused_pid_is_left_alone(user):
    detach(user, "true")
    user.hedgerow("wait", "box", check=True)
    bystander = user.popen("sleep", "500")
    twin = {"pid": bystander.pid, "start_time": int(Path(f"/proc/{bystander.pid}/stat").read_text().split()[21])}
    (stored(user)[0] / "exit").write_bytes(bytes([137]))
    edit_state(user, status="running", boot_id="an earlier boot", process=twin, owner=twin)
    user.hedgerow("stop", "box", check=True)
    assert "restarted" in inspect(user)["State"]["Error"] and bystander.poll() is None


def test_a_container_is_not_taken_for_dead_from_another_pid_namespace(root):
    detach(root, "sleep 500", "--rm")
    assert "box" in root.run("unshare", "-pf", "--mount-proc", "hedgerow", "ps").stdout
    assert names(root) == ["box"]
    root.hedgerow("stop", "box", check=True)


def test_a_newer_state_is_refused_and_kept(user):
    detach(user, "true")
    user.hedgerow("wait", "box", check=True)
    edit_state(user, version=99)
    result = user.hedgerow("rm", "box")
    assert result.returncode != 0 and "format version 99" in result.stderr and len(stored(user)) == 1


def test_what_a_power_cut_leaves_is_swept_or_can_be_removed(user):
    id = detach(user, "true")
    user.hedgerow("wait", "box", check=True)
    user.write(store(user) / id / "state.json", "")
    user.mkdir(store(user) / ("0" * 64))
    assert id in user.hedgerow("ps", "-a", check=True).stderr
    assert user.hedgerow("rm", "-f", id).stdout == id + "\n" and stored(user) == []


def test_an_image_s_container_keeps_its_name_and_log_until_it_is_removed(subuid_user):
    user, image = subuid_user, busybox(subuid_user)
    user.hedgerow("run", "--name", "box", image, "sh", "-c", "mkdir -p /a/b; chown -R 5:5 /a; echo hi", check=True)
    assert user.hedgerow("logs", "box").stdout == "hi\n" and image in user.hedgerow("ps", "-a").stdout
    assert "already in use" in user.hedgerow("run", "--name", "box", image, "true").stderr
    user.hedgerow("rm", "box", check=True)
    assert stored(user) == []


def test_a_detached_shell_with_it_stays_up(user):
    user.hedgerow("run", "-dit", "--name", "box", busybox(user), "sh", check=True)
    await_log(user, "#")
    assert user.hedgerow("exec", "box", "cat", "/proc/1/comm").stdout == "sh\n"
    user.hedgerow("rm", "-f", "-t", "0", "box", check=True)


SIDE_BY_SIDE = """
exec -e A=b -w /etc -u app box sh -c 'echo $A $PWD $HOME; id -u; id -G; exit 3'
exec box absent
exec box /etc
logs box
logs --tail 1 box
ps --format '{{.Names}} {{.Image}} {{.Command}}'
ps --format 'table {{.Names}}\\t{{.Image}}\\t{{.Command}}'
ps -f label=a=c --format json
inspect -f '{{.Name}} {{.State.Running}} {{.Config.Labels.a}} {{.Path}} {{.ImageName}} {{.Config.WorkingDir}}' box
inspect absent
rm box
rm absent
kill -s CONT box
stop box
stop box
stop --ignore absent
kill box
wait box
wait absent
ps -a --noheading --format '{{.Names}} {{.ExitCode}}'
rm box
logs box
"""


@pytest.mark.leaves_processes
def test_output_and_exit_statuses_are_podman_s(subuid_user):
    with contextlib.closing(Podman(subuid_user)) as podman:
        podman.load(busybox_archive())
        busybox(subuid_user)
        results = []
        for engine in (podman.run, subuid_user.hedgerow):
            engine("run", "-d", "--name", "box", "--label", "a=b", BUSYBOX, "sh", "-c",
                   "trap 'exit 5' TERM; echo one; echo two; sleep 500 & wait", check=True)
            wait_until(lambda: "two" in engine("logs", "box").stdout)
            results.append({(number, line): ((result := engine(*shlex.split(line))).stdout, result.returncode)
                            for number, line in enumerate(SIDE_BY_SIDE.strip().splitlines())})
    assert results[1] == results[0]
