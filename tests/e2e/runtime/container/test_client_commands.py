"""The commands, flags and fields that clients of docker and podman use."""
import json
import signal

import pytest

from support.clients import out
from testhost import wait_until
from testhost.images import Image, busybox, busybox_layer
from testhost.layout import PREFIX

UNTIL_GO = "until test -e /go; do sleep 0.02; done"


def test_the_engine_describes_itself(user):
    assert out(user, "info", "--format", "{{.Driver}} {{.Host.Security.Rootless}}") == "overlay true\n"
    version = out(user, "version", "--format", "{{.Server.Version}}").strip()
    assert out(user, "--version") == f"hedgerow {version}\n" and f"version {version}" in out(user, "-v")


def test_inspect_and_ps_give_what_was_asked_for(user):
    out(user, "container", "create", "--name", "box", "--label", "a.b=c", "--network=none", "--read-only", "-e", "A=b",
        "-e", "API_TOKEN=not-for-show", "--restart=on-failure:3", "--stop-timeout=4", "-v", ".:/w:ro", "-u", "app",
        "--entrypoint", "echo", busybox(user), "hi")
    box, = json.loads(out(user, "inspect", "--type", "container", "box"))
    host, config = box["HostConfig"], box["Config"]
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["RestartPolicy"]) == (
        "none", True, {"Name": "on-failure", "MaximumRetryCount": 3})
    assert (config["Entrypoint"], config["Cmd"], config["User"], config["StopTimeout"]) == (["echo"], ["hi"], "app", 4)
    assert {"A=b", "API_TOKEN"} <= set(config["Env"])
    assert [(mount["Source"], mount["Destination"], mount["RW"]) for mount in box["Mounts"]] == [
        (str(user.path(".")), "/w", False)]
    assert out(user, "container", "ls", "-a", "--format", '{{.Label "a.b"}}\t{{.State}}') == "c\tcreated\n"
    assert user.hedgerow("inspect", "--type", "volume", "box").returncode == 125


def test_events_tell_a_container_s_life(user):
    listener = user.popen("hedgerow", "events", "--format", "json", "--filter", "event=start")
    out(user, "run", "--rm", "--name", "box", "--label", "a=b", busybox(user), "true")
    event = json.loads(listener.stdout.readline())
    assert (event["Name"], event["Status"], event["Attributes"]) == ("box", "start", {"a": "b"})
    listener.kill()
    listener.wait()
    assert [out(user, "events", "--stream=false", "-f", f"container={name}", "--format", "{{.Status}}").split()
            for name in ("box", "other")] == [["create", "start", "died", "remove"], []]


def test_top_gives_an_unconfined_container_the_hosts_pids(user):
    policy = user.write("~/p.yaml", "security: system")
    out(user, "run", "-d", "--name", "box", "--policy", policy, "--", "sleep", "500")
    pid, on_host = out(user, "top", "box", "pid,hpid").split()[-2:]
    out(user, "rm", "-f", "-t", "0", "box")
    assert pid == on_host != "0"


def test_top_stats_port_rename_and_replace(anyone):
    image = busybox(anyone)
    out(anyone, "run", "-d", "--init", "--name", "old", "-p", "8080:80", image, "sleep", "500")
    out(anyone, "exec", "-d", "-l", "sleep", "600")
    rows = [line.split(None, 1) for line in out(anyone, "top", "old", "pid,args").splitlines()]
    assert len(rows) == 4 and rows[2] == ["2", "sleep 500"] and rows[3][1] == "sleep 600"
    assert out(anyone, "stats", "--no-stream", "--format", "{{.Name}} {{.PIDs}}") == "old 3\n"
    assert (out(anyone, "port", "old"), out(anyone, "port", "old", "80")) == (
        "80/tcp -> 127.0.0.1:8080\n", "127.0.0.1:8080\n")
    out(anyone, "create", "--name", "taken", image)
    assert "already in use" in anyone.hedgerow("rename", "old", "taken").stderr
    out(anyone, "rename", "old", "new")
    out(anyone, "restart", "new")
    assert [anyone.hedgerow("container", "exists", name).returncode for name in ("old", "new")] == [1, 0]
    assert out(anyone, "run", "--replace", "--name", "new", image, "echo", "hi") == "hi\n"
    assert out(anyone, "ps", "-a", "--format", "{{.Names}} {{.State}}") == "taken created\nnew exited\n"


def test_without_the_signal_proxy_a_container_outlives_its_client(user):
    client = user.popen("hedgerow", "run", "--name", "box", "--sig-proxy=false", "-a", "STDOUT", busybox(user),
                        "sh", "-c", f"echo no >&2; echo up; {UNTIL_GO}; seq 100000; exit 3")
    assert client.stdout.readline() == "up\n"
    client.send_signal(signal.SIGTERM)
    client.wait(timeout=30)
    client.stdout.close()
    user.hedgerow("exec", "box", "touch", "/go")
    assert out(user, "wait", "box") == "3\n" and out(user, "logs", "--tail", "1", "box") == "100000\n"
    assert client.stderr.read() == ""


