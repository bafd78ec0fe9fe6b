"""What Hermes, reyn, the devcontainers CLI and gemini-cli ask of an engine, in their order."""
import json

import pytest

from support.clients import ENGINES, nothing_is_left, owned
from testhost.images import busybox, file, tar
from testhost.layout import WITH_SUBIDS

HOSTS = "for host in ok.test no.test; do wget -qO- http://$host 2>/dev/null || echo refused; done"
RULED = "hello from ok.test\nrefused\n"
engines = pytest.mark.parametrize("name", ["docker", "podman"])


def engine(user, name="docker"):
    """Runs a line whose words hold no space, with more words after it."""
    return lambda line, *more, **options: user.run(name, *line.split(), *more, check=True, **options).stdout


@pytest.mark.parametrize("network, answers", [("", RULED), ("--network=none", "refused\nrefused\n")],
                         ids=["default", "none"])
def test_hermes(client, network, answers):
    docker, image = engine(client), "nous/tools:1"
    busybox(client, name=f"docker.io/{image}")
    client.mkdir("~/.hermes/skills")
    home, work = (client.mkdir(f"~/.hermes/sandboxes/docker/default/{name}") for name in ("home", "workspace"))
    docker("version")
    probe = client.run(*f"docker run --rm --cpus 0.5 --memory 64m --pids-limit 32 {image} sleep 0".split())
    limits = "" if probe.returncode else "--cpus 1 --memory 5120m --pids-limit 256"
    assert docker("info --format {{.Driver}}") != "overlay2\n"  # it would then ask for --storage-opt
    assert docker(f"image inspect {image} --format", "{{json .Config.Entrypoint}}") == "null\n"
    find = ("ps -a --filter label=hermes-agent=1 --filter label=hermes-profile=default --format", "{{.ID}}\t{{.State}}")
    assert docker(*find) == ""
    box = docker(f"""run -d --init --name hermes-1 --label hermes-agent=1 --label hermes-profile=default -w /root
        --cap-drop ALL --cap-add DAC_OVERRIDE --cap-add CHOWN --cap-add FOWNER --tmpfs /tmp:rw,nosuid,size=512m
        --tmpfs /var/tmp:rw,noexec,nosuid,size=256m --security-opt no-new-privileges
        --tmpfs /run:rw,noexec,nosuid,size=64m --cap-add SETUID --cap-add SETGID -v {home}:/root -v {work}:/workspace
        {limits} --shm-size 1g {network} -v {client.home}/.hermes/skills:/root/.hermes/skills:ro
        {image} sleep 999""").strip()
    assert docker(f"exec -i -e WORD {box} sh -c", f"cat > /workspace/made; touch /kept; echo $WORD; {HOSTS}",
                  input="text", env={"WORD": "word"}) == "word\n" + answers
    assert owned(client, work / "made") and (work / "made").read_text() == "text"

    docker(f"stop -t 10 {box}")
    assert "is not running" in client.run("docker", "exec", box, "true").stderr
    assert docker(*find) == f"{box[:12]}\texited\n"
    assert docker("inspect --format {{.HostConfig.NetworkMode}}", box) == ("none\n" if network else "bridge\n")
    assert docker("inspect --format {{.State.FinishedAt}}", box).startswith("20")
    docker(f"start {box[:12]}")
    assert docker(f"exec {box} sh -c", f"ls /kept; {HOSTS}") == "/kept\n" + answers
    docker(f"rm -f {box}")
    assert "no such container" in client.run("docker", "exec", box, "true").stderr and nothing_is_left(client)


def test_reyn(client):
    docker = engine(client)
    busybox(client, name="docker.io/library/python:slim")
    recipe = client.write("~/lib/reyn/base.Dockerfile", "FROM python:slim\nRUN wget -q http://ok.test\nUSER app\n")
    docker("info")
    assert client.run("docker", "image", "inspect", "reyn-base:local").returncode != 0
    docker(f"build -t reyn-base:local -f {recipe} {recipe.parent}")
    docker("image inspect reyn-base:local")
    for network, answers in ("--network none", "refused\nrefused\n"), ("", RULED):
        box = docker(f"""run -d --name reyn --cap-drop ALL --user {client.uid}:{client.gid} {network} --read-only
            --tmpfs /tmp -v {client.workspace}:/workspace:rw reyn-base:local sleep 999""").strip()
        assert docker(f"exec -i -e A=b -w /workspace {box} sh -lc", f"cat > made; {HOSTS}", input="") == answers
        assert owned(client, "made") and docker("ps -q -f name=^reyn$") == box[:12] + "\n"
        docker(f"rm -f {box}")
    assert nothing_is_left(client)


@pytest.mark.parametrize("name, flags", [("docker", "--userns=keep-id"), ("podman", "-u app")],
                         ids=["remoteUser", "containerUser"])
