"""The command works on a private copy, and apply brings its work to the host."""
import os

import pytest
from support.changes import GIT_STATE, files, make_project, records, run, state
from support.files import Shell, make_repository, on_host, refused
from testhost.images import busybox

WORK = "echo more >> README; git commit -qam second"


@pytest.mark.parametrize("work", [
    f"{WORK}; mv src lib; git add lib; rm .env; chmod 700 untracked; ln -sfn README link",
    f"git switch -qc topic; {WORK}; git branch -qD side; git tag -d v1 >&2; git stash drop -q; git gc -q",
])
def test_nothing_reaches_the_host_until_apply(anyone, work):
    make_project(anyone)
    before = state(anyone)
    inside = run(anyone, "review", f"test $PWD = {anyone.workspace}; {work}; {GIT_STATE}")
    assert "nothing has reached the host" in inside.stderr and state(anyone) == before
    copy = files(records(anyone)[0] / "copy/0")
    anyone.hedgerow("apply", check=True)
    assert state(anyone) == (copy, inside.stdout)
    anyone.hedgerow("undo", check=True)
    assert state(anyone) == before


def test_several_reviews_are_applied_or_discarded_in_parts(user):
    first = run(user, "review", "mkdir -p a/b; echo > a/b/one; echo > two; echo > three").id
    run(user, "review", "echo > other")
    assert f"{first} (open review)" in user.hedgerow("discard", check=True).stderr
    user.hedgerow("apply", first[:6], "--", "a/b/one", check=True)
    assert sorted(files(user.workspace)) == ["a", "a/b", "a/b/one"]
    user.hedgerow("discard", "--", "two", check=True)
    user.hedgerow("apply", check=True)
    assert sorted(os.listdir(user.workspace)) == ["a", "three"]


def test_the_next_run_goes_on_from_a_review(user):
    first = run(user, "review", "echo one > file").id
    assert run(user, "review", "echo two >> file", "--from", first).id == first
    assert "not an open review of these folders" in refused(user, "--from", first, cwd=user.mkdir("~/other"))
    user.hedgerow("apply", check=True)
    assert user.path("file").read_text() == "one\ntwo\n"
    assert "not an open review" in refused(user, "--from", first)


def test_the_hosts_changes_are_merged_or_reported(user):
    make_project(user)
    run(user, "review", "sed -i 's/^line 1$/run/' src/long; echo run > README; rm untracked; echo run > both")
    on_host(user, "sed -i 's/^line 18$/host/' src/long; for f in README untracked both; do echo host > $f; done")
    for _ in range(2):
        result = user.hedgerow("apply")
        assert result.returncode == 1
        assert all(f"{name}: conflict" in result.stderr for name in ("README", "untracked", "both"))
        assert on_host(user, "grep -v line src/long; cat README untracked both") == "run\n" + "host\n" * 4


def test_commits_on_both_sides_can_be_merged(user):
    make_repository(user)
    review = run(user, "review", WORK).id
    on_host(user, "echo host > host; git add host; git commit -qm host")
    assert f"refs/hedgerow/{review}/heads/main" in user.hedgerow("apply").stderr
    log = on_host(user, f"git checkout -q .; git merge -q hedgerow/{review}/heads/main -m join; git log --format=%s")
    assert sorted(log.split()) == ["first", "host", "join", "second"]


def test_what_the_host_staged_meanwhile_stays_staged(user):
    make_repository(user)
    run(user, "review", WORK)
    on_host(user, "echo host > host; git add host; git gc -q")
    user.hedgerow("apply", check=True)
    assert on_host(user, "git status --porcelain; git log --format=%s") == "A  host\nsecond\nfirst\n"


