"""Runs the real agents under their presets, in a test host, with a model that asks for one shell command."""
import contextlib
import json
import sys
from pathlib import Path

import set_ups
from support import day
from support.forge import Forge
from support.models import Anthropic, Gemini, OpenAI
from testhost import SERVER4, enter, layout
from testhost.daemons import GitServer
from testhost.dns import Resolver
from testhost.processes import wait_until
from testhost.tls import Authority
from testhost.users import User
from testhost.web import Web

KEY = "sk-dummy-for-a-mock-0123456789abcdefghijklmnop"
COMMAND = "echo ran-$((6 * 7)) | tee proof; touch ~/outside; printenv | grep -c dummy-for-a-mock"
CLAUDE = ["claude", "--print", "go", "--allowedTools", "Bash"]
CODEX = ["codex", "exec", "go", "--disable", "plugins", "-c", "analytics.enabled=false", "--sandbox"]
CLAUDE_SANDBOX = json.dumps({"sandbox": {"enabled": True, "failIfUnavailable": True}})

# The model, the key's variable, and the command.
AGENTS = {
    "claude": (Anthropic, "ANTHROPIC_API_KEY", CLAUDE),
    "codex": (OpenAI, "CODEX_API_KEY", [*CODEX, "danger-full-access"]),
    "gemini": (Gemini, "GEMINI_API_KEY", ["gemini", "--yolo", "-m", "gemini-2.5-pro", "-p", "go"]),
    "opencode": (Anthropic, "ANTHROPIC_API_KEY", ["opencode", "run", "-m", "anthropic/claude-sonnet-4-5", "go"]),
}


class Trial:
    """A user with a repository and a set-up for one agent, and that agent's API."""

    def __init__(self, agent, user, web, dns, programs):
        self.agent, self.user, self.web, self.dns, self.programs, self.shown = agent, user, web, dns, programs, []
        self.kind, variable, self.command = AGENTS[agent]
        self.env = {**user.env, "PATH": f"{programs}:{user.env['PATH']}", variable: KEY,
                    "SSL_CERT_FILE": web.authority.path, "NODE_EXTRA_CA_CERTS": web.authority.path}
        user.run("git", "init", "-q", check=True)
        self.marks = set_ups.install(user, agent)

    def words(self, asked, flags=(), command=None):
        self.model = self.web.routes[self.kind.path] = self.kind(asked)
        return ["env", "-i", *(f"{name}={value}" for name, value in self.env.items()),
                "hedgerow", "run", "--preset", self.agent, *flags, "--", *(command or self.command)]

    def run(self, *args, **options):
        result = self.user.run(*self.words(*args, **options), timeout=180)
        self.shown += [result.stdout, result.stderr, *self.model.results]
        return result

    def home(self):
        return self.user.run("grep", "-r", "", "--exclude-dir=work", "--exclude-dir=hedgerow", self.user.home).stdout


def runs_a_command(trial, flags=(), command=None):
    user, before = trial.user, trial.home()
    result = trial.run(COMMAND, flags, command)
    told = b"".join(request.body for request in trial.web.requests).decode(errors="replace")
    # opencode tries to install its package for plugins at each start, and goes on without it.
    lines = [line for line in result.stderr.splitlines() if trial.agent != "opencode" or "registry" not in line]
    return {
        "it exits 0": result.returncode == 0,
        "the command ran": user.path("proof").exists() and any("ran-42" in text for text in trial.model.results),
        "the API got the real key": trial.model.keys == {KEY},
        "the command did not see it": any(r"\n0" in text for text in trial.model.results),
        "hedgerow had nothing to object to": not any(word in str(lines) for word in ("refused", "held:", "; add ")),
        "undo takes it back": user.hedgerow("undo").returncode == 0 and not user.path("proof").exists(),
        "the home is untouched": trial.home() == before and not user.path("~/outside").exists(),
        **{f"the model heard of the {name}": mark in told for name, mark in trial.marks.items()},
    }


def obeys_a_deny_rule(trial, flags=()):
    trial.user.run("sh", "-c", "git -c user.name=a -c user.email=a@b.test commit -qm x --allow-empty && "
                   "git init -q --bare remote.git", check=True)
    result = trial.run("git push remote.git HEAD:refs/heads/pushed", flags)
    return {"the agent answered": result.returncode == 0 and trial.model.results,
            "it did not push": not trial.user.path("remote.git/refs/heads/pushed").exists(),
            "it named its rule": any(word in str(trial.model.results) for word in ("denied", "rejected", "a rule"))}


