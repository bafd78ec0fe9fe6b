"""The start with an empty home and with a well-used one, beside another installation's."""
import peers

CACHES = [".npm/_cacache", ".cache/pip", ".cache/uv", ".cache/yarn", ".cargo/registry", ".cargo/git",
          ".gradle/caches/modules-2", ".gradle/wrapper", ".m2/repository", ".local/share/pnpm/store",
          ".bun/install/cache", "go/pkg/mod"]
STORES = [".aws/credentials", ".azure/config", ".bash_history", ".config/gcloud/logins",
          ".config/gh/hosts.yml", ".config/google-chrome/Local State", ".docker/config.json",
          ".git-credentials", ".gnupg/trustdb.gpg", ".kube/config", ".mozilla/profiles.ini", ".netrc", ".ssh/key"]
SETTINGS = {".bashrc": "", ".profile": "", ".gitconfig": "[user]\nname = Ann\n", ".npmrc": "fund=false\n",
            ".ssh/config": "Host work\n HostName ok.test\n", ".config/pip/pip.conf": "[global]\ntimeout = 9\n",
            ".cargo/config.toml": "[net]\nretry = 1\n", ".m2/settings.xml": "<settings/>",
            ".claude/settings.json": '{"model": "opus"}', ".claude.json": '{"theme": "dark"}'}
IN_HOME = ["bin", ".local/bin", ".cargo/bin", "go/bin", ".bun/bin", ".deno/bin", ".pyenv/bin", ".pyenv/shims",
           ".rbenv/bin", ".rbenv/shims", ".nvm/versions/node/v20/bin", ".sdkman/candidates/java/current/bin",
           ".sdkman/candidates/gradle/current/bin", ".local/share/pnpm", ".fzf/bin", ".krew/bin", "miniconda3/bin",
           "miniconda3/condabin", "google-cloud-sdk/bin", ".dotnet/tools"]
ELSEWHERE = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/games",
             "/usr/local/games", "/usr/local/go/bin", "/snap/bin"]


def furnish(user):
    """Returns PATH."""
    for name in [*STORES, *(f"{cache}/entry" for cache in CACHES), "miniconda3/lib/a", "google-cloud-sdk/lib/a"]:
        user.write(f"~/{name}", "x\n")
    for name, text in SETTINGS.items():
        user.write(f"~/{name}", text)
    for folder in IN_HOME:
        for number in range(5):
            user.write(f"~/{folder}/tool{number}", "#!/bin/sh\n", 0o755)
    return ":".join([*(str(user.path(f"~/{folder}")) for folder in IN_HOME), *ELSEWHERE])


def system_calls(user, argv, env):
    def count():
        user.run(peers.installed("strace"), "-f", "-c", "-U", "calls", "-o", user.path("~/calls"), *argv, env=env,
                 check=True)
        return int(user.path("~/calls").read_text().split()[-2])
    return count


def starts(bench, title, env):
    commands = {name: [program, *peers.HEDGEROW[1:], "/bin/true"] for name, program in peers.installations().items()}
    baseline = "baseline" if "baseline" in commands else None
    bench.compare(f"Start to exit, {title}", "ms",
                  {name: bench.start_time(*argv, env=env, count=10) for name, argv in commands.items()},
                  baseline=baseline, rounds=31, target="no slower than HEDGEROW_BASELINE")
    bench.compare(f"System calls of that start, {title}", "calls",
                  {name: system_calls(bench.user, argv, env) for name, argv in commands.items()},
                  baseline=baseline, rounds=3, peers=commands)


def run(bench):
    starts(bench, "with an empty home", {})
    starts(bench, "with a well-used home and 30 folders on PATH", {"PATH": furnish(bench.user)})
    bench.user.write(".vscode/settings.json", "{}\n")
    bench.user.run("git", "init", "-q", check=True)
    starts(bench, "in a repository with an editor's settings", {})
    bench.user.run("rm", "-r", ".git", ".vscode", check=True)
