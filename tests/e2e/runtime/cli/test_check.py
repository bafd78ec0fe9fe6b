"""hedgerow check, and the reasons for which a sandbox cannot start."""
import json
import os
from pathlib import Path

import pytest

from testhost.images import busybox


@pytest.mark.parametrize("text", [
    "version: 1",
    "network: [ok.test]",
    "network: [127.0.0.0/8, '*']",
    "filesystem: {allow_write: [/tmp], home: empty}",
    "{subprocess: false, output: {redact: true}, limits: {pids: 5}, trusted_commands: [[hedgerow check]]}",
])
def test_a_working_policy_is_ok_and_nothing_is_sent_or_left(anyone, dns, web, text):
    anyone.write("a.yaml", text)
    result = anyone.hedgerow("check", "--policy", "a.yaml")
    assert (result.stdout, result.stderr, result.returncode) == ("a.yaml: sandbox ok\n", "", 0)
    assert not dns.queries and not web.connections
    assert not list(Path("/tmp").glob("hedgerow-check*")) and os.listdir(anyone.workspace) == ["a.yaml"]


def test_with_no_policy_the_default_is_checked(user):
    assert user.hedgerow("check").stdout == "default: sandbox ok\n"


def test_an_image_s_policy_is_checked_in_that_image(user):
    user.write("a.yaml", f"image: {busybox(user)}")
    user.write("b.yaml", "image: localhost/absent")
    lines = user.hedgerow("check", "--policy", "a.yaml", "--policy", "b.yaml").stdout.splitlines()
    assert lines[0] == "a.yaml: sandbox ok" and lines[1].startswith("sandbox unavailable: b.yaml: ")
    assert user.hedgerow("ps", "-aq").stdout == ""


def test_each_policy_gets_its_own_verdict(user):
    user.write("typo.yaml", "netwrk: []")
    user.write("unset.yaml", "env: {require: [DEPLOY_KEY]}")
    user.write("yolo.yaml", "security: yolo")
    flags = [word for name in ("typo", "unset", "yolo") for word in ("--policy", f"{name}.yaml")]
    result = user.hedgerow("check", *flags, "--preset", "strict")
    typo, unset, yolo, strict = result.stdout.splitlines()
    assert result.returncode == 1
    assert typo.startswith("sandbox unavailable: typo.yaml: ") and "network" in typo.split(" — ")[1]
    assert unset.startswith("sandbox unavailable: unset.yaml: ") and "DEPLOY_KEY" in unset
    assert yolo.startswith("yolo.yaml: not checked") and strict == "strict: sandbox ok"

    result = user.hedgerow("check", "--json", *flags, env={"DEPLOY_KEY": "present"})
    typo, unset, yolo = json.loads(result.stdout)
    assert result.returncode == 1 and not typo["ok"] and "netwrk" in typo["cause"] and typo["fix"]
    assert unset == {"name": "unset.yaml", "ok": True, "checked": True}
    assert yolo == {"name": "yolo.yaml", "ok": True, "checked": False}


def after(setup):
    """Root runs SETUP in a mount namespace of the command's own."""
    return lambda user, root, *argv: root.run(
        "unshare", "-m", "sh", "-ec",
        f'{setup}; exec setpriv --reuid {user.uid} --regid {user.gid} --clear-groups "$@"',
        "-", *argv, env=user.env, cwd=user.workspace)


def fake_sysctl(name, value):
    return f"mount -t tmpfs tmpfs /proc/sys/kernel; echo {value} > /proc/sys/kernel/{name}"


def under(*launcher):
    return lambda user, root, *argv: user.run(*launcher, *argv)


NO_MORE = 'echo 0 > /proc/sys/user/max_{}_namespaces && exec "$@"'

# How to start a command, what the kernel lacks, and words of the cause and of the remedy.
CAUSES = {
    "apparmor": (after(fake_sysctl("apparmor_restrict_unprivileged_userns", 1)), "mount",
                 "AppArmor", "apparmor_parser"),
    "debian_sysctl": (after(fake_sysctl("unprivileged_userns_clone", 0)), "mount", "turned off", "userns_clone=1"),
    "sysctl": (under("unshare", "-r", "sh", "-c", NO_MORE.format("user"), "-"), "", "max_user_namespaces", "sysctl"),
    "net_sysctl": (under("unshare", "-r", "sh", "-c", NO_MORE.format("net"), "-"), "", "_namespaces", "sysctl"),
    "seccomp": (under("hedgerow", "run", "--"), "", "seccomp", "seccomp=unconfined"),
    # Any whole /proc, such as a chroot's, is enough for the kernel.
    "masked_proc": (after("for at in $(findmnt -rno TARGET -t proc); do "
                          "[ ! -e $at/uptime ] || mount --bind /dev/null $at/uptime; done"), "", "/proc", "unmask"),
    "no_veth": (under(), "veth", "veth", "modprobe veth"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_P7_check_and_run_name_the_cause_and_the_remedy(user, root, poor_kernel, name):
    start, lacks, cause, remedy = CAUSES[name]
    user.write("a.yaml", "network: [ok.test]")
    hedgerow = [*poor_kernel, f"LACKS={lacks}", "hedgerow"]

    check = start(user, root, *hedgerow, "check", "--policy", "a.yaml")
    assert check.returncode == 1 and check.stdout.startswith("sandbox unavailable: a.yaml: "), check
    said_cause, said_remedy = check.stdout.strip().removeprefix("sandbox unavailable: a.yaml: ").split(" — ")
    assert cause in said_cause and remedy in said_remedy

    run = start(user, root, *hedgerow, "run", "--policy", "a.yaml", "--", "touch", "started")
    assert (run.stderr, run.returncode) == (f"hedgerow: {said_cause}; {said_remedy}\n", 125)
    assert not user.path("started").exists()


def test_a_sandbox_that_starts_but_does_not_refuse_is_found_out(user, poor_kernel):
    result = user.run(*poor_kernel, "LACKS=read-only", "hedgerow", "check")
    assert result.returncode == 1 and "a write that must be refused was not" in result.stdout


def test_the_ways_of_starting_work_when_nothing_is_lacking(user, root, poor_kernel):
    for start in (after("true"), under("unshare", "-r"), under("hedgerow", "run", "--nested", "--")):
        result = start(user, root, *poor_kernel, "hedgerow", "check")
        assert result.stdout == "default: sandbox ok\n", result.stderr
