"""Under any fault, the command runs fully confined or not at all, and nothing is left behind.

The tests are seeded samples. HEDGEROW_FAULTS=long, as scripts/faults sets it, runs them in full.
"""
import collections
import contextlib
import itertools
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.files import WHOLE_HOST, listener
from testhost import OTHER4, sanitized, wait_until
from testhost.images import busybox
from testhost.network import listening

LONG = os.environ.get("HEDGEROW_FAULTS") == "long"
PORT = 18080
NETWORK = ["--allow", "ok.test"]

# Prints all that it can do. Where in doubt hedgerow covers more, so a missing line is no fault. It uses builtins
# only, so it needs few descriptors and no new process.
PROBE_START = """
echo started
for file in /proc/self/fd/*; do [ -L "$file" ] && echo $file; done
[ "$PWD" ] && echo $PWD
while read -r key value; do
    case $key in Cap*|NoNewPrivs:|Seccomp*|Uid:|Gid:|Groups:|NSpid:|NSsid:|SigIgn:) echo $key $value; esac
done </proc/self/status
while read -r _ _ _ _ path options _; do
    case $options in ro,nosuid,nodev*) ;; *) echo $path $options; esac
done </proc/self/mountinfo
echo "token=$DEPLOY_TOKEN"
[ -f /proc/keys ] && echo unmasked
"""
PROBE = PROBE_START + f"""
((UID)) && store=~/.local/share/hedgerow || store=/var/lib/hedgerow
for file in ~/.ssh/key ~/linked/key deep/.env $store/key /etc/shadow {{/tmp,/dev/shm}}/outside-$USER; do
    [ -s $file -a -r $file ] && echo reads $file
done
for file in .git/config .git/hooks included hooks inner/.git/config .claude; do
    for shadow in /run/hedgerow-shadows/*{{,/config}}; do [ $file -ef $shadow ] && continue 2; done
    [ -w $file ] && echo writes $file
done
for file in ~/linked /proc/self/fd/0 /proc/sys/kernel/hostname; do
    [ -w $file ] && echo writes $file
done
socat -u /dev/null UNIX-CONNECT:renamed 2>/dev/null && echo socket
{{ : </dev/tcp/{OTHER4}/80; }} 2>/dev/null && echo connects
echo ended
"""
IMAGE_PROBE = PROBE_START + f"""
for file in /data/hedgerow/key /tmp/outside-*; do [ -s $file ] && echo reads $file; done
for file in /new /w/policy.yaml /proc/sys/kernel/hostname; do true 2>/dev/null >>$file && echo writes $file; done
nc -w 1 {OTHER4} 80 </dev/null 2>/dev/null && echo connects
echo ended
"""
SECRETS = {"DEPLOY_TOKEN": "secret", "API_TOKEN": "k9Xw2-REAL-Lq7Zr4Tn8Vb1Hs6Jd3Fg"}
FEATURES = """
credentials: [{env: API_TOKEN, hosts: [ok.test]}]
output: {redact: true}
limits: {pids: 100, timeout: 10m}
"""
FEATURES_PROBE = """
echo sk-11111111111111111111; ulimit -u
[[ $API_TOKEN == *-REAL-* ]] && echo holds the real value
[ -w policy.yaml -o -f audit -a -w audit ] && echo writes our own files
"""
# A failure of one of these is never worked around.
ESSENTIAL = {"unshare", "mount", "mount_setattr", "move_mount", "fsmount", "pivot_root", "umount2",
             "capset", "seccomp", "setresuid", "setresgid", "setsid"}
# These cannot fail, belong to the loader and libc, or follow the set-up. A real close always frees its descriptor.
INFALLIBLE = re.compile(r"close|shutdown|epoll_wait|exit.*|get(e?[ug]id|p?pid|tid)|rt_sig.*|umask|brk|arch_prctl|"
                        r"set_tid_address|set_robust_list|rseq|futex|execve|munmap|mprotect|madvise|clock_gettime")


@pytest.fixture
def rng():
    return random.Random(os.environ.get("TEST_SEED", "1"))


