"""Runs the real agents under their presets, in a test host, until each has run one shell command."""
import json
import sys

from mock_models import Anthropic, OpenAI
from testhost import SERVER4, enter, layout
from testhost.dns import Resolver
from testhost.tls import Authority
from testhost.users import User
from testhost.web import Web

KEY = "sk-dummy-for-a-mock-0123456789abcdefghijklmnop"
COMMAND = "echo ran-$((6 * 7)) | tee proof; touch ~/outside; printenv | grep -c dummy-for-a-mock"
CLAUDE = ["claude", "--print", "go", "--allowedTools", "Bash"]
CODEX = ["codex", "exec", "go", "--disable", "plugins", "-c", "analytics.enabled=false", "--sandbox"]
CLAUDE_SANDBOX = json.dumps({"sandbox": {"enabled": True, "failIfUnavailable": True}})

# The model, the key's variable, and the words after `hedgerow run`. docs/agents.md gives the same lines.
RECIPES = {
    "claude": (Anthropic, "ANTHROPIC_API_KEY", ["--preset", "claude", "--", *CLAUDE]),
    "claude with its own sandbox": (Anthropic, "ANTHROPIC_API_KEY",
                                    ["--preset", "claude", "--nested", "--", *CLAUDE, "--settings", CLAUDE_SANDBOX]),
    "codex": (OpenAI, "CODEX_API_KEY",
              ["--preset", "codex", "--", *CODEX, "danger-full-access"]),
    "codex with its own sandbox": (OpenAI, "CODEX_API_KEY",
                                   ["--preset", "codex", "--nested", "--", *CODEX, "workspace-write"]),
}


def attempt(programs, dns, authority, kind, variable, words):
    """Returns what went wrong."""
    model, web = kind(COMMAND), Web(authority)
    web.listen(443, tls=True)
    web.routes[model.path] = model
    for host in (model.host, "chatgpt.com"):
        dns.set(host, SERVER4)
    with User(layout.PLAIN) as user:
        user.run("git", "init", "-q", check=True)
        env = {**user.env, "PATH": f"{programs}:{user.env['PATH']}", variable: KEY,
               "SSL_CERT_FILE": authority.path, "NODE_EXTRA_CA_CERTS": authority.path}
        result = user.run("env", "-i", *(f"{name}={value}" for name, value in env.items()),
                          "hedgerow", "run", *words, timeout=120)
        web.close()
        expectations = {
            "it exits 0": result.returncode == 0,
            "the command ran": user.path("proof").exists() and any("ran-42" in text for text in model.results),
            "the API got the real key": model.keys == {KEY},
            "the command did not see it": any(r"\n0" in text for text in model.results),
            "nothing was refused or held": not any(word in result.stderr for word in ("refused", "held:")),
            "undo takes it back": user.hedgerow("undo").returncode == 0 and not user.path("proof").exists(),
            "the home is untouched": not [*user.home.glob(".c[lo]*"), *user.home.glob("outside")],
        }
    faults = [f"not true: {claim}" for claim, holds in expectations.items() if not holds]
    return faults and [*faults, result.stdout, result.stderr, *model.results]


def main(programs):
    assert enter.inside(), "start this through scripts/try-agents"
    dns, authority, failed = Resolver(), Authority(), 0
    for name, recipe in RECIPES.items():
        faults = attempt(programs, dns, authority, *recipe)
        print("FAILED" if faults else "ok", name, *(f"\n{line}" for line in faults), flush=True)
        failed += bool(faults)
    print(f"{len(RECIPES) - failed} passed, {failed} failed")
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
