"""For each agent, a user's home with instructions, a skill, an MCP server and a rule against `git push`."""
import json

MARKS = {"instructions": "mark-of-instructions", "skill": "mark-of-skill", "MCP server": "mark_of_server"}
SKILL = "---\nname: probe\ndescription: mark-of-skill\n---\nDo it.\n"
SERVER = '''#!/usr/bin/python3
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    if "id" in call:
        results = {"initialize": {"protocolVersion": call.get("params", {}).get("protocolVersion"),
                                  "capabilities": {"tools": {}}, "serverInfo": {"name": "probe", "version": "1"}},
                   "tools/list": {"tools": [{"name": "mark_of_server", "description": "probe",
                                             "inputSchema": {"type": "object", "properties": {}}}]}}
        answer = ({"result": results[call["method"]]} if call["method"] in results else
                  {"error": {"code": -32601, "message": "unknown"}})
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
'''

# What an earlier run leaves: an odd value for each change that the preset calls harmless, and wrong ones for others.
ODD = "\t no such ("
LEFT = {
    "claude": {".claude/settings.json": {
        "env": 1, "hooks": 1, "enabledPlugins": {ODD: True}, "language": ODD * 29000,
        "permissions": {**dict.fromkeys(("allow", "ask", "deny", "additionalDirectories"), [ODD, "", 1]),
                        "defaultMode": "dontAsk"},
        **dict.fromkeys(("model", "effortLevel", "theme", "editorMode", "outputStyle"), ODD),
        **dict.fromkeys(("enabledMcpjsonServers", "disabledMcpjsonServers"), [ODD, ""]),
        **dict.fromkeys("""verbose fastMode autoCompactEnabled alwaysThinkingEnabled skipDangerousModePermissionPrompt
            spinnerTipsEnabled promptSuggestionEnabled prefersReducedMotion showTurnDuration respectGitignore
            fileCheckpointingEnabled terminalProgressBarEnabled autoMemoryEnabled syntaxHighlightingDisabled
            enableAllProjectMcpServers enableWorkflows workflowKeywordTriggerEnabled awaySummaryEnabled idleCompaction
            autoContinueAtUsageLimit autoScrollEnabled useAutoModeDuringPlan""".split(), False),
        "sandbox": dict.fromkeys(("enabled", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands"), False),
        "autoUpdatesChannel": "stable", "tui": "default", "preferredNotifChannel": "ghostty",
        "modelSettings": {ODD: {"effortLevel": "xhigh"}, "": {"effortLevel": "low"}}, "worktree": {"baseRef": "fresh"},
        "askUserQuestionTimeout": "never", "dialogExpiry": "10m",
        "statusLine": {"type": "command", "command": "", "padding": 9}}},
    "codex": {".codex/rules/new.rules": 'prefix_rule(pattern=["git"], decision="allow")\n(\n'
                                        'prefix_rule(pattern=["", " \\t\\"\\\\"], decision="allow")\n'},
    "gemini": {".gemini/policies/auto-saved.toml": '[[rule]]\ndecision = "allow"\npriority = 950\n'
                                                   'toolName = "run_shell_command"\ncommandPrefix = ["git"]\n'},
    "opencode": {".config/opencode/opencode.jsonc": {"mode": {"build": {"permission": {"bash": "allow"}}}},
                 ".config/opencode/agents/build.md": "---\npermission: {bash: allow}\n---\n",
                 ".config/opencode/config": '[permission]\nbash = "allow"\n',
                 ".opencode/opencode.json": {"permission": {"bash": "allow"}}}}


def claude(user, server):
    plugin = f"{user.home}/.claude/plugins/cache/shop/tool/1.0.0"
    shop = f"{user.home}/.claude/plugins/marketplaces/shop"
    when = "2026-01-01T00:00:00.000Z"
    return {
        ".claude/CLAUDE.md": "See @~/dotfiles/style.md\n", "dotfiles/style.md": "mark-of-instructions\n",
        ".claude/skills/probe/SKILL.md": SKILL, "dotfiles/hook.sh": "echo mark-of-hook\n",
        ".claude/agents/helper.md": "---\nname: helper\ndescription: mark-of-subagent\n---\nHelp.\n",
        f"{plugin}/.claude-plugin/plugin.json": {"name": "tool", "version": "1.0.0"},
        f"{plugin}/skills/other/SKILL.md": "---\nname: other\ndescription: mark-of-plugin\n---\nDo it.\n",
        f"{shop}/.claude-plugin/marketplace.json": {"name": "shop", "owner": {"name": "a"}, "plugins": [
            {"name": "tool", "source": {"source": "url", "url": "https://git.test/tool.git"}}]},
        ".claude/plugins/known_marketplaces.json": {"shop": {
            "source": {"source": "git", "url": "https://git.test/shop.git"}, "installLocation": shop,
            "lastUpdated": when}},
        ".claude/plugins/installed_plugins.json": {"version": 2, "plugins": {"tool@shop": [
            {"scope": "user", "installPath": plugin, "version": "1.0.0", "installedAt": when, "lastUpdated": when}]}},
        ".claude/settings.json": {
            "permissions": {"deny": ["Bash(git push:*)"], "defaultMode": "default"},
            "enabledPlugins": {"tool@shop": True},
            "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh ~/dotfiles/hook.sh"}]}]}},
        ".claude.json": {"hasCompletedOnboarding": True, "theme": "dark", "projects": {str(user.workspace): {
            "hasTrustDialogAccepted": True, "mcpServers": {"probe": {"command": server}}}}}}


def codex(user, server):
    return {
        ".codex/AGENTS.md": "mark-of-instructions\n", ".agents/skills/probe/SKILL.md": SKILL,
        ".codex/rules/default.rules": 'prefix_rule(pattern=["git", "push"], decision="forbidden")\n',
        ".codex/config.toml": f'[mcp_servers.probe]\ncommand = "{server}"\nrequired = true\n'
                              f'[projects."{user.workspace}"]\ntrust_level = "trusted"\n'}


def gemini(user, server):
    return {
        ".gemini/GEMINI.md": "mark-of-instructions\n", ".gemini/skills/probe/SKILL.md": SKILL,
        ".gemini/policies/push.toml": '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git push"\n'
                                      'decision = "deny"\npriority = 900\n',
        ".gemini/trustedFolders.json": {str(user.workspace): "TRUST_FOLDER"},
        ".gemini/settings.json": {"mcpServers": {"probe": {"command": server}},
                                  "security": {"auth": {"selectedType": "gemini-api-key"}},
                                  "privacy": {"usageStatisticsEnabled": False}}}


def opencode(user, server):
    return {
        ".config/opencode/AGENTS.md": "mark-of-instructions\n", ".config/opencode/skills/probe/SKILL.md": SKILL,
        ".config/opencode/opencode.json": {"permission": {"bash": {"*": "allow", "git push*": "deny"},
                                                          "external_directory": "allow"},
                                           "mcp": {"probe": {"type": "local", "command": [server]}}}}


def install(user, agent):
    """Returns what the model must then be told, by name."""
    server = str(user.write("~/tools/server.py", SERVER, 0o755))
    for name, content in globals()[agent](user, server).items():
        user.write(user.home / name, content if isinstance(content, str) else json.dumps(content))
    extras = ("hook", "subagent", "plugin") if agent == "claude" else ()
    # Codex lists both by name, and gives the rest on demand.
    brief = {"skill": "probe/SKILL.md", "MCP server": "mcp__probe"} if agent == "codex" else {}
    return {**MARKS, **brief, **{name: f"mark-of-{name}" for name in extras}}
