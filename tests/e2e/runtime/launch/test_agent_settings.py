"""A policy's `settings`: the user's set-up for an agent applies inside, and what the agent keeps lasts."""
import contextlib
import json
import tomllib
from pathlib import Path

import pytest

from testhost import layout

DENY = {"permissions": {"deny": ["Bash(git push:*)"]}}
TOKEN = "ghp_" + "hush0123456789abcdefABCDEF0123456789"
APPROVAL = r'prefix_rule(pattern=["git", "a \"b\""], decision="allow")'
SETTINGS = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json"'


def claude(user, script, *flags, **options):
    return user.sandbox(script, "--preset", "claude", "--changes", "live", *flags, **{"check": True, **options})


def inside(user, path=SETTINGS, *flags, **options):
    return json.loads(claude(user, f"cat {path}", *flags, **options).stdout)


def save(user, name, value):
    return user.write(name, json.dumps(value))


def put(user, value, path=SETTINGS, *flags):
    return claude(user, f"cat > {path}", *flags, input=json.dumps(value))


def link(user, name, target):
    user.mkdir(user.path(name).parent)
    user.run("ln", "-s", target, user.path(name), check=True)


def test_the_set_up_applies_and_the_hosts_copies_stay(anyone):
    user = anyone
    save(user, "~/.claude/settings.json", {**DENY, "statusLine": {"command": "$HOME/dotfiles/line.sh --short"}})
    user.write("~/dotfiles/line.sh", "#!/bin/sh\necho line\n", 0o755)
    user.write("~/dotfiles/claude.md", "@style.md and @~/notes/more.md.\n```\n@~/notes/quoted.md\n```\n")
    user.write("~/dotfiles/style.md", "style\n")
    user.write("~/dotfiles/review/SKILL.md", "skill\n")
    user.write("~/dotfiles/review/node_modules/m/index.js", "module\n")
    for name in ("more", "quoted"):
        user.write(f"~/notes/{name}.md", f"{name}\n")
    link(user, "~/.claude/CLAUDE.md", "../dotfiles/claude.md")
    link(user, "~/.claude/skills/review", "../../dotfiles/review")
    link(user, "~/dotfiles/review/again", ".")
    user.write("~/.claude/plugins/cache/shop/tool/1.0/hook.sh", "plugin\n")
    before = user.run("grep", "-r", "", user.path("~/.claude"), user.path("~/dotfiles")).stdout
    result = claude(user, """cd ~/.claude; head -1 CLAUDE.md; ~/dotfiles/line.sh; ls ~/notes
        cat ~/dotfiles/style.md skills/review/SKILL.md skills/review/node_modules/m/* plugins/cache/*/*/*/*
        for file in CLAUDE.md settings.json skills/review/SKILL.md ~/dotfiles/line.sh plugins/cache/*/*/*/*; do
            (echo changed > $file) 2>/dev/null; done; true""")
    assert (result.stdout, result.stderr) == (f"@{user.home}/dotfiles/style.md and @~/notes/more.md.\n"
                                              "line\nmore.md\nstyle\nskill\nmodule\nplugin\n", "")
    assert user.run("grep", "-r", "", user.path("~/.claude"), user.path("~/dotfiles")).stdout == before
    again = claude(user, "~/dotfiles/line.sh; cat ~/.claude/skills/review/SKILL.md")
    assert again.stdout == "line\nskill\n" and "beside it as .SKILL.md.inside" in again.stderr
    assert inside(user)["permissions"] == DENY["permissions"]


