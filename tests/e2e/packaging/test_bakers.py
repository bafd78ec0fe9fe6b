"""The installed bakers.build add-on, called as its conductor calls it, with the real hedgerow."""
import json
import shlex
import subprocess
from pathlib import Path

import pytest

from testhost import PREFIX, SERVER4, processes

KEY, TOKEN = "model-key-only-for-this-test-0123456789", "tool-token-only-for-this-test"
AGENT = {"modelApi": {"target": "https://model.test", "auth": {"MODEL_KEY": {}, "MODEL_LOGIN": {}},
                      "credentialHint": "set MODEL_KEY"},
         "secrets": {"MODEL_KEY": KEY, "FORGE_SECRET": "for-the-conductor-alone"}}
RUN = {"uuid": "0a1b-2c3d", "id": 7}
FOLDER = "~/.cache/bakers/hedgerow/0a1b-2c3d"
HOSTILE = "a 'b' \"c\" $(touch owned) `touch owned` ${HOME}; touch owned #*?[d]\\ é\n-e"


class Refused(Exception):
    pass


class Conductor:
    def __init__(self, user, env):
        self.user, self.env = user, env
        script = (Path(__file__).parent / "bakers_conductor.mjs").read_text()
        self.process = user.popen("node", user.write("~/conductor.mjs", script), stdin=subprocess.PIPE, stderr=None,
                                  env=env, cwd="~/")

    def call(self, *words):
        print(json.dumps(words), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["result"]

    def wrap(self, command, env=None, agent=AGENT, prepared=None, **launch):
        """Returns the arguments with which an executor starts the run."""
        prepared = prepared or self.call("prepareRun", RUN, agent)
        launch = {"command": command, "env": {**prepared["env"], **(env or {})}, "run": RUN, "harness": "mock",
                  "workspacePath": self.user.workspace, "homePath": prepared["homePath"], **agent, **launch}
        wrapped = self.call("wrap", json.loads(json.dumps(launch, default=str)))
        return ("sh", "-c", wrapped["command"]), {"env": {**self.env, **wrapped["env"]}, "cwd": "~/"}

    def run(self, *arguments, **launch):
        argv, options = self.wrap(*arguments, **launch)
        return self.user.run(*argv, **options)

    def start(self, command, **launch):
        """Returns once COMMAND has run, and leaves the sandbox running."""
        argv, options = self.wrap(f"{command}\necho ready; sleep 999", **launch)
        process = self.user.popen(*argv, **options, stderr=None)
        assert process.stdout.readline() == "ready\n"
        return process


@pytest.fixture
def unloaded(user, dns, ca):
    dns.set("model.test", SERVER4)
    user.mkdir("~/.bakers/node_modules")
    user.run("ln", "-s", PREFIX / "share/hedgerow/bakers-runtime-hedgerow", ".", cwd="~/.bakers/node_modules",
             check=True)
    return Conductor(user, {"SSL_CERT_FILE": ca.path, "CONDUCTOR_SETTING": "for-the-conductor-alone"})


@pytest.fixture
def conductor(unloaded):
    unloaded.call("load")
    return unloaded


def test_the_preset_adds_an_isolating_runtime_whose_command_has_the_terminal(user, unloaded):
    assert unloaded.call("load", {"shared": True}) == {"scopes": ["machine"], "earlier": "earlier", "plugin": {
        "kind": "runtime", "id": "hedgerow", "isolates": True, "shared": True, "requiredModules": []}}
    argv, options = unloaded.wrap('test -t 0 && echo ready && read word && echo "<$word $PWD $HOME>"; exit 7')
    terminal = user.terminal(*argv, **options)
    terminal.expect("ready")
    terminal.send("typed\n")
    assert terminal.expect("<(.*)>")[1] == f"typed {user.workspace} {user.path(FOLDER)}/files/home"
    assert terminal.process.wait(30) == 7


def test_options_that_cannot_hold_are_refused_at_the_start(user, unloaded):
    for options, cause in [({"polcy": "/p"}, "unknown option 'polcy'"), ({"allow": "ok.test"}, "type array"),
                           ({"policy": "p.yaml"}, "full path"), ({"policy": "/absent.yaml"}, "/absent.yaml"),
                           ({"allow": ["no such rule"]}, "no such rule"), ({"hedgerow": "/absent"}, "not found"),
                           ({"policy": str(user.write("~/bad.yaml", "netwrk: true"))}, "did you mean")]:
        with pytest.raises(Refused, match=cause):
            unloaded.call("load", options)
    unloaded.call("load", {"policy": str(user.write("~/open.yaml", "security: yolo"))})
    assert unloaded.run(f"test -e {user.home}/open.yaml || echo confined").stdout == "confined\n"


def test_only_allowed_hosts_and_the_tool_server_are_reached(user, unloaded, web, dns):
    tools, other = (web.listen(on_host=True, address="127.0.0.1") for _ in range(2))
    unloaded.call("load", {"allow": ["ok.test"], "auditLog": f"{user.home}/audit"})
    url = unloaded.call("toolsUrl", f"http://127.0.0.1:{tools}")
    result = unloaded.run(f"""curl -s ok.test; curl -s no.test; curl -s "$BB_CONDUCTOR_URL"
                              curl -s -H "Authorization: Bearer $BB_CONDUCTOR_TOKEN" {url}""",
                          {"BB_CONDUCTOR_TOKEN": TOKEN, "BB_CONDUCTOR_URL": f"http://127.0.0.1:{other}"})
    assert result.stdout == f"hello from ok.test\nhello from 127.0.0.1:{tools}\n", result.stderr
    assert [(call.port, call.headers["Authorization"]) for call in web.requests] == [(80, None),
                                                                                     (tools, f"Bearer {TOKEN}")]
    assert "no.test" not in dns.names and "no.test" in user.path("~/audit").read_text()


def test_the_models_key_stays_outside_and_no_secret_is_on_a_command_line(user, conductor, web):
    prepared = conductor.call("prepareRun", RUN, AGENT)
    seen = prepared["env"]["MODEL_KEY"]
    user.write(prepared["homePath"] + "/.claude/approved", f"{seen} {seen[-20:]}")
    conductor.start("""curl -so /dev/null -H "x-api-key: $MODEL_KEY" https://model.test/
                       printenv MODEL_KEY > stand-in; cat ~/.claude/approved > approved
                       cat /proc/*/environ > loot 2>/dev/null""", prepared=prepared, env={"BB_CONDUCTOR_TOKEN": TOKEN})
    assert [call.headers["x-api-key"] for call in web.requests] == [KEY]
    stand_in, loot = user.path("stand-in").read_text().strip(), user.path("loot").read_text()
    assert user.path("approved").read_text() == f"{stand_in} {stand_in[-20:]}"
    assert TOKEN in loot and KEY[-20:] not in loot and "for-the-conductor-alone" not in loot
    lines = str([process.argv for process in processes()])
    assert "--env=MODEL_KEY" in lines and KEY not in lines and TOKEN not in lines
    assert user.run("grep", "-rlsD", "skip", "-e", KEY[-20:], user.home, user.runtime_dir).stdout == ""


def test_codex_names_no_api_and_its_key_stays_outside_too(conductor, web, dns):
    dns.set("api.openai.com", SERVER4)
    result = conductor.run('curl -s -H "x-key: $CODEX_API_KEY" https://api.openai.com/; env', {"CODEX_API_KEY": KEY},
                           agent={}, harness="codex")
    assert [call.headers["x-key"] for call in web.requests] == [KEY]
    assert "CODEX_API_KEY=" in result.stdout and KEY not in result.stdout


@pytest.mark.parametrize("separator", ":,")
def test_hostile_text_stays_text(user, conductor, separator):
    name = HOSTILE + separator
    workspace, git, shown = (user.mkdir(f"~/{kind}/{name}") for kind in ("trees", "git", "shown"))
    user.write(shown / "note", "shown\n")
    user.write(user.mkdir(f"~/shown/{name.replace('*?', 'neighbour')}") / "note", "not granted\n")
    user.run("git", "init", "-q", "--bare", git, check=True)
    user.mkdir(workspace / ".git")
    ticket = {"NOTE": HOSTILE, "home": "kept", "HTTPS_PROXY": "no proxy", "XDG_DATA_HOME": "/absent"}
    result = conductor.run(f'printf "%s|" {shlex.quote(HOSTILE)} "$NOTE" "$PWD" "$home" "$HTTPS_PROXY"; '
                           f'cat {user.home}/shown/*/note; ls .git/HEAD', ticket,
                           workspacePath=workspace, gitDir=git, readPaths=[shown])
    assert result.stdout == f"{HOSTILE}|{HOSTILE}|{workspace}|kept|no proxy|shown\n.git/HEAD\n", result.stderr
    assert not list(user.home.rglob("owned"))


def test_a_launch_that_cannot_be_expressed_is_refused(user, conductor):
    for launch, cause in [({"env": {"*": "x"}}, "not a variable's name"), ({"gitDir": "/a:b,c"}, "colon and a comma"),
                          ({"writePaths": ["~"]}, "not a full path"), ({"run": {"uuid": "../.."}}, "not a run's uuid"),
                          ({"agent": {**AGENT, "secrets": {}}}, "no key; set MODEL_KEY")]:
        with pytest.raises(Refused, match=cause):
            conductor.wrap("true", **launch)
    assert conductor.run("true").returncode == 0


@pytest.mark.parametrize("shared", [False, True])
def test_commits_land_in_the_runs_clone(user, conductor, shared):
    user.write("~/.gitconfig", "[user]\nname = Operator\nemail = operator@corp.test\n")
    user.write("~/parent/.bakers/hook", "original\n")
    user.run("sh", "-ec", f"""cd ~/parent; git init -qb ticket; git add -A; git commit -qm first
        git clone -q --bare --template= {"--shared" if shared else "--no-local"} . ~/run.git; cd ~/work; mkdir .git
        git -C ~/run.git config core.bare false; git --git-dir ~/run.git --work-tree . reset -q --hard""", check=True)
    objects = {"sharedObjects": user.path("~/parent/.git/objects")} if shared else {}
    result = conductor.run("""echo work > file && git add -A && git commit -qm second && git log --format=%s
        git init -q /tmp/other && git -C /tmp/other rev-parse --absolute-git-dir
        exec 2>/dev/null; echo changed > .bakers/hook || echo read-only
        cd ..; touch parent/.git/objects/planted || cat parent/.git/HEAD || echo no parent""",
                           gitDir=user.path("~/run.git"), readPaths=[user.path(".bakers")], **objects)
    assert (result.stdout, result.stderr) == ("second\nfirst\n/tmp/other/.git\nread-only\nno parent\n", "")
    shown = user.run("git", "--git-dir", user.path("~/run.git"), "show", "--format=%an", "--name-only", "ticket")
    assert shown.stdout.split() == ["Operator", "file"] and not list(user.path(".git").iterdir())


def test_a_held_file_is_not_committed_as_a_change(user, conductor):
    user.write("~/.gitconfig", "[user]\nname = Operator\nemail = operator@corp.test\n")
    user.write("~/parent/.mcp.json", "old\n")
    user.run("sh", "-ec", """cd ~/parent; git init -qb ticket; git add -A; git commit -qm first
        git checkout -qb main; echo new > .mcp.json; git commit -qam second; git checkout -q ticket
        git clone -q --bare --template= --no-local . ~/run.git; cd ~/work; mkdir .git
        git -C ~/run.git config core.bare false; git --git-dir ~/run.git --work-tree . reset -q --hard""", check=True)
    result = conductor.run("""git merge -q main; echo planted > .mcp.json
        timeout 20 sh -c 'while grep -qs planted .mcp.json; do sleep 0.05; done'
        until git commit -qa --allow-empty -m work; do sleep 0.05; done; git show HEAD:.mcp.json""",
                           gitDir=user.path("~/run.git"))
    assert result.stdout == "new\n", result.stderr


def test_the_agent_has_the_paths_that_it_prepared(user, conductor):
    prepared = conductor.call("prepareRun", RUN, AGENT)
    plugin, login = user.write("~/.claude/plugins/one", "plugin\n"), user.write("~/.codex/auth.json", "old\n")
    transcripts, target = user.mkdir("~/.claude/projects/work"), user.write(prepared["homePath"] + "/.codex/auth", "")
    user.write("~/.claude/private", "private\n")
    result = conductor.run(f"""cat {plugin} ~/.codex/auth; echo new > ~/.codex/auth; echo said > {transcripts}/log
        echo set > ~/.codex/setting; exec 2>/dev/null; echo changed > {plugin}; cd ..; cat .claude/private""",
                           prepared=prepared, readPaths=[plugin.parent], writePaths=[transcripts],
                           bindPaths=[{"source": login, "target": target}])
    assert (result.stdout, result.stderr) == ("plugin\nold\n", "")
    assert [path.read_text() for path in (plugin, login, transcripts / "log", target.parent / "setting")] == [
        "plugin\n", "new\n", "said\n", "set\n"]


def test_cleanup_ends_the_run_after_a_restart_and_can_be_repeated(user, conductor):
    kept = user.write("~/kept/file", "", mode=0o400)
    process = conductor.start(f"mkdir -p ~/closed/folder; chmod 0 ~/closed; ln -s {kept.parent} ~/link")
    restarted = Conductor(user, {})
    restarted.call("load")
    restarted.call("cleanup", {"uuid": "0a1b"})
    assert process.poll() is None
    for _ in range(2):
        restarted.call("cleanup", RUN)
        assert not user.path(FOLDER).exists() and user.hedgerow("ps", "-aq").stdout == ""
    assert process.wait(30) != 0 and kept.stat().st_mode & 0o777 == 0o400


def test_a_second_attempt_ends_the_first_and_gets_a_new_home(conductor):
    first = conductor.start("touch ~/left")
    assert conductor.run("test -e ~/left || echo new").stdout == "new\n"
    assert first.wait(30) != 0
