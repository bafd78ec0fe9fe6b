"""Policy files, extends, presets and explain."""
import json
import re

import jsonschema
import pytest
import yaml

from testhost import CHECKOUT, SERVER4

CURL = "curl -sS --max-time 20"


@pytest.mark.parametrize("text, message", [
    (None, "cannot read the policy p.yaml: No such file"),
    ("", "p.yaml:1: the policy is empty"),
    ("# only this\n", "p.yaml:1: the policy is empty"),
    ("network:\n  alow: [ok.test]\n", "p.yaml:2: network.alow: unknown key; did you mean 'allow'?"),
    ("network: []\nenv: {}\nnetwork: []\n", "p.yaml:3: repeated key 'network' (first on line 1)"),
    ("network:\n  allow:\n    - https://ok.test/x\n", "p.yaml:3: network.allow: "),
    ("version: 2\n", "p.yaml:1: version: this is version 2"),
    ("extends: ./p.yaml\n", "p.yaml extends itself"),
    ("\nextends: [./gone.yaml]\n", "gone.yaml: No such file or directory (extended at p.yaml:2)"),
    ("security: yolo\nnetwork: false\n", "p.yaml:2: network: yolo mode (p.yaml:1) would not enforce it"),
    ('"\\e[2Jx": 1\n', r"p.yaml:1: \x1b[2Jx: unknown key"),
    ("#" * 2**20 + "\n", "larger than the limit"),
], ids=range(12))
def test_a_bad_policy_never_starts_the_command(user, text, message):
    if text is not None:
        user.write("p.yaml", text)
    result = user.sandbox("touch ran", "--policy", "p.yaml")
    assert result.returncode == 125 and message in result.stderr
    assert not user.path("ran").exists()


def test_an_unreadable_policy_beside_a_readable_one(user):
    user.write("p.yaml", "version: 1\n", mode=0)
    result = user.sandbox("echo ran", "--policy", "p.yaml")
    assert (result.returncode, result.stdout) == (125, "") and "p.yaml: Permission denied" in result.stderr
    user.path("p.yaml").chmod(0o400)
    assert user.sandbox("echo ran", "--policy", "p.yaml").stdout == "ran\n"


def test_a_policy_is_read_only_when_named(user):
    for name in ("policy.yaml", "hedgerow.yaml", ".hedgerow.yaml"):
        user.write(name, "env: {set: {FOUND: yes}}\n")
    assert user.sandbox("echo $FOUND").stdout == "\n"
    assert user.sandbox("echo $FOUND", "--policy", "policy.yaml").stdout == "yes\n"


def test_a_policy_can_come_from_a_pipe(user):
    assert user.sandbox("echo $A", "--policy", "/dev/stdin", input="env: {set: {A: piped}}").stdout == "piped\n"


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_policy_saved_another_way_is_the_same(user, encoding, newline):
    text = "# note\n\nnetwork:\n  allow:\n    - OK.test  \nfilesystem:\n  home: Scratch\n"
    user.write("a.yaml", text)
    user.write("b.yaml", text.replace("\n", newline).encode(encoding))
    a, b = (yaml.safe_load(user.hedgerow("explain", "--policy", name, check=True).stdout)
            for name in ("a.yaml", "b.yaml"))
    assert a == b and a["network"]["allow"] == ["ok.test"]


def test_extends_adds_lists_overrides_values_and_keeps_denials(user, web):
    user.write("team/root.yaml", "env: {set: {A: root, B: root}}\nnetwork: {deny: [no.test]}\n")
    user.write("team/one.yaml", "extends: root.yaml\nenv: {set: {A: one}}\nnetwork: [ok.test]\n")
    user.write("team/two.yaml", "extends: ./root.yaml\nenv: {set: {C: two}}\n")
    user.write("p.yaml", "env: {set: {C: own}}\nnetwork: [no.test]\nextends: [team/one.yaml, team/two.yaml]\n")
    result = user.sandbox(f"echo $A $B $C; {CURL} ok.test; {CURL} no.test; echo >> team/root.yaml || echo kept",
                          "--policy", "p.yaml")
    assert result.stdout == "one root own\nhello from ok.test\nkept\n"
    assert len(web.requests) == 1


def test_a_state_folder_lasts_and_is_its_own(anyone):
    shared = "--policy", anyone.write("~/shared.yaml", "extends: claude\nenv: {state: {CLAUDE_CONFIG_DIR: claude}}")
    anyone.write("~/.claude/settings.json", "host")
    save = """cd "$CLAUDE_CONFIG_DIR" && mkdir .claude.json.lock && echo saved > .claude.json.tmp &&
              mv .claude.json.tmp .claude.json && rmdir .claude.json.lock && echo "$PWD"
              echo planted > ~/.claude/settings.json"""
    folder = anyone.sandbox(save, *shared).stdout.strip()
    assert folder == f"{anyone.home}/.local/state/hedgerow/claude"
    assert anyone.path("~/.claude/settings.json").read_text() == "host"
    read = f"cat {folder}/.claude.json"
    assert anyone.sandbox(read, *shared).stdout == "saved\n"
    assert anyone.sandbox(read, *shared, "--preset", "strict").stdout == "saved\n"
    assert anyone.sandbox(read, "--preset", "codex").stdout == ""
    assert anyone.sandbox(read).stdout == ""