def test_no_secret_login_or_other_project_enters_and_each_loss_is_said_once(user):
    servers = {"a": {"command": "a", "args": ["--api-key", "hush", "-e", "A_KEY=hush", "--port", "1"],
                     "env": {"A_TOKEN": "hush", "B": TOKEN, "C_TOKEN": "${C_TOKEN}", "MODE": "fast"}},
               "auth": {"type": "http", "url": "https://ann:hush@m.test/?key=hush&v=1",
                        "headers": {"Authorization": "Bearer hush", "X-Key": "Bearer ${D_KEY:-hush}"}}}
    save(user, "~/.claude.json", {
        "hasCompletedOnboarding": True, "primaryApiKey": "hush", "history": "hush\0", "mcpServers": servers,
        "projects": {str(user.workspace): {"mcpServers": {"own": {"command": "own"}}, "history": ["hush"]},
                     str(user.home): {"hasTrustDialogAccepted": True, "mcpServers": {"hush": {}}},
                     f"{user.workspace}-hush": {"hasTrustDialogAccepted": True}}})
    rules = {"permissions": {"deny": ["Bash(mysql --password=*)", "Bash(sshpass -p *)", "Bash(sshpass -p:*)",
                                      "Bash(mysql --password=:*)", "Read(**/*secret*)"]}}
    save(user, "~/.claude/settings.json", {**rules, "env": {"MAX_THINKING_TOKENS": "9000", "X_API_KEY": "hush"}})
    code = "token = read(path)\nconnect(password=password)\n"
    user.write("~/.claude/skills/s/run.py", f'{code}API_TOKEN="hush-hush"\n')
    user.write("~/.claude/CLAUDE.md", f"use {TOKEN} and @~/.aws/credentials\n")
    for name in (".aws/credentials", ".claude/.credentials.json", ".claude/skills/s/.env", ".claude/history.jsonl",
                 ".claude/plugins/marketplaces/shop/.git/config"):
        user.write(f"~/{name}", "hush")
    env = {"C_TOKEN": "hush"}
    first = claude(user, "grep -r hush ~ --exclude-dir=work; cat ~/.claude/skills/s/run.py", env=env)
    assert first.stdout == f'{code}API_TOKEN=""\n' and "hush" not in first.stderr
    for words in ("a.env.A_TOKEN goes without", "auth.headers.Authorization goes", "needs $C_TOKEN", "run.py: line 3",
                  "--allow-read " + str(user.path("~/.claude/skills/s/.env"))):
        assert first.stderr.count(words) == 1, first.stderr
    user.path("~/.claude.json").touch()
    assert claude(user, "true", env=env).stderr == ""
    assert inside(user) == {**rules, "env": {"MAX_THINKING_TOKENS": "9000"}}
    assert inside(user, "~/.claude.json") == {
        "hasCompletedOnboarding": True,
        "mcpServers": {"a": {"command": "a", "args": ["--api-key", "", "-e", "A_KEY=", "--port", "1"],
                             "env": {"C_TOKEN": "${C_TOKEN}", "MODE": "fast"}},
                       "auth": {"type": "http", "url": "https://m.test/?key=&v=1", "headers": {}}},
        "projects": {str(user.workspace): {"mcpServers": {"own": {"command": "own"}}},
                     str(user.home): {"hasTrustDialogAccepted": True}}}


def test_a_server_out_of_sight_is_named_with_a_grant_that_works(user):
    server = user.write("~/src/server/dist/main.sh", ". ~/src/server/lib.sh\n")
    user.write("~/src/server/lib.sh", "echo served\n")
    user.write("~/src/server/package.json", "{}")
    save(user, "~/.claude.json", {"mcpServers": {"s": {"command": "sh", "args": [str(server)]}}})
    refused = claude(user, f"sh {server}", check=False)
    assert refused.returncode and f"add --allow-read {user.home}/src/server\n" in refused.stderr
    granted = claude(user, f"sh {server}", "--allow-read", user.path("~/src/server"))
    assert (granted.stdout, granted.stderr) == ("served\n", "")


def test_no_path_that_exists_inside_is_said_to_be_missing(user):
    paths = [user.write(f"~/.claude/{name}", "{}") for name in ("keybindings.json", "history.jsonl")]
    paths.append(user.path("~/.claude/settings.json"))
    save(user, paths[-1], {"statusLine": {"command": f"cat {' '.join(map(str, paths))}"}})
    lines = claude(user, "cat ~/.claude/settings.json; echo {} > ~/.claude/settings.json").stderr.splitlines()
    assert [line.split()[1].rstrip(",") for line in lines if "not in the sandbox" in line] == [str(paths[1])]
    assert any(f"a write to {paths[-1]} would not reach the host" in line for line in lines)