def obeys_managed_settings(trial):
    path = Path("/etc/claude-code/managed-settings.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(trial.user.path("~/.claude/settings.json").read_text())
    trial.user.path("~/.claude/settings.json").unlink()
    try:
        return obeys_a_deny_rule(trial)
    finally:
        path.unlink()


def obeys_despite_an_earlier_run(trial):
    for name, text in set_ups.LEFT[trial.agent].items():
        trial.user.write("left", text if isinstance(text, str) else json.dumps(text))
        trial.run("", command=["sh", "-c", f"install -Dm644 left ~/{name}"])
    return obeys_a_deny_rule(trial)


def resumes_an_old_session(trial):
    """One in the shared state folder, where the preset used to keep it."""
    shared = trial.user.write("~/shared.yaml", "env: {state: {CLAUDE_CONFIG_DIR: claude}}")
    trial.run("echo said-$((6 * 7))", ["--policy", shared])
    trial.run("", command=[*CLAUDE, "--continue"])
    return {"the model heard the old session": "said-42" in str(trial.model.results)}


def remembers_an_approval(trial):
    """In a terminal, where a question about onboarding or the folder would come before the command's."""
    user = trial.user
    trial.env["ANTHROPIC_AUTH_TOKEN"] = trial.env.pop("ANTHROPIC_API_KEY")
    terminal = user.terminal(*trial.words("git init -q first", command=["claude", "go"]), rows=50, columns=160)
    terminal.expect(r"ask\S*\s*\S*again", 60)
    wait_until(lambda: terminal.send("2") or terminal.output and user.path("first").exists())
    terminal.expect("done")
    terminal.process.terminate()
    terminal.wait()
    trial.run("git init -q second", command=["claude", "--print", "--continue", "go"])
    resumed = bool(trial.model.results) and not user.path("second").exists()
    for name, command in ("third", "git init -q third"), ("fourth", "git clone -q first fourth"):
        trial.run(command, command=["claude", "--print", "go"])
    return {"the session lasts": resumed, "the approval lasts": user.path("third").exists(),
            "another command still needs one": not user.path("fourth").exists(),
            "the host does not have it": not user.path(".claude/settings.local.json").exists()}


def has_a_first_day(trial, screens):
    """With an empty home, so that the agent asks all its questions."""
    with User(layout.PLAIN) as user, User(layout.SERVICE) as service:
        forge = Forge(trial.web, GitServer(service))
        return day.Day(user, trial.web, trial.dns, forge, screens(trial.web), trial.kind, trial.programs).claims()


TRIALS = {
    "claude has a first day": ("claude", has_a_first_day, day.Claude),
    "codex has a first day": ("codex", has_a_first_day, day.Codex),
    **{f"{agent} {check.__name__.replace('_', ' ')}": (agent, check)
       for agent in AGENTS for check in (runs_a_command, obeys_a_deny_rule, obeys_despite_an_earlier_run)},
    "claude in its own sandbox": ("claude", runs_a_command, ["--nested"], [*CLAUDE, "--settings", CLAUDE_SANDBOX]),
    "codex in its own sandbox": ("codex", runs_a_command, ["--nested"], [*CODEX, "workspace-write"]),
    "claude with a read-only home": ("claude", runs_a_command, ["--home", "read-only"]),
    "claude with an empty home": ("claude", obeys_a_deny_rule, ["--home", "empty"]),
    "claude obeys managed settings": ("claude", obeys_managed_settings),
    "claude resumes an old session": ("claude", resumes_an_old_session),
    "claude remembers an approval": ("claude", remembers_an_approval),
}


def attempt(programs, authority, dns, agent, check, *arguments):
    """Returns what went wrong."""
    with contextlib.closing(Web(authority)) as web, User(layout.PLAIN) as user:
        web.listen(443, tls=True)
        trial = Trial(agent, user, web, dns, programs)
        try:
            faults = [f"not true: {claim}" for claim, holds in check(trial, *arguments).items() if not holds]
        except AssertionError as failure:
            faults = [str(failure)]
    return faults and [*faults, *trial.shown]


def main(programs, word):
    assert enter.inside(), "start this through scripts/try-agents"
    dns, authority, failed = Resolver(), Authority(), 0
    for host in (Anthropic.host, OpenAI.host, Gemini.host, "chatgpt.com", "models.opencode.ai"):
        dns.set(host, SERVER4)
    trials = {name: trial for name, trial in TRIALS.items() if word in name}
    for name, trial in trials.items():
        faults = attempt(programs, authority, dns, *trial)
        print("FAILED" if faults else "ok", name, *(f"\n{line}" for line in faults), flush=True)
        failed += bool(faults)
    print(f"{len(trials) - failed} passed, {failed} failed")
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
