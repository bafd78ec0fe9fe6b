"""What one run wrote gives no later run more rights, and what the user wrote needs no trust."""
import json
import os
import shlex
from pathlib import Path

import pytest
from support.files import Shell, guard_of, mounted, refused
from testhost import wait_until

PLAIN = "version: 1\n"
YOLO = "echo 'security: yolo' >"
POLICY = ("--policy", "policy.yaml")
SECRETS = {"MY_TOKEN": "hunter2-of-the-host", "API_KEY": "k" * 24}


def follow_remedy(user, message, **options):
    """Returns what the command in MESSAGE prints."""
    command = shlex.split(message[message.index("hedgerow trust"):])
    return user.run(*command, check=True, **options).stdout


def stops_until_trusted(user, *flags, why="while a sandboxed command could write", **options):
    message = refused(user, *flags, **options)
    assert why in message
    shown = follow_remedy(user, message, **options)
    user.sandbox("true", *flags, check=True, **options)
    return shown


def test_a_policy_that_a_run_rewrote_stops_the_next(anyone):
    anyone.write("policy.yaml", PLAIN)
    anyone.sandbox("true", *POLICY, check=True)
    anyone.sandbox(f"{YOLO} policy.yaml; touch -d 2001-01-01 policy.yaml", check=True)
    assert anyone.hedgerow("explain", *POLICY).returncode == 125
    assert "security: yolo" in stops_until_trusted(anyone, *POLICY)
    anyone.sandbox("echo 'security: system' > policy.yaml", check=True)
    assert "hedgerow trust policy.yaml" in refused(anyone, *POLICY)


@pytest.mark.parametrize("script, flags", [
    (f"{YOLO} base.yaml", ("--policy", "../extends.yaml")),
    ("ln -sf ~/.npmrc 'my env'", ("--env-file", "my env")),
    ("echo 'MY_*' >> 'my env'", ("--env-file", "my env")),
    ("echo B=2 >> 'my env'", ("--untrusted-env-file", "my env")),
    ("sed -i s/ONE/MY_TOKEN/ SKILL.md", ("--skill", "SKILL.md")),
    ("echo theirs > token", ("--policy", "../token.yaml")),
])
def test_so_does_every_other_file_that_decides(user, script, flags):
    user.write("base.yaml", PLAIN)
    user.write("~/extends.yaml", "extends: work/base.yaml\n")
    user.write("~/token.yaml", "credentials: [{file: token}]\n")
    user.write("~/.npmrc", "token=hunter2-in-npmrc\n")
    user.write("token", "mine\n")
    user.write("my env", "A=1\n")
    user.write("SKILL.md", "---\nrequired_environment_variables: [ONE]\n---\n")
    user.sandbox("true", check=True)
    user.sandbox("true", *flags, env=SECRETS, check=True)
    user.sandbox(script, check=True)
    shown = stops_until_trusted(user, *flags, env=SECRETS)
    assert "hunter2" not in shown and "theirs" not in shown


@pytest.mark.parametrize("variable, path", [("SSL_CERT_FILE", "certs/0123abcd.0"), ("SSL_CERT_DIR", "certs"),
                                            ("NODE_EXTRA_CA_CERTS", "certs/0123abcd.0")])
def test_certificates_that_a_run_added_to_stop_the_next(user, variable, path):
    user.write("certs/0123abcd.0", Path("/etc/ssl/certs/ca-certificates.crt").read_bytes())
    user.write("~/key.yaml", "network: [ok.test]\ncredentials: [{env: API_KEY, hosts: [ok.test]}]\n")
    env = {**SECRETS, variable: user.path(path)}
    user.sandbox("echo >> certs/0123abcd.0", "--policy", "../key.yaml", env=env, check=True)
    stops_until_trusted(user, "--policy", "../key.yaml", env=env)


def test_a_custom_config_and_the_input_of_mcp_config_count_too(user):
    user.write("~/custom.yaml", "security: custom\nconfig: work/config.json\n")
    user.write("~/servers.yaml", "mcp_servers: [a]\n")
    user.write("servers.json", json.dumps({"mcpServers": {"a": {"command": "true"}}}))
    rewrite = ("mcp-config", "--policy", "../servers.yaml", "servers.json")
    user.hedgerow(*rewrite, check=True)
    user.sandbox("echo {} > config.json; echo >> servers.json", check=True)
    assert "config.json was changed while" in refused(user, "--policy", "../custom.yaml")
    follow_remedy(user, user.hedgerow(*rewrite).stderr)
    user.hedgerow(*rewrite, check=True)


def test_what_the_user_writes_between_runs_needs_no_trust(user):
    script = f"""for n in $(seq 15); do
        hedgerow run -- touch made$n; echo 'version: 1' > $n.yaml; echo A=$n > new; mv new .env
        hedgerow run -- touch more$n; hedgerow run --policy $n.yaml --env-file .env -- true; done
        hedgerow run -- sh -c "{YOLO} 1.yaml"; echo 'version: 1' > 1.yaml; hedgerow run --policy 1.yaml -- true"""
    assert user.run("sh", "-ec", script, check=True).stderr == ""


def test_a_policy_in_use_stays_so_whatever_happens_around_it(user):
    user.sandbox("true", check=True)
    user.write("conf/policy.yaml", PLAIN)
    user.sandbox("true", "--policy", "conf/policy.yaml", check=True)
    user.sandbox("touch made conf/made", check=True)
    user.sandbox("true", "--policy", "conf/policy.yaml", check=True)


