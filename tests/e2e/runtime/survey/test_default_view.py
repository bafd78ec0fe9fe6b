"""By default a command sees the system, its project and the user's toolchains, and nothing else of the host."""
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.files import WHOLE_HOST, expect, make_repository, mounted, on_host, policy, read, refused, write
from testhost import layout

SAYS_HELLO = "#!/bin/sh\necho hello\n"


def with_path(user, *folders):
    return {"PATH": ":".join([*(str(user.path(name)) if str(name).startswith("~/") else str(name) for name in folders),
                              user.env["PATH"]])}


def link(user, name, target):
    user.mkdir(user.path(name).parent)
    with user.acting():
        user.path(name).symlink_to(user.path(target) if str(target).startswith("~/") else target)


def installation(user, top, name="tool"):
    """A program that needs the library beside it."""
    user.write(f"{top}/lib/word", "hello\n")
    return user.write(f"{top}/bin/{name}", '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/word"\n', 0o755)


def same_as_outside(user, script, **options):
    outside, inside = user.run("sh", "-c", script, **options), user.sandbox(script, **options)
    assert (outside.returncode, outside.stdout) == (0, "hello\n"), outside
    assert (inside.returncode, inside.stdout, inside.stderr) == (0, "hello\n", "")


@pytest.fixture
def srv():
    with mounted("/srv", "mode=1777") as folder:
        yield Path(folder)


def test_no_secret_of_the_host_is_readable(anyone, srv):
    secrets = [anyone.write(name, "secret\n") for name in (
        "~/other/.env", "~/.bashrc", "~/snap/firefox/common/logins.json", "~/.local/share/opencode/auth.json",
        "~/.local/share/fish/fish_history", "~/.cache/tool/token", "~/.npm/_logs/debug.log", srv / "app/.env")]
    anyone.write("~/.yarnrc.yml", "npmAuthToken: secret\nenableScripts: false\n")
    neighbour = Path("/home/shared/neighbour")
    neighbour.write_text("secret\n")
    expect(anyone, works=[read("/etc/passwd"), "dpkg -s bash", "test -d /sys/class", "grep -q Scripts ~/.yarnrc.yml"],
           fails=[*map(read, [*secrets, neighbour]), "grep -rs secret ~ /home /srv /var/log /mnt /media", "ls /var/log",
                  write("/new")])
    expect(anyone, *WHOLE_HOST, works=[read(path) for path in [*secrets, neighbour] if path.name != "auth.json"])


@pytest.mark.parametrize("top", ["~/apps/tool-1.2", "/srv/tools", "/tmp/tools"])
def test_a_toolchain_on_the_path_works_wherever_it_is(anyone, srv, top):
    program = installation(anyone, top)
    beside = anyone.write(program.parents[2] / f"beside-{anyone.name}", "secret\n")
    same_as_outside(anyone, "tool", env=with_path(anyone, program.parent))
    expect(anyone, env=with_path(anyone, program.parent), fails=[write(program), read(beside)])
    shutil.rmtree(program.parents[1])


def test_links_on_the_path_lead_to_their_installations(anyone):
    installation(anyone, "~/.local/share/pipx/venvs/tool")
    link(anyone, "~/bin/first", "~/links/second")
    link(anyone, "~/links/second", "../.local/share/pipx/venvs/tool/bin/tool")
    anyone.write("~/modules/node_modules/word/text", "hello\n")
    anyone.write("~/modules/node_modules/cli/main", "#!/bin/sh\ncat ~/modules/node_modules/word/text\n", 0o755)
    link(anyone, "~/.local/bin/cli", "~/modules/node_modules/cli/main")
    for name in ("first", "cli"):
        same_as_outside(anyone, name, env=with_path(anyone, "~/bin", "~/.local/bin"))


def test_a_version_managers_link_in_the_runtime_folder_gives_the_same_program(user):
    installation(user, "~/versions/v22/installation", "node")
    link(user, "~/versions/default", "v22/installation")
    link(user, user.runtime_dir / "multishells/1_2", "~/versions/default")
    same_as_outside(user, "node", env=with_path(user, user.runtime_dir / "multishells/1_2/bin"))


def test_shims_find_their_version_manager(user):
    user.mkdir("~/manager/.git")
    user.write("~/manager/versions/3/tool", SAYS_HELLO, 0o755)
    user.write("~/manager/shims/tool", "#!/bin/sh\nexec ~/manager/versions/3/tool\n", 0o755)
    same_as_outside(user, "tool", env=with_path(user, "~/manager/shims"))


def test_the_command_and_its_interpreter_show_and_nothing_beside_them(anyone):
    interpreter = anyone.write("~/venv/bin/shell", Path("/bin/sh").read_bytes(), 0o755)
    anyone.write("~/other/.env", "secret\n")
    script = anyone.write("~/other/script", f"#!{interpreter}\necho hello; cat ~/other/.env\n", 0o755)
    assert anyone.hedgerow("run", "--", script).stdout == "hello\n"


