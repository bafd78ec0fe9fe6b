"""pull, against a real docker-registry."""
import json
import os

import pytest

from testhost.layout import PREFIX
from testhost.images import Image, busybox_layer, digest, file, tar, zstd

NAME = "ok.test:5000/acme/app:1"


class Registry:
    def __init__(self, service, ca, **settings):
        self.service, self.log = service, service.write("log", "")
        certificate = service.write("tls.pem", ca.issue("ok.test").read_bytes())
        config = service.write("config.yml", json.dumps({
            "version": "0.1", "storage": {"filesystem": {"rootdirectory": str(service.workspace)}},
            "http": {"addr": ":5000", "tls": {"certificate": str(certificate), "key": str(certificate)}},
            **settings}))
        with open(self.log, "a") as log:
            service.serve("docker-registry", "serve", config, port=5000, stdout=log, stderr=log)

    def push(self, text, *flags):
        image = Image(busybox_layer(), tar(file("note", text)), Cmd=["cat", "/note"])
        for name, content in image.oci_files("x", zstd if text == "zstd" else bytes).items():
            self.service.write(f"~/layout/{name}", content)
        self.service.run("skopeo", "copy", "--dest-tls-verify=false", *flags, "oci:../layout", f"docker://{NAME}",
                         check=True)
        self.log.write_text("")
        return image


@pytest.fixture
def puller(user, ca):
    user.env["SSL_CERT_FILE"] = str(ca.path)
    return user


@pytest.fixture
def registry(service, ca):
    return Registry(service, ca)


@pytest.mark.parametrize("text, flags", [("oci", []), ("zstd", []), ("docker", ["--format", "v2s2"])])
def test_pull_stores_the_image_and_shows_progress(puller, registry, text, flags):
    image = registry.push(text, *flags)
    result = puller.hedgerow("pull", NAME, check=True)
    assert result.stdout == image.id + "\n"
    assert "Copying blob" in result.stderr and "unpacking layer" in result.stderr
    assert puller.hedgerow("run", "--rm", "app:1", check=True).stdout == text
    assert puller.hedgerow("pull", "-q", NAME, check=True).stderr == ""


def test_run_pulls_as_its_flag_says(puller, registry):
    def run(*flags):
        return puller.hedgerow("run", "--rm", *flags, NAME)

    registry.push("first")
    assert "hedgerow pull" in run("--pull=never").stderr and registry.log.read_text() == ""
    assert run().stdout == "first"
    registry.push("second")
    assert run().stdout == "first" and registry.log.read_text() == ""
    assert run("--pull=newer").stdout == "second"
    assert "Copying" not in run("--pull=newer").stderr
    registry.push("third")
    assert run("--pull=always").stdout == "third"
    registry.service.close()
    assert (run("--pull=newer").stdout, run("--pull=always").returncode) == ("third", 125)


def test_two_pulls_at_once_and_a_pull_by_digest(puller, registry):
    registry.push("same")
    manifest = puller.run("skopeo", "inspect", "--raw", f"docker://{NAME}", check=True).stdout
    pinned = f"{NAME[:-2]}@sha256:{digest(manifest.encode())}"
    pulls = [puller.popen("hedgerow", "pull", "-q", name) for name in (NAME, pinned)]
    assert [process.wait(60) for process in pulls] == [0, 0]
    assert puller.hedgerow("run", "--rm", "--pull=never", pinned).stdout == "same"
    assert len(puller.hedgerow("images", "-q").stdout.split()) == 1


def test_failures_name_their_cause_and_store_nothing(user, registry, ca):
    registry.push("x")
    trusted = {"SSL_CERT_FILE": ca.path}
    assert "certificate" in user.hedgerow("pull", NAME).stderr
    assert "manifest unknown" in user.hedgerow("pull", NAME + "2", env=trusted).stderr
    assert "install the skopeo" in user.hedgerow("pull", NAME, env={"PATH": PREFIX / "bin"}).stderr
    blob = max(registry.service.workspace.rglob("data"), key=os.path.getsize)
    good = blob.read_bytes()
    blob.write_bytes(good[:-1] + b"!")
    assert "igest" in user.hedgerow("pull", NAME, env=trusted).stderr
    assert user.hedgerow("images", "-q").stdout == ""
    blob.write_bytes(good)
    user.hedgerow("pull", "--tls-verify=false", NAME, check=True)


def test_skopeos_mirrors_apply(puller, registry):
    registry.push("mirrored")
    puller.write("~/.config/containers/registries.conf",
                 '[[registry]]\nlocation = "far.test"\n[[registry.mirror]]\nlocation = "ok.test:5000"\n')
    assert puller.hedgerow("run", "--rm", "far.test/acme/app:1").stdout == "mirrored"


def test_skopeos_logins_apply(puller, service, ca):
    hashed = service.run("perl", "-e", "print crypt('word', '$2b$04$' . 'a' x 21 . 'e')", check=True).stdout
    passwords = service.write("htpasswd", f"me:{hashed}\n")
    Registry(service, ca, auth={"htpasswd": {"realm": "test", "path": str(passwords)}}).push(
        "private", "--dest-creds", "me:word")
    assert "authentication required" in puller.hedgerow("pull", NAME).stderr
    puller.run("skopeo", "login", "-u", "me", "-p", "word", "ok.test:5000", check=True)
    assert puller.hedgerow("run", "--rm", NAME).stdout == "private"


def test_a_short_name_is_pulled_as_registries_conf_says(puller, registry):
    def pulled(name):
        assert puller.hedgerow("run", "--rm", name, check=True).stdout == "x"
        assert puller.hedgerow("rmi", NAME, check=True).stdout.startswith(f"Untagged: {NAME}\n")

    registry.push("x")
    settings = "~/.config/containers/registries.conf"
    puller.write(settings, '# ours\r\nunqualified-search-registries = [\r\n  "ok.test:5000", # here\r\n]\r\n')
    pulled("acme/app:1")
    puller.write(f"{settings}.d/1.conf", '[aliases]\n"tool" = "other.test/tool"\n')
    puller.write(f"{settings}.d/2.conf", "unqualified-search-registries = []\naliases.tool = 'ok.test:5000/acme/app'")
    pulled("tool:1")
    puller.write(f"{settings}.d/3.conf", "\n[aliases\n")
    assert "3.conf:2: this is not TOML" in puller.hedgerow("pull", "tool:1").stderr


def test_under_the_name_docker_a_short_name_is_dockers(user):
    user.write("~/.config/containers/registries.conf", '[aliases]\napp = "ok.test/app"\n')
    user.run("ln", "-s", PREFIX / "bin/hedgerow", "docker", check=True)
    for program, whole in (("./docker", "docker.io/library/app:latest"), ("hedgerow", "ok.test/app:latest")):
        assert f"pull {whole}" in user.run(program, "run", "--pull=never", "app").stderr


def test_a_short_name_is_never_guessed(puller, registry):
    registry.push("x")
    puller.write("~/.config/containers/registries.conf", 'unqualified-search-registries = ["ok.test:5000", "b.test"]')
    for words, advice in ((["run", "acme/app:1"], "whole name"), (["pull", "acme/app:1"], "whole name"),
                          (["run", "python3", "-V"], "hedgerow run -- python3"),
                          (["run", "./tool"], "hedgerow run -- ./tool"),
                          (["run", "localhost/app"], "hedgerow load")):
        result = puller.hedgerow(*words)
        assert result.returncode == 125 and advice in result.stderr
    assert registry.log.read_text() == "" and puller.hedgerow("ps", "-aq").stdout == ""