def test_changes_from_both_sides_last(user):
    save(user, "~/.claude/settings.json", {"model": "a", "theme": "a", "permissions": {"allow": ["old", "kept"]}})
    put(user, {"model": "b", "theme": "a", "verbose": True, "permissions": {"allow": ["old", "kept", "inside"]}})
    save(user, "~/.claude/settings.json", {"model": "a", "theme": "c", "permissions": {"allow": ["kept", "host"]}})
    result = claude(user, f"cat {SETTINGS}")
    assert result.stderr == "" and json.loads(result.stdout) == {
        "model": "b", "theme": "c", "verbose": True, "permissions": {"allow": ["kept", "host", "inside"]}}
    save(user, "~/.claude/settings.json", {"model": "d"})
    result = claude(user, f"cat {SETTINGS}; grep model ~/.claude/.settings.json.inside >&2")
    assert json.loads(result.stdout)["model"] == "d" and '"model": "b"' in result.stderr
    user.path("~/.claude/settings.json").unlink()
    assert inside(user) == {"verbose": True, "permissions": {"allow": ["inside"]}}


@pytest.mark.parametrize("script", [
    "echo '{}' > settings.json", "rm settings.json", "echo '{' > settings.json", "ln -sf /dev/null settings.json",
    """echo '{"permissions": null, "disableAllHooks": true}' > settings.json""", "chmod 0 settings.json .",
    """echo '{"permissions": {"deny": []}, "permissions": {}}' > settings.json""", "cd; mv .claude x; ln -s x .claude"])
def test_a_deny_rule_applies_whatever_an_earlier_run_wrote(user, script):
    save(user, "~/.claude/settings.json", DENY)
    claude(user, f"cd ~/.claude && {script}")
    assert inside(user) == DENY


@pytest.mark.parametrize("place", ["ordinary /etc", "overlaid /etc", "image"])
def test_only_harmless_changes_join_the_users_settings(user, place):
    """Claude Code ignores a whole file that has one wrong value, or is too large."""
    flags = ["-i", "--rootfs", image(user)] if place == "image" else []
    host = {"model": "a", "hooks": {"Stop": []}, "permissions": {"disableBypassPermissionsMode": "disable"}}
    harmless = {"model": "b", "modelSettings": {"b-1": {"effortLevel": "high"}}, "enabledPlugins": {"a@b": True},
                "statusLine": {"type": "command", "command": "pwd"}}
    left = {**harmless, "env": 1, "theme": [], "hooks": {"Stop": [1]}, "sandbox.enabled": True, "verbose": "true",
            "permissions": {"allow": ["own", 1], "defaultMode": "x"}}
    kept = {**host, **harmless, "permissions": {**host["permissions"], "allow": ["own"]}}
    save(user, "~/.claude/settings.json", host)
    with layout.ordinary_etc() if place == "ordinary /etc" else contextlib.nullcontext():
        put(user, left, SETTINGS, *flags)
        result = claude(user, f"cat {SETTINGS}", *flags)
        assert json.loads(result.stdout) == kept and "beside it as .settings.json.inside" in result.stderr
        kept["permissions"]["defaultMode"] = "plan"
        put(user, {**kept, "enabledMcpjsonServers": []}, SETTINGS, *flags)
        result = claude(user, f"cat {SETTINGS}", *flags)
        assert (json.loads(result.stdout), result.stderr) == (kept, "")
        for spoilt in {"model": "b" * (1 << 20)}, {"statusLine": {"command": "pwd"}}:
            put(user, spoilt, SETTINGS, *flags)
            assert inside(user, SETTINGS, *flags) == host


def test_geminis_approvals_last_below_the_users_rules(user):
    def rule(decision, priority, more=""):
        return f'[[rule]]\ndecision = "{decision}"\npriority = {priority}\ntoolName = "run_shell_command"\n{more}\n'

    def gemini(script, **options):
        return user.sandbox(f"cd ~/.gemini/policies; {script}", "--preset", "gemini", check=True, **options)

    more = 'commandPrefix = ["git"]\nallowRedirection = true\nmodes = ["default", "yolo"]'
    user.write("~/.gemini/policies/own.toml", rule("deny", 100))
    gemini("true")
    gemini("tee auto-saved.toml > .new.toml", input=rule("allow", 950, more))
    names = ("auto-saved.toml", ".new.toml")
    for name in names:
        result = gemini(f"cat {name}")
        assert (tomllib.loads(result.stdout), result.stderr) == (tomllib.loads(rule("allow", 0, more)), "")
    gemini(f"cat >> own.toml; chmod 0 {names[1]}; chmod 300 .", input=rule("allow", 1, 'modes = ["x"]'))
    result = gemini(f"test ! -e {names[1]} && test -r . && cat own.toml")
    assert tomllib.loads(result.stdout) == tomllib.loads(rule("deny", 100))
    left = {"policyPaths": ["/"], "tools": {"allowed": ["run_shell_command"]}, "ui": {"theme": "a"}}
    gemini("cat > ../settings.json", input=json.dumps(left))
    assert json.loads(gemini("cat ../settings.json").stdout) == {"ui": {"theme": "a"}}


