"""git and editors work on protected paths, inside and on the host, and the host runs nothing of the command's."""
import contextlib
from pathlib import Path

import pytest
from support.files import Shell, content, expect, guard_of, held, make_repository, on_host, write
from testhost import wait_until

LOCAL = "git -c protocol.file.allow=always"
CLEAN = 'test -z "$(git status --porcelain)"'
SETTINGS = ".vscode/settings.json"


def branches(user, path="."):
    """main has .vscode; on other it differs, and .mcp.json and .idea are added; bare has none of them."""
    make_repository(user, path)
    on_host(user, f"""git branch bare; mkdir .vscode; echo main > {SETTINGS}; git add -A; git commit -qm editor
        git checkout -qb other; echo other > {SETTINGS}; echo servers > .mcp.json; mkdir .idea; echo i > .idea/a.xml
        git add -A; git commit -qm other; git checkout -q main""", cwd=path)


def last_commit(user, revision="HEAD"):
    return on_host(user, f"git show --name-only --format= {revision}").split()


def until_marked(count):
    """A command that waits until the guard has set that many skip-worktree bits, and needs the index no more."""
    return f"timeout 20 sh -c 'until [ $(git ls-files -v | grep -c ^S) = {count} ]; do sleep 0.01; done'"


def watches(pid, folder):
    with contextlib.suppress(FileNotFoundError):
        return any(f" ino:{folder.stat().st_ino:x} " in info.read_text()
                   for info in Path(f"/proc/{pid}/fdinfo").iterdir())


def upstream(user):
    """A clone whose remote has since changed the editor's settings and added a server."""
    branches(user, "~/remote")
    on_host(user, "git clone -q ~/remote .")
    on_host(user, f"echo theirs > {SETTINGS}; echo new > .mcp.json; git add -A; git commit -qm theirs", cwd="~/remote")


def test_a_switch_inside_is_clean_on_both_sides(anyone):
    branches(anyone)
    for branch in ("other", "bare", "other", "main"):
        result = expect(anyone, works=[f"git checkout -q {branch}", CLEAN, "echo x >> README; git commit -qam more"])
        assert result.stderr == "" and last_commit(anyone) == ["README"]
        on_host(anyone, CLEAN)
    assert not held(anyone) and not anyone.path(".idea").exists()


def test_many_switches_in_one_run(user):
    branches(user)
    result = expect(user, works=[f"for b in other bare main other main bare other; do git checkout -q $b && {CLEAN} "
                                 f"&& sleep 0.06 && {CLEAN} || exit 1; done"])
    assert result.stderr == "" and user.path(SETTINGS).read_text() == "other\n"
    on_host(user, CLEAN)


def test_a_pull_of_new_settings_finishes_and_no_commit_reverts_them(anyone):
    upstream(anyone)
    result = expect(anyone, "--allow-read=~/remote",
                    works=["echo x >> README; git commit -qam mine", "git pull -q --rebase",
                           f"grep -q theirs {SETTINGS}", until_marked(2),
                           "echo x >> README; git add -A; git commit -qm inside"])
    assert result.stderr.count("held:") == 2 and last_commit(anyone) == ["README"]
    assert anyone.path(SETTINGS).read_text() == "main\n" and not anyone.path(".mcp.json").exists()
    on_host(anyone, f"{CLEAN}; echo x >> README; git add -A; git commit -qam outside")
    assert last_commit(anyone) == ["README"] and on_host(anyone, f"git show HEAD:{SETTINGS}") == "theirs\n"


def test_a_stash_takes_and_returns_a_change_of_the_users(user):
    branches(user)
    user.write(SETTINGS, "mine\n")
    user.write(".mcp.json", "untracked\n")
    result = expect(user, works=["git stash -qu",
                    f"sleep 0.1; {CLEAN}", "git stash pop -q", f"grep -q mine {SETTINGS}"])
    assert result.stderr == "" and on_host(user, f"cat {SETTINGS} .mcp.json") == "mine\nuntracked\n"