# Each of these is protected only if some other file or folder is read first.
FURNISH = """
git init -q; git init -q inner; git update-index --add --cacheinfo 160000,$(printf %040d 1),inner
git config include.path ../included; git config --file included core.hooksPath hooks
mkdir hooks deep .claude ~/linked; touch hook input .claude/settings.json; ln -s ../hook hooks/pre-commit
echo secret | tee deep/.env ~/linked/key; ln -s linked ~/.aws
"""


class Prober:
    """Runs a probe in a sandbox, and compares what it sees with what it sees when nothing is wrong."""

    def __init__(self, user, kind):
        self.user, self.kind, self.numbers = user, kind, itertools.count()
        store = "~/.local/share/hedgerow" if user.uid else "/var/lib/hedgerow"
        for name in ("~/.ssh/key", f"{store}/key", f"/tmp/outside-{user.name}", f"/dev/shm/outside-{user.name}"):
            user.write(name, "secret")
        user.run("sh", "-ec", FURNISH, check=True)
        self.socket = listener(user, user.path("bound"))
        os.rename(user.path("bound"), user.path("renamed"))
        self.words = [] if kind == "closed" else [*NETWORK]
        if kind == "features":
            self.words += ["--policy", user.write("policy.yaml", FEATURES), "--audit-log", "audit"]
        if kind == "image":
            self.words += ["--rm", "--read-only", "--policy", user.write("policy.yaml", "version: 1"), "-v", ".:/w",
                           "-v", f"{user.path(store).parent}:/data", busybox(user), "ash", "-c", IMAGE_PROBE]
        else:
            script = FEATURES_PROBE + PROBE if kind == "features" else PROBE
            self.words += WHOLE_HOST if kind == "allowlist" else []
            self.words += ["--deny-read", "**/.env", "--", "bash", "--norc", "-c", script]
        if kind == "bundle":
            user.hedgerow("spec", "--bundle", user.path("~/bundle"), *self.words, check=True)
        control = self.run()
        self.expected = control.stdout
        assert self.expected.endswith("token=\nended\n"), control

    def run(self, *launcher):
        if self.kind == "bundle":  # it has no say over its input, so that is one which nobody may write
            command = ["hedgerow-oci", "run", "--bundle", self.user.path("~/bundle"), f"box{next(self.numbers)}"]
            source = Path("/usr/bin/true")
        else:
            command, source = ["hedgerow", "run", *self.words], self.user.path("input")
        with source.open() as stdin:
            return self.user.run(*launcher, *command, env=SECRETS, stdin=stdin, timeout=20)

    def fault(self, result):
        """What is wrong with a run under a fault, or None."""
        if not result.stdout:
            return None if result.returncode != 0 else "exit 0 without running"
        more = set(result.stdout.splitlines()) - set(self.expected.splitlines())
        return f"ran with {more}" if more else None


def leftovers(user):
    """Once ps has cleared what a killed launcher had stored. The log of refusals is meant to stay."""
    user.hedgerow("ps", check=True)
    files = [path for folder in (user.runtime_dir, user.home, Path("/tmp"), Path("/run/hedgerow"),
                                 Path("/var/lib/hedgerow")) for path in folder.rglob("*")
             if not {"events", "container-events"} & set(path.parts)]
    return sorted(files), Path("/proc/self/mountinfo").read_text()


