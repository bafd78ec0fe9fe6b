"""--nested: sandboxes inside a sandbox, on the host's files and in an image."""
import pytest

from support.host_programs import layer_with
from testhost.images import busybox

BWRAP = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp"
# As Claude Code's own sandbox has it: no network inside, and a way out through a Unix socket.
BRIDGED = f"""
socat UNIX-LISTEN:bridge.sock TCP:$HOST:80 &
until test -S bridge.sock; do sleep 0.02; done
{BWRAP} sh -c 'socat TCP-LISTEN:3128 UNIX:bridge.sock &
    curl -sf --retry 20 --retry-delay 1 --retry-connrefused -H "Host: $HOST" http://127.0.0.1:3128/'
"""


@pytest.fixture(params=["host", "image", "image with subuids", "image of root's"])
def outer(request):
    """Runs a script in a sandbox whose working directory is the user's workspace."""
    kind = request.param
    user = request.getfixturevalue({"image with subuids": "subuid_user", "image of root's": "root"}.get(kind, "user"))
    where = ["--"] if kind == "host" else ["--rm", "-v", f"{user.workspace}:/work", "-w", "/work",
                                           busybox(user, layer_with("bwrap", "socat", "curl"))]

    def run(script, *flags):
        return user.hedgerow("run", *flags, *where, "sh", "-c", script)

    run.user, run.on_host = user, kind == "host"
    return run


def test_inner_sandboxes_need_the_flag(outer):
    for inner in (BWRAP, "hedgerow run --"):
        refused, allowed = outer(f"{inner} echo inside"), outer(f"{inner} echo inside", "--nested")
        assert refused.returncode != 0 and refused.stdout == ""
        assert allowed.stdout == "inside\n", allowed.stderr


def test_bubblewrap_with_socat_reaches_an_allowed_host(outer, web):
    result = outer(BRIDGED, "--nested", "--allow", "ok.test", "-e", "HOST=ok.test")
    assert result.stdout == "hello from ok.test\n", result.stderr


def test_an_inner_hedgerow_narrows_the_hosts_and_cannot_widen_them(outer, web, dns):
    fetch = "for host in a.ok.test b.ok.test no.test; do curl -sf -m 20 http://$host/; done"
    result = outer(f"hedgerow run --allow a.ok.test --allow no.test -- sh -c '{fetch}'",
                   "--nested", "--allow", "*.ok.test")
    assert result.stdout == "hello from a.ok.test\n", result.stderr
    assert len(web.connections) == 1 and "no.test" not in dns.names


def test_an_inner_sandbox_cannot_widen_the_files(outer):
    user = outer.user
    user.write("~/kept/file", "kept")
    kept = user.path("~/kept")
    flags = ["--nested", "--allow-read", kept] if outer.on_host else ["--nested", "-v", f"{kept}:{kept}:ro"]
    write = f"cat {kept}/file; echo changed > {kept}/file"
    for inner in (f"hedgerow run --allow-write {kept} --", "bwrap --unshare-user --dev-bind / /",
                  f"unshare -rm sh -c 'mount -o remount,bind,rw {kept}; mount -o remount,bind,rw /; exec \"$@\"' -"):
        result = outer(f"{inner} sh -c '{write}'", *flags)
        assert result.stdout == "kept" and "Read-only" in result.stderr, result
    assert (kept / "file").read_text() == "kept"


def test_an_inner_namespace_cannot_uncover_what_is_hidden_or_protected(user):
    user.write("~/.ssh/id_ed25519", "private")
    user.write("locked", "kept")
    script = ("echo in; umount -l ~/.ssh; umount -l locked; mkdir /tmp/m; mount --bind ~ /tmp/m; "
              "cat ~/.ssh/id_ed25519 /tmp/m/.ssh/id_ed25519; echo changed > locked; mv locked moved")
    result = user.hedgerow("run", "--nested", "--deny-write=locked", "--", "unshare", "-rm", "sh", "-c", script)
    assert result.stdout == "in\n" and user.path("locked").read_text() == "kept"


def test_an_inner_hedgerow_has_its_own_containers(user):
    user.hedgerow("run", "-d", "--name", "outside", "--", "sleep", "500", check=True)
    result = user.sandbox("hedgerow run -d --name inside -- sleep 500 >/dev/null; hedgerow ps --format '{{.Names}}'; "
                          "hedgerow exec inside echo joined; hedgerow allow outside no.test", "--nested")
    assert result.stdout == "inside\njoined\n" and "no such container" in result.stderr
    assert user.hedgerow("ps", "-a", "--format", "{{.Names}}").stdout == "outside\n"
    user.hedgerow("rm", "-f", "outside", check=True)
