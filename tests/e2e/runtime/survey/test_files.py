"""Path rules, the home folder and the system's folders, on the host's root."""
import contextlib
import itertools
import json
import os
import shutil
import socket

import pytest
from support.files import (WHOLE_HOST, Shell, expect, grants_tmpfs, listing, make_repository, mounted, policy, read,
                           refused, write)
from testhost import RESOLVER, SERVER4, layout, wait_until

READ_ONLY = "--home=read-only"


def test_only_the_workspace_and_grants_are_writable(anyone):
    note, granted = anyone.write("~/note", "note\n"), anyone.mkdir("~/granted")
    expect(anyone, *WHOLE_HOST, "--allow-write", "~/granted",
           works=[read("/etc/passwd"), read(note), write("made"), write(granted / "made")],
           fails=[write(note), write(anyone.home / "new"), write("/etc/new"), write("/usr/new")])
    assert note.read_text() == "note\n"
    assert {path.stat().st_uid for path in (anyone.path("made"), granted / "made")} == {anyone.uid}


def test_temporary_folders_are_private(anyone):
    folders = ["/tmp", "/var/tmp", "/dev/shm", "/run"]
    outside = [anyone.write(f"{folder}/outside-{anyone.name}", "x\n") for folder in folders[:3]]
    expect(anyone, works=[write(f"{folder}/inside") for folder in folders],
           fails=[read(path) for path in outside])
    assert not any(os.path.exists(f"{folder}/inside") for folder in folders)
    for path in outside:
        path.unlink()


def test_a_workspace_and_a_home_under_tmp(user):
    home = user.mkdir("/tmp/other-home")
    note, key = user.write(home / "note", "note\n"), user.write(home / ".ssh/key", "key\n")
    expect(user, READ_ONLY, cwd=user.mkdir("/tmp/other-work"), env={"HOME": home}, works=[write("made"), read(note)],
           fails=[write(note), read(key)])
    assert os.path.exists("/tmp/other-work/made")


@pytest.mark.parametrize("top", ["~/h", "h", "/tmp/h"])
def test_the_most_specific_rule_wins_in_any_order(user, top):
    h = user.mkdir(top)
    for name in ("file", "p/file", "p/s/file", "p/s/.env"):
        user.write(h / name, "content\n")
    rules = [f"--deny-read={h}", f"--allow-read={h}/p", f"--allow-write={h}/p/s", f"--deny-read={h}/p/s/.env"]
    for order in itertools.permutations(rules) if top == "~/h" else [rules]:
        expect(user, *order, works=[read(h / "p/file"), write(h / "p/s/file")],
               fails=[read(h / "file"), write(h / "new"), write(h / "p/file"), read(h / "p/s/.env"),
                      write(h / "p/s/.env"), f"rm {h}/p/s/.env"])


def test_at_a_tie_deny_wins(user):
    a, b = user.write("~/a/file", "a\n"), user.write("~/b/file", "b\n")
    expect(user, "--deny-write=~/a", "--allow-write=~/a", "--deny-read=~/b", "--allow-write=~/b",
           works=[read(a)], fails=[write(a), read(b), write(b)])


def test_a_protected_path_cannot_be_exposed_by_renaming_a_parent(anyone):
    anyone.write("a/b/locked/file", "x\n")
    anyone.write("a/b/free", "x\n")
    rename = "python3 -c 'import os, sys; os.rename(*sys.argv[1:])'"
    expect(anyone, "--deny-write", "a/b/locked", works=[f"{rename} a/b/free free"],
           fails=[f"{rename} a c", f"{rename} a/b a/c", f"{rename} a/b/locked c", write("a/b/locked/file")])


def test_an_agent_saves_its_state_by_rename(anyone):
    on_host, token = anyone.write("~/.claude.json", "{}\n"), {"ANTHROPIC_API_KEY": None}
    expect(anyone, READ_ONLY, "--preset", "claude", env=token, fails=[read(on_host), write(on_host)],
           works=['cd "$CLAUDE_CONFIG_DIR" && mkdir c.lock && echo saved > c.tmp && mv c.tmp c.json && '
                  'rmdir c.lock'])
    expect(anyone, READ_ONLY, "--preset", "claude", env=token, works=['grep -q saved "$CLAUDE_CONFIG_DIR/c.json"'])
    expect(anyone, READ_ONLY, fails=["grep -rq saved ~/.local"])


