"""A container that takes another's name: the old one goes only once the new one's program runs."""
import pytest

from support.clients import out
from testhost.images import BUSYBOX, busybox

SERVE = [BUSYBOX, "sh", "-c", "trap 'exit 0' TERM; touch /kept; echo ready; sleep 500 & wait"]


def listed(user):
    return out(user, "ps", "-a", "--no-trunc", "--format", "{{.ID}} {{.Names}} {{.State}}").split()


def serve(user, *flags):
    id = out(user, "run", "-d", "--replace", "--name", "box", "-p", "8080:80", *flags, *SERVE).strip()
    follower = user.popen("hedgerow", "logs", "-f", id)
    assert follower.stdout.readline() == "ready\n"
    follower.kill()
    follower.wait()
    return id


@pytest.mark.parametrize("verb", [["run"], ["run", "-d"], ["create"]])
def test_a_mistake_leaves_the_old_container(user, verb):
    busybox(user)
    user.run("git", "init", "-q", check=True)
    user.write("taken", "")
    id = serve(user, "-v", ".:/work")
    replace = [*verb, "--replace", "--name", "box"]
    for words in (["localhost/absent"], ["--env-file", "absent", *SERVE], ["-v", "./absent:/a", *SERVE],
                  ["-u", "absent", *SERVE], ["--cidfile", "taken", *SERVE]):
        assert user.hedgerow(*replace, *words).returncode == 125 and listed(user) == [id, "box", "running"], words
    if verb != ["create"]:
        assert user.hedgerow(*replace, BUSYBOX, "absent").returncode == 127 and listed(user) == [id, "box", "exited"]
        out(user, "cp", "box:/kept", ".")
        id = serve(user, "-v", ".:/work")
    out(user, *replace, "-p", "8080:80", "-v", ".:/work", BUSYBOX, "true")
    assert listed(user)[0] != id and listed(user)[1::3] == ["box"]
    out(user, "rm", "-f", "box")


def test_a_log_of_the_host_s_files_outlasts_a_failed_run_of_its_name(user):
    out(user, "wait", out(user, "run", "-d", "--name", "box", "--", "echo", "old").strip())
    assert user.hedgerow("run", "--name", "box", "--", "absent").returncode == 127
    assert out(user, "logs", "box") == "old\n"
    assert out(user, "run", "--name", "box", "--", "echo", "new") == "new\n" and not listed(user)