def test_attach_follows_the_output_and_passes_signals(user):
    out(user, "run", "-d", "--name", "box", busybox(user), "sh", "-c",
        "trap 'exit 9' USR1; while :; do echo tick; sleep 0.02; done")
    follower = user.popen("hedgerow", "attach", "box")
    assert follower.stdout.readline() == "tick\n"
    follower.send_signal(signal.SIGUSR1)
    follower.communicate(timeout=30)
    assert follower.returncode == 9


def test_a_user_s_own_ids_can_write_to_the_workspace(subuid_user):
    user = subuid_user
    assert out(user, "run", "--rm", "--cap-drop", "ALL", "--user", f"{user.uid}:{user.gid}", "--read-only",
               "-v", ".:/w:rw", busybox(user), "sh", "-c", "touch /w/made && id -u") == f"{user.uid}\n"
    assert user.path("made").stat().st_uid == user.uid


def test_host_gateway_leads_to_the_host_s_allowed_ports_only(user, web):
    web.listen(8099, address="127.0.0.1", on_host=True)
    results = [user.hedgerow("run", "--rm", "--add-host", "host.docker.internal:host-gateway", *flags, busybox(user),
                             "wget", "-qO-", "http://host.docker.internal:8099/")
               for flags in (["--allow", "localhost:8099"], [])]
    assert [result.returncode for result in results] == [0, 1], results


def test_logs_of_several_containers_and_of_none(user):
    image = busybox(user)
    for name, driver in (("a", "k8s-file"), ("b", "json-file"), ("c", "none")):
        assert out(user, "run", "--name", name, "--log-driver", driver, image, "echo", "hi") == "hi\n"
    assert out(user, "logs", "--names", "a", "b") == "a hi\nb hi\n" and out(user, "logs", "--until", "1h", "a") == ""
    assert "'none' log driver" in user.hedgerow("logs", "c").stderr


def test_stop_takes_the_container_s_own_signal_and_time(user):
    out(user, "run", "-d", "--cidfile", "id", "--stop-signal", "USR1", "--stop-timeout", "500", busybox(user),
        "sh", "-c", f"trap 'echo asked' USR1; echo up; {UNTIL_GO}")
    wait_until(lambda: out(user, "logs", "-l") == "up\n")
    stopper = user.popen("hedgerow", "stop", "--cidfile", "id")
    wait_until(lambda: "asked" in out(user, "logs", "-l"))
    assert out(user, "ps", "--format", "{{.State}}") == "stopping\n"
    out(user, "kill", "-l")
    assert stopper.wait(timeout=30) == 0


def test_df_counts_a_tree_of_any_depth(user):
    out(user, "volume", "create", "data")
    nest = ("import os\nfor level in range(1000):\n for name in 'abc': os.mkdir(name)\n"
            " for name in 'ac': open(name + '/file', 'w').write('x')\n os.chdir('b')")
    user.run("python3", "-c", nest, cwd="~/.local/share/hedgerow/volumes/data/_data", check=True)
    shown = user.run("prlimit", "--nofile=128", "hedgerow", "system", "df", "--format", "{{.RawSize}}", check=True)
    assert shown.stdout.split() == ["0", "0", "2000"]


def test_df_counts_and_prune_removes_only_what_is_idle(subuid_user):
    user, image = subuid_user, busybox(subuid_user)
    out(user, "run", "-u", "app", "-v", "data:/d", image, "sh", "-c",
        "mkdir -m 700 /d/a; head -c 5000 /dev/zero >/d/a/b")
    out(user, "run", "-d", "--name", "live", image, "sleep", "500")
    rows = {row["Type"]: row for row in json.loads(out(user, "system", "df", "--format", "json"))}
    assert (rows["Containers"]["Total"], rows["Containers"]["Active"], rows["Local Volumes"]["RawSize"]) == (2, 1, 5000)
    assert user.hedgerow("container", "prune", input="n\n").returncode == 125
    assert len(out(user, "container", "prune", input="y\n").split()) == 1
    assert out(user, "volume", "ls", "-q") == "data\n"
    busybox(user, name="localhost/unused:latest", Env=["A=b"])
    out(user, "system", "prune", "-af", "--volumes")
    assert out(user, "images", "--format", "{{.Repository}}") == "localhost/busybox\n"
    assert (out(user, "volume", "ls", "-q"), out(user, "ps", "-a", "--format", "{{.Names}}")) == ("", "live\n")
    out(user, "rm", "-f", "-t", "0", "live")