def test_a_project_on_the_path_shows_only_its_programs(user):
    program = installation(user, "~/other")
    secrets = [user.write(f"~/{name}", "secret\n") for name in
               ("other/.env", "other/config/keys", "scripts/.env", "scripts/.git/config")]
    user.write("~/scripts/hello", SAYS_HELLO, 0o755)
    expect(user, env=with_path(user, program.parent, "~/scripts"),
           works=["tool", "hello"], fails=list(map(read, secrets)))


@pytest.mark.parametrize("entry", ["/", "~/", "~/.", "~/other/..", "/home", "..", "../other", "", "~/.local", "~/.ssh",
                                   "~/bin", "~/.local/bin", "~/home-link"])
def test_no_entry_of_the_path_widens_the_view(user, entry):
    secrets = [user.write(f"~/{name}", "secret\n", 0o700) for name in
               ("note", "other/note", "lib/note", ".local/share/note", ".ssh/key")]
    for name in ("bin", ".local/bin", ".local/lib"):
        user.mkdir(f"~/{name}")
    link(user, "~/home-link", "~/")
    expect(user, env=with_path(user, entry), works=["true"], fails=list(map(read, secrets)))


@pytest.mark.parametrize("where", ["~/work", "~/elsewhere"])
@pytest.mark.parametrize("plant", ["ln -s ~/victim/bin bin", "mkdir bin; ln -s ~/victim/bin/tool bin/tool",
                                   "mkdir bin; echo \"#!$HOME/victim/bin/tool\" > bin/tool; chmod +x bin/tool"])
def test_what_an_earlier_run_planted_on_the_path_opens_nothing(user, where, plant):
    program = installation(user, "~/victim")
    env = with_path(user, f"{where}/bin")
    user.sandbox(plant, cwd=user.mkdir(where), check=True)
    expect(user, env=env, fails=[read(program), read(program.parent / "../lib/word")])
    assert user.hedgerow("run", "--", "tool", env=env).stdout == ""
    same_as_outside(user, "tool", env=with_path(user, program.parent))


def test_a_link_on_the_path_to_what_is_no_program_opens_nothing(user):
    secret = user.write("~/other/.env", "secret\n")
    link(user, "~/bin/file", secret)
    link(user, "~/folder", secret.parent)
    expect(user, env=with_path(user, "~/bin", "~/folder"), works=["test -L ~/bin/file"], fails=[read(secret)])


def test_a_denial_outranks_the_path(user):
    env = with_path(user, installation(user, "~/tools").parent)
    result = user.hedgerow("run", "--deny-read", "~/tools", "--", "tool", env=env)
    assert result.returncode == 127 and "--deny-read hides it" in result.stderr


def test_an_empty_home_has_no_toolchain(user):
    env = with_path(user, installation(user, "~/tools").parent)
    result = user.hedgerow("run", "--home", "empty", "--", "tool", env=env)
    assert result.returncode == 127 and "add --allow-read" in result.stderr


def test_the_repository_around_the_workspace_is_read_only_and_commits_work(anyone):
    top = make_repository(anyone, "~/project")
    result = expect(anyone, cwd=anyone.mkdir(top / "app"),
                    works=[read("../README"), "echo x > new; git add new; git commit -qm inside", "git status"],
                    fails=[write("../README")])
    assert "hedgerow:" not in result.stderr
    expect(anyone, cwd=top / "app", holds=[top / ".git/config", top / ".git/hooks/pre-commit"])
    assert on_host(anyone, "git status -s; git log -1 --format=%s", cwd=top) == "inside\n"
    expect(anyone, "--deny-write=.", cwd=top / "app", works=["git log"], fails=["git commit --allow-empty -m more"])


def test_a_repository_in_the_home_folder_is_not_shown(user):
    make_repository(user, user.home)
    expect(user, works=[write("made")], fails=[read(user.path("~/README")), "git log"])


def remedy(result):
    return shlex.split(re.search(r"add (--allow-.*)", result.stderr)[1])


@pytest.mark.parametrize("words", [["cat", "{}"], ["grep", "--file={}", "-x", "copy"], ["sh", "-c", "cat <'{}'"]])
@pytest.mark.parametrize("name", ["../data/input", "~/data/input", "/tmp/input", "linked/input", "~/alias/input"])
def test_an_argument_that_is_not_shown_gets_a_remedy_that_works(user, words, name):
    for path in ("~/data/input", "/tmp/input", "copy"):
        user.write(path, "hello\n")
    link(user, "linked", "~/data")
    link(user, "~/alias", "data")
    words = [word.format(user.path(name) if name[0] == "~" else name) for word in words]
    result = user.hedgerow("run", "--", *words)
    assert result.stdout == "" and result.stderr.count("hedgerow:") == 1
    again = user.hedgerow("run", *remedy(result), "--", *words)
    assert (again.stdout, again.stderr) == ("hello\n", "")