def test_a_grant_follows_no_link_in_a_read_only_workspace(user):
    key = user.write("~/.ssh/key", "key\n")
    user.mkdir("out")
    expect(user, "--deny-write=.", "--allow-write=out", works=[write("out/made")], fails=[write("made")])
    user.path("link").symlink_to(key.parent)
    assert "link" in refused(user, "--deny-write=.", "--allow-write=link")


def test_links_in_the_workspace_lead_nowhere_new(anyone):
    key, note = anyone.write("~/.ssh/key", "key\n"), anyone.write("~/outside/note", "note\n")
    for name, target in [("key", key), ("note", note), ("out", note.parent), ("log", note)]:
        anyone.path(name).symlink_to(target)
    expect(anyone, READ_ONLY, "--allow-write", "o*", works=[read("note")],
           fails=[read("key"), write("note"), write("out/new")])
    for flags in (["--allow-write", "out"], ["--allow-read", "key"], ["--allow-write", "out/*"],
                  ["--audit-log", "log"], ["--audit-log", "out/log"]):
        assert "link" in refused(anyone, *flags)
    assert note.read_text() == "note\n" and listing(note.parent) == ["note"]


def test_the_policy_and_the_audit_log_are_out_of_reach(anyone):
    anyone.write("conf/policy.yaml", "filesystem: {allow_write: [conf/policy.yaml, logs/audit]}\n")
    anyone.write("logs/audit", "{}\n")
    expect(anyone, "--policy", "conf/policy.yaml", "--audit-log", "logs/audit", works=[write("conf/other")],
           fails=[write("conf/policy.yaml"), "mv conf c", read("logs/audit"), write("logs/audit"),
                  "rm logs/audit"])


def test_state_of_later_runs_stays_hidden_when_tmp_is_shared(user):
    shell = Shell(user, "--allow-write", user.runtime_dir)
    later = user.write(user.runtime_dir / "hedgerow/later", "x\n")
    assert shell.works(write(user.runtime_dir / "other")) and not shell.works(read(later))
    shell.end()


def test_a_credential_file_with_hosts_shows_under_no_name(anyone):
    real = anyone.write("~/store/token", "the-real-value-0123456789\n")
    link = anyone.mkdir("~/.config/gh") / "token"
    link.symlink_to(real)
    flags = policy(anyone, network=["ok.test"], credentials=[{"file": str(link), "hosts": ["ok.test"]}],
                   filesystem={"allow_read": [str(real)]})
    expect(anyone, *flags, works=[read(link)], fails=[f"grep -q real-value {path}" for path in (real, link)])


def test_an_env_file_that_holds_a_denied_value_is_hidden(user):
    user.write("secret.env", "DENIED=1\n")
    user.write("plain.env", "PLAIN=1\n")
    expect(user, *policy(user, env={"deny": ["DENIED"]}), "--env-file=secret.env", "--env-file=plain.env",
           works=[read("plain.env")], fails=[read("secret.env"), write("plain.env")])


def test_credential_files_are_read_only(anyone):
    token = anyone.write("~/.aws/token", "token\n")
    inner = anyone.write("token", "token\n")
    expect(anyone, *policy(anyone, credentials=[{"file": "~/.aws/token"}, {"file": "token"}]),
           works=[read(token), read(inner)], fails=[write(token), write(inner)])


def test_locked_flags_and_submounts(user):
    with mounted("/tmp/disk", "nosuid,nodev,noexec,mode=777"), mounted("/tmp/disk/sub", "mode=777"):
        files = [user.write(f"/tmp/disk/{name}", "x\n") for name in ("file", "sub/file")]
        expect(user, "--allow-read", "/tmp/disk", works=list(map(read, files)), fails=list(map(write, files)))
        expect(user, "--allow-write", "/tmp/disk", works=list(map(write, files)))


@pytest.fixture(params=["overlay", "binds"])
def etc(request):
    with layout.ordinary_etc() if request.param == "overlay" else contextlib.nullcontext():
        yield request.param


def test_ssh_accepts_roots_included_files(anyone, root, etc):
    root.write("/etc/ssh/ssh_config.d/port.conf", "Port 2200\nInclude more/*\n")
    root.write("/etc/ssh/more/user", "User nested\n")
    expect(anyone, works=["ssh -G x | grep -qx 'port 2200'", "ssh -G x | grep -qx 'user nested'"])


