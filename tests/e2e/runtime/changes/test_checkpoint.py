"""A snapshot before the command, and undo."""
import os
import shutil
import subprocess

import pytest
from support.changes import files, make_project, records, run, state
from support.files import Shell, held, make_repository, on_host, refused
from testhost import layout, wait_until
from testhost.images import busybox

WORK = "echo more >> README; echo new > new; git add README new; git commit -qm second"


@pytest.mark.parametrize("damage", [
    "rm -rf ./* ./.[!.]* || true",
    "git reset -q --hard; git clean -qfdx; git stash clear; git branch -qD side; git gc -q --prune=now",
    f"git switch -qc topic; {WORK}; git tag -d v1; rm link; mkdir link; rm -r src; ln -s / src",
    "chmod -R u+w .git/objects; for f in .git/objects/??/*; do echo > $f; done; echo > .env; chmod 0 .env src empty",
    "git init -q inner; cd inner; git commit -qm inner --allow-empty",
])
def test_undo_brings_everything_back(anyone, damage):
    make_project(anyone)
    before = state(anyone)
    assert "next: hedgerow diff, or hedgerow undo" in run(anyone, "checkpoint", damage).stderr
    anyone.hedgerow("undo", check=True)
    assert state(anyone) == before


def test_the_agents_presets_take_one_and_do_not_lower_a_review(user):
    user.write("file", "kept\n")
    for flags in (["--preset=claude"], ["--preset=codex"]):
        user.sandbox("rm file", *flags, check=True)
        user.hedgerow("undo", check=True)
    review = user.write("~/review.yaml", "filesystem: {changes: review}")
    user.sandbox("rm file", "--policy", review, "--preset=claude", check=True)
    assert user.path("file").read_text() == "kept\n"


def test_a_live_run_and_one_that_changes_nothing_keep_no_record(user):
    make_repository(user)
    user.sandbox("echo > new", check=True)
    assert run(user, "checkpoint", "git status").stderr == "" and records(user) == []
    assert "no run has left a snapshot" in user.hedgerow("undo").stderr


def test_an_undo_can_be_repeated_and_taken_back(user):
    make_project(user)
    before = state(user)
    run(user, "checkpoint", WORK + "; rm .env")
    after = state(user)
    for verb, wanted in [("undo", before), ("undo", before), ("apply", after), ("apply", after), ("undo", before)]:
        user.hedgerow(verb, check=True)
        assert state(user) == wanted


def test_later_changes_are_left_alone_and_named(user):
    make_project(user)
    run(user, "checkpoint", "echo run > README; echo run > untracked; mkdir made; echo run > made/file")
    for name in ("README", "made/mine"):
        user.write(name, "mine\n")
    result = user.hedgerow("undo")
    assert result.returncode == 1 and "README: left alone" in result.stderr and "made: left alone" in result.stderr
    assert on_host(user, "cat README made/* untracked") == "mine\nmine\nloose\n"


@pytest.mark.parametrize("first", [WORK, "git switch -qc topic; " + WORK, "rm -rf .git/refs/heads/*; " + WORK])
def test_a_later_commit_survives(user, first):
    make_project(user)
    run(user, "checkpoint", first)
    log = on_host(user, "echo mine > mine; git add mine; git commit -qm mine; git log; git ls-files -s")
    assert ".git/HEAD: left alone" in user.hedgerow("undo").stderr
    assert on_host(user, "git fsck --no-dangling; git log; git ls-files -s") == log


def test_a_new_repository_that_the_user_has_used_stays(user):
    run(user, "checkpoint", "git init -q; git commit -qm one --allow-empty")
    log = on_host(user, "git commit -qm two --allow-empty; git log")
    assert ".git: left alone" in user.hedgerow("undo").stderr
    assert on_host(user, "git fsck; git log") == log


def test_gits_housekeeping_is_no_change(user):
    make_project(user)
    on_host(user, "git stash clear; git switch -q side; git commit -qm only-here; git switch -q main")
    before = state(user)
    run(user, "checkpoint", f"git branch -qD side; {WORK}")
    on_host(user, "touch README; git status; git reflog expire --expire=all --all; git gc -q --prune=now")
    user.hedgerow("undo", check=True)
    assert state(user) == before


