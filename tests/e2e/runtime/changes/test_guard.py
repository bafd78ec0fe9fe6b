"""Protected paths that are absent at the start, or that the host replaces during the run."""
import os
import signal

import pytest
from support.files import (Shell, expect, guard_of, listing, make_repository, on_host, held, read,
                           stopped_guard, write)
from testhost import wait_until


def test_absent_protected_paths_leave_no_trace(anyone):
    make_repository(anyone)
    before = listing(anyone.workspace)
    shell = Shell(anyone, "--deny-write", "absent/deep", "--deny-read", ".env")
    assert listing(anyone.workspace) == before
    assert shell.works('test "$(ls -A | xargs)" = ".git README"')
    shell.process.kill()
    shell.end()
    assert listing(anyone.workspace) == before
    expect(anyone, works=["git add -A", 'test -z "$(git status --porcelain)"'])


@pytest.mark.parametrize("plant, path", [
    ("echo planted > .mcp.json", ".mcp.json"),
    ("mkdir -p .claude/commands && echo planted > .claude/commands/x", ".claude/commands/x"),
    ("mkdir d && echo planted > d/settings.json && mv d .claude", ".claude/settings.json"),
    ("mkdir d && echo planted > d/settings.json && ln -s d .claude", ".claude"),
    ("ln -s README .mcp.json", ".mcp.json"),
    ("echo planted > .mcp.json; chmod 0 .", ".mcp.json"),
    ("mkdir -p named/by && echo planted > named/by/policy", "named/by/policy"),
    ("mkdir -p a/b && echo planted > a/b/new.lock", "a/b/new.lock"),
])
def test_a_protected_path_that_appears_is_held(anyone, plant, path):
    result = anyone.sandbox(f"echo kept > kept; {plant}", "--deny-write=named/by/policy",
                            "--deny-write=**/*.lock")
    assert not os.path.lexists(anyone.path(path)) and anyone.path("kept").exists()
    assert list(held(anyone)) == [anyone.path(path)] and f"hedgerow: held: {anyone.path(path)} " in result.stderr
    assert ("--deny-write denies" in result.stderr) == path.endswith(".lock")


@pytest.mark.parametrize("pattern, link", [("ci/*.yml", "ci"), ("**/ci/job.yml", "a/ci")])
def test_a_new_link_cannot_carry_a_match_of_a_pattern(user, pattern, link):
    user.mkdir("old").joinpath("ci").symlink_to("elsewhere")
    result = user.sandbox(f"mkdir a d; echo planted > d/job.yml; ln -s d other; ln -s $PWD/d {link}",
                          f"--deny-write={pattern}")
    assert not os.path.lexists(user.path(link)) and "held:" in result.stderr
    assert user.path("other").is_symlink() and user.path("old/ci").is_symlink()


def test_it_is_moved_at_once_and_each_time(user):
    shell = Shell(user)
    for count in (1, 2, 3):
        assert shell.works(f"echo {count} > .mcp.json")
        wait_until(lambda: not user.path(".mcp.json").exists(), what="the guard")
    assert shell.end().count("held:") == 3
    new, = held(user).values()
    assert sorted(path.read_text() for path in [new, *new.parents[2].glob("earlier/*/new")]) == ["1\n", "2\n", "3\n"]


def test_a_grant_lifts_the_protection(user):
    result = expect(user, "--allow-write", ".mcp.json", works=[write(".mcp.json")])
    assert user.path(".mcp.json").exists() and result.stderr == ""


def test_existing_startup_files_are_protected_also_in_granted_folders(anyone):
    names = [".mcp.json", ".vscode/tasks.json", ".claude/settings.team.json", "~/granted/mise.toml", "target"]
    paths = [anyone.write(name, "kept\n") for name in names]
    anyone.path("mise.toml").symlink_to("target")
    expect(anyone, "--allow-write", "~/granted", works=[*map(read, paths), write("notes")], holds=names,
           fails=["rm mise.toml", "mv .claude moved"])


def test_the_sweep_happens_after_the_launcher_is_killed(anyone):
    shell = Shell(anyone)
    with stopped_guard(shell.process):
        assert shell.works(write(".mcp.json"))
        os.killpg(shell.process.pid, signal.SIGKILL)
        shell.process.wait()
        assert anyone.path(".mcp.json").exists()
    assert "held:" in shell.end()
    assert listing(anyone.workspace) == []


def test_the_run_ends_if_the_guard_dies(user):
    shell = Shell(user)
    os.kill(guard_of(shell.process), signal.SIGKILL)
    assert shell.process.wait(30) != 0


def test_a_change_is_held_across_file_systems(user):
    elsewhere = user.mkdir("/dev/shm/elsewhere")
    user.sandbox("mkdir -p d/a; echo planted > d/a/f; ln -s /etc/passwd d/l; mv d .vscode",
                 cwd=elsewhere)
    assert held(user)[elsewhere / ".vscode/a/f"].read_text() == "planted\n"
    assert os.readlink(held(user)[elsewhere / ".vscode/l"]) == "/etc/passwd"
    elsewhere.rmdir()


