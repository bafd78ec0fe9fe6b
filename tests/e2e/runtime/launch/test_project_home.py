"""The project's home: private, on disk, kept between runs, and with the host's caches in it."""
import json
import shutil
from pathlib import Path

import pytest
from support.files import Shell, expect, listing, mounted, read, refused, write


def home_of(user, **options):
    return Path(user.hedgerow("home", check=True, **options).stdout.strip())


def test_it_lasts_and_belongs_to_one_project(anyone):
    note = anyone.write("~/note", "host\n")
    anyone.sandbox("echo kept > ~/note; mkdir -p ~/.config/tool", check=True)
    anyone.path("~/alias").symlink_to(anyone.workspace)
    assert anyone.sandbox("cat ~/note", cwd="~/alias").stdout == "kept\n"
    assert (home_of(anyone) / "note").read_text() == "kept\n" and note.read_text() == "host\n"
    other = anyone.mkdir("~/a/work")
    expect(anyone, cwd=other, fails=[read(note), f"ls {home_of(anyone)}"])
    expect(anyone, "--allow-read=/", "--home=read-only", cwd=other, fails=[read(home_of(anyone) / "note")])
    assert anyone.sandbox("stat -f -c %T ~").stdout != "tmpfs\n"


def test_reset_empties_it_unless_it_is_in_use(anyone):
    anyone.write("~/go/pkg/mod/old", "old\n")
    shell = Shell(anyone)
    assert shell.works("mkdir -p ~/a/b ~/go/pkg/mod/new/c; chmod 0 ~/a/b; chmod -w ~/go/pkg/mod/new")
    busy = anyone.hedgerow("home", "--reset")
    assert busy.returncode == 125 and "in use" in busy.stderr and shell.works("test -d ~/a")
    shell.end()
    anyone.hedgerow("home", "--reset", check=True)
    expect(anyone, works=["grep old ~/go/pkg/mod/old", "touch ~/new"], fails=["ls ~/a", "ls ~/go/pkg/mod/new"])


def test_prune_removes_the_homes_whose_workspace_is_gone(anyone):
    homes = [home_of(anyone, cwd=anyone.mkdir(name)) for name in ("~/gone\nline", "~/kept")]
    shutil.rmtree(anyone.path("~/gone\nline"))
    assert anyone.hedgerow("home", "--prune").stdout == f"Removed the home of {anyone.home}/gone\\x0aline\n"
    assert [home.exists() for home in homes] == [False, True]


def test_a_newer_format_is_refused(user):
    (home_of(user).parent / "project").write_text(f"2\n{user.workspace}")
    result = user.sandbox("true")
    assert result.returncode == 125 and "newer hedgerow" in result.stderr


def test_the_hosts_caches_show_and_keep_their_writes_in_the_project(anyone):
    old = anyone.write("~/.cargo/registry/cache/old", "old\n")
    expect(anyone, works=[read(old), write(old), write(old.parent / "new")])
    expect(anyone, works=[f"grep changed {old}", read(old.parent / "new")])
    expect(anyone, cwd=anyone.mkdir("~/other"), works=[read(old)], fails=[f"grep changed {old}"])
    assert listing(old.parent) == ["old"] and old.read_text() == "old\n"


@pytest.mark.parametrize("flags", [[], ["--nested"]])
def test_a_cache_brings_nothing_else_of_the_home(user, flags):
    old, beside = user.write("~/.npm/_cacache/old", "old\n"), user.write("~/.npm/_logs/log", "hush\n")
    expect(user, *flags, works=[read(old)],
           fails=[read(beside), read(f"{old.parent}/../_logs/log"),
                  "grep '^[^/]*/ .* - overlay .*/layers/' /proc/self/mountinfo"])


def test_writes_to_a_cache_last_whether_or_not_the_home_holds_a_mount(user):
    old = user.write("~/.npm/_cacache/old", "old\n")
    expect(user, works=[write(old.parent / "first")])
    with mounted(user.path("~/disk"), "mode=755"):
        expect(user, works=[read(old), read(old.parent / "first"), write(old.parent / "second")])
    expect(user, works=[read(old.parent / "second")])


def test_a_link_left_in_a_cache_leads_no_write_to_the_host(user):
    user.write("~/.cache/uv/old", "old\n")
    user.sandbox(f"ln -s {user.mkdir('~/private')} ~/.cache/uv/pip", check=True)
    env = {"PIP_CACHE_DIR": user.mkdir("~/.cache/uv/pip")}
    assert "home --reset" in refused(user, env=env)
    user.hedgerow("home", "--reset", check=True)
    expect(user, env=env, works=[write(user.path("~/.cache/uv/pip/new"))])
    assert listing(user.path("~/private")) == listing(user.path("~/.cache/uv/pip")) == []


def test_what_the_project_installed_stays_when_the_host_gains_that_folder(anyone):
    anyone.sandbox("mkdir -p ~/go/bin; echo own > ~/go/bin/own", check=True)
    hosts = anyone.write("~/go/bin/hosts", "host\n")
    expect(anyone, works=[read(hosts), read(hosts.parent / "own"), write(hosts.parent / "own")])
    assert listing(hosts.parent) == ["hosts"]


