"""An agent's first day in tmux: first start, login, second start, a question, a commit, a push, and undo."""
import json
import re
import time

from support.files import on_host
from testhost import SERVER4, wait_until
from testhost.oauth import OAuth

TOKEN = "ghp_dummyForAMock0123456789abcdefghijklm"
WORK = "curl -sS https://docs.ok.test/ > notes && git add notes && git commit -qm a && git push -q origin HEAD:agent"
HOSTS = ("api.anthropic.com", "claude.ai", "claude.com", "platform.claude.com", "api.openai.com", "auth.openai.com",
         "chatgpt.com", "github.com")
PATIENCE = 30


def as_json(value):
    return lambda call: call.reply(json.dumps(value), headers={"Content-Type": "application/json"})


class Pane:
    """A program in a tmux session of its own, which stays until the server ends."""

    def __init__(self, user, name, argv, env):
        self.user, self.name = user, name
        user.run("tmux", "-f", "/dev/null", "set", "-g", "remain-on-exit", "on", ";",
                 "new-session", "-d", "-s", name, "-x", "900", "-y", "50", "--", "env", "-i",
                 *(f"{key}={value}" for key, value in env.items()), *argv, check=True)

    def tmux(self, command, *words):
        return self.user.run("tmux", command, "-t", self.name, *words, check=True).stdout

    def screen(self):
        return re.sub(r"[ ─]{3,}", "  ", self.tmux("capture-pane", "-p", "-J")).strip()

    def wait(self, condition, what):
        try:
            return wait_until(condition, PATIENCE)
        except AssertionError:
            raise AssertionError(f"{self.name} never came to {what}:\n{self.screen()}") from None

    def expect(self, pattern):
        return self.wait(lambda: re.search(pattern, self.screen()), repr(pattern))

    def press(self, keys, done, seconds=1):
        """Programs drop the keys that come just after a question."""
        def attempt():
            self.tmux("send-keys", *keys)
            try:
                return wait_until(done, seconds)
            except AssertionError:
                return False
        self.wait(attempt, f"the effect of {keys}")

    def enter(self, question, then):
        self.expect(question)
        self.press(["Enter"], lambda: re.search(then, self.screen()), 5)

    def quit(self):
        self.press(["C-c", "C-c"], lambda: self.tmux("display-message", "-p", "#{pane_dead}") == "1\n")


class Claude:
    """Claude Code's screens and endpoints. It takes a pasted code."""
    preset, working = "claude", ["claude", "go", "--permission-mode", "default", "--allowedTools", "Bash"]
    api_path = "/v1/messages"

    def __init__(self, web):
        self.oauth = OAuth(prefixes=("sk-ant-oat01-", "sk-ant-ort01-", "sk-ant-api03-"))
        web.routes.update({
            "/v1/oauth/token": self.oauth.token, "/api/hello": "{}", "/v1/oauth/hello": "{}",
            "/api/oauth/claude_cli/roles": as_json({"organization_role": "admin"}),
            "/api/oauth/profile": as_json({"account": {"uuid": "alice", "email": "alice@ok.test"},
                                           "organization": {"uuid": "of-alice", "organization_type": "claude_max"}})})

    def log_in(self, pane):
        pane.enter("text style", "login method")
        pane.enter("login method", "Paste code")
        state = pane.expect(r"(?s)authorize\S*([\w-]{43})\s.*Paste code")[1]
        code = self.oauth.code(scope="user:profile user:inference user:sessions:claude_code user:mcp_servers")
        pane.tmux("send-keys", "-l", f"{code}#{state}")
        pane.enter("Paste code", "Login successful")
        pane.enter("Login successful", "Security notes|trust this folder")
        if "trust this folder" not in pane.screen():
            pane.enter("Security notes", "trust this folder")
        # The question is drawn anew, with "No" chosen, once the login has been looked up.
        pane.wait(lambda: pane.tmux("send-keys", "Down") or time.sleep(2) or re.search("❯.*Yes", pane.screen()), "Yes")
        pane.enter("trust this folder", "(?s)^(?!.*trust this folder)")


