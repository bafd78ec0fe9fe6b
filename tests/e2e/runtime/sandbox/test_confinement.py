"""What other runtimes' advisories teach about a sandbox's processes."""
import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from testhost import OTHER4, PREFIX, SERVER4, memory_holds, processes, sanitized, wait_until

STATUS = "grep -E '^(Cap|NoNewPrivs|Seccomp:|SigIgn|SigBlk)' /proc/self/status"
NAMESPACES = "cd /proc/self/ns; readlink user mnt pid ipc uts cgroup net"
CONFINED = {**dict.fromkeys(["CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb", "SigIgn", "SigBlk"], "0" * 16),
            "NoNewPrivs": "1", "Seccomp": "2"}


def fields(text):
    return dict(line.split(":\t") for line in text.splitlines())


def start_waiting(user, *flags, **options):
    process = user.popen("hedgerow", "run", *flags, "--", "sh", "-c", "echo up; exec cat", stdin=subprocess.PIPE,
                         **options)
    assert process.stdout.readline() == "up\n", process.stderr.read()
    return process


def test_no_capabilities_and_no_new_privileges(anyone):
    assert fields(anyone.sandbox(STATUS).stdout) == CONFINED


def test_every_namespace_is_new(anyone):
    inside, outside = anyone.sandbox(NAMESPACES).stdout.split(), anyone.run("sh", "-c", NAMESPACES).stdout.split()
    assert len(inside) == 7 and not set(inside) & set(outside)


def test_inherited_signal_state_is_reset(user):
    spoil = ["env", "--ignore-signal=INT,PIPE,CHLD,USR1", "--block-signal=TERM,CHLD"]
    show = ["grep", "^Sig[IB]", "/proc/self/status"]
    assert all(int(mask, 16) for mask in fields(user.run(*spoil, *show).stdout).values())
    result = user.run(*spoil, "hedgerow", "run", "--allow", "ok.test", "--", *show)
    assert (result.returncode, fields(result.stdout)) == (0, {"SigBlk": "0" * 16, "SigIgn": "0" * 16})


def test_exec_is_confined_as_run_is(anyone):
    start_waiting(anyone, "--name", "box")
    pid = wait_until(lambda: [process.pid for process in processes() if process.name == "cat"])[0]
    assert fields(anyone.hedgerow("exec", "box", "sh", "-c", STATUS).stdout) == CONFINED
    joined = ["user", "mnt", "pid", "ipc", "uts", "net"]
    assert anyone.hedgerow("exec", "box", "readlink", *(f"/proc/self/ns/{name}" for name in joined)
                           ).stdout.split() == [os.readlink(f"/proc/{pid}/ns/{name}") for name in joined]
    # The cgroup namespace may be a twin, with the same root.
    cgroups = anyone.hedgerow("exec", "box", "cat", "/proc/self/cgroup").stdout.splitlines()
    assert {line.split(":")[2] for line in cgroups} == {"/"}


def test_a_reused_pid_is_not_signalled(user, leaks):
    launcher = start_waiting(user, "--name", "box")
    pids = sorted(process.pid for process in leaks.new())
    launcher.kill()
    launcher.wait()
    wait_until(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in pids))
    bystanders = []
    for pid in pids:
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:  # of the test host's own pid namespace
            last.write(str(pid - 1))
        bystanders.append(user.popen("sleep", "999"))
    assert [process.pid for process in bystanders] == pids
    assert user.hedgerow("kill", "box").returncode != 0
    user.hedgerow("rm", "--force", "box")
    for process in bystanders:
        process.send_signal(signal.SIGUSR1)
    assert {process.wait() for process in bystanders} == {-signal.SIGUSR1}


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_stdio_is_not_filled_with_our_descriptors(user, closed):
    script = 'links=$(readlink /proc/$$/fd/*); echo "$links" >links'
    user.run("sh", "-c", f'exec hedgerow run --allow ok.test -- bash -c "$0" {closed}', script, check=True)
    links = user.path("links").read_text().split()
    assert "/dev/null" in links and all(link == "/dev/null" or link.startswith("pipe:") for link in links)


def test_our_processes_inside_show_nothing(anyone):
    script = """cat /proc/$$/environ >/dev/null && echo control
                for file in environ mem maps fd/0 exe root/etc/passwd; do
                    (: </proc/1/$file) 2>/dev/null && echo opened $file
                done; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | grep -c 'hush[-]hush'"""
    assert anyone.sandbox(script, env={"DEPLOY_TOKEN": "hush-hush"}).stdout == "control\n0\n"


def test_the_memory_of_pid_1_holds_no_filtered_value(user):
    if sanitized():
        pytest.skip("ASan keeps a copy of the environment")
    launcher = start_waiting(user, env={"DEPLOY_TOKEN": "hush-hush-0123456789"})
    command = wait_until(lambda: [process for process in processes() if process.name == "cat"])[0]
    assert memory_holds(launcher.pid, "hush-hush-0123456789")
    assert not memory_holds(command.parent, "hush-hush-0123456789")


def test_our_binary_cannot_be_written_through_proc(user):
    user.run("cp", "-a", PREFIX, user.path("~/own"), check=True)
    binary = user.path("~/own/bin/hedgerow")
    mode = binary.stat().st_mode
    # The interpreter named here is whatever program calls exec: hedgerow, if that were allowed.
    user.write("script", "#!/proc/self/exe --version\n", 0o755)
    result = user.run(binary, "run", "--", "sh", "-c", "touch control; chmod 777 /proc/1/exe")
    assert result.returncode != 0 and user.path("control").exists() and binary.stat().st_mode == mode
    for program in ("/proc/self/exe", "./script"):
        result = user.run(binary, "run", "--", program, "--version")
        assert result.returncode in (125, 126, 127) and result.stdout == "", result


