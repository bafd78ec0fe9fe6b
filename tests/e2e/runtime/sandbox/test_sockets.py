"""The host's Unix sockets: refused by Landlock where the kernel can, and else hidden."""
import contextlib
import ctypes
import json
import os

import pytest
from support.files import Shell, expect, grants_tmpfs, listener, mounted, policy, refused
from support.host_programs import layer_with
from testhost import wait_until
from testhost.images import busybox

needs_landlock = pytest.mark.skipif(ctypes.CDLL(None).syscall(444, None, 0, 1) < 9,
                                    reason="Landlock refuses sockets only from Linux 7.1")


@pytest.fixture
def no_landlock(poor_kernel):
    return dict(word.split("=", 1) for word in [*poor_kernel[1:], "LACKS=landlock"])


@pytest.fixture(params=["this kernel", "no Landlock"])
def kernel(request, no_landlock):
    """Variables for hedgerow."""
    return no_landlock if request.param == "no Landlock" else {}


def connect(address):
    return f"socat -u /dev/null '{'ABSTRACT' if str(address)[0] == '@' else 'UNIX'}-CONNECT:{str(address).lstrip('@')}'"


def serve(*paths):
    return " ".join(f"socat -u UNIX-LISTEN:{path},fork /dev/null >/dev/null 2>&1 & "
                    f"for _ in $(seq 2000); do {connect(path)} 2>/dev/null && break; sleep 0.01; done;"
                    for path in paths)


def was_reached(server):
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def image(user):
    return busybox(user, layer_with("socat"))


def test_host_sockets_need_a_grant(anyone, kernel):
    grants_tmpfs(anyone)
    granted = [anyone.runtime_dir / "granted", anyone.home / "granted", anyone.mkdir("~/.cache") / "granted",
               anyone.path("granted")]
    others = [anyone.mkdir("~/shown") / "a socket", anyone.path("socket"), anyone.runtime_dir / "other", "@abstract"]
    own = ["own", "/tmp/own", "/dev/shm/own"]
    flags = [*(f"--allow-socket={path}" for path in granted), f"--allow-read={others[2]}", "--allow-read=~/shown"]
    with contextlib.ExitStack() as stack:
        servers = {path: stack.enter_context(listener(anyone, str(path).replace("@", "\0")))
                   for path in granted + others}
        expect(anyone, *flags, env=kernel, works=[serve(*own), *map(connect, own + granted)],
               fails=list(map(connect, others)))
        assert [path for path, server in servers.items() if was_reached(server)] == granted


def test_a_socket_that_was_bound_under_a_passing_name_is_refused(user, kernel):
    """As ssh makes its control sockets."""
    path = user.mkdir("cp") / "control"
    with listener(user, f"{path}.passing"):
        os.rename(f"{path}.passing", path)
        expect(user, env=kernel, works=["ls cp/control"], fails=[connect(path)])
        expect(user, *policy(user, filesystem={"allow_sockets": [str(path)]}), env=kernel, works=[connect(path)])


def test_a_second_mount_does_not_lead_to_a_socket(user, kernel):
    with mounted("/home/again", "bind", str(user.workspace)), listener(user, user.path("socket")):
        expect(user, "--allow-read=/home/again", env=kernel, works=["ls /home/again/socket"],
               fails=[connect("/home/again/socket")])


def test_a_granted_folder_outlasts_its_server(user, kernel):
    path = user.mkdir("~/server") / "socket"
    with listener(user, path):
        shell = Shell(user, "--allow-socket=~/server", env=kernel)
        assert shell.works(connect(path))
    path.unlink()
    assert not shell.works(connect(path))
    with listener(user, path):
        assert shell.works(connect(path))
    shell.end()


def test_a_volume_s_socket_is_reached_only_where_it_is_named(anyone, kernel):
    name = image(anyone)
    with listener(anyone, anyone.mkdir("run") / "socket") as server:
        def reaches(*flags):
            anyone.hedgerow("run", "--rm", *flags, name, "sh", "-c", connect("/r/socket") + "; ls /r/socket",
                            env=kernel, check=True)
            return was_reached(server)

        assert not reaches("-v", "./run:/r")
        assert reaches("-v", "./run/socket:/r/socket", "-v", ".:/work")
        for grant in ("run", ".", "/r/socket"):
            assert reaches("--allow-socket", grant, "-v", "./run:/r", "-v", f"{anyone.mkdir('~/other')}:/other")


def test_sockets_are_hidden_where_landlock_cannot_be_used(user):
    with listener(user, user.path("socket")) as server:
        expect(user, "--nested", works=["unshare -Urm mount -t tmpfs none /tmp"], fails=[connect("socket")])
        user.hedgerow("spec", "--bundle", user.path("~/bundle"), "--", "sh", "-c", "! " + connect("socket"), check=True)
        user.run("hedgerow-oci", "run", "--bundle", user.path("~/bundle"), "box", check=True)
        assert not was_reached(server)
        user.run("sh", "-c", connect("socket"), check=True)


def test_a_bundle_that_asks_for_landlock_is_refused(user):
    user.hedgerow("spec", "--bundle", user.path("~/bundle"), "--", "true", check=True)
    config = json.loads(user.path("~/bundle/config.json").read_text())
    config["annotations"]["hedgerow.sockets"] = "granted"
    user.write("~/bundle/config.json", json.dumps(config))
    result = user.run("hedgerow-oci", "run", "--bundle", user.path("~/bundle"), "box")
    assert result.returncode != 0 and "cannot be enforced" in result.stderr


