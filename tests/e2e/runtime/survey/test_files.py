"""Path rules, the home folder and the system's folders, on the host's root."""
import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support.files import (WHOLE_HOST, Shell, expect, grants_tmpfs, listing, make_repository,
                           mounted, policy, held, read, refused, write)
from testhost import wait_until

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


def test_credential_stores_are_hidden_until_granted(anyone):
    secrets = [anyone.write(f"~/{name}", "secret\n") for name in
               (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", "moved/gh/hosts.yml",
                ".claude.json", ".cache/huggingface/token", ".local/share/hedgerow/state")]
    if anyone.uid == 0:
        secrets[-1] = anyone.write("/var/lib/hedgerow/state", "secret\n")
    known = anyone.write("~/.ssh/known_hosts", "known\n")
    env = {"XDG_CONFIG_HOME": anyone.path("~/moved")}
    expect(anyone, READ_ONLY, "--allow-read", "~/.ssh/known_hosts", env=env, works=[read(known)],
           fails=[*map(read, secrets), write(known), write(known.parent / "config")])
    expect(anyone, READ_ONLY, "--allow-read", "~/.ssh", "--allow-read", secrets[-1], works=[read(secrets[0])],
           fails=[read(secrets[1]), read(secrets[-1])])


def test_another_home_variable_leaves_the_accounts_keys_hidden(user):
    key, note = user.write("~/.ssh/key", "key\n"), user.write("~/note", "note\n")
    expect(user, *WHOLE_HOST, env={"HOME": user.mkdir("~/other")}, works=[read(note)], fails=[read(key)])


def test_the_accounts_keys_stay_hidden_behind_a_closed_folder(user):
    key, outer = user.write("outer/home/.ssh/key", "key\n"), user.path("outer")
    note, env = user.write("note", "note\n"), {"HOME": user.mkdir("~/other")}
    accounts = Path("/etc/passwd")
    before = accounts.read_text()
    try:
        accounts.write_text(before.replace(f":{user.home}:", f":{outer}/home:"))
        expect(user, "--allow-write=.", env=env, works=[read(note), "chmod 0 outer"], fails=[read(key)])
        expect(user, "--allow-write=.", env=env, works=[read(note)], fails=[f"chmod 700 outer; {read(key)}"])
    finally:
        accounts.write_text(before)


def test_a_second_mount_of_the_home_hides_the_same(user):
    for name in (".ssh/key", "note", "private/file"):
        user.write(f"~/{name}", "x\n")
    with mounted("/home/again", "bind", str(user.home)):
        expect(user, *WHOLE_HOST, "--deny-read=~/private", works=[read("/home/again/note")],
               fails=[read("/home/again/.ssh/key"), read("/home/again/private/file")])


def test_a_second_mount_that_is_granted_protects_the_same(user):
    make_repository(user)
    names = [".bashrc", "locked/file", "policy.yaml"]
    for name in names[:2]:
        user.write(f"~/{name}", "x\n")
    with mounted("/home/again", "bind", str(user.home)):
        expect(user, *WHOLE_HOST, *
               policy(user, filesystem={"allow_write": ["/home/again"],
                                        "deny_write": ["~/locked"]}),
               works=[write("/home/again/note"),
                      write("/home/again/.zshenv"),
                      "mkdir /home/again/.aws"],
               holds=["/home/again/work/.git/config"], fails=[write(f"/home/again/{name}") for name in names])
    assert user.path("~/note").exists() and len(held(user)) == 3


@pytest.mark.parametrize("second", ["/home/again", "/home/later"])
def test_a_hidden_folder_made_through_a_second_mount_is_moved_during_the_run(user, second):
    with mounted(second, "bind", str(user.home)):
        result = user.sandbox(f"mkdir {second}/.aws; while [ -e {second}/.aws ]; do sleep 0.01; done; echo on",
                              "--allow-write", second)
    assert (result.stdout, len(held(user))) == ("on\n", 1), result.stderr


def test_a_cache_that_links_into_a_credential_store_shows_nothing(user):
    token, module = user.write("~/.aws/sso/token", "token\n"), user.write("~/modules/module", "module\n")
    (user.mkdir("~/go") / "pkg").symlink_to(token.parent)
    user.path("~/.npm").symlink_to(module.parent)
    expect(user, READ_ONLY, works=[read(module), write(module)], fails=[read(token)])