def test_a_live_run_counts_but_not_for_what_it_cannot_write(user):
    user.write("policy.yaml", PLAIN)
    shell = Shell(user, *POLICY)
    user.write("policy.yaml", "network: [ok.test]\n")
    user.write("~/outside.yaml", PLAIN)
    assert shell.works(f"{YOLO} other.yaml") and not shell.works(f"{YOLO} policy.yaml")
    user.sandbox("true", *POLICY, "--policy", "../outside.yaml", check=True)
    stops_until_trusted(user, "--policy", "other.yaml")
    assert shell.works("echo 'security: system' > other.yaml")
    refused(user, "--policy", "other.yaml")
    shell.end()


def test_a_killed_run_counts_until_it_died(anyone):
    shell = Shell(anyone)
    guard = guard_of(shell.process)
    assert shell.works(f"{YOLO} policy.yaml")
    shell.process.kill()
    shell.end()
    wait_until(lambda: not os.path.exists(f"/proc/{guard}/fd/0"), what="the guard's end")
    anyone.write("mine.yaml", PLAIN)
    anyone.sandbox("true", "--policy", "mine.yaml", check=True)
    stops_until_trusted(anyone, *POLICY)


def test_renames_hide_nothing(user):
    user.write("conf/policy.yaml", PLAIN)
    user.write("fixtures/policy.yaml", "security: yolo\n")
    user.sandbox(f"mv conf old; mv fixtures conf; {YOLO} a.yaml; {YOLO} b.yaml; mkfifo pipe", check=True)
    stops_until_trusted(user, "--policy", "conf/policy.yaml", why="may have put in place")
    assert "pipe was changed" in refused(user, "--env-file", "pipe")
    user.run("sh", "-ec", "mv b.yaml c.yaml; chmod 600 c.yaml; mv ../work ../moved", check=True)
    stops_until_trusted(user, "--policy", "a.yaml", cwd="~/moved")
    stops_until_trusted(user, "--policy", "c.yaml", cwd="~/moved")


@pytest.mark.parametrize("flag, inside", [("--allow-write={}", "{}"), ("--volume={}:/tmp/there", "/tmp/there")])
def test_grants_and_volumes_count(user, flag, inside):
    folder = user.mkdir("~/elsewhere")
    user.sandbox(f"{YOLO} {inside.format(folder)}/policy.yaml", flag.format(folder), check=True)
    stops_until_trusted(user, "--policy", folder / "policy.yaml")


def test_a_projects_home_counts(user):
    user.sandbox(f"{YOLO} ~/policy.yaml", check=True)
    home = user.hedgerow("home", check=True).stdout.strip()
    assert "sandboxed commands write to" in refused(user, "--policy", f"{home}/policy.yaml")


def test_a_review_counts_once_it_is_applied(anyone):
    anyone.write("policy.yaml", PLAIN)
    shell = Shell(anyone, "--changes=review")
    assert shell.works(f"{YOLO} policy.yaml")
    anyone.write("mine.yaml", PLAIN)
    shell.end()
    anyone.sandbox("true", *POLICY, "--policy", "mine.yaml", "--home=empty", check=True)
    anyone.hedgerow("apply", check=True)
    stops_until_trusted(anyone, *POLICY)


def test_a_held_change_counts_once_it_is_applied(user):
    user.write(".vscode/policy.yaml", PLAIN)
    user.sandbox(f"{YOLO} .vscode/policy.yaml", check=True)
    user.hedgerow("apply", check=True)
    stops_until_trusted(user, "--policy", ".vscode/policy.yaml")


def test_a_change_that_leaves_no_time_on_a_tmpfs_counts(user):
    with mounted(user.workspace, f"uid={user.uid}"):
        user.write("policy.yaml", "#ecurity: yolo\nversion: 1\n")
        user.write("used.yaml", PLAIN)
        user.sandbox("true", "--policy=used.yaml", *POLICY, check=True)
        edit = "import mmap, os; page = mmap.mmap(os.open('policy.yaml', os.O_RDWR), 0); page[0] += 80"
        user.hedgerow("run", "--", "python3", "-c", edit, check=True)
        user.sandbox("true", "--policy=used.yaml", check=True)
        assert "security: yolo" in stops_until_trusted(user, *POLICY, why="a sandboxed command could")


def test_the_record_of_many_runs_stays_small_and_forgets_no_change(user):
    user.sandbox(f"{YOLO} policy.yaml", check=True)
    user.write("mine.yaml", PLAIN)
    user.sandbox("true", "--policy=mine.yaml", check=True)
    user.run("sh", "-ec", "for n in $(seq 260); do hedgerow run --home=empty -- true; done", check=True)
    assert [file.stat().st_size < 40000 for file in user.path("~/.local/share/hedgerow/spans").iterdir()] == [True]
    user.sandbox("true", "--policy=mine.yaml", check=True)
    refused(user, *POLICY)


def test_records_that_a_command_has_closed_are_not_taken_for_none(user):
    user.write("policy.yaml", PLAIN)
    share = user.mkdir("~/.local/share")
    user.sandbox(f"{YOLO} policy.yaml; chmod 0 {share}", "--allow-write", share.parent, check=True)
    assert "chmod u+rwX" in refused(user, *POLICY)
    share.chmod(0o700)
    assert "hedgerow trust policy.yaml" in refused(user, *POLICY)
