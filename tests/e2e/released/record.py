"""Records what a release stores, into the folder that RELEASE names. The policies there are written beforehand.

    sudo RELEASE=38ec966 HEDGEROW_PREFIX=ITS_INSTALLATION python3 -m pytest tests/e2e/released/record.py

Record each release once, and never edit the result. Its paths and ids are those of the test host.
"""
import os
from pathlib import Path

import pytest

from released.trees import add_programs, save
from testhost.images import Image, file, folder, link, tar

OUT = Path(__file__).parent / os.environ["RELEASE"]
IMAGE = "localhost/notes:1"


def load_image(user):
    lower = tar(*map(folder, ["bin", "data", "data/old"]), file("data/kept", "lower\n", mode=0o640),
                file("data/gone", "gone\n"), file("data/old/first", "first\n"), link("data/link", "kept"))
    upper = tar(folder("data"), file("data/.wh.gone"), folder("data/old"), file("data/old/.wh..wh..opq"),
                file("data/old/second", "upper\n"))
    image = Image(lower, upper, Cmd=["sh", "-c", "echo $GREETING; ls . old; cat link old/second"],
                  Env=["PATH=/bin", "GREETING=hello"], WorkingDir="/data")
    user.hedgerow("load", "-i", image.docker(IMAGE), check=True)


@pytest.mark.parametrize("account", ["user", "subuid_user", "root"])
def test_store(request, account):
    user = request.getfixturevalue(account)
    load_image(user)
    script = "echo out; echo err >&2; echo new > made; rm kept; exit 3"
    result = user.hedgerow("run", "--name", "job", "--label", "team=blue", "--allow", "ok.test:443", add_programs(user),
                           IMAGE, "sh", "-c", script)
    assert result.returncode == 3
    save(OUT / f"store-{account}.json", user.path("~/.local/share/hedgerow" if user.uid else "/var/lib/hedgerow"))


def test_bundle(user):
    load_image(user)
    user.hedgerow("spec", "--bundle", user.path("~/bundle"), "--allow", "*.test", "--deny", "no.test",
                  add_programs(user), IMAGE, "sh", "-c",
                  "echo $GREETING; cat link; wget -qO- ok.test; wget -qO- no.test", check=True)
    save(OUT / "bundle.json", user.path("~/bundle"))


def test_state_folder(user):
    user.sandbox("echo '{\"theme\": \"dark\"}' > $CLAUDE_CONFIG_DIR/settings.json", "--preset", "claude", check=True)
    save(OUT / "state.json", user.path("~/.local/state/hedgerow"))


def test_audit_log(user, web):
    user.write("p.yaml", "{network: [ok.test, {host: a.ok.test, methods: [GET]}], trusted_commands: [[/bin/true]]}")
    flags = "--policy", "p.yaml", "--audit-log", user.path("~/log")
    user.sandbox("curl ok.test ok.test no.test; curl -X PUT a.ok.test/file", *flags)
    user.hedgerow("run", *flags, "--", "/bin/true", check=True)
    (OUT / "audit.log").write_bytes(user.path("~/log").read_bytes())
    (OUT / "audit.txt").write_text(user.hedgerow("audit", user.path("~/log"), check=True).stdout)


@pytest.mark.parametrize("policy", sorted(OUT.glob("*.yaml")))
def test_policy(user, policy):
    shown = user.hedgerow("explain", "--policy", user.write(policy.name, policy.read_text()), check=True).stdout
    policy.with_suffix(".explained").write_text(shown[:shown.index("# From")])