def test_the_devcontainers_cli(client, name, flags):
    docker = engine(client, name)
    busybox(client, name="docker.io/library/base:1")
    assert client.run(name, "buildx", "version").returncode != 0 and "podman" in docker("-v")
    assert docker("version --format {{.Server.Version}}") and json.loads(docker("inspect --type image base:1"))
    recipe = client.write("~/cache/uid", "ARG BASE=none\nFROM $BASE\nARG IDS\n"
                          "RUN sed -i s/1000:1000/$IDS/ /etc/passwd && chown -R $IDS /home/app\n")
    docker(f"build -f {recipe} -t vsc-uid --build-arg BASE=localhost/base:1 --build-arg IDS={client.uid}:{client.gid}",
           client.mkdir("~/cache/empty"))
    events = client.popen(name, "events", "--format", "json", "--filter", "event=start", "--since", "1m")
    attached = client.popen(name, *f"""run --sig-proxy=false -a STDOUT -a STDERR -l folder=here
        --mount type=bind,source={client.workspace},target=/workspaces/work {flags} --security-opt label=disable
        --entrypoint /bin/sh vsc-uid -c""".split(), 'trap "exit 0" 15; echo up; while sleep 1 & wait $!; do :; done')
    next(line for line in events.stdout if json.loads(line)["Attributes"].get("folder") == "here")
    events.kill()
    events.wait()
    box = docker("ps -q -a --filter label=folder=here").strip()
    assert attached.stdout.readline() == "up\n"
    assert docker(f"exec -i -u root {box} /bin/sh", input="echo A=b >> /etc/environment; whoami") == "root\n"
    script = f"whoami; touch made ~/kept; cat /etc/environment; {HOSTS}"
    assert docker(f"exec -i -u app -w /workspaces/work {box} /bin/sh", input=script) == "app\nA=b\n" + RULED
    assert owned(client, "made")
    docker(f"stop {box}")
    attached.communicate(timeout=30)
    assert json.loads(docker(f"inspect --type container {box}"))[0]["State"]["Status"] == "exited"
    docker(f"start {box}")
    assert docker(f"exec -i -u app -w /workspaces/work {box} /bin/sh", input=script) == "app\nA=b\n" + RULED
    docker(f"rm -f {box}")
    assert nothing_is_left(client)


@engines
def test_gemini_cli(client, name):
    docker, settings = engine(client, name), client.mkdir("~/tmp/settings")
    settings.chmod(0o700)
    busybox(client, name="localhost/sandbox:1", User="app")
    assert docker("images -q sandbox:1") and docker("info --format {{.Host.Security.Rootless}}") == "true\n"
    own = f"--authfile {client.write('~/tmp/auth', '{}')} --userns=keep-id" if name == "podman" else ""
    script = f"""echo gemini:x:{client.uid}:{client.gid}::/:/bin/sh >> /etc/passwd
        su -p gemini -c 'touch made $HOME/.gemini/made; echo $GEMINI_API_KEY; {HOSTS}'"""
    assert docker(f"run -i --rm --init --workdir {client.workspace} --entrypoint", "", *f"""
        --add-host host.docker.internal:host-gateway --volume {client.workspace}:{client.workspace}
        --env HOME=/home/app --volume {settings}:/home/node/.gemini:rw --name box --hostname box
        --env GEMINI_API_KEY=dummy --user root {own} --env HOME=/home/node sandbox:1 sh -c""".split(),
                  script) == "dummy\n" + RULED
    assert owned(client, "made") and owned(client, settings / "made") and nothing_is_left(client)


def test_with_one_id_root_can_change_only_to_your_own_and_only_with_keep_id(user):
    accounts = f"root:x:0:0::/:/bin/sh\nyou:x:{user.uid}:{user.gid}::/:/bin/sh\nother:x:7:{user.gid}::/:/bin/sh\n"
    image = busybox(user, tar(file("etc/passwd", accounts)))
    assert [user.hedgerow("run", "--rm", "-u", "root", *flags.split(), image, "su", name, "-c", "true").returncode
            for flags, name in [("--userns=keep-id", "you"), ("--userns=keep-id", "other"), ("", "you"),
                                ("--userns=keep-id --cap-drop SETUID", "you")]] == [0, 1, 1, 1]


def test_with_one_id_exec_as_another_user_is_as_confined(user):
    user.write("~/shown/file", "")
    user.hedgerow("run", "-d", "--init", "--name", "box", "-u", "app", "-v", f"{user.home}/shown:/shown:ro",
                  "--cap-drop", "KILL", busybox(user), "sleep", "999", check=True)
    script = "grep -E 'CapEff|Seccomp:|NoNew' /proc/self/status; id -u; touch /shown/a || unshare -U true || echo no"
    ran = user.hedgerow("run", "--rm", "--cap-drop", "KILL", "-v", f"{user.home}/shown:/shown:ro", "busybox",
                        "sh", "-c", script).stdout
    assert ran.endswith("\n0\nno\n") and user.hedgerow("exec", "-u", "root", "box", "sh", "-c", script).stdout == ran
    assert user.hedgerow("exec", "-t", "-u", "5:6", "box", "id").stdout.startswith("uid=5 gid=6")
    user.hedgerow("rm", "-f", "box", check=True)


@pytest.mark.parametrize("creator, starter, owner", [("docker", "hedgerow", WITH_SUBIDS.uid),
                                                     ("hedgerow", "docker", 0)])
def test_the_name_at_creation_settles_who_you_are_inside(subuid_user, creator, starter, owner):
    user = subuid_user
    programs = {"docker": ENGINES / "docker", "hedgerow": "hedgerow"}
    engine(user, programs[creator])(f"create --name box -u root -v .:/w {busybox(user)} stat -c %u /w")
    assert engine(user, programs[starter])("start -a box") == f"{owner}\n"


def test_exec_keeps_the_name_that_it_was_called_by(user):
    for program, start in (ENGINES / "docker", "Error"), (ENGINES / "podman", "Error"), ("hedgerow", "hedgerow"):
        assert user.run(program, "exec", "absent", "true").stderr.startswith(f"{start}: no container")
