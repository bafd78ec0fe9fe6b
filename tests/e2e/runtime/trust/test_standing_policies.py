"""The default policy, and a project's hedgerow.yaml."""
import json

import pytest
from support.files import Shell, expect, make_repository, on_host, refused

DEFAULT = "~/.config/hedgerow/policy.yaml"


def verdict(user, host, *flags, **options):
    return user.hedgerow("explain", *flags, f"{host}:80", check=True, **options).stdout.split(": ")[1]


def trusted(user, text):
    user.write("hedgerow.yaml", text)
    return user.hedgerow("trust", check=True).stdout


def test_a_run_starts_from_the_default_policy_unless_one_is_named(anyone, web):
    anyone.write(DEFAULT, "network: [ok.test]\n")
    other = anyone.write("~/other/hedgerow/policy.yaml", "network: [no.test]\n")
    assert anyone.sandbox("curl -s ok.test", "--preset=gitlab", check=True).stdout.startswith("hello")
    assert anyone.sandbox("curl -s ok.test", "--network=none").returncode == 6
    assert verdict(anyone, "ok.test", "--policy", other) == "deny"
    for env in ({"HEDGEROW_POLICY": other}, {"XDG_CONFIG_HOME": other.parents[1]}):
        assert [verdict(anyone, host, env=env) for host in ("ok.test", "no.test")] == ["deny", "allow"]
    assert "unset HEDGEROW_POLICY" in refused(anyone, env={"HEDGEROW_POLICY": "/gone.yaml"})


def test_check_spec_and_learn_start_from_it_too(user, web):
    default = user.write(DEFAULT, "network: [ok.test]\n")
    spec = json.loads(user.hedgerow("spec", "--", "true", check=True).stdout)
    assert spec["annotations"]["hedgerow.network.allow"] == "ok.test"
    user.hedgerow("learn", "-o", "learned.yaml", "--", "curl", "-s", "ok.test", "no.test", check=True)
    assert [verdict(user, host, "--policy=learned.yaml") for host in ("ok.test", "no.test")] == ["allow", "allow"]
    default.write_text("netwrok: []\n")
    assert f"default policy {default}:1" in user.hedgerow("check").stdout


def test_no_run_removes_or_plants_the_default_policy(user):
    folder = user.mkdir("~/.config/hedgerow")
    flags = ("--policy", user.write("~/p.yaml", "version: 1\n"), "--allow-write", folder)
    user.sandbox(f"echo 'security: yolo' > {folder}/policy.yaml", *flags, check=True)
    assert f"hedgerow trust {folder}/policy.yaml" in refused(user)
    assert user.sandbox(f"rm {folder}/policy.yaml", *flags).returncode == 1


def test_a_projects_policy_is_read_only_as_it_was_trusted(anyone):
    anyone.write("hedgerow.yaml", "not: [even yaml\n")
    assert "is not trusted, so it is not read" in anyone.sandbox("true", check=True).stderr
    base = anyone.write("base.yaml", "network: [ok.test]\nenv: {set: {MY_TOKEN: hunter2}}\n")
    shown = trusted(anyone, "extends: base.yaml\n")
    assert "- ok.test" in shown and str(base) in shown and "hunter2" not in shown
    assert verdict(anyone, "ok.test") == "allow"
    anyone.write("base.yaml", "network: true\n")
    assert f"{base} has changed since it was trusted" in refused(anyone)
    anyone.hedgerow("trust", anyone.path("hedgerow.yaml"), cwd="~/", check=True)
    assert verdict(anyone, "no.test") == "allow"


def test_what_a_command_makes_of_it_gives_no_rights(user):
    plant = "echo 'security: yolo' > hedgerow.yaml"
    user.sandbox(plant, check=True)
    assert "is not trusted" in user.sandbox("true", check=True).stderr
    trusted(user, "network: [ok.test]\n")
    user.sandbox(plant, "--changes=checkpoint", check=True)
    assert "has changed since it was trusted" in refused(user)
    user.hedgerow("undo", check=True)
    assert verdict(user, "ok.test") == "allow"