@pytest.mark.parametrize("preset, own, host", [
    ("claude", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("codex", "OPENAI_API_KEY", "api.openai.com"),
    ("github", "GITHUB_TOKEN", "api.github.com"),
    ("gitlab", "GITLAB_TOKEN", "gitlab.com"),
])
def test_a_preset_has_its_own_key_and_hosts_only(user, dns, web, ca, preset, own, host):
    keys = {name: f"real-value-of-{name}" for name in
            ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "GITLAB_TOKEN")}
    inside = user.hedgerow("run", "--preset", preset, "--", "env", env=keys, check=True).stdout
    assert [name for name in keys if re.search(f"^{name}=", inside, re.M)] == [own]
    assert "real-value" not in inside
    dns.set(host, SERVER4)
    user.sandbox(f'{CURL} -H "X-Key: ${own}" https://{host}', "--preset", preset, check=True,
                 env={**keys, "SSL_CERT_FILE": ca.path})
    assert [request.headers["X-Key"] for request in web.requests] == [keys[own]]
    for other in ("api.anthropic.com", "api.openai.com", "api.github.com", "gitlab.com"):
        verdict = user.hedgerow("explain", "--preset", preset, f"{other}:443").stdout
        assert verdict.startswith(f"{other}:443: {'allow' if other == host else 'deny'}")
    assert user.sandbox(f"echo ${{{own}-unset}}", "--preset", preset).stdout == "unset\n"


def test_the_strict_preset(user):
    user.write("~/notes", "home")
    user.write("app/.env", "hidden")
    user.write("app/code", "shown\n")
    result = user.sandbox("cat ~/notes app/.env app/code; echo ${EDITOR-unset}", "--preset", "strict",
                          env={"EDITOR": "vi"})
    assert result.stdout == "shown\nunset\n"


def test_explain_prints_a_policy_that_loads_and_no_secret(user):
    user.write("p.yaml", "extends: gitlab\nenv: {set: {MY_KEY: hunter2}}\n"
                         "network: {upstream_proxy: 'http://me:hunter2@proxy.test:3128'}\n")
    shown = user.hedgerow("explain", "--policy", "p.yaml", "--allow", "ok.test", env={"A_TOKEN": "hunter2"}).stdout
    assert yaml.safe_load(shown)["network"]["allow"] == ["gitlab.com:443", "ok.test"]
    assert re.search(r"# +A_TOKEN +stays out: looks secret", shown) and re.search(r"# +PATH +enters", shown)
    assert "hunter2" not in shown
    plain = user.hedgerow("explain", "--preset", "claude", "--preset", "strict", check=True).stdout
    user.write("again.yaml", plain)
    assert yaml.safe_load(user.hedgerow("explain", "--policy", "again.yaml").stdout) == yaml.safe_load(plain)


@pytest.mark.parametrize("case, parts", [
    ("a.ok.test:443", ["a.ok.test:443: allow", "*.ok.test", "p.yaml:2"]),
    ("A.OK.test.:22", ["a.ok.test:22: deny", "p.yaml:3"]),
    ("no.test:80", ["no.test:80: deny: no rule", "--allow no.test"]),
    ("bücher.ok.test:80", ["xn--bcher-kva.ok.test:80: allow"]),
    ("api.test:443", ["allow", "limited to {host: api.test, methods: [GET]}"]),
    ("./secrets/key", ["work/secrets/key: hidden", "p.yaml:4"]),
    ("new", ["work/new: writable"]),
    ("/usr/bin", ["/usr/bin: read-only"]),
])
def test_explain_names_the_deciding_rule(user, case, parts):
    user.write("secrets/key", "x")
    user.write("p.yaml", "network:\n  allow: ['*.ok.test', {host: api.test, methods: [GET]}]\n"
                         "  deny: ['a.ok.test:22']\nfilesystem: {deny_read: [secrets]}\n")
    shown = user.hedgerow("explain", "--policy", "p.yaml", case, check=True).stdout
    assert all(part in shown for part in parts), shown


def test_the_schema_agrees_with_the_reader(user):
    schema = json.loads(user.hedgerow("schema", check=True).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    good = [path.read_text() for path in (CHECKOUT / "spec/presets").glob("*.yaml")]
    good += [(CHECKOUT / "tests/fuzz/corpus/policy/whole").read_text(), "network: true", "network: [ok.test]"]
    bad = ["network: {alow: []}", "security: none", "env: all", "version: 2", "credentials: [{hosts: [a.test]}]",
           "network: [{methods: [GET]}]", "trusted_commands: [git]", "limits: {pids: many}", "skip_permissions: 1"]
    for text in good + bad:
        user.write("p.yaml", text)
        loads = user.hedgerow("explain", "--policy", "p.yaml", "ok.test:80").returncode == 0
        assert loads == jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(text)) == (text in good), text