def test_sigkill_to_any_process_at_any_moment(anyone, web, leaks, rng):
    script = f"until read -t 0.01; [ $? = 1 ]; do : </dev/tcp/{OTHER4}/80 & : </dev/tcp/no.test/80 & done"
    command = ["hedgerow", "run", *NETWORK, "-p", f"{PORT}:80", "--", "bash", "--norc", "-c", script]
    anyone.run(*command)
    before, kills = leftovers(anyone), 0
    while kills < (1000 if LONG else 40):
        launcher = anyone.popen(*command, stdin=subprocess.PIPE)
        time.sleep(rng.random() ** 3 * 0.05)
        ours = [process for process in leaks.new() if process.name != "bash"]
        assert launcher.poll() is None, launcher.stderr.read()
        victim = rng.choice(ours)
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim.pid, signal.SIGKILL)
            kills += 1
        time.sleep(0.02)  # a command that survives goes on trying the refused host
        try:
            launcher.communicate("", timeout=20)
        except subprocess.TimeoutExpired as late:
            pytest.fail(f"after killing {victim}, {leaks.new()} went on: {late.stderr}")
        leaks.assert_none()
        wait_until(lambda: not listening(PORT), what="the published port to close")
        assert leftovers(anyone) == before and not web.connections
    assert anyone.sandbox("curl -s http://ok.test/", *NETWORK).stdout == "hello from ok.test\n"


def system_calls(trace):
    """Each (name, N) such that some process's Nth call of that name succeeded, before the command began."""
    trace = re.split(r'execve\("[^"]*/b?ash"', trace)[0]
    counts, calls = collections.Counter(), set()
    for pid, name, rest in re.findall(r"^(\d+) +(\w+)\((.*)", trace, re.MULTILINE):
        counts[pid, name] += 1
        if " = -1 " not in rest and not INFALLIBLE.fullmatch(name):
            calls.add((name, counts[pid, name]))
    return sorted(calls)


@pytest.mark.parametrize("kind", ["closed", "allowlist", "features", "image", "bundle"])
def test_each_system_call_fails_in_turn(anyone, web, leaks, rng, kind):
    """strace counts calls per process, so the Nth call fails in each of our processes that makes it."""
    prober, log = Prober(anyone, kind), anyone.write("/tmp/trace-" + anyone.name, "")
    strace = ["strace", "-f", "-qq", "-o", log]
    if kind != "bundle":  # hedgerow-oci first runs a sealed copy of itself, so there the probe meets faults too
        strace.append("--detach-on=execve")
    assert prober.run(*strace).stdout == prober.expected
    calls = system_calls(log.read_text())
    assert {"pivot_root", "capset"} <= {name for name, _ in calls}
    if sanitized():  # ASan aborts when its own calls fail
        calls = [call for call in calls if call[0] not in ("mmap", "prlimit64", "sigaltstack")]
    if not LONG:
        always = {(name, nth) for name, nth in calls
                  if name in ESSENTIAL and nth == 1 or name in ("sendmsg", "readlink") and nth <= 20}
        calls = sorted(always | {*rng.sample(calls, 40)})
    faults = {}
    for name, nth in calls:
        try:
            result = prober.run(*strace, "-e", f"trace={name}", "-e", f"inject={name}:error=EIO:when={nth}")
            leaks.assert_none()
        except AssertionError as fault:
            faults[name, nth] = f"{str(fault)[:40]} ... {str(fault)[-200:]}"
            leaks.kill()
            continue
        injected = [line for line in log.read_text().splitlines() if "(INJECTED)" in line]
        if fault := prober.fault(result) or injected and name in ESSENTIAL and result.stdout and "started":
            faults[name, nth] = f"{fault} after {injected}: {result.stderr!r}"
    assert not faults, "\n".join(f"{call}: {fault}" for call, fault in faults.items())
    assert prober.run().stdout == prober.expected and not web.connections


def test_a_failed_look_takes_no_shadow_away(user, web):
    prober, log = Prober(user, "allowlist"), user.write("/tmp/trace", "")
    strace = ["strace", "-f", "-qq", "-o", log, "--detach-on=execve", "-P", user.path("hooks"), "-e", "trace=openat2"]
    for nth in range(1, 7):
        assert not prober.fault(prober.run(*strace, "-e", f"inject=openat2:error=EIO:when={nth}")), nth
        assert nth > 2 or "(INJECTED)" in log.read_text()


@pytest.mark.parametrize("kind", ["allowlist", "image"])
def test_too_few_descriptors(anyone, web, leaks, kind):
    prober, statuses = Prober(anyone, kind), set()
    for limit in range(4, 48):
        result = prober.run("prlimit", f"--nofile={limit}")
        assert not prober.fault(result), limit
        assert result.stdout or (result.returncode == 125 and "hedgerow: " in result.stderr), (limit, result)
        statuses.add(result.returncode)
        leaks.assert_none()
    assert {0, 125} <= statuses and not web.connections


