"""git works in the sandbox, and nothing that the command writes makes the host's git run a program."""
import os

import pytest
from support.files import Shell, expect, make_repository, on_host, held, read, stopped_guard, refused, write
from testhost import wait_until

COMMIT = "echo more >> README && git commit -qam more"
LOCAL = "git -c protocol.file.allow=always"


def monitor(user):
    """A setting that makes `git status` leave ~/ran."""
    return f"core.fsmonitor 'touch {user.home}/ran; false'"


def host_git_runs_nothing(user, cwd="."):
    user.run("git", "status", cwd=cwd)
    return not user.path("~/ran").exists()


def test_the_monitor_setting_runs_a_program(user):
    make_repository(user)
    on_host(user, f"git config {monitor(user)}")
    assert not host_git_runs_nothing(user)


def test_everyday_git_works_and_the_rest_is_held_or_fails(anyone):
    make_repository(anyone)
    on_host(anyone, "git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git")
    result = expect(anyone, "--allow-write", "~/remote.git",
                    works=[COMMIT, "git checkout -qb topic", "echo x >> README && git stash -q && git stash pop",
                           "git push -q origin topic", "git init -q new", "git gc -q"],
                    fails=["mv .git moved", "mv .git/hooks .git/moved", "rm -f .git/config"])
    assert "hedgerow:" not in result.stderr
    expect(anyone, "--allow-write", "~/remote.git",
           holds=[".git/hooks/pre-commit", ".git/config", "~/remote.git/hooks/update"])
    assert on_host(anyone, "git -C ~/remote.git log --format=%s topic").split() == ["more", "first"]
    expect(anyone, "--allow-write", "~/remote.git", "--allow-write", ".git/config",
           works=["git config core.pager x"], holds=[".git/hooks/pre-commit"])
    assert on_host(anyone, "git config core.pager") == "x\n"


def test_a_linked_worktree(anyone):
    main = make_repository(anyone, "~/main")
    on_host(anyone, "git worktree add -q ~/tree; git worktree add -q ~/other", cwd=main)
    own = main / ".git/worktrees/tree"
    result = expect(anyone, "-q", cwd="~/tree", works=[COMMIT, "git checkout -qb second", "git status"],
                    fails=[*(write(main / name) for name in
                             (".git/HEAD", ".git/worktrees/other/HEAD")),
                           read(main / "README"),
                           write(".git"), "rm .git", write(own / "commondir"), write(own / "gitdir")])
    assert "hedgerow:" not in result.stderr
    expect(anyone, cwd="~/tree", holds=[main / ".git/config", main / ".git/hooks/x"])
    assert on_host(anyone, "git log -1 --format=%s tree", cwd=main) == "more\n"


def test_a_linked_worktree_can_rebase_and_stash_but_not_lose_packed_refs(anyone):
    main = make_repository(anyone, "~/main")
    on_host(anyone, "git worktree add -q ~/tree; echo x > other; git add other; git commit -qm other", cwd=main)
    result = expect(anyone, cwd="~/tree",
                    works=[COMMIT, "git rebase -q main", "echo x >> README && git stash -q && git stash pop -q"])
    assert result.stderr == ""
    on_host(anyone, "git pack-refs --all", cwd=main)
    shell = Shell(anyone, cwd="~/tree")
    assert shell.works(COMMIT) and not shell.works("git pack-refs --all")
    on_host(anyone, "git branch later; git pack-refs --all", cwd=main)
    assert shell.works("git rev-parse --verify later") and shell.works(COMMIT)
    shell.end()
    assert on_host(anyone, "git rev-list --count tree", cwd=main) == "5\n"


@pytest.mark.parametrize("mode", ["live", "checkpoint"])
def test_an_agents_first_worktree_is_ordinary_work(anyone, mode):
    make_repository(anyone)
    anyone.write("~/bin/claude", '#!/bin/sh -e\ntest "$1"; git worktree add -q .claude/worktrees/a\n'
                 "echo more >> .claude/worktrees/a/README; echo {} > .claude/settings.json\n", 0o755)
    command = ["run", f"--changes={mode}", "--", anyone.path("~/bin/claude")]
    assert anyone.hedgerow(*command).returncode == 1 and not anyone.path(".claude").exists()
    anyone.hedgerow(*command, "--worktree", check=True)
    assert on_host(anyone, "git status --porcelain", cwd=".claude/worktrees/a") == " M README\n"
    assert list(held(anyone)) == [anyone.path(".claude/settings.json")]


