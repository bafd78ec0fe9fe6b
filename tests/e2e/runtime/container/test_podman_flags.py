"""Command lines side by side with real podman, and the places where hedgerow means to differ."""
import contextlib
import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from testhost.images import ARCHITECTURE, Image, Podman, busybox, busybox_archive, busybox_layer, file, tar

CAPS = "busybox grep ^Cap /proc/self/status"
SAME = [
    "busybox echo a '' 'b c' --rm",
    "busybox sh -c 'exit 7'",
    "busybox absent",
    "busybox /etc/passwd",
    "busybox sh -c 'id -G; pwd; umask; echo $$ $HOME $PATH; test $HOSTNAME = $(cat /etc/hostname)'",
    "busybox cat",
    "-i busybox cat",
    "-t busybox sh -c 'echo $TERM; test -t 0'",
    "--name web --label a=b --annotation c=d --cidfile id --pull never busybox true",
    "--pull never localhost/absent",
    "app",
    "app other words",
    "--entrypoint echo app",
    """--entrypoint '["echo", "a"]' app b""",
    "--entrypoint '' app sh -c 'id; pwd; echo $HOME $A'",
    "--entrypoint '' -e A=flag -e HOST_ONLY -e UNSET --env-file env app sh -c 'echo $A $B $HOST_ONLY ${UNSET-no}'",
    "busybox sh -c 'echo ${HOST_ONLY-absent}'",
    "-w /tmp -h box busybox sh -c 'pwd; hostname; echo $HOSTNAME'",
    "-u app busybox sh -c 'id; echo $HOME; touch ~/x; touch /x'",
    "-u app:extra busybox id",
    "-u 1234 busybox sh -c 'id; echo $HOME'",
    "-u 1234:5678 busybox sh -c 'id -u; id -G'",
    "--userns=keep-id -v ./data:/d busybox sh -c 'id -un; id -g; stat -c %u /d /bin /home/app; touch /d/y'",
    "--userns=keep-id -u 0 -v ./data:/d busybox sh -c 'id -u; stat -c %u /d; touch /x'",
    "-v ./data:/d busybox sh -c 'stat -c %u /d; cat /d/x; touch /d/z'",
    "-v ./data:/d:ro,Z busybox touch /d/z",
    "-v ./data/x:/a/b/file -v ./data:/a busybox cat /a/x /a/b/file",
    "-v ./data:/d:noexec busybox sh -c /d/x",
    "-v ./absent:/d busybox true",
    "-v ./data:relative busybox true",
    "-v ./data:/d -v ./env:/d busybox true",
    "--mount type=bind,src=./data,dst=/d,ro=true busybox sh -c 'cat /d/x; touch /d/z'",
    "--mount type=tmpfs,target=/t,tmpfs-size=1m,tmpfs-mode=700 busybox stat -f -c '%T %b' /t",
    "--tmpfs /etc:size=2m --tmpfs /new busybox sh -c 'stat -f -c %T /etc /new; id -un; stat -c %a /new /etc'",
    "--read-only busybox sh -c 'touch /tmp/x /run/x /var/tmp/x /dev/shm/x; echo $?; touch /x'",
    "--rootfs ROOT sh -c 'id -u; cat /etc/group'",
    "--rootfs ROOT:O sh -c 'test ! -e /new && touch /new'",
    "--network=none busybox ls /sys/class/net",
    "--network host busybox ls /sys/class/net",
    "--add-host db.test:10.2.0.10 busybox sh -c 'grep db.test /etc/hosts | xargs'",
    "--device /dev/zero:/dev/other busybox sh -c 'head -c 3 /dev/other | wc -c'",
    CAPS,
    f"--cap-add net_admin,CAP_NET_RAW --cap-drop chown {CAPS}",
    f"--cap-drop all --cap-add KILL {CAPS}",
    "-u app busybox grep ^CapEff /proc/self/status",
    "-u app --cap-add NET_RAW busybox grep -e ^CapEff -e ^CapAmb /proc/self/status",
    "--cap-add nonsense busybox true",
    "--security-opt no-new-privileges --security-opt label=disable busybox grep NoNewPrivs /proc/self/status",
    "--security-opt seccomp=unconfined busybox grep Seccomp: /proc/self/status",
    "--security-opt mask=/etc/group busybox wc -c /etc/group",
    "--shm-size 2m busybox stat -f -c %b /dev/shm",
    "--umask 0027 --oom-score-adj 500 busybox sh -c 'umask; cat /proc/self/oom_score_adj'",
    "-a stderr busybox echo unheard",
    "-v /home/app -u app busybox sh -c 'stat -c %u:%a ~; touch ~/x'",
    "--ulimit nofile=100:200 --ulimit core=0 busybox sh -c 'ulimit -n; ulimit -Hn; ulimit -c'",
]


