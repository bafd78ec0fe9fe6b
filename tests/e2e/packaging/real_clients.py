"""The real devcontainers CLI and gemini-cli, with hedgerow as their engine. scripts/try-clients runs this."""
import functools
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from support.clients import TRY_HOSTS, nothing_is_left, owned
from support.models import Gemini
from testhost import SERVER4
from testhost.images import Image, file, folder, link, tar

MODULES = Path(os.environ["CLIENT_MODULES"])
BOOTSTRAP = Path("/var/cache/hedgerow-tests/bootstrap.tar")
GEMINI = "usr/local/lib/gemini-cli"
engines = pytest.mark.parametrize("engine", ["docker", "podman"])


@functools.cache
def system():
    """This release, with an account as images for development have."""
    with tarfile.open(BOOTSTRAP) as archive:
        passwd, group = (archive.extractfile(f"./etc/{name}").read() for name in ("passwd", "group"))
    return BOOTSTRAP.read_bytes(), tar(
        file("etc/passwd", passwd + b"node:x:1000:1000::/home/node:/bin/bash\n"),
        file("etc/group", group + b"node:x:1000:\n"), folder("home/node", owner=1000))


@functools.cache
def system_archive():
    return Image(*system(), Cmd=["bash"]).docker("docker.io/library/system:1")


@functools.cache
def gemini_archive(authority):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(MODULES / "@google/gemini-cli", GEMINI)
        archive.add(Path(shutil.which("node")).resolve(), "usr/local/bin/node")
        archive.add(authority, "ca.pem")
        archive.addfile(link("usr/local/bin/gemini", f"/{GEMINI}/bundle/gemini.js")[0])
    return Image(*system(), buffer.getvalue(), User="node",
                 Env=["NODE_EXTRA_CA_CERTS=/ca.pem"]).docker("localhost/sandbox:1")


@engines
def test_gemini(client, engine, web, dns, ca):
    dns.set(Gemini.host, SERVER4)
    model = web.routes[Gemini.path] = Gemini("bash try.sh")
    client.write("try.sh", f"echo in $container > made; {TRY_HOSTS}")
    client.write("~/.config/hedgerow/policy.yaml", f"network: {{allow: [ok.test, {Gemini.host}]}}\n")
    client.hedgerow("load", "-i", gemini_archive(ca.path), check=True, timeout=180)
    client.write("~/.gemini/settings.json", '{"security": {"folderTrust": {"enabled": false}}}')
    result = client.run(MODULES / ".bin/gemini", "--yolo", "-m", "gemini-2.5-pro", "-p", "go", timeout=180, check=True,
                        env={"GEMINI_SANDBOX": engine, "GEMINI_SANDBOX_IMAGE": "sandbox:1", "GEMINI_API_KEY": "dummy",
                             "TMPDIR": client.mkdir("~/tmp")})
    assert "done" in result.stdout and r"reached\nrefused" in model.results[0], (result, model.results)
    assert client.path("made").read_text() == "in hedgerow\n" and owned(client, "made")
    assert nothing_is_left(client) and not [*client.path("~/tmp").glob("gemini-sandbox-*")]


DEVCONTAINERS = {
    "image": {"image": "system:1"},
    "remote user": {"image": "system:1", "remoteUser": "node"},
    "dockerfile": {"build": {"dockerfile": "Dockerfile", "args": {"WORD": "built"}}, "remoteUser": "node",
                   "mounts": ["source=cache,target=/cache,type=volume"], "containerEnv": {"A": "b"}},
    "feature": {"image": "system:1", "containerUser": "node", "features": {"./feature": {}}},
}


@engines
@pytest.mark.parametrize("kind", DEVCONTAINERS)
def test_devcontainer(client, engine, kind):
    def devcontainer(verb, *words):
        return client.run(MODULES / ".bin/devcontainer", verb, "--workspace-folder", ".", *words, timeout=180,
                          check=True, env={"TMPDIR": client.mkdir("~/tmp")}).stdout

    chosen = [] if engine == "docker" else ["--docker-path", engine]
    settings = {**DEVCONTAINERS[kind], "postCreateCommand": "whoami >> created; touch ~/kept"}
    client.run("git", "init", "-q", check=True)
    client.write(".devcontainer/devcontainer.json", json.dumps(settings))
    client.write(".devcontainer/Dockerfile",
                 f'FROM system:1\nARG WORD\nSHELL ["bash", "-c"]\nRUN ({TRY_HOSTS}) >/$WORD')
    client.write(".devcontainer/feature/devcontainer-feature.json", '{"id": "feature", "version": "1.0.0"}')
    client.write(".devcontainer/feature/install.sh", f"#!/bin/bash\n({TRY_HOSTS}) >/built\n", 0o755)
    client.hedgerow("load", "-i", system_archive(), check=True, timeout=180)
    first = json.loads(devcontainer("up", *chosen))
    assert devcontainer("exec", *chosen, "bash", "-c", f"touch made; {TRY_HOSTS}") == "reached\nrefused\n"
    assert owned(client, "made") and owned(client, "created")
    if kind in ("dockerfile", "feature"):
        assert devcontainer("exec", *chosen, "cat", "/built") == "reached\nrefused\n"
    client.run(engine, "stop", first["containerId"], check=True)
    assert json.loads(devcontainer("up", *chosen))["containerId"][:12] == first["containerId"][:12]
    assert devcontainer("exec", *chosen, "bash", "-c", f"rm ~/kept && {TRY_HOSTS}") == "reached\nrefused\n"
    assert client.path("created").read_text() == ("root\n" if kind == "image" else "node\n")
    assert json.loads(devcontainer("up", *chosen, "--remove-existing-container"))["containerId"] != first["containerId"]
    client.run(engine, "rm", "-af", check=True)
    client.run(engine, "volume", "prune", "-f", check=True)
    assert nothing_is_left(client)