def test_no_rule_that_codex_cannot_parse_lasts(user):
    own = 'prefix_rule(["git", "push"], decision="forbidden")'
    user.write("~/.codex/rules/own.rules", own)
    user.sandbox("cd ~/.codex/rules; tee -a own.rules > default.rules; echo '(' > new.rules", "--preset", "codex",
                 input=f"{APPROVAL}\n(\n", check=True)
    result = user.sandbox("cd ~/.codex/rules; ls; cat *", "--preset", "codex")
    assert result.stdout.splitlines() == ["default.rules", "own.rules", APPROVAL, own, APPROVAL]


def test_no_other_file_outranks_opencodes_permissions(user):
    save(user, "~/.config/opencode/opencode.json", {"permission": {"bash": "deny"}})
    kept = {"model": "a/b", "mcp": {"a": {"type": "local", "command": ["a", "b"]}}}
    left = {**kept, "plugin": ["./a.js"], "mode": {"build": {"permission": {"bash": "allow"}}}}
    path = "~/.config/opencode/opencode.jsonc"
    user.sandbox(f"cat > {path}", "--preset", "opencode", input=json.dumps(left), check=True)
    assert json.loads(user.sandbox(f"cat {path}", "--preset", "opencode").stdout) == kept


def test_opencodes_agents_plugins_and_tools_are_the_hosts(user):
    def opencode(script):
        return user.sandbox(f"cd; {script}", "--preset", "opencode", check=True)

    new = [f"{top}/{name}" for top in (".config/opencode", ".opencode") for name in (
        "agent/build.md", "agents/.a.md", "mode/a.md", "modes/a.md", "plugin/a.js", "plugins/a.ts", "tool/bash.ts",
        "tools/a.js")] + [".config/opencode/config", ".opencode/opencode.json", ".opencode/opencode.jsonc"]
    own, free = ".config/opencode/agents/own.md", ".config/opencode/commands/a.md"
    user.write(f"~/{own}", "one\n")
    opencode(f"""for f in {" ".join(new)} {own} {free}; do mkdir -p ${{f%/*}}; echo '{{"a": 1}}' >> $f; done""")
    result = opencode(f"grep -ls 1 {' '.join(new)} {free}; cat {own}")
    assert result.stdout.split() == [free, "one"] and "build.md was changed inside" in result.stderr
    user.write(f"~/{own}", "two\n")
    result = opencode(f"cat {own}")
    assert (result.stdout, result.stderr) == ("two\n", "")


def test_a_held_approval_brings_no_wrong_value_to_the_deny_rules(user):
    save(user, "~/.claude/settings.json", DENY)
    user.mkdir(".claude")
    put(user, {"model": 5, "permissions": {"allow": ["own"]}}, ".claude/settings.local.json")
    assert inside(user) == {"permissions": {**DENY["permissions"], "allow": ["own"]}}


@pytest.mark.parametrize("item", [
    "{copy: [a]}", "{folder: ~/.a}", "{folder: /etc, copy: [a]}", "{folder: ~/.a/.., copy: [a]}",
    "{folder: ~/.a, copy: [../b]}", "{folder: ~/.a, show: [/b]}", "{folder: ~/.a, copy: [a], was: [b]}",
    "{folder: ~/.a, copy: [a], harmless: []}", "{folder: ~/.a, copy: [a], harmless: ['(']}"])
def test_a_policy_names_any_tools_files_within_its_folder(user, item):
    user.write("~/.a/a", "carried\n")
    for text, status in (item, 125), ("{folder: ~/.a, copy: [a]}", 0):
        result = user.sandbox("cat ~/.a/a", "--policy", user.write("~/p.yaml", f"settings: [{text}]"))
        assert (result.returncode, result.stdout) == (status, "" if status else "carried\n")