def test_git_passes_over_a_branch_where_it_differs(user):
    trusted(user, "network: [ok.test]\n")
    make_repository(user)
    on_host(user, "git checkout -qb other; echo 'version: 1' > hedgerow.yaml; git commit -qam other; git switch main")
    expect(user, works=["git switch other", 'test -z "$(git status --porcelain)"', "git switch main"])
    assert verdict(user, "ok.test") == "allow"


def test_the_user_may_remove_it_and_a_command_may_not(user):
    trusted(user, "network: {deny: [no.test]}\n")
    user.path("hedgerow.yaml").unlink()
    assert user.sandbox("touch more", check=True).stderr == ""
    user.sandbox("true", check=True)
    trusted(user, "network: {deny: [no.test]}\n")
    user.sandbox("rm hedgerow.yaml", check=True)
    assert "may have removed it" in refused(user)
    user.hedgerow("trust", check=True)
    user.sandbox("true", check=True)


def test_a_store_from_a_newer_release_is_refused(user):
    trusted(user, "version: 1\n")
    for file in user.path("~/.local/share/hedgerow/trust").iterdir():
        file.write_text("2\n")
    assert "a newer hedgerow wrote it" in refused(user)


def test_a_long_chain_of_extends_gives_its_cause_first(user):
    for number in range(100):
        user.write(f"{number}.yaml", f"extends: {number + 1}.yaml\n")
    assert refused(user, "--policy=0.yaml") == (
        "hedgerow: more policy files and presets than the limit of 64 "
        f"(extended at {user.workspace}/63.yaml:1)\n")


def test_explain_says_where_each_rule_came_from(user):
    default = user.write(DEFAULT, "env:\n  pass:\n  - ONE\nlimits: {timeout: 1h}\n")
    trusted(user, "version: 1\nenv: {pass: [TWO], set: {MY_TOKEN: hunter2}}\nfilesystem: {deny_read: [.env]}\n")
    shown = user.hedgerow("explain", "--preset=gitlab", "--deny=no.test", check=True).stdout
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    project = f"project {user.workspace}/hedgerow.yaml"
    assert {f"# env.pass ONE default policy {default}:3", f"# limits.timeout default policy {default}:4",
            f"# env.pass TWO {project}:2", f"# env.set MY_TOKEN {project}:2",
            f"# filesystem.deny_read .env {project}:3", "# network.deny no.test --deny"} <= set(lines)
    assert "# network.allow gitlab.com:443 preset gitlab:" in "\n".join(lines) and "hunter2" not in shown


def test_with_no_live_run_a_rule_is_just_saved(anyone):
    trusted(anyone, "# ours\r\nnetwork:\r\n  allow:\r\n  - a.test  # why\r\n")
    savers = [anyone.popen("hedgerow", verb, "--save", host) for verb, host in
              (("allow", "OK.test:80"), ("allow", "a.test"), ("deny", "no.test"))]
    assert [saver.wait(60) for saver in savers] == [0, 0, 0]
    assert anyone.path("hedgerow.yaml").read_bytes() == (
        b"# ours\r\nnetwork:\r\n  allow:\r\n  - a.test  # why\r\n  - ok.test:80\r\n  deny:\r\n    - no.test\r\n")
    assert "still wins" in anyone.hedgerow("allow", "--save", "no.test", check=True).stderr
    assert [verdict(anyone, host) for host in ("ok.test", "no.test")] == ["allow", "deny"]


@pytest.mark.parametrize("text", ["network: ['*.test']  # why\n", "network:\r\n- '*.test'  # why\r\n"])
def test_a_denial_is_saved_beside_a_plain_list_of_hosts(user, text):
    trusted(user, text)
    user.hedgerow("deny", "--save", "no.test", check=True)
    assert [verdict(user, host) for host in ("ok.test", "no.test")] == ["allow", "deny"]
    assert "# why" in user.path("hedgerow.yaml").read_text()


def test_saving_launders_nothing(user):
    user.write("hedgerow.yaml", "extends: base.yaml\n")
    user.write("base.yaml", "version: 1\n")
    assert "is not trusted" in user.hedgerow("allow", "--save", "ok.test").stderr
    user.hedgerow("trust", check=True)
    user.write("base.yaml", "network: true\n")
    assert "base.yaml has changed" in user.hedgerow("allow", "--save", "ok.test").stderr
    assert user.path("hedgerow.yaml").read_text() == "extends: base.yaml\n"