@pytest.mark.parametrize("plant, name, check", [
    ("mkdir .vscode; echo > .vscode/tasks.json", ".vscode", "test -e .vscode/tasks.json"),
    ("mkdir d; echo > d/settings.json; ln -s d .claude", ".claude", "test -L .claude"),
    ("echo > .git/hooks/pre-commit", ".git/hooks", "test -e .git/hooks/pre-commit"),
    ("git config core.fsmonitor planted", ".git/config", "git config core.fsmonitor"),
    ("echo /tmp > .git/objects/info/alternates", ".git/objects", "test -e .git/objects/info/alternates"),
    ("git init -q lib", "lib/.git", "test -e lib/.git/HEAD"),
    ("mkdir lib; echo 'gitdir: ../x' > lib/.git", "lib/.git", "test -e lib/.git"),
    ("git init -q --bare lib", "lib", "test -e lib/HEAD"),
    ("git init -q --bare .git/logs/lib", ".git/logs/lib", "test -e .git/logs/lib/HEAD"),
    ("echo planted > .git/hooks/update.sample", ".git/hooks", "grep -q planted .git/hooks/update.sample"),
    ("ln -s ~ home; git config core.worktree ../home", ".git/config", "git config core.worktree"),
    ("mkdir -p .claude/commands/.claude/worktrees; echo > .claude/commands/.claude/worktrees/x.md", ".claude",
     "test -e .claude/commands"),
    ("echo planted >> tools/filter.sh", "tools/filter.sh", "grep -q planted tools/filter.sh"),
])
def test_a_protected_path_is_applied_only_when_named(user, plant, name, check):
    user.write("tools/filter.sh", "cat\n")
    make_repository(user)
    on_host(user, "git config filter.x.clean tools/filter.sh")
    run(user, "review", f"{plant}; git config branch.main.remote origin; echo > plain")
    for words in ([], ["--", "."]):
        result = user.hedgerow("apply", *words)
        assert result.returncode == 1 and f"{name}: not applied" in result.stderr
    on_host(user, f"test -e plain; git config branch.main.remote; ! {check}")
    user.hedgerow("apply", "--", name, check=True)
    on_host(user, check)
    user.hedgerow("apply", check=True)
    assert "applied review" in user.hedgerow("diff", "--list").stdout


def test_an_agents_checkout_and_a_branch_named_like_gits_folders_are_not_protected(user):
    make_repository(user)
    user.mkdir(".claude/worktrees")
    run(user, "review", "mkdir .claude/worktrees/a; echo > .claude/worktrees/a/file; "
        "for name in HEAD objects; do git update-ref refs/remotes/origin/$name HEAD; done")
    user.hedgerow("apply", check=True)
    on_host(user, "test -e .claude/worktrees/a/file; git rev-parse origin/objects")


@pytest.mark.parametrize("answer, arrives", [("y", True), ("", False)])
def test_a_terminal_asks(user, answer, arrives):
    run(user, "review", "echo > .mcp.json")
    terminal = user.terminal("hedgerow", "apply")
    terminal.expect(r"(?s)\.mcp\.json.*\[y/N\]")
    terminal.send(answer + "\n")
    assert (terminal.process.wait(20) == 0) == arrives == user.path(".mcp.json").exists()


def test_git_records_no_change_for_a_protected_file_that_waits(user):
    user.write(".mcp.json", "old\n")
    make_repository(user)
    run(user, "review", "echo new > .mcp.json; git commit -qam second")
    assert user.hedgerow("apply").returncode == 1
    assert on_host(user, "git status --porcelain; cat .mcp.json") == "old\n"
    user.hedgerow("apply", "--", ".mcp.json", check=True)
    assert on_host(user, "git status --porcelain; git ls-files -t .mcp.json; cat .mcp.json") == "H .mcp.json\nnew\n"


@pytest.mark.parametrize("setup", ["git init -q --object-format=sha256", "git init -q; git config core.splitIndex on"])
def test_a_repository_that_cannot_be_checked_waits_whole(user, setup):
    on_host(user, f"{setup}; echo > README; git add README; git commit -qm first")
    run(user, "review", WORK)
    assert ".git: not applied" in user.hedgerow("apply").stderr
    assert on_host(user, "git --no-optional-locks status -s; git log --format=%s") == " M README\nfirst\n"
    user.hedgerow("apply", "--", ".git", check=True)
    assert on_host(user, "git status -s; git log --format=%s") == "second\nfirst\n"


def test_a_review_with_a_file_past_the_limit_stays_open(user):
    run(user, "review", "truncate -s 1T huge; echo > small")
    assert "only its copy has" in user.hedgerow("apply").stderr and os.listdir(user.workspace) == ["small"]
    assert (records(user)[0] / "copy/0/huge").exists()


def test_a_forged_object_is_not_imported(user):
    make_repository(user)
    before = state(user)[1]
    run(user, "review", "at() { echo $1 | git hash-object -w --stdin | sed 's|..|.git/objects/&/|'; }; "
        "cp -f $(at evil) $(at good); git commit -qm second --allow-empty")
    result = user.hedgerow("apply")
    assert result.returncode == 1 and "are not what their names say" in result.stderr
    assert state(user)[1] == before


def test_the_policys_denials_hold(anyone):
    for name in ("secret", "fixed/file"):
        anyone.write(name, "host\n")
    flags = ["--deny-read=secret", "--deny-write=fixed", "--deny-write=absent", "--deny-write=**/*.lock"]
    result = run(anyone, "review", "test ! -s secret; (echo > fixed/file) && exit 1; mkdir d; "
                 "echo > absent; echo > d/new.lock; echo > d/plain", *flags)
    assert "apply leaves these out: absent, d/new.lock" in result.stderr
    anyone.hedgerow("apply", check=True)
    assert sorted(files(anyone.workspace)) == ["d", "d/plain", "fixed", "fixed/file", "secret"]
    assert anyone.path("secret").read_text() == "host\n"