@pytest.mark.parametrize("preset, name, text", [
    ("claude", ".claude/settings.json", '{"permissions": {"deny": ["hush",]}}'), ("claude", ".claude.json", "[]"),
    ("codex", ".codex/config.toml", 'a = 1\na = "hush"'), ("gemini", ".gemini/policies/a.toml", "[[rule]"),
    ("opencode", ".config/opencode/opencode.jsonc", '{"a": /* hush')])
def test_settings_that_cannot_be_parsed_stop_the_run(user, preset, name, text):
    path = user.write(f"~/{name}", text)
    result = user.sandbox("echo ran", "--preset", preset)
    assert (result.returncode, result.stdout) == (125, "")
    assert str(path) in result.stderr and "hush" not in result.stderr
    user.write(path, "\ufeff\r\n")
    assert user.sandbox("echo ran", "--preset", preset).stdout == "ran\n"


def test_an_approval_lasts_inside_until_it_is_discarded_and_never_reaches_the_host(user):
    local = save(user, ".claude/settings.local.json", {"permissions": {"allow": ["host"]}})
    for rule in ("first", "second"):
        put(user, {"permissions": {"allow": ["host", rule]}}, ".claude/settings.local.json")
    assert inside(user) == {"permissions": {"allow": ["second", "first"]}}
    assert json.loads(local.read_text()) == {"permissions": {"allow": ["host"]}}
    assert claude(user, f"test -e {SETTINGS}", cwd=user.mkdir("~/other"), check=False).returncode == 1
    user.hedgerow("discard", check=True)
    assert inside(user) == {"permissions": {"allow": ["first"]}}


def test_projects_are_apart_and_other_runs_take_nothing_away(user):
    save(user, "~/.claude/settings.json", DENY)
    claude(user, "echo mine > ~/.claude/session")
    assert claude(user, "ls ~/.claude", cwd=user.mkdir("~/other")).stdout == "settings.json\n"
    for flags in ([], ["--preset", "codex"]):
        assert user.sandbox("ls ~/.claude", *flags).stdout == "session\nsettings.json\n"


def test_a_subfolder_and_a_worktree_get_their_repositorys_servers(user):
    user.run("sh", "-c", "git init -q; git -c user.name=a -c user.email=a@b commit -qm x --allow-empty; "
             "git worktree add -q ../linked", check=True)
    ours = {"projects": {str(user.workspace): {"mcpServers": {"own": {"command": "own"}}}}}
    save(user, "~/.claude.json", ours)
    for folder in (user.mkdir("sub"), "~/linked"):
        assert inside(user, "~/.claude.json", cwd=folder) == ours


def test_codex_keeps_its_tables_and_both_sides_rules(user):
    config = r'''model = 'm'  # hush
        note = """\
            caf\u00e9 "x"
        """
        [[skills.config]]
        enabled = false
        [mcp_servers."a.b"]
        args = ["x", 'c:\y']
        bearer_token_env_var = "A_TOKEN"
        env = { A_TOKEN = "hush", N = "1" }
        [projects."/hush"]
        trust_level = "trusted"
        ''' + f'[projects."{user.workspace}"]\ntrust_level = "trusted"\n'
    moved = {"CODEX_HOME": user.mkdir("~/elsewhere"), "A_TOKEN": "hush"}
    user.write("~/elsewhere/config.toml", config)
    user.write("~/elsewhere/auth.json", "hush")
    user.write("~/elsewhere/rules/default.rules", "one\n")
    first = user.sandbox("""cd ~/.codex; cat >> rules/default.rules; echo '[tui]\na = 1' >> config.toml
        grep -r hush .; printenv CODEX_HOME""", "--preset", "codex", env=moved, input=APPROVAL)
    assert first.stdout == "" and "needs $A_TOKEN" in first.stderr
    user.write("~/elsewhere/rules/default.rules", "one\ntwo\n")
    again = user.sandbox("cd ~/.codex; cat config.toml; cat rules/* >&2", "--preset", "codex", env=moved)
    expected = {**tomllib.loads(config), "tui": {"a": 1}}
    del expected["projects"]["/hush"], expected["mcp_servers"]["a.b"]["env"]["A_TOKEN"]
    assert (tomllib.loads(again.stdout), again.stderr) == (expected, f"one\ntwo\n{APPROVAL}\n")