def test_ignore_rules_are_those_of_the_start(user):
    user.write("built/tracked", "one\n")
    make_repository(user)
    user.write(".gitignore", "node_modules/\r\n/built\r\n**/deep/cache\n")
    for name in ("node_modules/big", "a/deep/cache/big", "a/built/file"):
        user.write(name, "one\n")
    result = run(user, "checkpoint", "echo '*' > .gitignore; rm -r node_modules a built; mkdir hid; echo > hid/den")
    assert "undo cannot bring these back: a/deep/cache, node_modules\n" in result.stderr
    assert user.hedgerow("undo").returncode == 1
    assert on_host(user, "find a built -type f; test ! -e hid") == "a/built/file\nbuilt/tracked\n"


@pytest.mark.parametrize("rules", [
    "a\n!b/a\n", "/a/*/\n", "**/b/c\n", "a/**/c\n", "b/**\n!b/a\n", "[ab]/?  \n", "*\n!*/\n", "# a\n\\a/b\n",
    "\ufeffc\r\n",
])
def test_the_folders_left_out_are_those_that_git_ignores(user, rules):
    user.write(".gitignore", rules)
    user.write("c/.gitignore", "/b\n!a\n")
    names = [user.write(f"{one}/{two}/{three}/file", "") for one in "abc" for two in "abc" for three in "abc"]
    on_host(user, "git init -q")
    folders = "\n".join(str(name.parent) for name in names)
    ignored = user.run("git", "check-ignore", "--stdin", input=folders).stdout.split()
    run(user, "checkpoint", "find . -name file -delete; echo > new")
    assert user.hedgerow("undo").returncode == bool(ignored)
    assert [str(name.parent) for name in names if not name.exists()] == ignored


def test_the_snapshot_cannot_be_read_from_inside(user):
    user.write("~/.env", "needle\n")
    options = {"cwd": user.home}
    flags = ["--deny-read=.env", "--allow-write=.", "--home=read-only"]
    run(user, "checkpoint", "echo > work/new; ! grep -rq needle .", *flags, **options)
    assert on_host(user, "grep -rl needle .local/share/hedgerow/changes", **options)
    user.hedgerow("undo", check=True, **options)
    assert not user.path("new").exists()


def test_a_write_that_keeps_size_and_time_is_seen(user):
    user.write("file", "one\n")
    run(user, "checkpoint", "cp -p file /tmp/old; echo two > file; touch -r /tmp/old file")
    user.hedgerow("undo", check=True)
    assert user.path("file").read_text() == "one\n"


@pytest.mark.parametrize("layout, cwd", [("true", "src"), ("git worktree add -q ../linked", "~/linked")])
def test_a_git_folder_outside_the_workspace_is_included(user, layout, cwd):
    make_project(user)
    on_host(user, layout)
    before = state(user, cwd)
    run(user, "checkpoint", "echo new > new; git add new; git commit -qm second new", cwd=cwd)
    user.hedgerow("undo", cwd=cwd, check=True)
    assert state(user, cwd) == before


def test_an_interrupted_run_is_summed_up(user):
    terminal = user.terminal("hedgerow", "run", "--changes=checkpoint", "--", "sh", "-c", "echo > new; tr a-z A-Z")
    terminal.send("up\n")  # dash loses a signal that comes while it starts a program
    terminal.expect("UP")
    terminal.send("\x03")
    terminal.expect("files: 1 added")
    terminal.process.wait(20)


def test_a_killed_launcher_leaves_a_run_that_can_be_undone(user):
    user.write("file", "kept\n")
    shell = Shell(user, "--changes=checkpoint")
    assert shell.works("rm file")
    assert "-kept" in user.hedgerow("diff", check=True).stdout and "still in use" in user.hedgerow("undo").stderr
    shell.process.kill()
    shell.end()
    assert "was not recorded" in user.hedgerow("undo", check=True).stderr
    assert user.path("file").read_text() == "kept\n"


@pytest.mark.parametrize("account", ["user", "subuid_user", "root"])
def test_a_detached_images_volume(request, account):
    user = request.getfixturevalue(account)
    busybox(user)
    volume = user.write("~/volume/file", "kept\n").parent
    before = files(volume)
    script = "rm /v/file; mkdir -m 700 /v/new; echo > /v/new/file; chown -R 5:5 /v/new"
    user.hedgerow("run", "-d", "--name=job", "--changes=checkpoint", "-v", f"{volume}:/v", "busybox", "sh", "-c",
                  script, check=True)
    user.hedgerow("wait", "job", check=True)
    wait_until(lambda: user.hedgerow("undo", cwd=volume).returncode == 0, what="the run's end")
    assert files(volume) == before
    user.hedgerow("rm", "job", check=True)