def test_under_an_engine_s_name_errors_start_as_its_own_do(user):
    user.path("podman").symlink_to(PREFIX / "bin/hedgerow")
    assert user.run("./podman", "--log-level=warn", "stop", "absent").stderr.startswith("Error: no container")
    assert user.hedgerow("stop", "absent").stderr.startswith("hedgerow: no container")
    assert out(user, "--noout", "create", busybox(user)) == "" and out(user, "ps", "-aq") != ""
    assert "unknown flag --root" in user.hedgerow("--root", "/other", "ps").stderr


def test_a_time_zone_and_a_smaller_log(user):
    image = busybox(user)
    assert out(user, "run", "--rm", "--tz", "Asia/Tokyo", image, "date", "-d", "@0", "+%H") == "09\n"
    assert "no such zone" in user.hedgerow("run", "--tz", "../../../etc/passwd", image, "true").stderr
    out(user, "run", "--name", "box", "-a", "stderr", "--log-opt", "max-size=1m", image, "seq", "400000")
    log = out(user, "logs", "box")
    assert log.endswith("\n400000\n") and 500_000 < len(log) <= 1 << 20


def test_a_free_port_is_listed_by_its_number(user):
    out(user, "run", "-d", "--name", "box", "-p", "8080:79", "-p", "80-81", "-p", "[::1]::82", busybox(user),
        "sh", "-c", "for port in 80 81 82; do nc -ll -p $port -e echo $port & done; wait")
    lines = out(user, "port", "box").splitlines()
    assert len(lines) == 4 and "::1" in lines[3]
    for line in lines[1:]:
        wait_until(lambda: user.run("socat", "-u", "TCP:" + line.split()[-1], "-").stdout == line[:2] + "\n")
    out(user, "rm", "-f", "-t", "0", "box")


def test_a_port_that_is_published_live_is_listed_until_the_command_ends(user):
    out(user, "run", "-d", "--name", "box", "-p", "8080:80", busybox(user), "sleep", "500")
    first = out(user, "port", "box")
    live = out(user, "publish", "box", "[::1]:8081:81")
    assert out(user, "port", "box") == first + live
    assert out(user, "ps", "--format", "{{.Ports}}") == "127.0.0.1:8080->80/tcp, [::1]:8081->81/tcp\n"
    out(user, "restart", "-t", "0", "box")
    assert out(user, "port", "box") == first
    out(user, "rm", "-f", "-t", "0", "box")


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_a_program_that_cannot_run_is_reported_in_an_engine_s_words(user, name):
    link = user.mkdir("~/bin") / name
    link.symlink_to(PREFIX / "bin/hedgerow")
    out(user, "run", "-d", "--name", "box", busybox(user), "sleep", "500")
    for command in (["exec", "box"], ["run", "--rm", busybox(user)]):
        result = user.run(link, *command, "/etc")
        assert (result.returncode, result.stderr) == (126, "Error: cannot execute /etc: permission denied\n")
    assert user.hedgerow("exec", "box", "/etc").stderr == "hedgerow: cannot run /etc: Permission denied\n"
    out(user, "rm", "-f", "-t", "0", "box")


def test_a_user_of_the_host_can_be_listed_in_the_image(user):
    name = user.run("id", "-un").stdout.strip()
    command = ["-u", name, busybox(user), "id", "-u"]
    assert out(user, "run", "--rm", "--hostuser", str(user.uid), *command) == f"{user.uid}\n"
    assert "has no user" in user.hedgerow("run", "--rm", *command).stderr
    assert "the host has no user 'absent'" in user.hedgerow("run", "--rm", "--hostuser", "absent", *command).stderr


def test_a_container_shows_its_image_s_digest(user):
    out(user, "load", "-i", Image(busybox_layer()).oci("localhost/app:1"))
    out(user, "create", "--name", "box", "app:1", "true")
    shown = out(user, "inspect", "-f", "{{.ImageDigest}}", "box")
    assert shown.startswith("sha256:") and shown == out(user, "inspect", "-f", "{{.Digest}}", "app:1")


def test_rmi_removes_the_image_that_ran_once_nothing_uses_it(user):
    image = busybox(user)
    out(user, "create", "--name", "keeper", image)
    result = user.hedgerow("run", "--rmi", image, "sh", "-c", "exit 3")
    assert (result.returncode, result.stdout, result.stderr) == (3, "", "") and out(user, "images", "-q")
    out(user, "rm", "keeper")
    out(user, "run", "-d", "--rmi", "--name", "box", image, "sleep", "500")
    busybox(user, Cmd=["true"])
    out(user, "stop", "-t", "0", "box")
    assert out(user, "run", "--rmi", "--pull=never", image) == ""
    assert user.hedgerow("image", "exists", image).returncode == 1 and out(user, "ps", "-aq") == ""