@pytest.mark.parametrize("target", ["/run/resolver/resolv.conf", "/nowhere/resolv.conf"])
def test_resolv_conf_may_be_a_link(user, root, etc, target):
    root.write("/run/resolver/resolv.conf", "# the host's\n")
    os.unlink("/etc/resolv.conf")
    os.symlink(target, "/etc/resolv.conf")
    expect(user, "--allow", "ok.test", "--add-host", f"ok.test:{SERVER4}", works=["getent hosts ok.test"],
           fails=["grep -q \"host's\" /etc/resolv.conf"])
    assert os.readlink("/etc/resolv.conf") == target


def test_resolv_conf_may_be_replaced_during_the_run(user, root, etc):
    shell = Shell(user, "--allow", "ok.test")
    root.write("/etc/resolv.new", f"# the host's\nnameserver {RESOLVER}\n").rename("/etc/resolv.conf")
    if etc == "binds":
        wait_until(lambda: not shell.works("grep -q host.s /etc/resolv.conf"), what="the sandbox's own file")
    assert shell.works("getent hosts ok.test")
    shell.end()


@pytest.mark.parametrize("etc", ["overlay"], indirect=True)
def test_resolv_conf_may_be_absent(anyone, etc):
    os.unlink("/etc/resolv.conf")
    expect(anyone, "--allow", "ok.test", works=["grep -q nameserver /etc/resolv.conf", read("/etc/passwd")],
           fails=[read("/etc/shadow"), write("/etc/resolv.conf")])
    assert not os.path.lexists("/etc/resolv.conf")


@pytest.mark.parametrize("etc", ["overlay"], indirect=True)
def test_a_grant_of_etc_to_root_leaves_its_secrets_hidden(root, etc):
    grants_tmpfs(root)
    private = root.write("/etc/private", "x\n", 0o600)
    expect(root, "--allow-read", "/etc", works=[read(private)], fails=[read("/etc/shadow")])


def test_patterns(anyone):
    names = ["a/.env", "a/b/c/.env", ".env", "keys/x.pem", "app/[id]/page", "closed/.env"]
    hidden = [anyone.write(name, "secret\n") for name in names]
    anyone.write("a/.env.example", "example\n")
    anyone.write("data/deep/file", "data\n")
    anyone.path("closed").chmod(0)
    expect(anyone, *[f"--deny-read={pattern}" for pattern in ("**/.env", "k?ys/*.[p]em", "app/[id]/page")],
           "--deny-write=data/**", works=[read("a/.env.example"), read("data/deep/file"), write("a/b/new")],
           fails=["chmod 700 closed; grep -q . closed/.env", *map(read, hidden), write("data/new")])


def test_a_path_may_hold_spaces_and_commas(user):
    listed, flagged = user.write("a, b/file", "x\n"), user.write("c d/file", "x\n")
    expect(user, *policy(user, filesystem={"deny_read": ["a, b"]}), "--deny-write", "c d", works=[read(flagged)],
           fails=[read(listed), write(flagged)])


def test_one_walk_and_one_mount(user):
    for name in ("data/a/file", "src/a/.env", "src/b/file"):
        user.write(name, "x\n")

    def folders_read(*flags):
        trace = user.path("~/trace")
        spec = user.run("strace", "-y", "-o", trace, "-e", "getdents64", "hedgerow", "spec", *flags, "--", "true",
                        check=True)
        ends = [line for line in trace.read_text().splitlines() if line.endswith("= 0") and "/work" in line]
        return [line.split("<")[1].split(">")[0] for line in ends], json.loads(spec.stdout)["mounts"]

    assert folders_read("--deny-write=data/**")[0] == []
    folders, mounts = folders_read("--deny-write=data/**", *[f"--deny-read=**/*.{n}" for n in range(15)])
    assert len(folders) == len(set(folders)) == 6
    assert [m["destination"] for m in mounts if "/data" in m["destination"]] == [str(user.path("data"))]


@pytest.mark.parametrize("flag, message", [
    ("--allow-write=/proc/sys", "its own /proc"), ("--allow-write=/sys/kernel", "cannot be made writable"),
    ("--deny-read=*/../x", "cannot follow a wildcard"),
    ("--allow-write=~/.local/share/hedgerow", "cannot be made writable")])
