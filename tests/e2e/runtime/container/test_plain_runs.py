"""A run with no name, image or -d is listed and can be addressed while it lives."""
from support.inside import Inside, allow


def listed(user):
    return user.hedgerow("ps", "-aq", check=True).stdout.split()


def started(user, *flags, **options):
    box = Inside(user, *flags, **options)
    assert box("1") == 1
    return box


def test_a_plain_run_is_listed_can_be_joined_and_stopped_and_leaves_nothing(anyone):
    run = anyone.popen("hedgerow", "run", "--", "sh", "-c", "echo here > /tmp/mark; echo up; exec sleep 60")
    assert run.stdout.readline() == "up\n"
    (short,) = listed(anyone)
    assert anyone.hedgerow("exec", short, "cat", "/tmp/mark").stdout == "here\n"
    anyone.hedgerow("stop", short, check=True)
    assert run.wait(10) == 143 and listed(anyone) == []


def test_a_killed_launchers_record_is_cleared(user):
    run = user.popen("hedgerow", "run", "--", "sh", "-c", "echo up; exec sleep 60")
    assert run.stdout.readline() == "up\n" and len(listed(user)) == 1
    run.kill()
    run.wait()
    assert listed(user) == []


def test_a_rule_goes_to_the_one_run_of_this_workspace(anyone, web, tcp_server):
    none = anyone.hedgerow("allow", "ok.test")
    assert none.returncode == 125 and "no run is live in this workspace" in none.stderr
    other = started(anyone, *allow("a.ok.test"), cwd=anyone.mkdir("~/other"))
    box = started(anyone, *allow("a.ok.test"))
    port = tcp_server(address="127.0.0.1", on_host=True).port
    anyone.hedgerow("allow", "ok.test", cwd=anyone.mkdir("below"), check=True)
    anyone.hedgerow("allow", f"localhost:{port}", check=True)
    assert [box.get("ok.test"), other.get("ok.test")] == ["hello from ok.test", "no name"]
    assert box(f"echoed(dial('localhost', {port}))")
    started(anyone, *allow("a.ok.test"))
    two = anyone.hedgerow("deny", "ok.test")
    assert two.returncode == 125 and "2 runs are live" in two.stderr and listed(anyone)[-1] in two.stderr


def test_a_run_that_cannot_be_stored_says_so_and_goes_on(user):
    user.mkdir("~/.local/share/hedgerow/containers").chmod(0o500)
    result = user.sandbox("echo hi", *allow("ok.test"))
    assert result.stdout == "hi\n" and "will not reach this run" in result.stderr