@pytest.mark.parametrize("changes", ["live", "checkpoint", "review"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_save_during_a_run_holds_now_and_later(anyone, web, exists, changes):
    if exists:
        trusted(anyone, "version: 1\n")
    make_repository(anyone)
    shell = Shell(anyone, f"--changes={changes}", "--allow=b.test")
    anyone.hedgerow("allow", "--save", "ok.test", cwd=anyone.mkdir("below"), check=True)
    assert shell.works("curl -s ok.test")
    anyone.hedgerow("allow", "--save", "a.test", check=True)
    anyone.sandbox("true", "--policy=hedgerow.yaml", check=True)
    shell.end()
    if changes == "checkpoint":
        assert "as you have trusted it" in anyone.hedgerow("undo", "--", ".", check=True).stderr
    assert [verdict(anyone, host) for host in ("ok.test", "a.test", "no.test")] == ["allow", "allow", "deny"]


def test_a_run_with_no_network_does_not_keep_a_rule_from_being_saved(user):
    shell = Shell(user, "--network=none")
    assert "for later runs" in user.hedgerow("allow", "--save", "ok.test", check=True).stderr
    shell.end()
    assert verdict(user, "ok.test") == "allow"


def test_a_policy_that_the_user_removed_is_not_brought_back_by_a_command(user):
    trusted(user, "network: [ok.test]\n")
    user.run("sh", "-ec", "git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -qm x; "
             "rm hedgerow.yaml", check=True)
    user.sandbox("git checkout -q hedgerow.yaml", check=True)
    assert "hedgerow trust" in refused(user)
    user.run("sh", "-c", "rm hedgerow.yaml; git checkout -q hedgerow.yaml", check=True)
    assert verdict(user, "ok.test") == "allow"


def test_trust_that_cannot_be_looked_up_stops_the_run(user):
    trusted(user, "network: {deny: [no.test]}\n")
    user.path("~/.local/share/hedgerow/trust").chmod(0)
    assert "chmod u+rwX" in refused(user)
    user.path("~/.local/share/hedgerow/trust").chmod(0o700)
    assert verdict(user, "no.test", "--allow=*.test") == "deny"


def test_a_link_in_the_projects_place_does_not_shed_its_policy(user):
    app = user.write("app/hedgerow.yaml", "network: {deny: [no.test]}\n").parent
    user.hedgerow("trust", cwd=app, check=True)
    user.sandbox("mv app old; mkdir new; ln -s new app", check=True)
    assert f"the link {app}" in refused(user, cwd=app, env={"PWD": app})
    user.sandbox("true", cwd=app, env={"PWD": app.resolve()}, check=True)


@pytest.mark.parametrize("keys, prefix", [({}, ""), ({"workspace": "app"}, "../")])
def test_the_denials_of_a_policy_above_apply_and_its_grants_do_not(anyone, keys, prefix):
    top = make_repository(anyone, "a [b]")
    for name in ("secrets/key", "app/deep/.env", "app/deep/lock", "app/deep/note"):
        anyone.write(top / name, "x\n")
    anyone.write(top / "hedgerow.yaml", json.dumps({
        "network": {"allow": ["ok.test"], "deny": ["no.test"]}, "env": {"deny": ["MINE"]},
        "filesystem": {**keys, "deny_read": [f"{prefix}secrets", "**/.env"], "deny_write": [f"{prefix}app/*/lock"]}}))
    below = {"cwd": top / "app/deep", "env": {"MINE": "x"}}
    denied = ["cat ../../secrets/key", "grep x .env", "echo >> lock", 'test "$MINE"']
    expect(anyone, works=denied, **below)
    anyone.hedgerow("trust", cwd=top, check=True)
    expect(anyone, works=["echo >> note", "cat ../../README"], fails=denied, **below)
    assert verdict(anyone, "ok.test", **below) == verdict(anyone, "no.test", "--allow=*", **below) == "deny"
    anyone.sandbox("rm hedgerow.yaml", "--policy", anyone.write("~/p.yaml", "version: 1"), cwd=top, check=True)
    assert "may have removed it" in refused(anyone, **below)