def test_a_table_of_command_lines_gives_podmans_output_and_status(subuid_user):
    user, differences = subuid_user, []
    app = Image(busybox_layer(), Entrypoint=["echo", "entry"], Cmd=["cmd"], Env=["A=image"], User="app",
                WorkingDir="/srv/new").docker("localhost/app:latest")
    user.env["HOST_ONLY"] = "host"
    user.write("env", "# note\nA=file\nB=two words\n")
    user.write("data/x", "#!/bin/sh\n", 0o755)
    user.run("tar", "-C", user.mkdir("root"), "-x", input=busybox_layer(), check=True)

    def run(program, line):
        words = shlex.split(line.replace("ROOT", str(user.path("root"))))
        return user.run(program, "run", "--rm", *words, input="typed\n")

    with contextlib.closing(Podman(user)) as podman:
        for path in (busybox_archive(), app):
            podman.load(path)
            user.hedgerow("load", "-i", path, check=True)
        with ThreadPoolExecutor(8) as pool:
            theirs = list(pool.map(lambda line: run("podman", line), SAME))
    user.path("id").unlink()
    for line, expected in zip(SAME, theirs):
        actual = run("hedgerow", line)
        if (actual.returncode, actual.stdout) != (expected.returncode, expected.stdout):
            differences.append(f"{expected}\n{actual}")
    assert not differences, "\n\n".join(differences)


def test_every_flag_of_podmans_run_is_honoured_or_refused_by_name(subuid_user):
    with contextlib.closing(Podman(subuid_user)) as podman:
        theirs = set(re.findall(r"^ +(?:-., )?(--[a-z0-9-]+)", podman.run("run", "--help").stdout, re.M))
    ours = set(re.findall(r"--[a-z0-9-]+", subuid_user.hedgerow("run", "--help").stdout))
    assert len(theirs) > 100
    for flag in theirs - ours - {"--help", "--expose"}:
        result = subuid_user.hedgerow("run", f"{flag}=other", "--", "true")
        assert result.returncode == 125 and flag in result.stderr and "unknown" not in result.stderr


@pytest.mark.parametrize("flags, message", [
    ("--network=host --allow ok.test", "--network=host"), ("--network=none --allow ok.test", "--network=none"),
    ("--network bridge", "--allow"), ("-v a/b:/c", "no name for a volume"), ("-v .:/d:U", "'U'"),
    ("-v .:/proc/x", "nothing can be mounted"), ("--mount type=devpts,dst=/d", "type=bind"),
    ("--device /etc/passwd", "not a device"), ("--device /dev/zero:r", "cannot be enforced"),
    ("--replace", "needs --name"), ("--restart sometimes", "invalid restart"), ("--rm --restart always", "--rm"),
    ("--log-driver journald", "k8s-file"), ("--pid host", "'private'"), ("--preserve-fds 1", "3 is not open"),
    ("--stop-signal 99", "invalid signal"), ("-d -a stdout", "--detach"), ("--health-retries 0", "above 0"),
    ("--userns auto", "keep-id"), ("--security-opt seccomp=my.json", "seccomp=unconfined"),
    ("--ulimit files=3", "nofile"), ("--ulimit nofile=3:2", "soft limit"), ("-u nobody", "no user 'nobody'"),
    ("--annotation hedgerow.mounts.canonical=false", "hedgerow's own"), ("-P", "-p"),
    ("--deny-read . -v .:/d", "would expose"),
    ("--nested --cap-add SYS_ADMIN -v .:/d:ro", "could undo -v"),
    ("--nested --cap-add SYS_ADMIN --read-only", "could undo --read-only"),
    ("--security-opt seccomp=unconfined --cap-add all --security-opt mask=/etc", "could undo --security-opt mask"),
    ("-v .:/d:ro,rw", "'rw' contradicts 'ro'"), ("--tmpfs /t:noexec,exec", "contradicts"),
    ("--mount type=bind,src=.,dst=/d,readonly,ro=false", "contradicts"), ("--entrypoint=", "no command")])
