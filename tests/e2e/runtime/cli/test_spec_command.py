"""`hedgerow spec` prints what `run` starts, as a valid OCI config."""
import json
from pathlib import Path

import jsonschema
import pytest
from support.files import listing, make_repository, on_host
from testhost.images import busybox

SCHEMAS = Path("/usr/share/gocode/src/github.com/opencontainers/runtime-spec/schema")


def validate(config):
    if not SCHEMAS.exists():
        pytest.skip("needs golang-github-opencontainers-specs-dev")
    path = SCHEMAS / "config-schema.json"
    schema = json.loads(path.read_text())
    jsonschema.Draft4Validator(schema, resolver=jsonschema.RefResolver(path.as_uri(), schema)).validate(config)


@pytest.mark.parametrize("flags", [
    [], ["--allow", "ok.test:443", "--deny", "no.test"], ["--preset", "strict"],
    ["--allow-write", "~/extra", "--deny-read", "secret", "--pids-limit", "50", "-e", "A=ü\t\"b\""],
], ids=" ".join)
def test_the_config_is_valid(anyone, flags):
    anyone.mkdir("~/extra")
    anyone.write("secret", "")
    config = json.loads(anyone.hedgerow("spec", *flags, "--", "echo", "a b", check=True).stdout)
    assert config["process"]["args"] == ["echo", "a b"]
    validate(config)
    config["process"]["args"] = "echo"
    with pytest.raises(jsonschema.ValidationError):
        validate(config)


def test_a_bundle_carries_the_rules(user):
    user.hedgerow("spec", "--bundle", user.path("~/bundle"), "--allow", "ok.test", "--allow", "*.ok.test:443",
                  "--deny", "no.test", "--", "true", check=True)
    config = json.loads(user.path("~/bundle/config.json").read_text())
    validate(config)
    assert config["annotations"]["hedgerow.network.allow"] == "ok.test,*.ok.test:443"
    assert config["annotations"]["hedgerow.network.deny"] == "no.test"


@pytest.mark.parametrize("stored", [False, True])
def test_spec_and_explain_change_nothing_on_disk(user, stored):
    make_repository(user, "~/main")
    on_host(user, "git worktree add -q ~/work; rm -r .git/logs", cwd="~/main")
    if stored:
        busybox(user)
    flags = ["--preset", "claude", "--audit-log", "audit", "--allow-write", user.runtime_dir]
    before = listing(user.home), listing(user.runtime_dir)
    for words in ["spec", *flags, "--", "true"], ["explain", *flags], ["explain", *flags, "./file"]:
        user.hedgerow(*words, env={"ANTHROPIC_API_KEY": "sk-ant-0123456789abcdef"}, check=True)
    assert (user.hedgerow("spec", *flags, "-v", f"{user.home}:/h", "busybox", "true").returncode == 0) == stored
    assert (listing(user.home), listing(user.runtime_dir)) == before
    user.sandbox("true", *flags, check=True)
    assert user.path("audit").exists() and user.path("~/.local/share/hedgerow/projects").exists()


def test_run_starts_what_spec_prints(user):
    config = json.loads(user.hedgerow("spec", "-e", "A=1", "--", "env", check=True).stdout)
    assert user.hedgerow("run", "-e", "A=1", "--", "env").stdout.splitlines() == config["process"]["env"]
    mounted = set(user.sandbox("cut -d' ' -f5 /proc/self/mountinfo").stdout.split())
    assert {mount["destination"] for mount in config["mounts"]} <= mounted