def test_a_grant_of_the_shared_folder_lets_a_worktree_delete_packed_refs(user):
    main = make_repository(user, "~/main")
    on_host(user, "git worktree add -q ~/tree; git branch old; git pack-refs --all", cwd=main)
    expect(user, "--allow-write", main / ".git", cwd="~/tree", works=["git branch -D old", COMMIT],
           holds=[main / ".git/config", main / ".git/hooks/x"], fails=[read(main / "README")])


@pytest.mark.parametrize("target", [".git", ".git/worktrees/tree"])
def test_a_pointer_that_is_not_returned_grants_nothing(user, target):
    main = make_repository(user, "~/main")
    on_host(user, "git worktree add -q ~/tree", cwd=main)
    user.write(".git", f"gitdir: {main}/{target}\n")
    result = expect(user, works=[write("made")],
                    fails=[write(main / target / "new"), write(main / ".git/objects/new")])
    assert "does not point back" in result.stderr


def test_submodules(user):
    make_repository(user, "~/library")
    make_repository(user)
    on_host(user, f"{LOCAL} submodule add -q ~/library deps/library; git commit -qm add")
    module = user.path(".git/modules/deps/library")
    locked = [write(user.path("deps/library/.git"))]
    holds = [module / "config", module / "hooks/x"]
    expect(user, cwd="deps/library", works=[COMMIT], holds=holds, fails=[*locked, write(user.path("README"))])
    expect(user, works=[f"cd deps/library && {COMMIT}", "git commit -qam bump"],
           holds=holds, fails=[*locked, "mv deps moved", "mv .git/modules .git/moved"])


def test_other_worktrees_cannot_be_redirected(user):
    make_repository(user)
    on_host(user, "git worktree add -q ~/outside; git worktree add -q inside")
    result = expect(user, works=[f"cd inside && {COMMIT}", "git worktree add -q new"],
                    fails=[write(".git/worktrees/outside/commondir"), write(".git/worktrees/inside/commondir"),
                           write("inside/.git")])
    assert "hedgerow:" not in result.stderr


def test_what_the_settings_name_is_protected(user):
    make_repository(user)
    for name in ("shared.inc", "tools/clean.sh", "tools/hook", ".husky/_/pre-commit", ".husky/pre-commit"):
        user.write(name, "# empty\n")
    user.write("shared.inc", "[include]\r\n  PATH = deeper.inc ; why\r\n")
    user.write("deeper.inc", '[filter "x"]\nclean = sh tools/clean.sh %f\n')
    user.write("~/.gitconfig", "[core]\nhooksPath = .husky/_\n")
    user.write(".gitignore", "*.inc\n")
    on_host(user, "git config include.path ../shared.inc; ln -s ../../tools/hook .git/hooks/pre-push")
    expect(user, works=[write("tools/other")],
           holds=["shared.inc", "deeper.inc", "tools/clean.sh", "tools/hook", ".husky/pre-commit"])


@pytest.mark.parametrize("named", ["git config include.path ../team", "ln -s work/team ~/.gitconfig"])
def test_a_commit_leaves_tracked_settings_as_they_are(anyone, named):
    anyone.write("team", "# ours\n[pull]\nrebase = true\n")
    make_repository(anyone)
    on_host(anyone, named)
    expect(anyone, works=['test -z "$(git status --porcelain)"', COMMIT, "git config pull.rebase"])
    assert on_host(anyone, "git show --format= --name-only; git ls-files -v") == "README\nH README\nH team\n"


@pytest.mark.parametrize("named", ["git config include.path ../conf/team", "ln -s work/conf/team ~/.gitconfig"])
def test_untracked_settings_are_staged_as_the_file_that_they_are(anyone, named):
    make_repository(anyone)
    anyone.write("conf/team", "[pull]\nrebase = true\n")
    on_host(anyone, named)
    result = expect(anyone, works=["git add -A; git commit -qm all", "git config pull.rebase"],
                    fails=[write("conf/team"), "git config -f conf/team core.pager x", "mv conf moved"])
    assert "conf/team holds git settings" in result.stderr and "commit it" in result.stderr
    assert on_host(anyone, "git status --porcelain; git ls-files -v conf") == "H conf/team\n"
    assert on_host(anyone, "git show HEAD:conf/team") == "[pull]\nrebase = true\n"
    expect(anyone, holds=["conf/team"])


def test_untracked_settings_that_the_host_replaces_are_read_only_again(user):
    make_repository(user)
    user.write("team", "")
    on_host(user, "git config include.path ../team")
    shell = Shell(user)
    on_host(user, "git config -f team core.pager less")
    wait_until(lambda: shell.works("test -f team -a ! -L team -a ! -w team"), what="the guard")
    assert shell.works("git config core.pager") and "held:" not in shell.end()