class Codex:
    """Codex's screens and endpoints. The browser calls it back."""
    preset, api_path = "codex", "/backend-api/codex/responses"
    working = ["codex", "go", "--sandbox", "danger-full-access"]

    def __init__(self, web):
        self.oauth = OAuth(signed=True)
        team = "team-of-alice"
        web.routes.update({"/oauth/token": self.oauth.token, "/backend-api/wham/accounts/check": as_json({
            "accounts": [{"id": team, "plan_type": "pro", "structure": "personal",
                          "workspace_backend_origin": "https://chatgpt.com",
                          "account_routing_override": "NO_CONSTRAINT"}],
            "account_ordering": [team], "default_account_id": team})})

    def log_in(self, pane):
        pane.user.write("~/.codex/config.toml", "[features]\nenable_request_compression = false\n")  # for the mock
        pane.enter("Sign in with ChatGPT", "oauth/authorize")
        back = self.oauth.consent(pane.expect(r"https://auth.openai.com/oauth/authorize\S+")[0])
        pane.user.run("curl", "-fsSL", "--retry", "5", "--retry-connrefused", back, check=True)
        pane.enter("Signed in", "(?i)trust")
        pane.enter("(?i)trust", "(?si)^(?!.*trust)")


class Day:
    """`claims` says, for each thing that a user expects, whether it held."""

    def __init__(self, user, web, dns, forge, agent, model, path):
        self.user, self.forge, self.agent, self.model = user, forge, agent, model(WORK)
        self.env = {**user.env, "PATH": f"{path}:{user.env['PATH']}", "TERM": "tmux-256color", "GITHUB_TOKEN": TOKEN,
                    "SSL_CERT_FILE": web.authority.path}
        for host in HOSTS:
            dns.set(host, SERVER4)
        web.routes[agent.api_path] = lambda call: (self.model(call) if agent.oauth.caller(call) else
                                                   call.reply("{}", 401))
        forge.logins.add(("x-access-token", TOKEN))
        forge.create("acme/app", {"README": "first\n"})
        user.write("~/.gitconfig", "[user]\nname = Ann\nemail = ann@ok.test\n")
        user.write("~/.config/hedgerow/policy.yaml", "extends: github\n")
        user.run("git", "clone", "-q", "https://github.com/acme/app.git", ".", check=True,
                 env={"GIT_SSL_CAINFO": web.authority.path})

    def start(self, name, *words):
        return Pane(self.user, name, ["hedgerow", "run", "--preset", self.agent.preset, *words], self.env)

    def work(self):
        second = self.start("second", "--ask", "--", *self.agent.working)
        watch = Pane(self.user, "watch", ["hedgerow", "watch"], self.env)

        def skip_to_ours():
            question = re.findall(r"(\S+)\? \[o\]nce.*$", watch.screen())
            if question and not question[0].startswith("docs.ok.test"):
                watch.press(["s"], lambda: not re.search(re.escape(question[0]) + r"\? \[o.*$", watch.screen()))
            return question and question[0].startswith("docs.ok.test")

        second.wait(skip_to_ours, "a question in watch")
        listed = self.user.hedgerow("ps", "--format", "{{.Command}}").stdout
        watch.press(["a"], lambda: "saved" in watch.screen())
        second.wait(lambda: self.model.results, "the command's end")
        screen = second.expect(r"(?s).*\bdone\b.*")[0]
        second.quit()
        return {"the run is in ps": self.agent.preset in listed,
                "no line garbles the screen": "hedgerow:" not in screen}

    def claims(self):
        user = self.user
        try:
            first = self.start("first", "--", self.agent.preset)
            self.agent.log_in(first)
            first.quit()
            claims = self.work()
        finally:
            user.hedgerow("kill", "--all")
            user.hedgerow("wait", "--all")
            user.run("tmux", "kill-server")
        inside = user.run("grep", "-rlF", *(f"-e{secret[-24:]}" for secret in [*self.agent.oauth.issued, TOKEN]),
                          user.path("~/.local/share/hedgerow/projects"), user.workspace)
        return {
            **claims,
            "the push arrived": self.forge.git("acme/app", "show", "agent:notes") == "hello from docs.ok.test\n",
            "no token was inside": (inside.returncode, inside.stdout) == (1, ""),
            "no refresh token was used twice": self.agent.oauth.reuses == 0,
            "undo takes the work back": user.hedgerow("undo").returncode == 0 and not user.path("notes").exists() and
            on_host(user, "git rev-list --count HEAD") == "1\n",
            "the answer lasts": user.sandbox("getent hosts docs.ok.test").returncode == 0}