def test_without_a_data_folder_the_name_still_goes(user):
    user.write("~/.local", "not a folder")
    result = user.sandbox(write(".mcp.json"), "--home=empty")
    left, = listing(user.workspace)
    assert left.startswith("hedgerow-held-") and left in result.stderr


def test_a_command_that_keeps_planting_is_stopped(user):
    result = user.sandbox("while :; do echo planted > .mcp.json; done")
    assert result.returncode != 0 and "stopping the command: it keeps" in result.stderr
    assert listing(user.workspace) == []


def test_the_guard_polls_when_inotify_is_used_up(user):
    script = ("echo 0 > /proc/sys/user/max_inotify_instances; exec hedgerow run -- sh -c "
              "'sleep 0.1; echo x > .mcp.json; while [ -e .mcp.json ]; do sleep 0.01; done'")
    result = user.run("unshare", "-Ur", "sh", "-ec", script)
    assert result.returncode == 0 and "held:" in result.stderr, result.stderr


def test_twenty_guards_in_one_workspace(user):
    make_repository(user)
    shells = [Shell(user) for _ in range(20)]
    assert shells[0].works(write(".mcp.json"))
    told = "".join(shell.end() for shell in shells)
    assert [shell.process.returncode for shell in shells] == [0] * 20
    assert told.count("hedgerow:") == len(held(user)) == 1


def test_a_secret_that_the_host_replaces_or_creates_is_hidden_again(anyone):
    anyone.write("~/.netrc", "old\n")
    shell = Shell(anyone, "--home=read-only")
    on_host(anyone, "cd; echo new > n; mv n .netrc; mkdir .aws .config .config/gh; "
                    "echo new | tee .aws/credentials .config/gh/hosts.yml note")
    wait_until(lambda: not shell.works("grep -rqs new ~/.netrc ~/.aws ~/.config"), what="the masks")
    assert shell.works("grep -q new ~/note")
    assert ".netrc was replaced from outside" in shell.end()


def test_with_nesting_a_replaced_file_is_not_taken_for_the_hosts(user):
    user.write("locked", "old\n")
    shell = Shell(user, "--nested", "--deny-write=locked")
    on_host(user, "echo new > draft; mv draft locked")
    assert "held:" in shell.end()
    assert held(user)[user.path("locked")].read_text() == "new\n"


@pytest.mark.parametrize("make, fill", [("touch .codex", ".codex"), ("mkdir -p .codex", ".codex/config.toml")])
def test_with_nesting_an_empty_mount_point_may_stay_until_it_is_filled(user, make, fill):
    shell = Shell(user, "--nested")
    assert shell.works(f"{make}; echo x > .mcp.json")
    wait_until(lambda: held(user), what="the guard")
    assert listing(user.workspace) == [".codex"]
    assert shell.works(write(fill))
    wait_until(lambda: not user.path(fill).exists(), what="the guard")
    assert shell.works(make)
    assert shell.end().count("hedgerow:") == 2 and listing(user.workspace) == []


def test_what_a_nested_namespace_does_to_mount_points_is_undone_or_reported(user):
    """The kernel lets a mount point be renamed from a namespace in which it is none."""
    make_repository(user)
    user.write(".mcp.json", "old\n")
    user.write("swap.py", """
import ctypes, os
libc = ctypes.CDLL(None)
outer = os.open(".", os.O_PATH)
assert libc.unshare(0x10020000) == 0 and libc.mount(b"/dev/shm", b"/tmp", None, 0x1000, None) == 0
os.chdir("/tmp")
assert libc.pivot_root(b".", b".") == 0 and libc.umount2(b".", 2) == 0
os.rename("secret", "moved", src_dir_fd=outer, dst_dir_fd=outer)
for name, text in [(".mcp.json", b"planted"), (".git/config", b"[core]\\nfsmonitor = planted")]:
    os.write(os.open(name + "~", os.O_WRONLY | os.O_CREAT, 0o644, dir_fd=outer), text)
    os.rename(name + "~", name, src_dir_fd=outer, dst_dir_fd=outer)
""")
    user.write("secret", "secret\n")
    result = user.sandbox("python3 swap.py", "--nested", "--deny-read=secret")
    assert len(held(user)) == 2 and "secret is protected, yet was moved" in result.stderr, result.stderr
    assert user.path(".mcp.json").read_text() == "old\n" and "planted" not in user.path(".git/config").read_text()


def test_runs_start_and_go_on_while_the_host_rewrites_git_settings(user):
    make_repository(user)
    shell = Shell(user)
    writer = user.popen("sh", "-c", "for i in $(seq 2000); do git config branch.b.merge $i; "
                                    "[ ! -e stop ] || break; done")
    results = [user.sandbox("git status > /dev/null") for _ in range(20)]
    user.write("stop", "")
    writer.communicate()
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 20
    assert shell.works("true") and shell.end() == "" and not held(user)
