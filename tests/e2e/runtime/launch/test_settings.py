"""The user's settings apply inside, without their secrets."""
import io
import json
import tarfile

import pytest

from testhost import VISIBLE


def publish(web, registry, origin):
    """The package "pad", whose install script leaves a mark."""
    manifest = {"name": "pad", "version": "1.0.0", "description": origin, "scripts": {"install": "touch ran"},
                "bin": {"pad": "pad.sh"}}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in ("package.json", json.dumps(manifest)), ("pad.sh", "#!/bin/sh\necho padded\n"):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    web.routes[f"/{registry}/pad.tgz"] = packed.getvalue()
    web.routes[f"/{registry}/pad"] = json.dumps({"name": "pad", "dist-tags": {"latest": "1.0.0"}, "versions": {
        "1.0.0": {**manifest, "dist": {"tarball": f"http://ok.test/{registry}/pad.tgz"}}}})


def assert_no_secret(user):
    found = user.sandbox("grep -rl --exclude-dir=work hush ~")
    assert (found.stdout, found.returncode) == ("", 1)


@pytest.mark.parametrize("flags, login", [([], None), (["-e", "NPM_TOKEN"], "Bearer given")])
def test_npm_takes_the_private_package_and_runs_no_script(user, web, flags, login):
    publish(web, "private", "ours")
    user.write("~/.npmrc", "registry=http://ok.test/private/\n//ok.test/private/:_authToken=${NPM_TOKEN}\n"
               "//other.test/:_authToken=hush\nignore-scripts=true\naudit=false\nupdate-notifier=false\n")
    user.write("package.json", "{}")
    user.sandbox("npm install pad", "--allow", "ok.test:80", *flags, env={"NPM_TOKEN": "given"}, check=True)
    assert "ours" in user.path("node_modules/pad/package.json").read_text()
    assert not user.path("node_modules/pad/ran").exists()
    assert {request.headers["Authorization"] for request in web.requests} == {login}
    assert_no_secret(user)


def test_under_an_agents_preset_npx_starts_what_the_host_has_without_the_registry(user, web):
    publish(web, "private", "ours")
    user.write("~/.npmrc", "registry=http://ok.test/private/\naudit=false\nupdate-notifier=false\n")
    user.run("npx", "-y", "pad", check=True)
    web.requests.clear()
    assert user.sandbox("npx -y pad", "--preset", "claude", check=True).stdout == "padded\n" and not web.requests


def test_maven_uses_the_mirror_without_its_password(user, web):
    project = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
    parent = "<groupId>g</groupId><artifactId>p</artifactId><version>1</version>"
    web.routes["/m/g/p/1/p-1.pom"] = project.format(parent + "<packaging>pom</packaging>")
    user.write("pom.xml", project.format(f"<parent>{parent}</parent><artifactId>a</artifactId>"))
    user.write("~/.m2/settings.xml", """<settings>
        <mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://ok.test/m</url></mirror></mirrors>
        <servers><server><id>m</id><username>ann</username><password>hush</password></server></servers></settings>""")
    user.sandbox("mvn -B validate", "--allow", "ok.test:80", check=True)
    assert web.requests[0].path == "/m/g/p/1/p-1.pom"
    assert_no_secret(user)


def test_an_ssh_alias_and_known_hosts_work_with_no_key_inside(anyone, sshd):
    anyone.write("~/.ssh/config", "Include conf.d/*\n", 0o600)
    anyone.write("~/.ssh/conf.d/work", "Host work\n HostName ok.test\n User git\n BatchMode yes\n"
                 " GlobalKnownHostsFile /dev/null\n ControlMaster auto\n ControlPath ~/.ssh/absent/%C\n"
                 " IdentityFile ~/.ssh/key\n", 0o600)
    anyone.write("~/.ssh/key", sshd.key.read_text(), 0o600)

    def connect(*flags):
        return anyone.sandbox("ssh work echo in", "--allow", "ok.test:22", *flags)

    assert "Host key verification failed" in connect().stderr
    anyone.write("~/.ssh/known_hosts", "ok.test " + (VISIBLE / "ssh/host.pub").read_text())
    assert "Permission denied (publickey" in connect().stderr
    assert anyone.sandbox("grep -r PRIVATE ~/.ssh").returncode == 1
    assert connect("--allow-read", anyone.path("~/.ssh/key")).stdout == "in\n"


def test_commits_have_the_users_name_hooks_and_ignore_file(anyone):
    anyone.write("~/.gitconfig", '[user]\nname = Ann\nemail = ann@home.test\n[includeIf "gitdir:~/work/"]\n'
                 "path = .at-work\n[core]\nhooksPath = ~/hooks\n[commit]\ngpgSign\n[github]\ntoken = hush\n")
    anyone.write("~/.at-work", "[user]\nemail = ann@work.test\n")
    anyone.write("~/hooks/commit-msg", '#!/bin/sh\necho hooked > "$1"\n', 0o755)
    anyone.write("~/.config/git/ignore", "notes\n")
    anyone.write("notes", "")
    anyone.write("code", "")
    anyone.run("git", "init", "-q", check=True)
    result = anyone.sandbox("git add -A && git commit -qm first && git show --name-only --format='%an %ae %s'")
    assert result.stdout.split() == ["Ann", "ann@work.test", "hooked", "code"]
    assert "unsigned" in result.stderr
    assert_no_secret(anyone)


def test_an_edit_inside_lasts_until_the_hosts_file_changes(anyone):
    anyone.write("~/.gitconfig", "[user]\nname = Ann\n")
    anyone.sandbox("git config --global user.name Bea", check=True)
    assert anyone.sandbox("git config user.name").stdout == "Bea\n"
    assert "Ann" in anyone.path("~/.gitconfig").read_text()
    anyone.write("~/.gitconfig", "[user]\nname = Cy\n")
    result = anyone.sandbox("git config user.name; git config -f ~/.gitconfig.inside user.name")
    assert result.stdout == "Cy\nBea\n" and ".gitconfig.inside" in result.stderr


@pytest.mark.parametrize("place", ["~/moved", "/tmp/moved"])
def test_a_variable_moves_the_settings(user, place):
    file = user.write(f"{place}/git/config", "[user]\nname = Ann\n")
    result = user.sandbox("git config user.name", env={"XDG_CONFIG_HOME": file.parents[1]})
    assert (result.stdout, result.stderr) == ("Ann\n", "")


@pytest.mark.parametrize("mode, text, cause", [(0o600, "[global\n", "pip.conf:1:"), (0, "", "Permission denied")])
def test_a_bad_file_that_chooses_packages_stops_the_run_and_the_remedy_works(user, mode, text, cause):
    file = user.write("~/.config/pip/pip.conf", text, mode)
    result = user.sandbox("echo ran")
    assert (result.stdout, result.returncode) == ("", 125)
    assert cause in result.stderr and f"--deny-read {file}" in result.stderr
    result = user.sandbox("echo ran", "--deny-read", file)
    assert (result.stdout, result.stderr) == ("ran\n", "")


def test_a_command_cannot_have_a_file_fetched_through_dotfiles_in_the_workspace(user):
    user.write("~/private", "NOTE=hush\n")
    user.mkdir("~/.config/go")
    user.path("~/.config/go/env").symlink_to(user.write("env", "CC=gcc\n"))
    assert user.sandbox("cat ~/.config/go/env && ln -sf ~/private env", check=True).stdout == "CC=gcc\n"
    result = user.sandbox("cat ~/.config/go/env")
    assert (result.stdout, result.returncode) == ("", 125) and "commands can change" in result.stderr