def test_what_cannot_be_honoured_stops_the_run(user, flags, message):
    busybox(user, Env=[])
    result = user.hedgerow("run", *flags.split(), "busybox", *(["echo", "ran"] if "command" not in message else []))
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr


def test_the_platform_can_only_be_this_machines(user):
    image = busybox(user)
    user.hedgerow("run", "--rm", f"--platform=linux/{ARCHITECTURE}", image, "true", check=True)
    assert f"can only be linux/{ARCHITECTURE}" in user.hedgerow("run", "--platform=linux/mips", image, "true").stderr


def test_a_command_that_only_podman_has_is_not_taken_for_a_typo(user):
    for *group, name in (["push"], ["image", "push"], ["network"], ["compose"]):
        result = user.hedgerow(*group, name, "-x")
        assert result.returncode == 125 and f"podman's '{name}' is not supported" in result.stderr
    assert "did you mean 'pause'?" in user.hedgerow("puase").stderr


@pytest.mark.parametrize("suffix", ["", ":O"])
def test_a_root_folder_may_not_lead_through_a_link_in_a_writable_volume(user, suffix):
    user.run("tar", "-C", user.mkdir("root"), "-x", input=busybox_layer(), check=True)
    (user.mkdir("project") / "root").symlink_to("../root")
    good, bad = (user.hedgerow("run", "--rm", "-v", f"./project:/p:{mode}", "--rootfs", f"project/root{suffix}",
                               "echo", "ran") for mode in ("ro", "rw"))
    assert good.stdout == "ran\n", good.stderr
    assert (bad.returncode, bad.stdout) == (125, "") and "link in a writable volume" in bad.stderr


def test_with_one_id_any_user_runs_and_owns_every_file(user):
    busybox(user, User="app")
    assert user.hedgerow("run", "--rm", "-v", ".:/w", "busybox", "sh", "-c", "id -un; touch ~/x /w/y; echo $?"
                         ).stdout == "app\n0\n"
    assert user.path("y").stat().st_uid == user.uid


def test_a_user_beyond_the_range_is_refused(subuid_user):
    busybox(subuid_user)
    results = [subuid_user.hedgerow("run", "--rm", "-u", uid, "busybox", "id", "-u") for uid in (65536, 65537)]
    assert results[0].stdout == "65536\n" and "beyond the 65537 ids" in results[1].stderr


@pytest.mark.parametrize("ending", [b"\r\n", b" \n"])
def test_a_range_that_newuidmap_cannot_read_is_reported(subuid_user, ending):
    path = Path("/etc/subuid")
    assert "one id" not in subuid_user.hedgerow("load", "-i", busybox_archive(), check=True).stderr
    path.write_bytes(path.read_bytes().replace(b"\n", ending))
    assert "carriage return" in subuid_user.hedgerow("load", "-i", busybox_archive(), check=True).stderr


def test_other_users_cannot_enter_a_writable_layer(user, subuid_user):
    store = user.mkdir("~/.local/share/hedgerow")
    for path in (store, *store.parents[:3]):
        path.chmod(0o755)
    user.hedgerow("run", "--cidfile", "id", busybox(user), "touch", "/made", check=True)
    made = store / "containers" / user.path("id").read_text() / "upper/made"
    assert [account.run("cat", made).returncode for account in (user, subuid_user)] == [0, 1]


