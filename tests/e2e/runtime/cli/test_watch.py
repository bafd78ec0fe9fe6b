"""hedgerow watch: refusals and held changes, and the keys that answer them."""
import json
import termios

import pytest

from support.inside import Inside
from testhost import wait_until

HOST_KEYS = r"\? \[o\]nce"


def press(terminal, key, done):
    """Keys count only once a question has stood for a moment, and no key came meanwhile."""
    def attempt():
        terminal.send(key)
        try:
            return wait_until(done, 0.7)
        except AssertionError:
            return False
    wait_until(attempt)


def shown(terminal, text):
    return lambda: text in terminal.output[terminal.matched:]


def next_event(watcher):
    event = json.loads(watcher.stdout.readline())
    return event["event"], event["target"], event.get("rule")


def test_the_past_and_later_runs_of_this_workspace_alone_are_listed(anyone):
    anyone.sandbox("getent hosts past.test")
    watcher = anyone.popen("hedgerow", "watch", "--json")
    assert next_event(watcher) == ("refused", "past.test", "past.test")
    anyone.sandbox("getent hosts elsewhere.test", cwd=anyone.mkdir("~/other"))
    anyone.sandbox("getent hosts no.test", "--deny", "no.test", "--quiet")
    assert next_event(watcher) == ("refused", "no.test", None)
    box = Inside(anyone)
    assert box.get("ok.test") == "no name" and next_event(watcher) == ("refused", "ok.test", "ok.test")
    anyone.hedgerow("allow", "*.test", check=True)
    assert next_event(watcher) == ("allowed", "ok.test", "ok.test")


def test_one_run_is_followed_to_its_end_and_an_unknown_one_is_refused(user):
    box = Inside(user, "--name", "agent")
    watcher = user.popen("hedgerow", "watch", "agent")
    user.sandbox("getent hosts other.test")
    box.get("a.test")
    assert watcher.stdout.readline().endswith("refused  a.test (no rule)\n")
    box.finish()
    assert watcher.communicate(timeout=20)[0] == "" and watcher.returncode == 0
    unknown = user.hedgerow("watch", "nobody")
    assert unknown.returncode == 125 and "nobody" in unknown.stderr


@pytest.mark.parametrize("name, words", [("events/log.old", ["watch", "agent"]),
                                         ("container-events.old", ["events", "--stream=false"])])
def test_an_old_log_that_cannot_be_read_is_not_taken_for_none(user, name, words):
    user.sandbox("true", "--name", "agent", "-d")
    old = user.write(f"~/.local/share/hedgerow/{name}", "")
    assert user.hedgerow(*words).returncode == 0
    old.chmod(0)
    result = user.hedgerow(*words)
    assert result.returncode == 125 and "Permission denied" in result.stderr


def test_the_log_is_bounded_and_followed_when_it_is_replaced(user):
    user.sandbox("getent hosts first.test")
    watcher = user.popen("hedgerow", "watch", "--json")
    assert next_event(watcher)[1] == "first.test"
    log = user.path("~/.local/share/hedgerow/events/log")
    with log.open("a") as file:
        file.write("2 of a later version\n" * 60000)
    user.sandbox("getent hosts second.test")
    assert next_event(watcher)[1] == "second.test" and log.stat().st_size < 1000


def test_once_always_and_never(user, web):
    box, terminal = Inside(user), user.terminal("hedgerow", "watch")
    for host, key, told in (("a.ok.test", "o", "allowed"), ("b.ok.test", "a", "saved"), ("c.ok.test", "n", "saved")):
        assert box.get(host) == "no name"
        terminal.expect(host + HOST_KEYS)
        press(terminal, key, shown(terminal, told))
    hosts = ["a.ok.test", "b.ok.test", "c.ok.test"]
    assert [box.get(host) for host in hosts] == ["hello from a.ok.test", "hello from b.ok.test", "no name"]
    later = Inside(user)
    assert [later.get(host) for host in hosts] == ["no name", "hello from b.ok.test", "no name"]
    assert any("denied by c.ok.test" in line for line in later.finish())
    terminal.send("q")
    assert terminal.wait() == 0 and terminal.modes()[3] & termios.ICANON


def test_a_question_about_an_ended_run_gives_way_to_a_waiting_connection(user, web):
    user.sandbox("getent hosts past.test")
    terminal = user.terminal("hedgerow", "watch")
    terminal.expect(r"past.test\? for later runs: \[a\]lways")
    waiting = user.popen("hedgerow", "run", "--ask", "--", "curl", "-s", "ok.test")
    terminal.expect("ok.test" + HOST_KEYS)
    press(terminal, "o", lambda: waiting.poll() is not None)
    assert waiting.stdout.read() == "hello from ok.test\n"
    terminal.expect(r"past.test\? for later runs")


def test_a_key_that_is_already_down_answers_nothing_new(user, web):
    box, terminal = Inside(user), user.terminal("hedgerow", "watch")
    terminal.expect("watching")
    terminal.send("o")
    assert box.get("ok.test") == "no name"
    wait_until(lambda: (terminal.send("o"), "[o]nce" in terminal.output)[1])
    terminal.send("o")
    assert box.get("ok.test") == "no name"
    press(terminal, "o", shown(terminal, "allowed"))
    assert box.get("ok.test") == "hello from ok.test"


def test_a_held_change_is_shown_applied_or_discarded(user):
    user.run("git", "init", "-q", ".", check=True)
    user.sandbox(r"echo 'echo wanted' > .git/hooks/a; echo bad > .git/hooks/$(printf 'b\033[2J')", check=True)
    terminal = user.terminal("hedgerow", "watch", env={"PAGER": "cat"})
    for _ in range(2):
        if terminal.expect(r"hooks/(a|b\\x1b\[2J)\? \[v\]iew")[1] == "a":
            press(terminal, "v", shown(terminal, "+echo wanted"))
            press(terminal, "y", shown(terminal, "applied"))
            terminal.expect("applied")
        else:
            press(terminal, "d", shown(terminal, "discarded"))
            terminal.expect("discarded")
    terminal.expect("watching")
    assert [path.name for path in user.path(".git/hooks").glob("[ab]*") if path.suffix != ".sample"] == ["a"]
    assert "\033[2J" not in terminal.output


def test_a_held_change_that_cannot_be_read_is_still_asked_about(user):
    user.sandbox("echo {} > .mcp.json", check=True)
    about, = user.home.glob(".local/**/held/*/about")
    about.chmod(0)
    terminal = user.terminal("hedgerow", "watch")
    terminal.expect("about: Permission denied")
    terminal.expect(r"mcp.json\? \[v\]iew")
    about.chmod(0o600)
    press(terminal, "y", user.path(".mcp.json").exists)