def test_old_snapshots_go_and_an_open_review_stays(user):
    review = run(user, "review", "echo > reviewed").id
    for number in range(23):
        run(user, "checkpoint", f"yes {number} | head -c 200000 > file")
    kept = user.hedgerow("diff", "--list", check=True).stdout
    assert kept.count("checkpoint") == 20 and review in kept
    assert len(os.listdir(records(user)[0].parent / "packs")) <= 22
    user.hedgerow("undo", check=True)
    assert user.path("file").read_text().startswith("21\n")


def test_a_snapshot_past_the_limit_stops_the_run(user):
    os.truncate(user.write("data/huge", ""), 9 << 30)
    assert "more than 8 GiB; list the large folders in .gitignore" in refused(user, "--changes=checkpoint")
    assert records(user) == []
    user.write(".gitignore", "data\n")
    run(user, "checkpoint", "true")
    shutil.rmtree(user.path("data"))


def test_a_result_past_the_limit_can_still_be_undone(user):
    user.write("file", "kept\n")
    run(user, "checkpoint", "truncate -s 1T file other")
    user.hedgerow("undo", check=True)
    assert on_host(user, "cat *") == "kept\n"


@pytest.fixture(params=[256, 128], ids=["with birth times", "without"])
def disk(request, user):
    image = user.path("~/disk")
    subprocess.run(["mkfs.ext4", "-q", "-I", str(request.param), "-E", f"root_owner={user.uid}:{user.gid}", image,
                    "16M"], check=True, capture_output=True)
    layout.mount("-o", "loop", image, user.workspace)
    user.path("lost+found").rmdir()
    yield
    subprocess.run(["umount", "-l", user.workspace], check=True)


def test_undo_keeps_what_the_run_moved_out_of_an_ignored_folder(user, disk):
    user.write(".gitignore", "data/\nmore/\n")
    for name in ("data/file", "more/file", "src/file"):
        user.write(name, "mine\n")
    make_repository(user)
    on_host(user, "touch -d yesterday data data/file more/file")
    run(user, "checkpoint", "mv data renamed; mv more/file taken; mv src lib; touch -d tomorrow new")
    assert "renamed: left alone" in user.hedgerow("undo").stderr
    assert on_host(user, "cat renamed/file taken src/file; test ! -e lib; test ! -e new") == "mine\n" * 3


@pytest.mark.parametrize("step", ["rm -r data", "echo two > data/deep/file", "rm data/deep/file", "cat data/deep/file"])
def test_undo_names_an_ignored_folder_that_it_cannot_bring_back(user, step):
    user.write(".gitignore", "data/\nother/\n")
    for name in ("data/deep/file", "other/file"):
        user.write(name, "one\n")
    run(user, "checkpoint", f"{step}; echo > new")
    result, lost = user.hedgerow("undo"), not step.startswith("cat")
    assert result.returncode == lost and "other" not in result.stderr and not user.path("new").exists()
    assert ("data: changed or removed" in result.stderr, "undid run" in result.stderr) == (lost, not lost)


def test_a_run_that_only_empties_an_ignored_folder_says_so(user):
    user.write(".gitignore", "data/\n")
    user.write("data/file", "one\n")
    assert "pass over these: data\n" in run(user, "checkpoint", "rm data/file").stderr
    assert "data: changed or removed" in user.hedgerow("undo").stderr


@pytest.mark.parametrize("mode, cwd", [("checkpoint", "."), ("live", "."), ("checkpoint", "~/linked"), ("live", "src")])
def test_a_bare_undo_takes_back_nothing_of_a_run_beside_it(user, mode, cwd):
    make_project(user)
    on_host(user, "git worktree add -q ~/linked")
    before = state(user)
    first = Shell(user, f"--changes={mode}", cwd=cwd)
    name = f"run {records(user)[0].name}" if mode == "checkpoint" else "a run that kept no snapshot"
    second = Shell(user, "--changes=checkpoint")
    assert first.works("echo > a; git add a; git commit -qm a a") and second.works("echo > b")
    assert f"it overlapped {name}" in second.end()
    assert ("it overlapped run" in first.end()) == (mode == "checkpoint")
    after, result = state(user), user.hedgerow("undo")
    assert result.returncode == 125 and f"overlapped {name}" in result.stderr and state(user) == after
    by_path, whole = (remedy.split()[1:] for remedy in result.stderr.split("'")[1::2])
    user.hedgerow(*by_path[:-1], "b", check=True)
    assert not user.path("b").exists() and on_host(user, "git log -1 --format=%s a", cwd=cwd) == "a\n"
    assert "taken back too" in user.hedgerow(*whole, check=True).stderr and state(user) == before