def test_a_range_that_cannot_be_used_gives_one_id(subuid_user):
    script = f"hedgerow load -i {busybox_archive()} >&2; hedgerow run --rm busybox stat -c %u /home/app"
    assert subuid_user.run("setpriv", "--no-new-privs", "sh", "-c", script).stdout == "0\n"
    assert subuid_user.run("sh", "-c", script).stdout == "1000\n"


def test_the_network_is_closed_but_for_allowed_hosts(anyone, web):
    busybox(anyone)
    command = ["busybox", "wget", "-qO-", "http://ok.test/"]
    assert anyone.hedgerow("run", "--rm", *command).returncode == 1 and not web.connections
    for flag in ("--allow=ok.test", "--network=host"):
        assert anyone.hedgerow("run", "--rm", flag, *command).stdout == "hello from ok.test\n"


def test_writes_reach_neither_the_image_nor_the_next_container(anyone):
    busybox(anyone, tar(file("note", "image")))
    for _ in range(2):
        assert anyone.hedgerow("run", "busybox", "sh", "-c", "cat note; echo x > note; rm bin/sh").stdout == "image"


def test_the_images_stop_signal_ends_a_run_that_times_out(user):
    busybox(user, StopSignal="SIGUSR1")
    result = user.hedgerow("run", "--rm", "--timeout", "2", "busybox", "sh", "-c",
                           "trap 'echo asked; exit' USR1; sleep 60 & wait")
    assert (result.returncode, result.stdout) == (124, "asked\n")


def test_init_and_new_privileges_are_choices(user):
    busybox(user)
    script = ["busybox", "sh", "-c", "test $$ = 1; echo $? $(grep NoNewPrivs /proc/self/status)"]
    assert user.hedgerow("run", "--rm", *script).stdout == "0 NoNewPrivs: 1\n"
    assert user.hedgerow("run", "--rm", "--init", "--security-opt=no-new-privileges=false", *script
                         ).stdout == "1 NoNewPrivs: 0\n"


def test_a_policy_can_name_the_image(user):
    busybox(user)
    user.write("p.yaml", "image: localhost/busybox\nenv: {deny: [HOSTNAME], set: {A: b}}\n")
    assert user.hedgerow("run", "--rm", "--policy", "p.yaml", "--", "env").stdout.split() == [
        "A=b", "HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "container=hedgerow",
        "HEDGEROW_REFUSALS=http://hedgerow.internal/"]


@pytest.mark.parametrize("who", ["user", "subuid_user"])
def test_an_images_bundle_runs_under_hedgerow_oci(request, who):
    user = request.getfixturevalue(who)
    busybox(user)
    user.hedgerow("spec", "--bundle", "b", "busybox", "sh", "-c", "touch /new && id -un", check=True)
    assert json.loads(user.path("b/config.json").read_text())["mounts"][0]["type"] == "overlay"
    assert user.run("hedgerow-oci", "run", "--bundle", "b", "c", check=True).stdout == "root\n"


def test_root_gets_an_images_config_but_no_bundle(root):
    busybox(root)
    assert json.loads(root.hedgerow("spec", "busybox").stdout)["process"]["args"] == ["sh"]
    assert "ordinary user" in root.hedgerow("spec", "--bundle", "b", "busybox").stderr


def test_flags_that_work_on_the_hosts_files(anyone):
    anyone.write("sub/x", "x")
    result = anyone.sandbox("cat x; hostname; ulimit -n; touch /opt/y; stat -f -c %T /opt; wc -c < /dev/full2",
                            "-w", "sub", "-h", "box", "--ulimit", "nofile=99", "--tmpfs", "/opt:notmpcopyup",
                            "--device", "/dev/null:/dev/full2", "--cap-drop=all", "--userns=keep-id")
    assert (result.stdout, result.stderr) == ("xbox\n99\ntmpfs\n0\n", "")


@pytest.mark.parametrize("flag", ["--user=0", "--entrypoint=sh", "--cap-add=CHOWN", "--pull=always",
                                  "--security-opt=seccomp=unconfined", "--security-opt=no-new-privileges=false"])
def test_flags_that_need_an_image(user, flag):
    result = user.sandbox("echo ran", flag)
    assert (result.returncode, result.stdout) == (125, "") and re.search("needs an image|host's files", result.stderr)