@pytest.mark.parametrize("mode", [0o755, 0o700], ids=oct)
def test_root_with_another_users_home_has_caches_and_makes_none(root, user, mode):
    user.write("~/.cache/tool/old", "old\n")
    user.home.chmod(mode)
    expect(root, READ_ONLY, env={"HOME": user.home}, works=["mkdir -p ~/.cache/tool/new"])
    assert listing(user.home) == [".cache", ".cache/tool", ".cache/tool/old", "work"]


def test_caches_are_writable_in_a_bundle(anyone):
    old = anyone.write("~/.cache/tool/old", "old\n")
    bundle = f"/home/shared/bundle-{anyone.name}"
    os.mkdir(bundle)
    os.chown(bundle, anyone.uid, anyone.gid)
    anyone.hedgerow("spec", "--bundle", bundle, READ_ONLY, "--", "sh", "-ec",
                    f"mkdir -p {old.parent}/new; {write(old)}", check=True)
    anyone.run("hedgerow-oci", "run", "--bundle", bundle, "box", check=True)
    assert old.read_text() == "old\n"
    shutil.rmtree(bundle)


def test_caches_are_scratch_space(anyone):
    old = anyone.write("~/.cache/tool/old", "old\n")
    expect(anyone, READ_ONLY, works=[read(old), write(old),
           f"grep -q changed {old}", "mkdir -p ~/.npm/new ~/.cache/new"])
    assert old.read_text() == "old\n"
    assert (listing(anyone.path("~/.cache")), listing(anyone.path("~/.npm"))) == (["tool", "tool/old"], [])


def test_a_denied_home_keeps_its_caches_hidden(user):
    cached = user.write("~/.cache/old", "old\n")
    expect(user, READ_ONLY, "--deny-read", "~", works=[write("made")], fails=[read(cached)])


def test_scratch_home(anyone):
    note, key = anyone.write("~/note", "note\n"), anyone.write("~/.ssh/key", "key\n")
    expect(anyone, *policy(anyone, filesystem={"home": "scratch"}),
           works=[read(note), write(note), "mkdir ~/new", write("kept")], fails=[read(key)])
    assert note.read_text() == "note\n" and not anyone.path("~/new").exists() and anyone.path("kept").exists()


def test_scratch_home_with_a_mount_inside_names_the_remedy(user):
    with mounted(user.home / "disk", "mode=755"):
        assert "home: empty" in refused(user, *policy(user, filesystem={"home": "scratch"}))


def test_empty_home(anyone):
    note = anyone.write("~/note", "note\n")
    anyone.write("~/dotfiles/gitconfig", "[user]\nname = A\n")
    anyone.path("~/.gitconfig").symlink_to("dotfiles/gitconfig")
    expect(anyone, *policy(anyone, filesystem={"home": "empty", "allow_read": ["~/.gitconfig"]}),
           works=["mkdir ~/new", write("kept"), "git config user.name"], fails=[read(note)])
    assert not anyone.path("~/new").exists() and anyone.path("kept").exists()


@pytest.mark.parametrize("cwd", ["~/", "/"])
def test_a_workspace_that_holds_the_home_needs_a_grant(user, cwd):
    assert f"--allow-write {user.path(cwd)}" in refused(user, cwd=cwd)
    rc, key = user.write("~/.zshenv", "rc\n"), user.write("~/.ssh/key", "key\n")
    expect(user, "--allow-write", ".", cwd=cwd, works=[write(user.home / "made")],
           fails=[write(rc), read(key), "mv ~/.ssh ~/x", "mv ~/.local ~/y"])


def test_the_whole_host_can_be_denied(user):
    shown = [f"--allow-read={path}" for path in ("/usr", "/bin", "/lib", "/lib64")]
    expect(user, "--deny-read", "/", *shown, works=[write("made")], fails=[read("/etc/passwd"), write("/new")])


def test_dotfiles_that_are_links(user):
    key = user.write("~/dotfiles/ssh/key", "key\n")
    rc = user.write("stow/bashrc", "rc\n")
    for name, target in [(".ssh", "dotfiles/ssh"), (".aws", "nowhere/aws"), (".netrc", ".netrc"),
                         (".gnupg", ".kube"), (".kube", ".gnupg"), (".bashrc", "work/stow/bashrc")]:
        user.path(f"~/{name}").symlink_to(target)
    expect(user, READ_ONLY, works=[read(rc), write("stow/other")],
           fails=[read(key), read(user.path("~/.ssh/key")), write(rc), "mv stow moved"])


