"""hedgerow exec: a second command, confined as the first."""
import contextlib
import json
import os
from subprocess import PIPE

import pytest

from testhost import processes, wait_until
from testhost.images import busybox

SECRET = "hunter2-only-a-test"
CONFINEMENT = ("grep -E '^(Cap|Seccomp|NoNewPrivs|Uid|Gid|Groups|Umask|SigBlk|SigIgn)' /proc/self/status; "
               "for kind in ipc mnt net pid user uts; do readlink /proc/self/ns/$kind; done; "
               "cat /proc/self/limits /proc/self/cgroup; pwd; env | sort; ls /proc/self/fd; echo end")


@contextlib.contextmanager
def box(user, *flags, image="--", script="", **options):
    user.hedgerow("run", "-d", "--name", "box", *flags, image, "sh", "-c", f"{script}\nexec sleep 500",
                  check=True, **options)
    yield lambda script, *more, **options: user.hedgerow("exec", *more, "box", "sh", "-c", script, **options)
    user.hedgerow("rm", "-f", "-t", "0", "box", check=True)


def assert_confined_alike(user, *flags, image="--"):
    with box(user, "--pids-limit", "50", *flags, image=image, script=CONFINEMENT) as execute:
        first = wait_until(lambda: (log := user.hedgerow("logs", "box").stdout).endswith("end\n") and log)
        assert "Seccomp:\t2" in first
        assert execute(CONFINEMENT, env={"STRAY": "1"}, cwd="/").stdout == first
        assert execute("readlink /proc/self/ns/cgroup").stdout.strip() not in ("", os.readlink("/proc/self/ns/cgroup"))


def test_exec_is_confined_as_run_is_on_the_host_s_files(anyone):
    assert_confined_alike(anyone, "-e", b"RAW=\xff")


@pytest.mark.parametrize("account, flags", [("user", []), ("subuid_user", ["--init", "-u", "5:6"]),
                                            ("root", ["--cap-drop", "chown", "--memory", "100m"])])
def test_exec_is_confined_as_run_is_in_an_image(request, account, flags):
    user = request.getfixturevalue(account)
    assert_confined_alike(user, *flags, image=busybox(user))


def test_the_policy_holds_for_exec(user, web):
    user.write("~/.ssh/id_ed25519", "key")
    with box(user, "--allow", "ok.test") as execute:
        assert execute("touch inside ~/outside && curl -s http://ok.test/").stdout == "hello from ok.test\n"
        for script in ("touch /usr/outside", "cat ~/.ssh/id_ed25519", "curl -s http://no.test/", "unshare -U true"):
            assert execute(script).returncode != 0, script
    assert len(web.connections) == 1 and not user.path("~/outside").exists()


def test_status_input_folder_and_variables(user):
    user.write("vars", "\ufeffexport A='from file'\r\n")
    with box(user, "--policy", user.write("p.yaml", "env: {deny: [NEVER]}")) as execute:
        assert [execute(script).returncode for script in ("exit 9", "kill $$")] == [9, 143]
        assert [user.hedgerow("exec", "box", name).returncode for name in ("absent", "/usr")] == [127, 126]
        assert [execute("cat", *flags, input="hi").stdout for flags in ([], ["-i"])] == ["", "hi"]
        assert user.hedgerow("exec", "box", "--", "echo", "-n", "--").stdout == "--"
        assert execute("pwd", "-w", "/usr").stdout == "/usr\n"
        assert execute("true", "-w", "/absent").returncode != 0
        result = execute('echo "$A,$B,$C,$NEVER"', "--env-file", "vars", "-e", "B=b", "-e", "C", "-e", "NEVER=x",
                         env={"C": "c"})
        assert result.stdout == "from file,b,c,\n" and "NEVER" in result.stderr
        assert "needs an image" in execute("true", "-u", "0").stderr
        user.hedgerow("stop", "box", check=True)
        assert "not running" in execute("true").stderr


def test_exec_gets_the_container_s_secrets_and_redacts_them(user):
    with box(user, "--redact", "-e", "API_TOKEN", env={"API_TOKEN": SECRET}) as execute:
        result = execute('echo "$API_TOKEN ${#API_TOKEN} $NEW_KEY"', "-e", "NEW_KEY=another-value")
        assert result.stdout == f"[REDACTED] {len(SECRET)} [REDACTED]\n"


