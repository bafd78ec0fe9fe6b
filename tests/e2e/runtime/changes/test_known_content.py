"""Which version of a protected file the host keeps, however late the guard looks."""
import pytest
from support.changes import run
from support.files import Shell, content, expect, held, make_repository, on_host, stopped_guard
from testhost import wait_until

FILES = [".mcp.json", ".vscode/settings.json"]
CLEAN = 'test -z "$(git status --porcelain)"'


def branches(user, name):
    """NAME is "one" on main, "two" on the branch other, and absent on the branch bare."""
    user.write(".vscode/kept", "kept\n")
    make_repository(user)
    on_host(user, f"""git branch bare; echo one > {name}; git add -A; git commit -qm one
        git checkout -qb other; echo two > {name}; git commit -qam two; git checkout -q main""")


def unseen(user, script):
    """Runs SCRIPT while the guard, which has had a first look, is stopped."""
    shell = Shell(user)
    user.write(".vscode/kept", "seen\n")
    wait_until(lambda: shell.works("grep -q seen .vscode/kept"), what="the guard")
    user.write(".vscode/kept", "kept\n")
    wait_until(lambda: shell.works("grep -q kept .vscode/kept"), what="the guard")
    with stopped_guard(shell.process):
        assert shell.works(script)
    return shell.end()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("start, step, wanted", [
    ("main", "merge -q other", b"two\n"), ("bare", "cherry-pick main", b"one\n"), ("main", "checkout -q bare", None)])
def test_what_git_wrote_before_the_command_did_is_what_the_host_keeps(user, name, start, step, wanted):
    branches(user, name)
    on_host(user, f"git checkout -q {start}")
    assert "held:" in unseen(user, f"git {step} && echo planted > {name}")
    assert content(user.path(name)) == wanted and held(user)[user.path(name)].read_text() == "planted\n"
    on_host(user, CLEAN)
    user.hedgerow("apply", check=True)
    assert content(user.path(name)) == b"planted\n"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("branch, wanted", [("other", b"two\n"), ("bare", None)])
def test_the_host_keeps_heads_version_if_the_command_staged_its_own(user, name, branch, wanted):
    branches(user, name)
    on_host(user, "git pack-refs --all" if wanted else "true")
    assert "held:" in unseen(user, f"git checkout -q {branch} && echo planted > {name} && git add -A")
    assert content(user.path(name)) == wanted


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("mine", ["git show other:{0} > {0}", "rm {0}", "git rm -q --cached {0}"])
def test_the_users_uncommitted_version_stays_if_git_wrote_none(user, name, mine):
    branches(user, name)
    on_host(user, mine.format(name))
    before = content(user.path(name))
    assert "held:" in unseen(user, f"git status && echo planted > {name}~ && mv {name}~ {name}")
    assert content(user.path(name)) == before


@pytest.mark.parametrize("version", [2, 4])
def test_a_split_index_records_no_change_to_a_held_file(user, version):
    for number in range(200):
        user.write(f"many/{number}", "x\n")
    user.write(".mcp.json", "mine\n")
    make_repository(user)
    on_host(user, f"git config core.splitIndex true; git config splitIndex.maxPercentChange 100; "
                  f"git update-index --index-version {version} --split-index")
    work = "git rm -q many/7 many/1??; echo y > many/8; echo z > many/new; echo planted > .mcp.json"
    shell = Shell(user)
    with stopped_guard(shell.process):
        assert shell.works(f"{work}; git add -A; git commit -qm planted; git ls-files -s > .git/listed")
    assert "held:" in shell.end() and user.path(".mcp.json").read_text() == "mine\n"
    on_host(user, f"{CLEAN}; git ls-files -s | cmp - .git/listed; git fsck")
    user.hedgerow("discard", check=True)
    assert on_host(user, "git status --porcelain") == " M .mcp.json\n"


PLANT = ("blob=$(echo planted | git hash-object -w --stdin); git update-ref refs/heads/planted $(git commit-tree -m x "
         "-p main $(printf '100644 blob %s\\t.mcp.json\\n' $blob | git mktree))")


def only_the_users_commits_are_known(user):
    assert "held:" in expect(user, works=["echo planted > .mcp.json"]).stderr
    assert user.path(".mcp.json").read_text() == "one\n"
    assert expect(user, works=["echo two > .mcp.json"]).stderr == "" and user.path(".mcp.json").read_text() == "two\n"


@pytest.mark.parametrize("cwd, then", [(".", "true"), (".", "git repack -qd"), ("~/tree", "true")])
def test_commits_of_a_run_in_progress_are_not_known(user, cwd, then):
    branches(user, ".mcp.json")
    on_host(user, "git worktree add -q ~/tree bare; git repack -qd")
    shell = Shell(user, cwd=cwd)
    assert shell.works(f"{PLANT} && {then}")
    only_the_users_commits_are_known(user)
    shell.end()


def test_commits_of_an_applied_review_are_not_known(anyone):
    branches(anyone, ".mcp.json")
    run(anyone, "review", f"{PLANT}; git checkout -qb merged; git merge -q --no-ff other; git checkout -q main")
    anyone.hedgerow("apply", check=True)
    on_host(anyone, "git update-ref refs/heads/planted $(git commit-tree -m mine -p planted planted^{tree})")
    only_the_users_commits_are_known(anyone)


def test_a_worktrees_settings_that_appear_during_a_run_keep_each_key(user):
    make_repository(user)
    on_host(user, "git config extensions.worktreeConfig true")
    shell = Shell(user)
    for step in ("user.name B", "user.email b@ok.test"):
        on_host(user, f"git config --worktree {step}; echo planted > .mcp.json")
        wait_until(lambda: not user.path(".mcp.json").exists(), what="the guard")
    shell.end()
    assert on_host(user, "git config user.name; git config user.email").split() == ["B", "b@ok.test"]