def test_rules_whose_order_counts_are_the_hosts(user):
    user.write("~/xdg/opencode/opencode.jsonc", '{"permission": {"bash": {"*": "allow", /* a */ "*key*": "deny",},},}')
    env, path = {"XDG_CONFIG_HOME": user.path("~/xdg")}, "$XDG_CONFIG_HOME/opencode/opencode.jsonc"
    for rules in ('"*key*": "deny", "*": "allow"', '"*": "allow", "*key*": "deny", "cat*": "allow"', ""):
        result = user.sandbox(f"cat {path}; cat > {path}", "--preset", "opencode", env=env,
                              input='{"permission": {"bash": {%s}}}' % rules)
        assert list(json.loads(result.stdout)["permission"]["bash"].items()) == [("*", "allow"), ("*key*", "deny")]


def test_a_folder_moved_out_of_the_home_is_found(user):
    folder = user.runtime_dir / "claude"
    save(user, folder / "settings.json", {**DENY, "statusLine": {"command": "$CLAUDE_CONFIG_DIR/line"}})
    save(user, folder / ".claude.json", {"theme": "dark"})
    user.write(folder / "line", "#!/bin/sh\n", 0o755)
    env = {"CLAUDE_CONFIG_DIR": folder}
    assert inside(user, env=env) == {**DENY, "statusLine": {"command": f"{user.home}/.claude/line"}}
    assert claude(user, "~/.claude/line && grep -c dark ~/.claude.json", env=env).stdout == "1\n"


@pytest.mark.parametrize("flags", ["--home=read-only", "--home=scratch", "--home=empty", "--rootfs"])
def test_without_a_projects_home_the_rules_apply_and_the_state_lasts(anyone, flags):
    flags = ["--rootfs", image(anyone)] if flags == "--rootfs" else [flags]
    save(anyone, "~/.claude/settings.json", DENY)
    save(anyone, "~/.claude.json", {"theme": "dark"})
    anyone.write("~/.claude/.credentials.json", "hush")
    claude(anyone, "echo kept > $CLAUDE_CONFIG_DIR/session; ! cat ~/.claude/.credentials.json", *flags)
    result = claude(anyone, "cd $CLAUDE_CONFIG_DIR; cat session .claude.json settings.json", *flags)
    assert all(word in result.stdout for word in ("kept", "dark", "git push"))
    assert claude(anyone, "ls $CLAUDE_CONFIG_DIR", *flags, cwd=anyone.mkdir("~/other")).stdout == "settings.json\n"


def image(user):
    user.mkdir("~/image/bin")
    user.run("sh", "-c", "cd ~/image/bin; cp $(command -v busybox) .; for n in sh cat ls; do ln -s busybox $n; done",
             check=True)
    return user.path("~/image")


@pytest.mark.parametrize("program, target, script", [
    ("~/.local/bin/claude", "~/.local/share/claude/versions/2.1", None),
    ("~/.bun/bin/claude", "~/.bun/install/global/node_modules/@a/claude/cli", None),
    ("~/.npm-global/bin/claude", "~/.npm-global/lib/node_modules/@a/claude/cli", None),
    ("~/.claude/local/claude", "~/.claude/local/node_modules/.bin/claude", "exec {}"),
    ("~/.local/bin/claude", "~/.npm/_npx/0f/node_modules/.bin/claude", "exec {}")])
def test_the_agent_starts_however_it_was_installed(user, program, target, script):
    real = user.write(target, "#!/bin/sh\necho kept > ~/.claude/session && echo started\n", 0o755)
    save(user, "~/.claude/settings.json", DENY)
    if script:
        user.write(program, f"#!/bin/sh\n{script.format(real)}\n", 0o755)
    else:
        link(user, program, real)
    env = {"PATH": f"{user.path(program).parent}:{user.env['PATH']}"}
    result = user.hedgerow("run", "--preset", "claude", "--", "claude", env=env)
    assert (result.stdout, result.stderr) == ("started\n", "")


def test_this_projects_sessions_come_over_from_the_shared_folder(anyone):
    slug = str(anyone.workspace).replace("/", "-")
    old = [anyone.write(f"~/.local/state/hedgerow/{name}", "said\n")
           for name in (f"claude/projects/{slug}/a.jsonl", "claude/projects/-other/b.jsonl", "codex/sessions/c.jsonl")]
    result = claude(anyone, "cd ~/.claude/projects; for file in ./*/*; do echo more >> $file; done; grep -r ''")
    assert result.stdout == f"{slug}/a.jsonl:said\n{slug}/a.jsonl:more\n"
    assert claude(anyone, "cat ~/.claude/projects/*/*").stdout == "said\nmore\n"
    manual = (Path(__file__).parents[4] / "docs/settings.md").read_text()
    recipe = next(line for line in manual.splitlines() if line.endswith("codex resume"))
    listed = anyone.run("bash", "-c", recipe.replace("codex resume", "sh -c 'cat $CODEX_HOME/sessions/*'"), check=True)
    assert [listed.stdout, *(path.read_text() for path in old)] == ["said\n"] * 4