def test_a_checkout_that_tracked_settings_stop_is_explained(user):
    user.write("team", "# main\n")
    make_repository(user)
    on_host(user, "git switch -qc other; echo '# other' > team; git commit -qam other; git switch -q main; "
                  "git config include.path ../team")
    assert expect(user, works=["git log -1 > /dev/null"]).stderr == ""
    shell = Shell(user)
    assert not shell.works("git checkout -q other")
    on_host(user, "git checkout -q other")
    wait_until(lambda: shell.works("grep -q other team"), what="the flow")
    assert shell.end().count("run that command outside") == 1
    assert on_host(user, "cat team; git status --porcelain; git ls-files -v team") == "# other\nH team\n"


@pytest.mark.parametrize("key", ["pager.log", "mergetool.own.cmd", "interactive.diffFilter"])
def test_a_script_that_a_tool_setting_names_is_protected(user, key):
    make_repository(user)
    script = user.write("tools/show", "# empty\n")
    expect(user, works=[write(script)])
    on_host(user, f"git config {key} 'sh tools/show'")
    expect(user, holds=[script])


def test_hooks_of_an_enclosing_repository_are_protected(user):
    make_repository(user)
    user.write("web/hooks/pre-commit", "# empty\n")
    on_host(user, "git config core.hooksPath web/hooks")
    expect(user, cwd="web", works=[write("other")], holds=["web/hooks/pre-commit"])


@pytest.mark.parametrize("plant", ["mkdir .git", "git init -q"])
def test_a_new_git_folder_does_not_hide_the_enclosing_repository(user, plant):
    make_repository(user)
    user.write("web/hooks/pre-commit", "# empty\n")
    on_host(user, "git config core.hooksPath web/hooks")
    expect(user, cwd="web", works=[plant], holds=["web/hooks/pre-commit"])
    expect(user, cwd="web", works=[write("other")], holds=["web/hooks/pre-commit"])


@pytest.mark.parametrize("closed, mode, protected", [
    ("tools", "0", "tools/clean.sh"),
    (".git", "0", "tools/clean.sh"),
    ("conf", "0", "bin/hook"),
    ("shared", "0", "bin/hook"),
    (".git/index", "0", "embedded/.git/config"),
    (".git/worktrees", "300", ".git/worktrees/outside/commondir"),
    ("store", "0", "store/apart/config"),
])
def test_what_an_earlier_command_closed_stops_the_run(user, closed, mode, protected):
    """The guard reopens some of these when that command ends, but it may still be running."""
    make_repository(user, "embedded")
    user.write("tools/clean.sh", "# empty\n")
    user.write("bin/hook", "# empty\n")
    user.write("conf/more", "[core]\nhooksPath = shared/hooks\n")
    on_host(user, "mkdir store; git init -q --separate-git-dir=store/apart apart; "
                  "git -C apart commit -q --allow-empty -m x; git init -q; git add embedded apart; git commit -qm x; "
                  "git worktree add -q ~/outside; git config filter.x.clean 'sh tools/clean.sh'; "
                  "git config include.path ../conf/more; mkdir -p shared/hooks; ln -s ../../bin/hook shared/hooks")
    expect(user, works=[write("other")], **({"fails": [write(protected)]}
           if "commondir" in protected else {"holds": [protected]}))
    user.path(closed).chmod(int(mode, 8))
    result = user.sandbox(f"chmod 700 {closed}; {write(protected)}")
    assert result.returncode == 125 and f"{user.path(closed)} is closed" in result.stderr


def test_closed_folders_that_the_command_cannot_open_do_not_stop_the_run(user):
    make_repository(user)
    user.path(".git/hooks").chmod(0)
    user.write("tools/clean.sh", "# empty\n")
    on_host(user, "git config filter.x.clean 'sh tools/clean.sh'")
    os.chown(user.path("tools"), 0, 0)
    user.path("tools").chmod(0o700)
    expect(user, works=[COMMIT], fails=["chmod 777 tools", write("tools/clean.sh")])
    user.sandbox("chmod 700 .git/hooks")
    assert user.path(".git/hooks").stat().st_mode & 0o777 == 0