def test_a_cache_that_cannot_be_borrowed_is_named_once_and_the_remedy_works(user):
    old = user.write("~/go/pkg/mod/old", "old\n")
    with mounted(old.parent / "disk", "mode=755"):
        lines = [expect(user, fails=[read(old)]).stderr for _ in range(2)]
        assert [f"cache, add --allow-read {old.parent}" in text for text in lines] == [True, False]
        expect(user, "--allow-read", old.parent, works=[read(old)])


def test_a_denial_holds_in_a_cache(user):
    hidden, plain = (user.write(f"~/.m2/repository/{name}/a.jar", "x\n") for name in ("company", "public"))
    expect(user, "--deny-read", hidden.parent, works=[read(plain)], fails=[read(hidden)])
    expect(user, "--deny-read", "~/.m2", fails=[read(plain)])


@pytest.mark.parametrize("moved, inside", [("~/caches/go", "~/caches/go"), ("/tmp/caches/go", "~/go")])
def test_a_cache_that_a_variable_moves_is_found(user, moved, inside):
    user.write(f"{moved}/pkg/mod/old", "old\n")
    script = 'cd "${GOPATH:-$HOME/go}"; pwd; cat pkg/mod/old; touch pkg/mod/new'
    result = user.sandbox(script, env={"GOPATH": user.path(moved)}, check=True)
    assert result.stdout == f"{user.path(inside)}\nold\n" and listing(user.path(moved) / "pkg/mod") == ["old"]


def test_a_program_can_be_installed_where_the_hosts_are(user):
    user.write("~/go/bin/old", "#!/bin/sh\necho old\n", 0o755)
    env = {"PATH": f"{user.path('~/early')}:{user.path('~/go/bin')}:{user.env['PATH']}"}
    user.sandbox("cp /bin/echo ~/go/bin/new; mkdir ~/early; cp /bin/false ~/early/old", env=env, check=True)
    assert [user.hedgerow("run", "--", name, "new", env=env).stdout for name in ("old", "new")] == ["old\n", "new\n"]
    assert listing(user.path("~/go/bin")) == ["old"]


def test_twenty_first_runs_at_once_share_the_home_and_no_layer(anyone):
    anyone.write("~/.npm/_cacache/old", "old\n")
    anyone.write("~/.npmrc", "fund=false\n")
    script = """touch ~/run-$0 ~/.npm/_cacache/run-$0; until [ $(ls ~ | grep -c run-) = 20 ]; do sleep 0.05; done
                cat ~/.npm/_cacache/old ~/.npmrc; grep -o 'upperdir=[^,]*layers[^,]*' /proc/self/mountinfo"""
    runs = [anyone.popen("hedgerow", "run", "--timeout=60", "--", "sh", "-ec", script, number) for number in range(20)]
    results = [run.communicate(timeout=90) for run in runs]
    assert {(out.rsplit("upperdir")[0], err) for out, err in results} == {("old\nfund=false\n", "")}
    assert len({out for out, _ in results}) == 20


@pytest.mark.parametrize("plant", ["ln -s ~/work ~/tools", "ln -s /etc ~/tools", "touch ~/tools", "mkfifo ~/tools",
                                   "mkdir ~/tools; ln -s ~/work ~/tools/bin", "mkdir -m 0 ~/tools", "chmod 0 ~"])
def test_nothing_left_in_it_leads_a_mount_astray(anyone, plant):
    anyone.sandbox(plant, check=True)
    program = anyone.write("~/tools/bin/tool", "#!/bin/sh\necho hello\n", 0o755)
    result = anyone.sandbox("tool; ls -A", env={"PATH": f"{program.parent}:{anyone.env['PATH']}"})
    assert result.stdout == "hello\n" and listing(anyone.workspace) == [], result.stderr
    assert ("in the way" in result.stderr) == ("0" not in plant)


def test_the_way_to_the_workspace_cannot_be_renamed(anyone):
    expect(anyone, cwd=anyone.mkdir("~/src/app"), works=["touch ~/src/file; mv ~/src/file ~/file"],
           fails=["mv ~/src ~/moved"])


def test_a_grant_leaves_no_empty_file_behind(user):
    user.write("~/.tool/settings", "host\n")
    expect(user, "--allow-read=~/.tool/settings", works=["grep host ~/.tool/settings"])
    expect(user, "-q", fails=["ls -d ~/.tool"])
    assert listing(home_of(user)) == ["work"]


def test_a_grant_of_the_real_home_takes_its_place(user):
    note = user.write("~/note", "host\n")
    expect(user, "--allow-read=~", works=[read(note)], fails=[write(note)])
    expect(user, "--allow-write=/home", works=[write(note)])
    assert note.read_text() == "host\nchanged\n"


def test_a_bundle_has_the_projects_home_under_runc(user):
    user.write("~/.npm/_cacache/old", "old\n")
    user.sandbox("echo kept > ~/note", check=True)
    user.hedgerow("spec", "--bundle", user.path("~/bundle"), "--", "sh",
                  "-c", "cat ~/note ~/.npm/_cacache/old", check=True)
    assert json.loads(user.path("~/bundle/config.json").read_text())["root"]["readonly"]
    for runtime in ("hedgerow-oci", "runc"):
        result = user.run(runtime, "run", "--bundle", user.path("~/bundle"), "box")
        assert result.stdout == "kept\nold\n", result.stderr


def test_a_home_that_a_killed_launcher_left_to_root_works(root):
    root.sandbox("true", check=True)
    root.run("chown", "0:0", root.hedgerow("home", check=True).stdout.strip(), check=True)
    root.sandbox("touch ~/new", check=True)