def test_exec_gives_only_the_stand_in_of_a_credential_with_hosts(user):
    policy = user.write("~/p.yaml", "network: [ok.test]\ncredentials: [{env: TOKEN, hosts: [ok.test]}]")
    host = {"TOKEN": SECRET, "TOKEN_URL": f"https://{SECRET}@ok.test/{SECRET}", "TOKEN_KIND": "plain"}
    user.write("~/vars", f"FROM_FILE={SECRET}\n")
    with box(user, "--policy", policy, env={"TOKEN": SECRET}) as execute:
        stand_in = execute("echo $TOKEN", check=True).stdout.strip()
        assert stand_in not in ("", SECRET)
        result = execute("echo $TOKEN $TOKEN_URL $TOKEN_KIND $FROM_FILE", "-e", "TOKEN*", "--env-file",
                         user.path("~/vars"), env=host)
        assert result.stdout.split() == [stand_in, f"https://{stand_in}@ok.test/{stand_in}", "plain", stand_in]
        assert execute("echo $TOKEN", "-e", "TOKEN=a-newer-value").stdout.strip() == stand_in


def test_a_detached_exec_shows_no_value_on_its_command_line(user):
    with box(user) as execute:
        execute("echo $KEY >seen; sleep 500", "-d", "-e", f"KEY={SECRET}", check=True)
        wait_until(lambda: user.path("seen").exists() and SECRET in user.path("seen").read_text())
        assert not [process for process in processes() if SECRET in " ".join(process.argv)]


def test_exec_with_a_terminal(anyone):
    with box(anyone):
        terminal = anyone.terminal("hedgerow", "exec", "-it", "box", "bash", "--norc", rows=31, columns=97)
        terminal.send("stty size; echo go$((1+1)); sleep 500\r")
        terminal.expect(r"31 97\s+go2")
        wait_until(lambda: sum(process.argv == ["sleep", "500"] for process in processes()) == 2)
        terminal.send("\x03")
        terminal.expect(r"\^C")
        terminal.send("exit 6\r")
        assert terminal.wait() == 6


def test_what_exec_started_ends_with_the_container(user):
    with box(user) as execute:
        assert len(execute("touch here; sleep 500", "-d").stdout.strip()) == 64
        wait_until(user.path("here").exists)
        assert execute("sleep 500 & echo done", timeout=20, stdout=None, stderr=None).returncode == 0
        attached = user.popen("hedgerow", "exec", "-i", "box", "sh", "-c", "echo up; cat", stdin=PIPE)
        assert attached.stdout.readline() == "up\n"
    assert attached.wait(30) == 137


@pytest.mark.parametrize("flags", [[], ["--init"]])
def test_exec_as_another_user_of_the_image(subuid_user, flags):
    setup = ("echo 'eve:x:7:8::/eve:/bin/sh' >> /etc/passwd;"
             "printf 'near:x:9:eve\\nbeyond:x:900000:eve\\n' >> /etc/group; echo ready")
    with box(subuid_user, *flags, image=busybox(subuid_user), script=setup) as execute:
        wait_until(lambda: subuid_user.hedgerow("logs", "box").stdout)
        result = execute("id -u; id -G; echo $HOME; grep CapEff /proc/self/status", "-u", "eve")
        assert result.stdout.split() == ["7", "8", "9", "/eve", "CapEff:", "0" * 16], result.stderr
        assert execute("true", "-u", "nobody-here").returncode == 125


def test_the_settings_are_not_handed_into_another_user_namespace(user):
    with box(user, "-e", f"API_TOKEN={SECRET}") as execute:
        assert SECRET in execute("env").stdout
        result = user.run("unshare", "-c", "hedgerow", "exec", "box", "env")
        assert result.returncode == 125 and "another user namespace" in result.stderr
        assert json.loads(user.hedgerow("inspect", "box").stdout)[0]["State"]["Running"]


@pytest.mark.parametrize("nested", [False, True])
def test_exec_has_the_containers_variant_of_the_filter(user, nested):
    with box(user, *["--nested"] * nested) as execute:
        assert (execute("unshare -U true").returncode == 0) == nested