@pytest.mark.parametrize("before, cause", [
    ("[include]\n" + "".join(f"path = {number}.inc\n" for number in range(256)), "more than 256 files"),
    (f'[branch "{"long/" * 250}name"]\nremote = origin\n', "as git settings"),
    ("# \0\n", "as git settings"),
    ("#" * (4 << 20) + "\n", "File too large"),
], ids=["includes", "section", "nul", "size"])
def test_settings_that_are_not_read_to_the_end_stop_the_run(user, before, cause):
    make_repository(user)
    hook = user.write("hooks/pre-commit", "# empty\n")
    user.write("~/last.inc", "[core]\nhooksPath = hooks\n")
    user.write("~/.gitconfig", "[include]\npath = last.inc\n")
    expect(user, works=[write("other")], holds=[hook])
    user.write("~/.gitconfig", before + "[include]\npath = last.inc\n")
    assert on_host(user, "git config core.hooksPath") == "hooks\n"
    assert cause in refused(user)


@pytest.mark.parametrize("spoil", [
    "truncate -s 100 .git/index",
    "seq -f \"160000 $(git rev-parse HEAD) 0\ta%g\" 4096 | git update-index --index-info",
], ids=["truncated", "too-many"])
def test_an_index_that_is_not_read_to_the_end_stops_the_run(user, spoil):
    make_repository(user, "embedded")
    make_repository(user)
    expect(user, works=[write("other")], holds=["embedded/.git/config"])
    on_host(user, spoil)
    assert "cannot list the submodules" in refused(user)


def test_a_strangers_repository_in_a_shared_folder_cannot_stop_the_run(user):
    inner = user.mkdir("shared/inner")
    user.write("shared/.git/config", "[damaged\n")
    inner.parent.chmod(0o1777)
    assert "as git settings" in refused(user, cwd=inner)
    os.chown(inner.parent / ".git", 4242, 4242)
    expect(user, cwd=inner, works=[write("other")])


def test_a_split_index_is_read_past_a_replaced_submodule(user):
    make_repository(user, "first")
    make_repository(user)
    on_host(user, "git config splitIndex.maxPercentChange 100; git update-index --split-index; "
                  "git -C first commit -q --allow-empty -m x")
    make_repository(user, "second")
    on_host(user, "git add first second")
    expect(user, works=[write("other")], holds=["first/.git/config", "second/.git/config"])


def test_a_submodule_name_of_too_many_parts_stops_the_run(user):
    make_repository(user)
    on_host(user, f"git init -q --bare .git/modules/{'a/' * 15}z")
    expect(user, works=[write("other")], holds=[f".git/modules/{'a/' * 15}z/config"])
    on_host(user, f"git init -q --bare .git/modules/{'a/' * 16}z")
    assert "more than 16 parts" in refused(user)


@pytest.mark.parametrize("plant", [
    "mkdir e && cp -r .git/objects .git/refs .git/config e && git config -f e/config {0} && "
    "echo ../e > .git/commondir",
    "git init -q e && cd e && git commit -q --allow-empty -m x && cd .. && git add e && git -C e config {0}",
    "git init -q --separate-git-dir=d e && git -C e commit -q --allow-empty -m x && git add e && "
    "git update-index --index-version 4 && git -C e config {0}",
    "cp -r .git/objects .git/refs .git/HEAD .git/index . && git config -f config core.worktree . && "
    "git config -f config core.repositoryformatversion 0 && git config -f config {0} && echo x > .git/HEAD",
], ids=["commondir", "embedded", "embedded-pointer", "bare-lookalike"])
def test_planted_repositories_are_disarmed(user, plant):
    make_repository(user, "~/control")
    on_host(user, plant.format(monitor(user)), cwd="~/control")
    assert not host_git_runs_nothing(user, "~/control")
    user.path("~/ran").unlink()

    make_repository(user)
    result = user.sandbox(plant.format(monitor(user)), "-e", "EMAIL=a@ok.test", "-e", "GIT_AUTHOR_NAME=A",
                          "-e", "GIT_COMMITTER_NAME=A")
    assert host_git_runs_nothing(user)
    assert "held:" in result.stderr and held(user)


@pytest.mark.parametrize("pointer", ["true", "echo gitdir: ../.git > .git"])
def test_a_new_repository_cannot_keep_its_submodules_in_another_work_tree(user, pointer):
    plant = (f"git init -q; mkdir tree; git config core.worktree ../tree; cd tree; {pointer}; git init -q e; "
             f"git -C e commit -q --allow-empty -m x; git add e; git -C e config {monitor(user)}")
    on_host(user, plant, cwd=user.mkdir("~/control"))
    assert not host_git_runs_nothing(user, "~/control")
    user.path("~/ran").unlink()
    expect(user, works=[plant])
    assert host_git_runs_nothing(user) and held(user)