def test_a_home_reached_through_a_link(user):
    link = user.mkdir("/tmp/links") / "home"
    link.symlink_to(user.home)
    user.write("~/private/file", "secret\n")
    user.write("~/note", "note\n")
    expect(user, READ_ONLY, "--deny-read", "~/private", env={"HOME": link}, works=[read(link / "note")],
           fails=[read(link / "private/file"), read(user.home / "private/file")])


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
    on_host, token = anyone.write("~/.claude.json", "host\n"), {"ANTHROPIC_API_KEY": None}
    expect(anyone, READ_ONLY, "--preset", "claude", env=token, fails=[read(on_host), write(on_host)],
           works=['cd "$CLAUDE_CONFIG_DIR" && mkdir c.lock && echo saved > c.tmp && mv c.tmp c.json && '
                  'rmdir c.lock'])
    expect(anyone, READ_ONLY, "--preset", "claude", env=token, works=['grep -q saved "$CLAUDE_CONFIG_DIR/c.json"'])
    expect(anyone, READ_ONLY, fails=["grep -rq saved ~/.local/state"])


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
    """The test host's /etc is an overlay, which rules out another, as Docker's does. A copy is an ordinary one."""
    with contextlib.ExitStack() as stack:
        if request.param == "overlay":
            copy = stack.enter_context(mounted("/tmp/etc", "mode=755"))
            subprocess.run(["cp", "-a", "/etc/.", copy], check=True)
            subprocess.run(["mount", "--bind", copy, "/etc"], check=True)
            stack.callback(subprocess.run, ["umount", "-l", "/etc"], check=True)
        yield request.param


def test_ssh_accepts_roots_included_files(anyone, root, etc):
    included = root.write("/etc/ssh/ssh_config.d/port.conf", "Port 2200\nInclude more/*\n")
    nested = root.write("/etc/ssh/more/user", "User nested\n")
    try:
        expect(anyone, works=["ssh -G x | grep -qx 'port 2200'", "ssh -G x | grep -qx 'user nested'"])
    finally:
        included.unlink()
        nested.unlink()


@pytest.mark.parametrize("target", ["/run/resolver/resolv.conf", "/nowhere/resolv.conf"])
def test_resolv_conf_may_be_a_link(user, root, etc, target):
    root.write("/run/resolver/resolv.conf", "# the host's\n")
    os.unlink("/etc/resolv.conf")
    os.symlink(target, "/etc/resolv.conf")
    try:
        expect(user, "--allow", "ok.test", works=["getent hosts ok.test"],
               fails=["grep -q \"host's\" /etc/resolv.conf"])
        assert os.readlink("/etc/resolv.conf") == target
    finally:
        os.unlink("/etc/resolv.conf")


def test_resolv_conf_may_be_replaced_during_the_run(user, root, etc):
    shell = Shell(user, "--allow", "ok.test")
    root.write("/etc/resolv.new", "# the host's\n").rename("/etc/resolv.conf")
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


@pytest.mark.parametrize("denial, use", [("--deny-read", read), ("--deny-write", write)])
def test_a_grant_below_a_folder_that_cannot_be_listed_does_not_escape_a_pattern(user, denial, use):
    user.write("outer/inner/.env", "secret\n")
    flags = [f"{denial}=**/.env", "--allow-write=outer/inner"]
    expect(user, *flags, works=[write("outer/inner/new")], fails=[use("outer/inner/.env")])
    user.path("outer").chmod(0o300)
    assert "outer cannot be listed" in refused(user, *flags)


@pytest.mark.parametrize("granted, name, use", [("~/.config", "gh/hosts.yml", read), ("~/project", ".git", write)])
def test_a_granted_folder_that_an_earlier_command_closed_stops_the_run(user, granted, name, use):
    path, flag = user.write(f"{granted}/{name}", "secret\n"), f"--allow-write={granted}"
    expect(user, flag, works=[write(user.path(granted) / "new")], fails=[use(path)])
    expect(user, flag, works=[f"chmod 0 {granted}"])
    result = user.sandbox(f"chmod 700 {granted}; {use(path)}", flag)
    assert result.returncode == 125 and f"{user.path(granted)} is closed" in result.stderr


