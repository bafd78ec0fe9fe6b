"""Containers that last: create, start, restart, restart policies, health checks, and what a later start may take."""
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest

from support.clients import out
from testhost import wait_until
from testhost.images import busybox, file, tar

SECRET = "hunter2-only-a-test"
COUNT = "echo x >> /runs; wc -l < /runs"
UNTIL_TERM = "trap 'exit 0' TERM; sleep 500 & wait"


def field(user, name, box="box"):
    return out(user, "inspect", "-f", f"{{{{{name}}}}}", box).strip()


def create(user, script, *flags, **options):
    return out(user, "create", "--name", "box", *flags, busybox(user), "sh", "-c", script, **options).strip()


def refused(user, text, *argv, **options):
    result = user.hedgerow(*argv, **options)
    assert (result.returncode, result.stdout) == (125, "") and text in result.stderr, result
    assert SECRET not in result.stderr


def assert_not_stored(user):
    assert not [path for path in (user.home / ".local").rglob("*")
                if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_a_container_keeps_its_files_flags_and_log_from_start_to_start(anyone):
    id = create(anyone, f'{COUNT}; echo "$A" $PWD $(hostname); exit 3', "-e", "A=b\x01 c", "-w", "/tmp", "-h", "here")
    assert (field(anyone, ".State.Status"), out(anyone, "logs", id), out(anyone, "ps", "-q")) == ("created", "", "")
    first = anyone.hedgerow("start", "-a", "box")
    assert (first.returncode, first.stdout, first.stderr) == (3, "1\nb\x01 c /tmp here\n", "")
    assert out(anyone, "start", "box", cwd="/") == "box\n" and out(anyone, "wait", "box") == "3\n"
    assert out(anyone, "logs", "box") == first.stdout + first.stdout.replace("1\n", "2\n", 1)


def test_a_run_on_the_host_s_files_starts_again_in_its_workspace(user):
    user.sandbox("echo x >> runs", "-d", "--name", "box", check=True)
    out(user, "wait", "box")
    out(user, "start", "-a", "box", cwd="/")
    assert user.path("runs").read_text() == "x\nx\n"


def test_what_should_run_comes_back_after_a_reboot(user, leaks):
    image = busybox(user)
    for name, policy in (("always", "always"), ("up", "unless-stopped"), ("down", "unless-stopped"), ("no", "no")):
        out(user, "run", "-d", "--name", name, "--restart", policy, image, "sh", "-c", f"{COUNT}; {UNTIL_TERM}")
        wait_until(lambda: out(user, "logs", name) == "1\n")
    out(user, "stop", "-t", "0", "down")
    for name in ("always", "up", "no"):
        os.kill(int(field(user, ".State.ConmonPid", name)), signal.SIGKILL)
    leaks.assert_none()
    for path in user.home.glob(".local/share/hedgerow/containers/*/state.json"):
        path.write_text(json.dumps({**json.loads(path.read_text()), "boot_id": "an earlier boot"}))
    out(user, "start", "--all", "--filter", "should-start-on-boot=true")
    assert out(user, "ps", "--sort", "names", "--format", "{{.Names}}") == "always\nup\n"
    wait_until(lambda: out(user, "logs", "up") == "1\n2\n")
    out(user, "rm", "-af", "-t", "0")


def test_secrets_are_taken_anew_from_where_they_came(user):
    user.write("~/env", f"FILE_TOKEN={SECRET}-f\nPLAIN=first\n")
    user.write("~/policy.yaml", f"env: {{set: {{SET_TOKEN: {SECRET}-s}}}}\n")
    create(user, f'test "$API_TOKEN" = {SECRET}-a && echo $NAMED $FILE_TOKEN $SET_TOKEN $PLAIN ${{MORE-none}} >/w/got',
           "-e", f"API_TOKEN={SECRET}-a", "-e", "NAMED", "--env-file", user.path("~/env"), "-v", ".:/w",
           "--policy", user.path("~/policy.yaml"), env={"NAMED": f"{SECRET}-n"})
    assert_not_stored(user)
    env = {"API_TOKEN": "rotated-a", "NAMED": "n", "MORE": "mine"}
    for name in ("API_TOKEN", "NAMED"):
        refused(user, f"export {name}", "start", "box", env={key: env[key] for key in env if key != name})
    user.write("~/env", "PLAIN=second\n")
    refused(user, "FILE_TOKEN was not stored, and its env file no longer gives it", "start", "box", env=env)
    user.write("~/env", "FILE_TOKEN=f\nPLAIN=second\nMORE\n")
    user.write("~/policy.yaml", "env: {set: {SET_TOKEN: s, MORE: set}}\n")
    out(user, "start", "-a", "box", env=env)
    assert user.path("got").read_text() == "n f s second none\n"


def test_no_value_of_an_env_file_is_stored_and_a_start_needs_the_file(user):
    file = user.write("~/env", f"COLOUR={SECRET}\nUSER=app\nBOTH=filed\n")
    create(user, "echo $COLOUR $USER $BOTH >/w/got", "--env-file", file, "-e", "BOTH", "-v", ".:/w", env={"BOTH": "a"})
    out(user, "start", "-a", "box", env={"BOTH": "b"})
    assert user.path("got").read_text() == f"{SECRET} app b\n"
    assert_not_stored(user)
    file.unlink()
    env = {"HEDGEROW_ENV_COLOUR": "red", "BOTH": "c", "USER": "the host's"}
    refused(user, f"put it back in {file}, or export HEDGEROW_ENV_USER", "start", "box", env=env)
    out(user, "start", "-a", "box", env={**env, "HEDGEROW_ENV_USER": "other"})
    assert user.path("got").read_text() == "red other c\n"


def test_a_restart_outlasts_its_env_file(user):
    file = user.write("~/env", "COLOUR=red\n")
    out(user, "run", "-d", "--name", "box", "--env-file", file, busybox(user), "sh", "-c", "echo $COLOUR; sleep 500")
    wait_until(lambda: out(user, "logs", "box") == "red\n")
    file.unlink()
    out(user, "restart", "-t", "0", "box")
    wait_until(lambda: out(user, "logs", "box") == "red\nred\n")
    out(user, "rm", "-f", "-t", "0", "box")


def test_a_command_that_holds_a_secret_runs_once_and_is_not_stored(user):
    argv = ["--name", "box", busybox(user), "true", f"https://me:{SECRET}@ok.test/"]
    refused(user, "the command holds a secret", "create", *argv)
    out(user, "run", *argv)
    assert_not_stored(user)
    refused(user, "the command held a secret", "start", "box")


def test_a_later_start_has_the_first_one_s_policy(user, web):
    policy = user.write("~/policy.yaml", "network: [ok.test]\n")
    create(user, "for h in ok no; do wget -qO- http://$h.test/; done; true", "--policy", policy)
    user.write("~/policy.yaml", "network: [no.test]\n")
    user.write("~/.config/hedgerow/policy.yaml", "network: [no.test]\n")
    assert out(user, "start", "-a", "box") == "hello from ok.test\n"


def test_a_live_denial_holds_at_later_starts(user, web):
    create(user, f"wget -qO- http://ok.test/; echo tried; {UNTIL_TERM}", "--allow", "ok.test")
    out(user, "start", "box")
    wait_until(lambda: out(user, "logs", "box") == "hello from ok.test\ntried\n")
    out(user, "deny", "box", "ok.test")
    for tries, commands in ((2, ["restart -t 0"]), (3, ["stop -t 0", "start"])):
        for command in commands:
            out(user, *command.split(), "box")
        wait_until(lambda: out(user, "logs", "box").count("tried") == tries)
    assert len(web.connections) == 1
    out(user, "rm", "-f", "-t", "0", "box")


def test_an_env_file_that_a_sandbox_wrote_gives_no_secret(user):
    create(user, "echo $API_TOKEN", "--env-file", user.write("env", "API_TOKEN=mine\n"))
    assert out(user, "start", "-a", "box") == "mine\n"
    user.sandbox("echo API_TOKEN=theirs > env", check=True)
    refused(user, "hedgerow trust", "start", "-a", "box")


def test_every_key_of_a_preset_survives_being_stored(user):
    flags = ["--preset", "claude", "--preset", "github", "--deny-read", "**/.env", "--timeout", "500"]
    env = {"ANTHROPIC_API_KEY": SECRET, "GITHUB_TOKEN": "x" * 40}
    script = "env | grep -v ^_= | sort; cat /proc/self/mountinfo | cut -d' ' -f5,6"
    first = user.sandbox(script, *flags, env=env, check=True)
    out(user, "create", "--name", "box", *flags, "--", "sh", "-c", script, env=env)
    later = user.hedgerow("start", "-a", "box", env=env, check=True)
    assert (later.stdout, later.stderr) == (first.stdout, first.stderr)
    assert_not_stored(user)


def test_a_volume_that_another_sandbox_has_redirected_stops_the_start(user):
    user.write("data/x", "mine\n")
    user.write("~/private/x", "private\n")
    create(user, "cat /d/x", "-v", "./data:/d")
    assert out(user, "start", "-a", "box") == "mine\n"
    user.sandbox(f"mv data old && ln -s {user.home}/private data", check=True)
    refused(user, "now leads to", "start", "-a", "box")


def test_protections_follow_a_volume_whose_target_the_container_has_moved(user):
    user.write("data/.env", "hidden\n")
    user.write("data/seen", "seen\n")
    create(user, "cat /a/d/seen /a/d/.env /b/d/.env; test -L /a || { mv /a /b; ln -s b /a; }; test -L /a",
           "-v", "./data:/a/d", "--deny-read", "data/.env")
    assert [out(user, "start", "-a", "box") for _ in range(2)] == ["seen\n"] * 2


def test_a_review_goes_on_at_the_next_start(user):
    create(user, "echo x >> /w/runs; wc -l < /w/runs", "-v", ".:/w", "--changes", "review")
    assert [out(user, "start", "-a", "box") for _ in range(2)] == ["1\n", "2\n"] and not user.path("runs").exists()


def test_the_id_finds_the_changes_of_each_start(user):
    id = create(user, f"touch /w/made-$({COUNT})", "-v", ".:/w", "--changes", "checkpoint")
    for start in (1, 2, 3):
        out(user, "start", "-a", "box")
        assert out(user, "diff", "--stat", id).count("made-") == 1 and f"made-{start}" in out(user, "diff", id[:12])
    assert "made-1" in out(user, "diff", f"{id[:12]}.1")
    refused(user, f"name one of {id[:12]}.3, {id[:12]}.2, {id[:12]}.1", "undo", id)
    out(user, "undo", f"{id[:12]}.2")
    assert sorted(path.name for path in user.workspace.glob("made-*")) == ["made-1", "made-3"]


def test_watch_follows_a_later_start(user, web):
    create(user, f"test $({COUNT}) = 1 || wget -qO- http://no.test/; true", "--allow", "ok.test")
    for _ in range(2):
        out(user, "start", "-a", "box")
    assert "no.test" in out(user, "watch", "box")
    assert out(user, "events", "--stream=false", "--since", "1h").count(" start ") == 2


def test_only_one_of_many_starts_runs_it(user):
    create(user, f"{COUNT}; {UNTIL_TERM}")
    for racer in [user.popen("hedgerow", "start", "box") for _ in range(6)]:
        assert racer.communicate(timeout=60) == ("box\n", "")
    wait_until(lambda: out(user, "logs", "box") == "1\n")
    out(user, "rm", "-f", "-t", "0", "box")


def test_a_start_that_fails_keeps_the_container(user):
    out(user, "create", "--name", "box", busybox(user), "absent")
    refused(user, "absent", "start", "box")
    assert field(user, ".State.Status") == "created" and "absent" in field(user, ".State.Error")


@pytest.mark.parametrize("flags", [[], ["--rm"], ["--init", "-p", "8080:80"]])
def test_restart_keeps_the_files_and_needs_no_secret_again(user, flags):
    out(user, "run", "-d", "--name", "box", *flags, "-e", f"API_TOKEN={SECRET}", busybox(user), "sh", "-c",
        f"{COUNT}; echo ${{#API_TOKEN}}; {UNTIL_TERM}")
    descriptors = Path(f"/proc/{field(user, '.State.ConmonPid')}/fd")
    counts = set()
    for runs in (1, 2, 3):
        wait_until(lambda: out(user, "logs", "box").endswith(f"{runs}\n{len(SECRET)}\n"))
        assert out(user, "restart", "-t", "0", "box") == "box\n" and field(user, ".State.Running") == "true"
        counts.add(len(list(descriptors.iterdir())))
    assert max(counts) - min(counts) <= 1
    out(user, "rm", "-f", "-t", "0", "box")


def test_on_failure_restarts_up_to_its_limit_and_not_after_success(user):
    image = busybox(user)
    failing = user.hedgerow("run", "--name", "box", "--restart", "on-failure:2", image, "sh", "-c", f"{COUNT}; exit 4")
    assert (failing.returncode, failing.stdout, field(user, ".RestartCount")) == (4, "1\n2\n3\n", "2")
    assert out(user, "run", "--rm", "--restart", "on-failure", image, "sh", "-c",
               f"{COUNT}; test $(wc -l < /runs) = 2") == "1\n2\n"


@pytest.mark.parametrize("script", [COUNT, f"test $({COUNT}) -lt 3 && exit; echo 3; {UNTIL_TERM}"])
@pytest.mark.parametrize("how", ["stop", "signal"])
def test_always_restarts_until_it_is_stopped(user, leaks, script, how):
    out(user, "run", "-d", "--init", "--name", "box", "--restart", "always", busybox(user), "sh", "-c", script)
    wait_until(lambda: "3" in out(user, "logs", "box"))
    if how == "stop":
        out(user, "stop", "box")
    else:
        os.kill(int(field(user, ".State.ConmonPid")), signal.SIGTERM)
    leaks.assert_none()
    assert (field(user, ".State.Status"), field(user, ".State.Error")) == ("exited", "")


def test_the_image_s_health_check_runs_by_itself(user):
    image = busybox(user, Healthcheck={"Test": ["CMD-SHELL", "cat /well"], "Interval": 50_000_000, "Retries": 2})
    out(user, "run", "-d", "--name", "box", image, "sleep", "500")
    out(user, "run", "-d", "--name", "unchecked", "--no-healthcheck", image, "sleep", "500")
    out(user, "wait", "--condition", "unhealthy", "box")
    assert user.hedgerow("healthcheck", "run", "box").returncode == 1
    out(user, "exec", "box", "sh", "-c", "echo fine > /new; mv /new /well")
    out(user, "wait", "--condition", "healthy", "box")
    assert json.loads(field(user, "json .State.Health"))["Log"][-1]["Output"] == "fine"
    assert out(user, "ps", "-f", "health=healthy", "--format", "{{.Status}}").endswith("(healthy)\n")
    refused(user, "no health check", "healthcheck", "run", "unchecked")
    out(user, "rm", "-af", "-t", "0")


def test_a_check_that_hangs_fails_and_can_restart_the_container(user):
    out(user, "run", "-d", "--name", "box", "--health-cmd", "sleep 500", "--health-timeout", "50ms",
        "--health-retries", "1", "--health-interval", "disable", "--health-on-failure", "restart",
        "--stop-timeout", "0", busybox(user), "sh", "-c", f"{COUNT}; sleep 500")
    wait_until(lambda: out(user, "logs", "box") == "1\n")
    assert user.hedgerow("healthcheck", "run", "box").stdout == "unhealthy\n"
    wait_until(lambda: out(user, "logs", "box") == "1\n2\n")
    out(user, "rm", "-f", "-t", "0", "box")


def test_a_kill_during_create_leaves_a_whole_container_or_none(user, leaks):
    command, rng = ["hedgerow", "create", "-v", "/etc", busybox(user), "cat", "/etc/group"], random.Random(1)
    began = time.monotonic()
    user.run(*command, check=True)
    whole = time.monotonic() - began
    for _ in range(25):
        process = user.popen(*command)
        time.sleep(rng.uniform(0, whole))
        process.kill()
        assert "hedgerow:" not in process.communicate(timeout=30)[1]
    leaks.assert_none()
    ids = out(user, "ps", "-aq").split()
    assert all("extra" in out(user, "start", "-a", id) for id in ids)
    assert len(out(user, "volume", "ls", "-q").split()) == len(ids)


def test_a_recipe_that_was_cut_short_is_refused(user):
    id = create(user, "true")
    recipe = user.home / ".local/share/hedgerow/containers" / id / "recipe"
    recipe.write_bytes(recipe.read_bytes()[:-1])
    refused(user, "damaged", "start", "box")


@pytest.mark.parametrize("text", [SECRET, "--password=" + SECRET[::-1], f"postgres://me:{SECRET[::-1]}@db.test"])
def test_what_the_recipe_leaves_out_is_stored_nowhere(user, text):
    out(user, "run", "--name", "box", "-l", f"a={text}", "--health-cmd", f"true {text}", busybox(user), "true", text,
        env={"DB_PASSWORD": SECRET})
    out(user, "commit", "box", "next")
    assert not [path for path in (user.home / ".local").rglob("*") if path.is_file()
                and any(form.encode() in path.read_bytes() for form in (SECRET, SECRET[::-1]))]


def test_a_container_has_its_image_s_labels_and_a_prune_heeds_them(user):
    image = busybox(user, Labels={"keep": "yes", "team": "image"})
    out(user, "create", "--name", "box", "-l", "team=mine", image, "true")
    assert out(user, "container", "prune", "-f", "--filter", "label!=keep") == ""
    assert json.loads(field(user, "json .Config.Labels")) == {"keep": "yes", "team": "mine"}
    assert out(user, "container", "prune", "-f", "--filter", "label=keep")


def test_a_container_cannot_choose_its_user_for_the_next_start(subuid_user):
    image = busybox(subuid_user, tar(file("etc/passwd", "app:x:1000:1000::/:/bin/sh\n", mode=0o666)), User="app")
    out(subuid_user, "create", "--name", "box", image, "sh", "-c", "id -u; echo app:x:0:0::/:/bin/sh > /etc/passwd")
    assert [out(subuid_user, "start", "-a", "box") for _ in range(2)] == ["1000\n"] * 2


def test_records_that_a_power_cut_emptied_free_nothing_and_can_be_removed(user):
    id = create(user, "true", "-v", "data:/data")
    for name in (f"containers/{id}/image", "volumes/data/volume.json"):
        user.path(f"~/.local/share/hedgerow/{name}").write_text("")
    refused(user, f"hedgerow rm -f {id}", "image", "prune", "-af")
    assert user.hedgerow("volume", "rm", "data").returncode == 2
    out(user, "rm", "-f", id)
    assert out(user, "image", "prune", "-af") and out(user, "volume", "rm", "data") == "data\n"