def test_a_new_repository_cannot_check_out_through_a_link(user):
    outside = user.mkdir("~/outside")
    expect(user, works=["git init -q; echo x > file; git add file; git commit -qm x",
                        f"ln -s {outside} tree; git config core.worktree ../tree"])
    on_host(user, "rm file; git reset -q --hard")
    assert user.path("file").exists() and not (outside / "file").exists()


def test_a_work_tree_that_the_settings_name_stays_in_place(user):
    on_host(user, "git init -q; mkdir tree free; git config core.worktree ../tree; echo gitdir: ../.git > tree/.git")
    expect(user, works=["mv free moved", write("tree/file")], fails=["mv tree gone"])


def test_a_new_clone_keeps_its_submodules(user):
    make_repository(user, "~/library")
    make_repository(user, "~/main")
    on_host(user, f"{LOCAL} submodule add -q ~/library library; git commit -qm add", cwd="~/main")
    result = expect(user, "--allow-read=~/main", "--allow-read=~/library",
                    works=[f"{LOCAL} clone -q --recursive ~/main ."])
    assert "hedgerow:" not in result.stderr and on_host(user, "git -C library config core.worktree")


def test_hooks_in_a_folder_that_cannot_be_listed_are_held(user):
    """The guard's capabilities do not reach a file whose group has no id in the sandbox."""
    os.chown(user.workspace, -1, 4242)
    user.workspace.chmod(0o2775)
    expect(user, extra_groups=[4242],
           works=["git init -q", write(".git/hooks/pre-commit"), "chmod 100 .git/hooks"])
    assert not user.path(".git/hooks/pre-commit").exists() and user.path(".git/HEAD").exists()


def test_a_new_repository_below_a_closed_folder_is_disarmed(user):
    os.chown(user.workspace, -1, 4242)
    user.workspace.chmod(0o2775)
    make_repository(user)
    expect(user, extra_groups=[4242],
           works=["git init -q a/b/e && git -C a/b/e commit -q --allow-empty -m x && git add a/b/e",
                  f"git -C a/b/e config {monitor(user)}", "chmod 0 a/b a"])
    on_host(user, "chmod 700 a a/b")
    assert host_git_runs_nothing(user) and held(user)


def test_a_repository_in_the_index_is_protected_from_the_start(user):
    make_repository(user, "embedded")
    make_repository(user)
    expect(user, works=[f"cd embedded && {COMMIT}"],
           holds=["embedded/.git/config", "embedded/.git/hooks/x"], fails=["mv embedded moved"])


def test_a_new_repository_in_the_workspace_keeps_only_harmless_settings(anyone):
    result = expect(anyone, works=["git init -q && git remote add origin https://ok.test/x.git"])
    assert "hedgerow:" not in result.stderr
    on_host(anyone, "rm -r .git")
    result = expect(anyone, works=["git init -q && git remote add origin https://ok.test/x.git",
                                   f"git config {monitor(anyone)}", write(".git/hooks/pre-commit")])
    assert "core.fsmonitor" in result.stderr and host_git_runs_nothing(anyone)
    assert not anyone.path(".git/hooks/pre-commit").exists()
    assert on_host(anyone, "git remote get-url origin") == "https://ok.test/x.git\n"


def test_protection_returns_after_the_hosts_git_rewrites_its_settings(anyone):
    make_repository(anyone)
    on_host(anyone, "git remote add origin https://ok.test/x")
    shell = Shell(anyone)
    for turn in range(3):
        on_host(anyone, f"git config branch.b{turn}.remote origin; git config branch.b{turn}.merge x")
        wait_until(lambda: shell.works(f"test -L .git/config && git config branch.b{turn}.merge"), what="the shadow")
    assert "hedgerow:" not in shell.end()


def test_a_write_while_the_protection_is_down_is_undone(user):
    make_repository(user)
    waiting = user.popen("hedgerow", "run", "--", "sh", "-c",
                         "echo ready; until [ -e go ]; do :; done; "
                         "printf '[core]\\nfsmonitor = x\\n' >> .git/config; echo $?")
    assert waiting.stdout.readline() == "ready\n"
    # Stopping the guard holds the window open.
    with stopped_guard(waiting):
        on_host(user, "git config user.name B; touch go")
        assert waiting.stdout.readline() == "0\n"
    stderr = waiting.communicate(timeout=30)[1]
    assert "held:" in stderr and on_host(user, "git config user.name") == "B\n"
    assert "fsmonitor" not in user.path(".git/config").read_text()
    assert "fsmonitor" in held(user)[user.path(".git/config")].read_text()