def test_the_remedy_is_one_word_to_a_shell(user):
    path = user.write("~/it's $(here)/a file", "hello\n")
    assert user.hedgerow("run", *remedy(user.hedgerow("run", "--", "cat", path)), "--", "cat", path).stdout == "hello\n"


def test_arguments_that_the_sandbox_has_get_no_line(user):
    user.write("file", "")
    user.write("~/.gitconfig", "[user]\nname = A\n")
    words = ["file", "/", "/tmp", "/etc/passwd", "/dev/null", "/proc/1", user.home, "~/.gitconfig", "/absent", "a/b"]
    assert user.hedgerow("run", "--", "true", *words).stderr == ""


def test_what_a_project_relies_on_outside_itself_is_named(user):
    make_repository(user, "~/origin")
    on_host(user, "git clone -q --shared ~/origin ~/src/app")
    user.write("~/src/.cargo/config.toml", "[net]\noffline = true\n")
    env = {"PYTHONPATH": user.mkdir("~/modules")}
    said = user.sandbox("git log", cwd="~/src/app", env=env).stderr
    flags = [word for line in re.findall(r"add (--allow-.*)", said) for word in line.split()]
    again = user.sandbox("git log >&- && cat ../.cargo/config.toml; ls ~/modules", *flags, cwd="~/src/app", env=env)
    assert len(flags) == 6 and "hedgerow:" not in again.stderr and again.returncode == 0


def test_certificates_that_a_variable_names_are_shown(user, web, ca):
    env = {"CURL_CA_BUNDLE": user.write("~/company/ca.pem", ca.path.read_text())}
    assert user.sandbox("curl -sS https://ok.test", "--allow=ok.test", env=env).stdout == "hello from ok.test\n"


def test_all_temporary_folders_share_one_cap(anyone):
    devices = anyone.sandbox("stat -c %d /tmp /var/tmp /run /dev/shm; stat -f -c '%T %b %S' /tmp").stdout.split()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert len(set(devices[:4])) == 1 and devices[4] == "tmpfs" and int(devices[5]) * int(devices[6]) <= memory / 2


@pytest.mark.parametrize("mode, status", [(0o700, 125), (0o755, 1)])
def test_root_in_a_users_project_is_told_to_leave_sudo_out(root, user, mode, status):
    user.workspace.chmod(mode)
    result = root.sandbox("touch made", cwd=user.workspace)
    assert result.returncode == status and "without sudo" in result.stderr
    user.sandbox("touch made", check=True)


@pytest.fixture
def directory_account(user):
    """The user is known only to a source that the sandbox cannot reach, as with LDAP or sssd."""
    extra = Path("/var/lib/extrausers")
    extra.mkdir(exist_ok=True)
    for path in (Path("/etc/passwd"), Path("/etc/group")):
        text = path.read_text()
        (extra / path.name).write_text(re.search(f"^{user.name}:.*\n", text, re.M)[0])
        path.write_text(re.sub(f"^{user.name}:.*\n", "", text, flags=re.M))
    Path("/etc/nsswitch.conf").write_text("passwd: files extrausers\ngroup: files extrausers\nhosts: files dns\n")
    return user


def test_an_account_from_a_directory_has_its_names(directory_account):
    user, script = directory_account, "id -un; id -gn; echo ~alice; ssh -G host | grep '^user '"
    assert user.sandbox(script).stdout == user.run(
        "sh", "-c", script).stdout == f"alice\nalice\n{user.home}\nuser alice\n"


def test_a_name_cache_of_the_host_cannot_be_granted(user):
    socket = Path("/run/nscd/socket")
    socket.parent.mkdir(exist_ok=True)
    subprocess.run(["python3", "-c", f"import socket; socket.socket(socket.AF_UNIX).bind('{socket}')"], check=True)
    try:
        flags = policy(user, filesystem={"allow_sockets": [str(socket.parent)]})
        assert "nscd" in expect(user, *flags, fails=[f"test -S {socket}"]).stderr
        expect(user, *flags, "--network=host", works=[f"test -S {socket}"])
    finally:
        shutil.rmtree(socket.parent)


def test_an_account_with_no_home_gets_one_that_vanishes(user):
    expect(user, env={"HOME": "/nonexistent"}, works=["touch ~/made"])
    expect(user, env={"HOME": "/nonexistent"}, fails=["test -e ~/made"])
    assert "XDG_DATA_HOME" in refused(user, env={"XDG_DATA_HOME": layout.SHARED / "data"})