@pytest.mark.parametrize("name", ["a\nb/s", "a\n\n/s", "plain\nmore", "a\n00000000: 0 0 0 0 0 0 /s"])
def test_a_socket_with_a_line_break_in_its_path_is_hidden(user, no_landlock, name):
    path = user.path(name)
    user.mkdir(path.parent)
    user.write("reach.py", f"import socket; socket.socket(socket.AF_UNIX).connect({str(path)!r})")
    with listener(user, user.path("plain")), listener(user, path):
        expect(user, "--allow-socket=.", env=no_landlock, works=["python3 reach.py"])
        expect(user, env=no_landlock, fails=["python3 reach.py"])


@pytest.mark.parametrize("mode, name", [("0", "bound"), ("300", "renamed")])
def test_a_socket_that_cannot_be_hidden_in_a_closed_folder_stops_the_run(user, no_landlock, mode, name):
    folder = user.mkdir("sockets")
    with listener(user, folder / "bound"):
        (folder / "bound").rename(folder / name)
        expect(user, env=no_landlock, works=[f"chmod {mode} sockets", "chmod 700 sockets"],
               fails=[connect(folder / name)])
        expect(user, env=no_landlock, works=[f"chmod {mode} sockets"])
        assert f"{folder} is closed" in refused(user, env=no_landlock)
        expect(user, "--deny-read=sockets", env=no_landlock, fails=[connect(folder / name)])


@needs_landlock
def test_a_socket_made_after_the_start_is_refused(anyone):
    folders = [anyone.workspace, anyone.mkdir("~/shown"), anyone.mkdir("granted")]
    shell = Shell(anyone, "--allow-read=~/shown", "--allow-socket=granted")
    for folder in folders:
        with listener(anyone, folder / "late") as server:
            assert shell.works(f"test -S {folder}/late")
            assert shell.works(connect(folder / "late")) == was_reached(server) == (folder.name == "granted")
    shell.end()


@needs_landlock
def test_a_grant_that_does_not_exist_yet_is_named(user):
    assert "grant its folder" in user.sandbox("true", "--allow-socket=later", check=True).stderr
    assert user.sandbox("true", "--allow-socket=later", "--allow-socket=.", check=True).stderr == ""


@needs_landlock
def test_a_volume_does_not_inherit_the_grant_of_the_one_around_it(user):
    flags = ["--rm", "-v", f"{user.mkdir('a')}:/a", "-v", f"{user.mkdir('b')}:/a/b", "--allow-socket=a", busybox(user)]
    result = user.hedgerow("run", *flags, "true")
    assert result.returncode == 125 and result.stderr.endswith(f"--allow-socket {user.path('b')}\n")
    user.hedgerow("run", "--allow-socket", user.path("b"), *flags, "true", check=True)


@needs_landlock
@pytest.mark.parametrize("words", [[], ["--name=box"]])
def test_landlock_leaves_renames_links_and_tracing_alone(anyone, words):
    move = '''python3 -c "import os; os.makedirs('a/b'); os.mkdir('c'); open('a/f', 'w'); os.link('a/f', 'c/g'); ''' \
           '''os.rename('a/f', 'f'); os.rename('a/b', 'c/b')"'''
    expect(anyone, *words, works=[move, f"cd /tmp && {move}", "strace -f -o /dev/null sh -c 'true & wait'",
                                  "sleep 60 & cat /proc/$!/environ && ls /proc/$!/fd/ && kill $!"])


@contextlib.contextmanager
def container(user, words, script):
    """Gives a function that tells whether a script succeeds under exec."""
    user.hedgerow("run", "-d", "--name=box", *words, "sh", "-c", f"{script}\necho ready; exec sleep 500", check=True)
    wait_until(lambda: "ready" in user.hedgerow("logs", "box").stdout)
    yield lambda script: user.hedgerow("exec", "box", "sh", "-c", script).returncode == 0
    user.hedgerow("rm", "-f", "-t", "0", "box", check=True)


@needs_landlock
@pytest.mark.parametrize("kind", ["host", "image"])
def test_exec_shares_the_container_s_sockets_and_not_the_host_s(anyone, kind):
    words = ["--"] if kind == "host" else ["-v", ".:/mnt/work", "-w", "/mnt/work", image(anyone)]
    private = ["/tmp", "/run", "/dev/shm", *(["/var"] if kind == "image" else [])]
    first = ["own", *(f"{folder}/first" for folder in private), *(["/own", "/mnt/own"] if kind == "image" else [])]
    second = [f"{folder}/second" for folder in private]
    answer = f"mkfifo /tmp/ask /tmp/said; (read _ </tmp/ask; {' && '.join(map(connect, second))}; echo $? >/tmp/said) &"
    with container(anyone, words, serve(*first) + answer) as works, listener(anyone, anyone.path("host")) as host:
        assert [path for path in first if not works(connect(path))] == []
        assert works(serve(*second) + "echo >/tmp/ask; exit $(cat /tmp/said)")
        assert works("test -S host") and not works(connect("host")) and not was_reached(host)


@needs_landlock
@pytest.mark.parametrize("target", ["/mnt/work", "/tmp/deep/work"])
def test_a_volume_in_a_private_folder_keeps_the_host_s_sockets_refused(user, target):
    with container(user, ["-v", f".:{target}", image(user)], "") as works, listener(user, user.path("host")) as host:
        top = os.path.dirname(target)
        assert works(f"test -S {target}/host") and not works(connect(f"{target}/host"))
        assert works(f"mv {top} {top}2") and works(f"test -S {top}2/work/host")
        assert not works(connect(f"{top}2/work/host")) and not was_reached(host)


def test_exec_can_look_into_a_container_that_has_no_landlock(user):
    for flags in [], ["-v", ".:/work", "--allow-socket=."], ["-v", ".:/work", "--nested"]:
        with container(user, [*flags, busybox(user)], "") as works:
            assert works("grep -q PATH /proc/1/environ")