def test_a_clone_into_the_workspace(user):
    branches(user, "~/remote")
    expect(user, "--allow-read=~/remote",
           works=["git clone -qb other ~/remote .", until_marked(3), "echo x >> README; git commit -qam inside"])
    assert last_commit(user) == ["README"] and not user.path(".mcp.json").exists() and not user.path(SETTINGS).exists()
    on_host(user, "echo x >> README; git commit -qam outside")
    assert last_commit(user) == ["README"]


@pytest.mark.parametrize("cwd", [".", "sub", "~/tree"])
def test_what_git_writes_to_its_settings_reaches_the_host(anyone, cwd):
    make_repository(anyone)
    anyone.write("sub/file", "x\n")
    on_host(anyone, "git add -A; git commit -qm sub; git clone -q --bare . ~/remote.git; git worktree add -q ~/tree; "
                    "git remote add origin ~/remote.git; git -C ~/remote.git branch x; git fetch -q")
    result = expect(anyone, "--allow-write=~/remote.git", cwd=cwd,
                    works=["git checkout -qb topic; git commit -q --allow-empty -m x", "git push -qu origin topic",
                           "git checkout -qb x origin/x", "git branch -m x y", "git remote add more https://ok.test/x"])
    assert result.stderr == ""
    seen = on_host(anyone, "git config branch.topic.remote; git config branch.y.merge; git remote get-url more")
    assert seen.split() == ["origin", "refs/heads/x", "https://ok.test/x"]


def test_submodules_are_set_up_inside(user):
    make_repository(user, "~/library")
    make_repository(user, "~/main")
    on_host(user, f"{LOCAL} submodule add -q ~/library library; git commit -qm add", cwd="~/main")
    on_host(user, "git clone -q ~/main .")
    result = expect(user, "--allow-read=~/library", works=[f"{LOCAL} submodule -q update --init; sleep 0.3"])
    assert result.stderr == "" and on_host(user, "git submodule status").startswith(" ")