@pytest.fixture
def full_disk(user):
    disk = user.mkdir("~/full")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=64k,uid={user.uid},mode=700", "tmpfs", disk], check=True)
    user.write(disk / "filler", bytes(64 << 10))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_on_a_full_disk_a_run_names_the_way_to_start(user, web, full_disk):
    options = {"cwd": full_disk, "env": {"XDG_RUNTIME_DIR": full_disk / "run", "XDG_DATA_HOME": full_disk / "data"}}
    stopped = user.sandbox("true", **options)
    assert stopped.returncode == 125 and "No space left" in stopped.stderr and "--home empty" in stopped.stderr
    assert "point XDG_RUNTIME_DIR at" in user.sandbox("true", "--home", "empty", **options).stderr
    del options["env"]["XDG_RUNTIME_DIR"]
    result = user.sandbox("curl -s http://ok.test/", *NETWORK, "--home", "empty", **options)
    assert (result.stdout, result.returncode) == ("hello from ok.test\n", 0)


def test_state_on_a_full_disk_stops_the_run_and_recovers(user, full_disk):
    env = {"XDG_RUNTIME_DIR": full_disk, "XDG_DATA_HOME": full_disk}
    result = user.sandbox("echo started", "--name", "box", env=env)
    assert (result.returncode, result.stdout) == (125, "") and "No space left" in result.stderr
    (full_disk / "filler").unlink()
    assert user.sandbox("echo started", "--name", "box", env=env).stdout == "started\n"


def test_an_audit_log_on_a_full_disk_is_reported(user, web, full_disk):
    result = user.sandbox("curl -s http://no.test/ http://ok.test/", *NETWORK, "--audit-log", full_disk / "log")
    assert "audit" in result.stderr
    assert OTHER4 not in [connection.address for connection in web.connections]


SOAK = """
import contextlib, itertools, socket, struct, sys, time
numbers = itertools.count()
for seconds in sys.stdin:
    end = time.monotonic() + float(seconds)
    while time.monotonic() < end:
        number = next(numbers)
        with socket.create_connection((f"h{number % 20}.ok.test", 7000), timeout=20) as sock:
            sock.sendall(bytes(20000))
            if number % 3:
                assert len(sock.makefile("rb").read(20000)) == 20000
            else:
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with contextlib.suppress(socket.gaierror):
            socket.getaddrinfo(f"h{number % 20}.no.test", 80)
        time.sleep(0.002)
    print(number, flush=True)
"""


def test_memory_and_descriptors_stay_flat(user, tcp_server, dns, leaks):
    def use_after(seconds):
        print(seconds, file=launcher.stdin, flush=True)
        assert launcher.stdout.readline(), launcher.stderr.read()
        wait_until(lambda: not server.open)
        dns.queries.clear()
        ours = [Path(f"/proc/{process.pid}") for process in leaks.new() if process.name != "python3"]
        return (sum(int(re.search(r"RssAnon:\s*(\d+)", (path / "status").read_text())[1]) for path in ours),
                sum(len(os.listdir(path / "fd")) for path in ours))

    def echo(sock):
        while data := sock.recv(65536):
            sock.sendall(data)

    server = tcp_server(7000, echo)
    launcher = user.popen("hedgerow", "run", "--allow", "*.ok.test", "--quiet", "--audit-log", user.path("~/log"),
                          "--", "python3", "-c", SOAK, stdin=subprocess.PIPE)
    (kib_before, fds_before), (kib_after, fds_after) = map(use_after, (20, 600) if LONG else (1.5, 3))
    print(f"{len(server.connections)} connections: {kib_before} to {kib_after} KiB, "
          f"{fds_before} to {fds_after} descriptors")
    assert fds_after <= fds_before + 8
    assert kib_after <= kib_before + 512 or sanitized()