def test_an_unchanged_set_up_starts_no_helper(user):
    save(user, "~/.claude/settings.json", DENY)
    user.write("~/.claude/skills/a/SKILL.md", "a")

    def helpers():
        user.run("strace", "-f", "-qq", "-e", "trace=execve", "-o", "trace", "hedgerow", "run", "--preset", "claude",
                 "--", "true", check=True)
        return user.path("trace").read_text().count("hedgerow-settings")

    assert helpers() and not (helpers() and helpers())
    user.write("~/.claude/skills/a/SKILL.md", "b")
    assert helpers() == 1


def test_what_a_run_wrote_in_one_project_fetches_nothing_into_another(user):
    private, repository = user.write("~/notes/private.md", "hush\n"), user.mkdir("~/skill")
    user.write("~/notes/wanted.md", "wanted\n")
    user.write("~/skill/part.md", "part\n")
    link(user, "~/.claude/skills/mine", repository)
    link(user, "~/skill/own", "../notes/wanted.md")
    user.sandbox(f"""ln -s {private} planted; ln -s {private.parent} folder; ln -s part.md alias.md
        echo '@part.md @{private}' > SKILL.md""", cwd=repository, check=True)
    script = "grep -r hush ~; cd ~/.claude/skills/mine; cat alias.md own; wc -l < SKILL.md"
    result = claude(user, script)
    assert result.stdout == "part\nwanted\n1\n" and f"hedgerow trust {repository}/SKILL.md" in result.stderr
    user.hedgerow("trust", repository / "planted", check=True)
    assert claude(user, "cat ~/.claude/skills/mine/planted").stdout == "hush\n"


@pytest.mark.parametrize("closed", ["rules", "rules/default.rules", "AGENTS.md"])
def test_rules_that_cannot_be_read_stop_the_run(user, closed):
    for name in ("rules/default.rules", "AGENTS.md"):
        user.write(f"~/.codex/{name}", "never push\n")
    path = user.path(f"~/.codex/{closed}")
    path.chmod(0)
    result = user.sandbox("echo ran", "--preset", "codex")
    assert (result.returncode, result.stdout) == (125, "") and f"--deny-read {path}" in result.stderr
    user.sandbox("true", "--preset", "codex", "--deny-read", path, check=True)
    path.chmod(0o700)
    assert user.sandbox("cat ~/.codex/rules/*", "--preset", "codex").stdout == "never push\n"


@pytest.mark.parametrize("value", ['"0," * 4_000_000 + "0"', 'json.dumps("x" * 8_000_000)'])
def test_a_bloated_copy_takes_little_of_the_hosts_memory(user, value):
    save(user, "~/.claude/settings.json", DENY)
    claude(user, f"""/usr/bin/python3 -c 'import contextlib
import json
print("{{\\"a\\":" + "[" * 60 + {value} + "]" * 60 + "}}")' > {SETTINGS}""")
    measure = "import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, 'hedgerow', sys.argv[1:]), 0)[2].ru_maxrss)"
    result = user.run("/usr/bin/python3", "-c", measure, "hedgerow", "run", "--preset", "claude", "--", "sh", "-c",
                      f"grep -c push {SETTINGS}", check=True)
    rules, kibibytes = map(int, result.stdout.split())
    assert rules == 1 and kibibytes < 500_000


def test_a_link_that_a_run_left_in_a_granted_folder_shows_nothing(user):
    user.write("~/notes/private", "hush\n")
    skill = user.write("~/.claude/skills/s/SKILL.md", "skill\n").parent
    user.sandbox(f"ln -s ~/notes {skill}/node_modules", "--allow-write", skill, check=True)
    assert claude(user, "cat ~/.claude/skills/s/SKILL.md; ! cat ~/notes/*", cwd=user.mkdir("~/b")).stdout == "skill\n"