def test_an_images_shell_cannot_lead_to_our_binary(user):
    """A script with no "#!" line goes to /bin/sh, and our binary would run with the image's libraries."""
    rootfs = user.mkdir("~/rootfs")
    for word in user.run("ldd", PREFIX / "bin/hedgerow").stdout.split():
        if word.startswith("/"):
            user.write(f"{rootfs}{word}", Path(word).read_bytes(), 0o755)
    user.write(rootfs / "script", "echo control\n", 0o755)
    shell = user.write(rootfs / "bin/sh", Path(shutil.which("busybox")).read_bytes(), 0o755)
    assert user.hedgerow("run", "--rm", "--rootfs", rootfs, "/bin/sh", "/script").stdout == "control\n"
    shell.unlink()
    shell.symlink_to("/proc/self/exe")
    assert user.hedgerow("run", "--rm", "--rootfs", rootfs, "/script").returncode == 126


@pytest.mark.parametrize("owned, mode", [(False, 0o755), (False, 0o775), (False, 0o757), (True, 0o555)])
def test_exec_runs_from_a_file_that_the_container_cannot_write(anyone, owned, mode):
    start_waiting(anyone, "--name", "box")
    binary = Path(shutil.copy(PREFIX / "bin/hedgerow", anyone.home))
    os.chown(binary, anyone.uid if owned else 0, anyone.gid)
    binary.chmod(mode)
    visitor = anyone.popen(binary, "exec", "-i", "box", "sh", "-c", "echo in; exec cat", stdin=subprocess.PIPE)
    assert visitor.stdout.readline() == "in\n"
    with open(f"/proc/{visitor.pid}/exe", "rb") as program:
        if anyone.uid and mode == 0o755:
            assert os.path.samestat(os.fstat(program.fileno()), binary.stat())
        else:
            assert (os.fstatvfs(program.fileno()).f_flag & os.ST_RDONLY
                    or fcntl.fcntl(program, fcntl.F_GET_SEALS) & fcntl.F_SEAL_WRITE)


def test_the_launchers_session_keyring_is_left_behind(user):
    launch = """import ctypes, os, sys
number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
syscall = ctypes.CDLL(None).syscall
key = syscall(number(b"keyctl"), 1, None) and syscall(number(b"add_key"), b"user", b"testkey", b"x", 1, -3)
assert syscall(number(b"keyctl"), 5, key, 0x3f000000) == 0  # only its possessors see it
os.execvp(sys.argv[1], sys.argv[1:])"""
    assert "testkey" in user.run("python3", "-c", launch, "cat", "/proc/keys", check=True).stdout
    for flags in ([], ["--nested"]):  # the latter masks nothing in /proc
        result = user.run("python3", "-c", launch, "hedgerow", "run", *flags, "--", "cat", "/proc/keys", check=True)
        assert "testkey" not in result.stdout


def test_untrusted_text_is_escaped(user):
    user.write("policy.yaml", '"\\e]0;title\\a\\u009b": 1\n')
    for argv in (["--", "\x1b[2Jname"], ["--policy", "policy.yaml", "--", "true"], ["--\x1b[2J"]):
        result = user.hedgerow("run", *argv)
        assert result.returncode in (125, 127) and result.stderr.rstrip("\n").isprintable(), result


def test_an_empty_allowlist_allows_nothing(user, web, dns):
    user.write("policy.yaml", "network: {allow: []}\n")
    for target in ("ok.test", SERVER4, OTHER4):
        assert user.sandbox(f"curl -s http://{target}/", "--policy", "policy.yaml").returncode in (6, 7)
    assert not web.connections and not dns.queries
    assert user.sandbox("curl -s http://ok.test/", "--policy", "policy.yaml", "--allow", "ok.test").returncode == 0


@pytest.mark.parametrize("name", ["..", ".", "a/b", "../x", "", "a\nb"])
def test_a_container_name_is_not_a_path(user, name):
    assert user.sandbox("touch started", f"--name={name}").returncode == 125
    assert not user.path("started").exists()
    assert user.sandbox("touch started", "--name=a.b").returncode == 0


def test_a_run_by_root_has_none_of_roots_rights(root):
    secret = root.write("/var/lib/root-only", "secret", 0o640)
    script = f"""for file in {secret} /etc/shadow; do (: <$file) 2>/dev/null && echo $file; done
                 for file in /proc/sys/kernel/core_pattern /proc/sys/vm/swappiness /etc/passwd; do
                     test -w $file && echo $file
                 done; echo mine >file"""
    assert len(root.run("sh", "-c", script, cwd="/tmp").stdout.split()) == 5
    result = root.sandbox(script, extra_groups=[0])
    assert (result.stdout, result.returncode, root.path("file").stat().st_uid) == ("", 0, 0)


def test_a_run_by_root_leaves_nothing_that_runs_as_root(root):
    root.sandbox("cp /bin/true a; chmod 4755 a; install -m 6755 /bin/true b; cp a c; chmod 700 c", check=True)
    assert [path.name for path in root.workspace.iterdir() if path.stat().st_mode & 0o6000] == []