def test_settings_and_hooks_that_run_a_program_are_in_force_inside_alone(anyone):
    make_repository(anyone)
    anyone.write("hook", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    result = expect(anyone, works=["git config core.fsmonitor x; git config user.name B; sleep 0.1",
                                   "git config core.fsmonitor", "cp hook .git/hooks/post-commit; sleep 0.1",
                                   "git commit -q --allow-empty -m x; rm ran", "git config core.hooksPath .husky/_"])
    assert "core.fsmonitor" in result.stderr and "hedgerow apply" in result.stderr
    assert set(held(anyone)) == {anyone.path(".git/config"), anyone.path(".git/hooks/post-commit")}
    on_host(anyone, "git commit -q --allow-empty -m x; ! test -e ran; ! grep -i -e fsmonitor -e hookspath .git/config")
    assert on_host(anyone, "git config user.name") == "B\n"


def test_the_host_uses_git_as_if_no_run_were_live(anyone):
    make_repository(anyone, "~/library")
    branches(anyone)
    shell = Shell(anyone)
    for step in ("git checkout -q other", "git checkout -q bare", "git checkout -q main", "git merge -q other",
                 f"{LOCAL} submodule add -q ~/library library; git commit -qm add", "git config core.pager less",
                 "git sparse-checkout set docs", "git sparse-checkout disable", "git worktree add -q tree bare"):
        settings = on_host(anyone, f"{step}; cksum < .git/config").strip()
        wait_until(lambda: shell.works(f'test -L .git/config -a "$(cksum < .git/config)" = "{settings}"'),
                   what="the settings")
        assert on_host(anyone, "git status --porcelain -uno") == ""
    wait_until(lambda: shell.works(f"grep -q other {SETTINGS} && git config core.pager"), what="the flow")
    assert "hedgerow:" not in shell.end() and not held(anyone)


def test_an_editor_that_makes_its_folder_during_a_run_keeps_it(user):
    make_repository(user)
    shell = Shell(user)
    on_host(user, "mkdir .idea")
    wait_until(lambda: shell.works("mountpoint -q .idea"), what="the shadow")
    on_host(user, "for i in $(seq 150); do echo $i > .idea/w~; mv .idea/w~ .idea/w.xml; echo $i > e; mv e .envrc; done")
    wait_until(lambda: shell.works("grep -q 150 .idea/w.xml"), what="the flow")
    assert shell.works(write(".idea/tasks.xml"))
    assert shell.end().count("hedgerow:") == 1 and shell.process.returncode == 0
    assert on_host(user, "ls .idea; cat .idea/w.xml .envrc").split() == ["w.xml", "150", "150"]


@pytest.mark.parametrize("present", [True, False])
def test_another_runs_guard_leaves_what_a_grant_wrote(user, present):
    make_repository(user)
    if present:
        user.write(SETTINGS, "old\n")
    shell = Shell(user)
    expect(user, "--allow-write=.vscode", works=[f"mkdir -p .vscode; echo new > {SETTINGS}"])
    assert "hedgerow:" not in shell.end() and user.path(SETTINGS).read_text() == "new\n"


def test_hooks_that_the_host_names_during_a_run_are_protected(user):
    make_repository(user)
    hook = user.write("hooks/pre-commit", "# empty\n")
    shell = Shell(user)
    on_host(user, "git config core.hooksPath hooks")
    wait_until(lambda: shell.works("mountpoint -q hooks"), what="the shadow")
    assert shell.works(write(hook))
    assert "held:" in shell.end() and hook.read_text() == "# empty\n"


def test_a_worktree_that_the_host_adds_during_a_run_cannot_be_redirected(user):
    make_repository(user)
    shell = Shell(user)
    on_host(user, "git worktree add -q tree")
    guard = guard_of(shell.process)
    wait_until(lambda: watches(guard, user.path("tree")), what="the guard")
    pointer = content(user.path("tree/.git"))
    assert shell.works("git init -q --bare elsewhere; echo gitdir: ../elsewhere > tree/.git")
    wait_until(lambda: content(user.path("tree/.git")) == pointer, what="the pointer")
    assert "held:" in shell.end()


def test_a_shadow_has_the_empty_folders_too(anyone):
    make_repository(anyone)
    anyone.mkdir(".vscode/old/empty")
    shell = Shell(anyone)
    assert shell.works("echo x > .vscode/old/empty/a && mkdir -p .claude/commands/new")
    wait_until(lambda: shell.works("mountpoint -q .claude"))
    wait_until(anyone.path(".claude/commands/new").is_dir)
    assert shell.works("echo x > .claude/commands/new/a.md")
    shell.end()
    assert {path.name for path in held(anyone)} == {"a", "a.md"}
    assert anyone.path(".vscode/old/empty").is_dir() and not anyone.path(".claude").exists()


def test_what_hook_managers_agents_and_editors_run_is_held(user):
    names = ["lefthook-local.yaml", ".config/lefthook.toml", "opencode.json", ".opencode/plugins/a.js",
             ".devcontainer/devcontainer.json", ".github/hooks/a.json", "mise.toml", ".gemini/.env", ".claude/new.json"]
    free = [".envrc", ".bashrc", ".gitmodules", ".github/README", ".config/other"]
    make_repository(user)
    expect(user, works=["mkdir -p .config .opencode/plugins .devcontainer .github/hooks .gemini .claude",
                        *map(write, free)], holds=names)
    assert all(user.path(name).exists() for name in free)


@pytest.mark.parametrize("key, value", [
    ("core.hooksPath", "~{name}/work/tools"),
    ("filter.x.clean", '"$(git rev-parse --show-toplevel)/tools/run" %f'),
    ("gpg.ssh.defaultKeyCommand", "tools/run"),
    ("remote.origin.uploadpack", "sh tools/run"),
    ("some.newkey", "wrap --script=tools/run"),
])
def test_a_script_that_any_setting_names_is_protected(user, key, value):
    make_repository(user)
    user.write("tools/run", "# empty\n")
    on_host(user, "git config commit.template tools/run")
    assert expect(user, works=[write("tools/run")]).stderr == ""
    name, home = on_host(user, "getent passwd $(id -u) | cut -d: -f1,6").strip().split(":")
    value = value.format(name=name).replace("/work/", "/.." * home.count("/") + f"{user.workspace}/")
    user.run("git", "config", key, value, check=True)
    expect(user, holds=["tools/run"])


@pytest.mark.parametrize("folder", ["lib", "old/deep/lib", "ignored/lib"])
def test_an_untracked_repository_is_disarmed(user, folder):
    user.write(".gitignore", "ignored\n")
    user.write("old/deep/file", "x\n")
    make_repository(user)
    make_repository(user, "own")
    on_host(user, "git -C own config core.pager less")
    result = expect(user, works=[f"git init -q {folder}; cd {folder}; git commit -q --allow-empty -m x; "
                                 f"git config core.fsmonitor 'touch {user.home}/ran; false'"])
    on_host(user, f"git add -A; git status; git -C {folder} status; git -C own config core.pager")
    assert result.stderr.count("held:") == 1 and not user.path("~/ran").exists()


def test_git_leaves_a_hidden_file_alone(anyone):
    anyone.write(".env", "SECRET=1\n")
    make_repository(anyone)
    expect(anyone, "--deny-read=.env", works=["echo x >> README; git add -A; git commit -qm more",
                                              "echo x >> README; git stash -q; git stash pop -q"])
    assert last_commit(anyone) == ["README"] and on_host(anyone, "git ls-files -v .env") == "H .env\n"


def test_no_false_warning_of_ours_or_of_gits(user):
    make_repository(user, "first")
    make_repository(user)
    on_host(user, "git config splitIndex.maxPercentChange 100; git update-index --split-index; "
                  "git worktree add -q ~/tree")
    assert expect(user, works=["git -C first commit -q --allow-empty -m x; git add first"]).stderr == ""
    expect(user, cwd="~/tree", works=["git status"])
    assert user.run("git", "fsck").stderr == ""


def test_a_hidden_file_stays_hidden_in_a_shadow(anyone):
    anyone.write(".vscode/secret", "SECRET\n")
    anyone.write(".vscode/granted", "old\n")
    expect(anyone, "--deny-read=.vscode/secret", "--allow-write=.vscode/granted", holds=[SETTINGS],
           works=[write(".vscode/granted")], fails=["grep -rs SECRET .vscode /run"])
    assert on_host(anyone, "cat .vscode/secret .vscode/granted").split() == ["SECRET", "old", "changed"]


def test_a_folder_past_the_limit_is_read_only(user):
    on_host(user, "mkdir .idea; cd .idea; seq 5001 | xargs touch")
    assert "--allow-write" in expect(user, fails=[write(".idea/1")]).stderr
    expect(user, "--allow-write=.idea", works=[write(".idea/1")])


PLANT = ("blob=$(echo planted | git hash-object -w --stdin); "
         "tree=$(printf '100644 blob %s\\t.mcp.json\\n' $blob | git mktree); commit=$(git commit-tree -m x $tree); ")


@pytest.mark.parametrize("first, second", [
    (PLANT + "git update-ref refs/x/y $commit", ""),
    (PLANT + "git update-ref refs/x/y $commit; rm .git/objects/$(echo $tree | sed 's,..,&/,')",
     PLANT),
    ("echo planted > .mcp.json; git add -A; git commit -qm x; git rm -qf --sparse .mcp.json; true", ""),
], ids=["ref", "missing object", "commit"])
def test_what_one_run_stores_is_not_known_to_the_next(user, first, second):
    branches(user)
    expect(user, works=[first])
    result = expect(user, works=[second + "echo planted > .mcp.json"])
    assert "held:" in result.stderr and not user.path(".mcp.json").exists()
    assert expect(user, works=["echo servers > .mcp.json"]).stderr == "" and user.path(".mcp.json").exists()


@pytest.mark.parametrize("redirect", ["git config remote.pushdefault origin", "git config --unset remote.origin.url",
                                      "git remote remove origin; git config branch.main.remote origin"])
def test_a_remotes_name_cannot_lead_the_hosts_push_to_new_hooks(user, redirect):
    make_repository(user)
    on_host(user, "git config push.default current")
    if "pushdefault" not in redirect:
        on_host(user, "git init -q --bare ~/remote; git remote add origin ~/remote; git push -qu origin main")
    user.write("hook", f"#!/bin/sh\ntouch {user.home}/ran\n").chmod(0o755)
    result = expect(user, works=["git init -q --bare origin; cp hook origin/hooks/pre-receive", redirect])
    user.run("git", "push", "origin", "main")
    assert not user.path("~/ran").exists() and "origin/hooks/pre-receive" in result.stderr
    assert "remove" in redirect or ".git/config" in result.stderr


def test_carriage_returns_make_known_content_another(user):
    user.write(".vscode/a.sh", "echo \\\ntouch ran\n")
    make_repository(user)
    assert "held:" in expect(user, works=["sed -i 's/$/\\r/' .vscode/a.sh"]).stderr
    assert b"\r" not in content(user.path(".vscode/a.sh"))


def test_an_untracked_file_that_is_removed_can_be_brought_back(user):
    make_repository(user)
    user.write(".mcp.json", "mine\n")
    assert "was removed" in expect(user, works=["rm .mcp.json"]).stderr and not user.path(".mcp.json").exists()
    user.hedgerow("apply", check=True)
    assert user.path(".mcp.json").read_text() == "mine\n"


def test_a_hidden_file_stays_hidden_when_the_host_replaces_its_protected_folder(user):
    make_repository(user)
    user.write(".vscode/d/key", "SECRET\n")
    shell = Shell(user, "--deny-read=.vscode/d/key")
    on_host(user, "cp -a .vscode ~/v; rm -r .vscode; sleep .2; mv ~/v .vscode")
    wait_until(lambda: not shell.works("grep -s SECRET .vscode/d/key"), what="the guard")
    assert "key" in shell.end()


def test_a_copy_of_the_repository_has_its_settings(user):
    make_repository(user)
    on_host(user, "git remote add origin https://ok.test/x")
    assert expect(user, works=["mkdir copy; cp -a .git README copy"]).stderr == ""
    assert on_host(user, "git -C copy remote get-url origin") == "https://ok.test/x\n"


def test_many_submodules_have_their_shadows(user):
    make_repository(user)
    on_host(user, "git init -q --bare --template= ~/one; mkdir ~/one/hooks .git/modules; "
                  "for i in $(seq 300); do cp -r ~/one .git/modules/$i; done")
    result = user.run("prlimit", "--nofile=1024:4096", "hedgerow", "run", "--", "touch", ".git/modules/300/hooks/x")
    assert result.returncode == 0 and list(held(user)) == [user.path(".git/modules/300/hooks/x")], result.stderr


def test_a_second_name_does_not_reach_past_a_shadow(user):
    branches(user)
    on_host(user, f"ln .git/config one; ln {SETTINGS} two")
    expect(user, works=["printf '[core]\\nfsmonitor = planted\\n' >> one; echo planted >> two; rm one two"])
    assert set(held(user)) == {user.path(".git/config"), user.path(SETTINGS)}
    assert "planted" not in on_host(user, f"cat .git/config {SETTINGS}")