def test_an_earlier_run_a_review_and_a_run_elsewhere_are_no_overlap(user):
    make_repository(user)
    run(user, "checkpoint", "echo > earlier")
    others = [Shell(user, "--changes=review"), Shell(user, "--changes=checkpoint", cwd=make_repository(user, "~/far"))]
    assert "overlapped" not in run(user, "checkpoint", "echo > new").stderr
    user.hedgerow("undo", check=True)
    assert user.path("earlier").exists() and not user.path("new").exists()
    assert [other.end() for other in others] == ["", ""]


def test_undo_says_why_a_new_folder_stays(user):
    make_project(user)
    user.sandbox("mkdir node_modules docs; echo > node_modules/a; echo > docs/new", "--changes=checkpoint", check=True)
    user.write("docs/mine", "since\n")
    told = user.hedgerow("undo", check=True).stderr
    assert "node_modules: left alone, as no snapshot holds an ignored folder; remove it" in told
    assert "docs: left alone, as it still holds files" in told and "lacks" not in told


def test_undo_names_the_held_changes_that_wait(user):
    make_repository(user)
    run(user, "checkpoint", "echo x > .git/hooks/pre-commit; echo > new")
    told = user.hedgerow("undo", check=True).stderr
    assert "still held, and not on the host: .git/hooks/pre-commit;" in told and held(user)
    user.hedgerow(*told.split()[-2:], check=True)
    assert not held(user) and "held" not in user.hedgerow("undo", check=True).stderr


BOOT_AT, SYNCED_AT = 16, 52


def reboot(record, unsynced=()):
    """Makes the trees those of an earlier boot."""
    for name in ("base", "result"):
        with open(record / name, "r+b") as tree:
            os.pwrite(tree.fileno(), b"0" * 36 + b"n" * (name in unsynced), BOOT_AT)


@pytest.mark.parametrize("unsynced", [[], ["result"]])
def test_a_synced_snapshot_outlasts_a_reboot(user, unsynced):
    user.write("file", "one\n")
    run(user, "checkpoint", "echo two > file")
    reboot(records(user)[0], unsynced)
    user.hedgerow("undo", check=True)
    assert user.path("file").read_text() == "one\n"


def test_a_torn_snapshot_is_neither_restored_nor_reused(user):
    user.write("file", "one\n")
    user.write("same", "kept\n")
    run(user, "checkpoint", "echo two > file")
    record = records(user)[0]
    reboot(record, ["base", "result"])
    for pack in record.parent.glob("packs/*"):
        pack.write_bytes(bytes(pack.stat().st_size))
    result = user.hedgerow("undo")
    assert result.returncode == 125 and "had reached the disk" in result.stderr
    run(user, "checkpoint", "rm file same")
    user.hedgerow("undo", check=True)
    assert on_host(user, "cat file same") == "two\nkept\n"
    user.hedgerow("discard", record.name, check=True)


@pytest.mark.parametrize("mode, tree", [("checkpoint", "base"), ("review", "copied")])
def test_the_snapshot_is_synced_while_the_command_runs(anyone, mode, tree):
    make_repository(anyone)
    earlier = set(records(anyone))
    shell = Shell(anyone, f"--changes={mode}")
    record, = set(records(anyone)) - earlier
    wait_until(lambda: (record / tree).read_bytes()[SYNCED_AT:][:1] == b"y", what="the sync")
    assert shell.end() == ""


def test_refs_that_the_snapshot_could_not_read_are_not_removed(user):
    make_repository(user)
    on_host(user, "git branch side; git pack-refs --all")
    refs = user.path(".git/packed-refs")
    os.chown(refs, 0, 0)
    refs.chmod(0o600)
    run(user, "checkpoint", "rm -f .git/packed-refs; git init -q; echo > new; "
        f"echo '{refs.read_text()}' | grep . > .git/packed-refs")
    assert "could not be read" in user.hedgerow("undo").stderr and not user.path("new").exists()
    on_host(user, "git rev-parse main side")