def test_rules_that_cannot_hold_stop_the_run(user, flag, message):
    user.mkdir("~/.local/share/hedgerow")
    assert message in refused(user, flag)


def test_an_absent_grant_is_reported(user):
    result = expect(user, READ_ONLY, "--allow-write", "~/absent", works=["true"], fails=["mkdir ~/absent"])
    assert "does not exist" in result.stderr


def test_root_reads_only_what_anyone_may_outside_its_grants(root):
    closed = root.mkdir("/home/closed")
    secret = root.write(closed / "secret", "secret\n")
    private = root.write("/home/private-file", "secret\n", 0o600)
    closed.chmod(0o700)
    expect(root, *WHOLE_HOST, cwd=root.mkdir(closed / "a/work"), works=[write("made"), 'test "$(id -u)" = 0'],
           fails=[read("/etc/shadow"), read(secret), read(private)])
    expect(root, *WHOLE_HOST, "--allow-read", private, works=[read(private)], fails=[write(private)])
    shutil.rmtree(closed)
    private.unlink()


def test_root_on_a_file_system_without_idmaps_gets_a_remedy(root):
    with mounted("/tmp/ram", "mode=755", "ramfs"):
        assert "ordinary user" in refused(root, cwd="/tmp/ram")


def test_root_starts_although_its_home_cannot_be_idmapped(root):
    key = root.write("~/.ssh/key", "key\n")
    with mounted(root.home / "ram", "mode=755", "ramfs"):
        expect(root, READ_ONLY, works=[write("made"), "mkdir ~/.cache/new"], fails=[read(key)])


@pytest.mark.parametrize("where", [["--"], ["-v", ".:/work", "--rootfs", "../rootfs"]], ids=["host", "image"])
@pytest.mark.parametrize("memfd", [False, True])
def test_an_audit_log_on_a_file_with_no_name_leaves_no_namesake(anyone, where, memfd):
    with anyone.acting():
        shutil.copy(shutil.which("busybox"), anyone.mkdir("~/rootfs/bin"))
        fd = os.memfd_create("log") if memfd else os.open(anyone.path("log"), os.O_RDWR | os.O_CREAT, 0o600)
    anyone.path("log").unlink(missing_ok=True)
    with open(fd) as log:
        result = anyone.hedgerow("run", "--allow=ok.test", f"--audit-log=/dev/fd/{fd}", *where, "busybox",
                                 "nslookup", "no.test", pass_fds=[fd])
        assert '"no.test"' in log.read(), result.stderr
    assert listing(anyone.workspace) == []


def test_an_audit_log_on_a_socket_is_refused_with_the_cause(user):
    """systemd and node give a child sockets for its output."""
    ours, theirs = socket.socketpair()
    flags = ["--allow=ok.test", "--audit-log=/dev/stdout"]
    with ours, theirs:
        result = user.sandbox("true", *flags, stdout=theirs)
    assert result.returncode == 125 and "is a socket" in result.stderr
    assert '"no.test"' in user.sandbox("getent hosts no.test", *flags).stdout


def test_nested_sandboxes_keep_the_outer_rules(user):
    key = user.write("~/.ssh/key", "key\n")
    user.write(".mcp.json", "{}\n")
    inner = "hedgerow run --allow-read ~/.ssh --allow-write .mcp.json -- sh -c"
    bwrap = "bwrap --unshare-all --bind / / --proc /proc --dev /dev sh -c"
    expect(user, "--nested", works=[f"{tool} '{write('made')}'" for tool in (inner, bwrap)],
           fails=[f"{tool} '{read(key)}'" for tool in (inner, bwrap)])
    for tool in (inner, bwrap):
        result = expect(user, "--nested", works=[f"{tool} '{write('.mcp.json')}'"])
        assert "held:" in result.stderr and user.path(".mcp.json").read_text() == "{}\n"


def test_git_works_in_a_nested_sandbox(user):
    make_repository(user)
    bwrap = "bwrap --unshare-all --bind / / --proc /proc --dev /dev"
    expect(user, "--nested", works=["hedgerow run -- git config user.name B",
           f"{bwrap} git config user.email b@ok.test", "hedgerow run -- git config core.pager x",
                                    "bwrap --unshare-all --ro-bind / / --dev /dev git config user.name"])
    settings = user.path(".git/config").read_text()
    assert "name = B" in settings and "b@ok.test" in settings and "pager" not in settings