def test_a_closed_folder_that_is_granted_for_reading_stops_a_nested_run(user):
    """In a user namespace of its own, the command is not bound by the modes of its files."""
    token, flags = user.write("~/.config/gh/hosts.yml", "secret\n"), ["--nested", "--allow-read=~/.config"]
    expect(user, *flags, works=["unshare -Ur true"], fails=[f"unshare -Ur {read(token)}"])
    user.path("~/.config").chmod(0)
    result = user.sandbox(f"unshare -Ur {read(token)}", *flags)
    assert result.returncode == 125 and ".config is closed" in result.stderr


def test_a_second_mount_below_a_folder_that_an_earlier_command_closed_stops_the_run(user):
    key, twin = user.write("~/.ssh/key", "key\n"), user.mkdir("outer") / "twin"
    with mounted(str(twin), "bind", str(key.parent)):
        expect(user, fails=[read(twin / "key")])
        expect(user, works=["chmod 0 outer"])
        result = user.sandbox(f"chmod 700 outer; {read(twin / 'key')}")
        assert result.returncode == 125 and f"{twin.parent} is closed" in result.stderr


def test_an_untrusted_env_file_cannot_be_turned_into_a_link_to_a_hidden_file(user):
    hidden, flag = user.write("~/.hermes/.env", "TICKET=hidden\n"), "--untrusted-env-file=ticket.env"
    user.path("~/outside.env").symlink_to(user.write("ticket.env", "TICKET=7\n"))
    expect(user, "--untrusted-env-file", user.path("~/outside.env"), works=["test $TICKET = 7"])
    assert user.sandbox("echo $TICKET", "--untrusted-env-file=/dev/stdin", input="TICKET=8\n").stdout == "8\n"
    expect(user, flag, works=["test $TICKET = 7", f"ln -sf {hidden} ticket.env"], fails=[read(hidden)])
    result = user.sandbox("echo $TICKET", flag)
    assert (result.returncode, result.stdout) == (125, "") and "ticket.env is a link" in result.stderr


@pytest.mark.parametrize("flag, content", [("--policy", "version: 1"), ("--env-file", "A=1"), ("--skill", "text")])
def test_an_input_cannot_be_swapped_by_a_link_before_its_two_dots(user, flag, content):
    user.write("input", f"{content}\n")
    user.mkdir("scripts")
    expect(user, flag, "scripts/../input", fails=[write("input")],
           works=["mkdir -p own/below; cp input own; rmdir scripts; ln -s own/below scripts"])
    assert "follows a link" in refused(user, flag, "scripts/../input")
    user.path("input").unlink()
    expect(user, flag, "scripts/../input", works=[write("other")], fails=[write("own/input"), "rm scripts"])


def test_a_policy_behind_a_folder_that_an_earlier_command_closed_stops_the_run(user):
    path = user.write("outer/inner/p.yaml", f"filesystem: {{workspace: {user.workspace}}}\n")
    expect(user, "--policy=p.yaml", cwd=path.parent, works=[write("other")], fails=[write(path)])
    run = f"chmod 0 ..; hedgerow run --policy=p.yaml -w / -- sh -c 'chmod 700 {path.parent.parent}; {write(path)}'"
    result = user.run("sh", "-c", run, cwd=path.parent)
    assert result.returncode == 125 and "resolve the policy" in result.stderr, (result, path.read_text())


def test_a_policy_whose_real_path_is_too_long_to_protect_stops_the_run(user):
    half = "/".join(["x" * 250] * 9)
    user.run("sh", "-ec", f"mkdir -p {half}; ln -s {half} a; mkdir -p a/{half}; ln -s {half} a/b; "
                          "echo 'version: 1' | tee a/p.yaml > a/b/p.yaml", check=True)
    try:
        expect(user, "--policy=a/p.yaml", works=[write("other")], fails=[write("a/p.yaml")])
        assert "too long" in refused(user, "--policy=a/b/p.yaml")
    finally:
        user.run("rm", "-r", "x" * 250, check=True)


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
    expect(user, "--nested", works=["hedgerow run -- git config user.name B", f"{bwrap} git config user.email b@ok.test",
                                    "hedgerow run -- git config core.pager x"])
    settings = user.path(".git/config").read_text()
    assert "name = B" in settings and "b@ok.test" in settings and "pager" not in settings