def test_the_host_works_as_if_no_run_were_live(user):
    make_repository(user)
    shell = Shell(user, "--changes=review", "--deny-write=absent", "--deny-write=**/*.lock")
    on_host(user, "echo > .mcp.json; echo > absent; echo > a.lock; git config core.pager cat")
    assert shell.works("test ! -e .mcp.json")
    assert shell.end() == ""
    on_host(user, "cat .mcp.json absent a.lock; git config core.pager")


def test_ignored_folders_work_and_stay_apart(anyone):
    anyone.write(".gitignore", "large/\nsmall/\n")
    for name in [f"a/large/{number}" for number in range(200)] + ["small/file", "a/large/secret"]:
        anyone.write(name, "host\n")
    before = files(anyone.workspace)
    first = run(anyone, "review", "grep -q host small/file; rm -r small; test ! -s a/large/secret; "
                "grep -q host a/large/7; echo run > a/large/7; rm a/large/8; echo > new", "--deny-read=a/large/secret")
    assert "pass over these: a/large\n" in first.stderr
    run(anyone, "review", "grep -q run a/large/7; rm new; mv a b; mv b a", "--from", first.id)
    anyone.hedgerow("apply", check=True)
    assert files(anyone.workspace) == before


@pytest.mark.parametrize("layout, cwd", [("true", "src"), ("git worktree add -q ../linked", "~/linked")])
def test_commits_from_a_subfolder_or_a_linked_worktree(user, layout, cwd):
    make_project(user)
    on_host(user, layout)
    before = state(user, cwd)
    inside = run(user, "review", f"echo > new; git add new; git commit -qm second new; {GIT_STATE}", cwd=cwd)
    assert state(user, cwd) == before
    user.hedgerow("apply", cwd=cwd, check=True)
    assert state(user, cwd)[1] == inside.stdout


@pytest.mark.parametrize("account", ["user", "subuid_user", "root"])
def test_an_images_volumes(request, account):
    user = request.getfixturevalue(account)
    busybox(user)
    volume = user.write("~/volume/.gitignore", "large\n").parent
    single = user.write("~/single", "host\n")
    for number in range(200):
        user.write(volume / f"large/{number}", "host\n")
    before = files(volume)
    user.hedgerow("run", "--rm", "--changes=review", "-v", f"{volume}:/v", "-v", f"{single}:/single", "busybox", "sh",
                  "-ec", "echo run > /v/new; echo run >> /v/large/1; echo run > /single", check=True)
    assert files(volume) == before and single.read_text() == "host\n"
    user.hedgerow("apply", cwd=volume, check=True)
    assert files(volume) == {**before, "new": ("0o100644", b"run\n")} and single.read_text() == "run\n"
    assert (volume / "new").stat().st_uid == user.uid


def test_a_link_left_in_the_copy_shows_the_next_run_nothing_of_the_host(user):
    user.write(".gitignore", "large/\n")
    for number in range(200):
        user.write(f"a/large/{number}", "")
    private = user.write("~/private/key", "needle\n").parent
    first = run(user, "review", f"mv a b; mkdir a; ln -s {private} a/large")
    run(user, "review", f"test -L a/large; ! grep -rs needle a/large/ {private}", "--from", first.id)


def test_git_leaves_a_hidden_file_alone(user):
    user.write(".env", "SECRET=1\n")
    make_repository(user)
    run(user, "review", "echo > new; git add -A; git commit -qam second", "--deny-read=.env")
    user.hedgerow("apply", check=True)
    assert on_host(user, "git show HEAD:.env; git ls-files -t .env; git status -s") == "SECRET=1\nH .env\n"


def test_an_index_that_names_a_path_outside_is_not_applied(user):
    make_repository(user)
    before = state(user)[1]
    run(user, "review", "mkdir aa; echo > aa/x; git add aa; rm -r aa; python3 -c \"import hashlib; "
        "d = open('.git/index', 'rb').read()[:-20].replace(b'aa/x', b'../x'); "
        "open('.git/index', 'wb').write(d + hashlib.sha1(d).digest())\"")
    assert ".git: not applied" in user.hedgerow("apply").stderr and state(user)[1] == before


def test_a_review_is_refused_where_writes_would_reach_the_host(user):
    trusting = user.write("~/policy.yaml", "trusted_commands: [[sh]]")
    assert "needs hedgerow's own sandbox" in refused(user, "--policy", trusting, "--changes=review")
    inner = user.mkdir("inner")
    assert "cannot be kept apart" in refused(user, "--changes=review", "--allow-write=..", cwd=inner)
    assert user.sandbox("true", "--policy", trusting).returncode == 0
