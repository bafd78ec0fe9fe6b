"""Images built in memory, and podman set up to run in the test host.

    busybox(user)                            # hedgerow has localhost/busybox
    podman = Podman(user); podman.load(busybox_archive()); podman.run("run", "--rm", BUSYBOX, "true")
"""
import functools
import gzip
import hashlib
import io
import json
import platform
import subprocess
import tarfile
import tempfile
from pathlib import Path

from .layout import SHARED

BUSYBOX = "localhost/busybox:latest"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
OCI = "application/vnd.oci.image."


def entry(name, kind=tarfile.REGTYPE, content=b"", mode=0o644, owner=0, **fields):
    """One member of a layer. FIELDS are TarInfo's."""
    content = content.encode() if isinstance(content, str) else content
    info = tarfile.TarInfo(name)
    fields = {"type": kind, "mode": mode, "uid": owner, "gid": owner, "size": len(content),
              "mtime": 1_000_000_000, **fields}
    for key, value in fields.items():
        setattr(info, key, value)
    return info, content


def file(name, content=b"", **fields):
    return entry(name, content=content, **fields)


def folder(name, mode=0o755, **fields):
    return entry(name, tarfile.DIRTYPE, mode=mode, **fields)


def link(name, target):
    return entry(name, tarfile.SYMTYPE, mode=0o777, linkname=target)


def hard_link(name, target):
    return entry(name, tarfile.LNKTYPE, linkname=target)


def tar(*entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, stdout=subprocess.PIPE, check=True).stdout


def gzipped(data):
    return gzip.compress(data, 1, mtime=0)


def digest(data):
    return hashlib.sha256(data).hexdigest()


class Image:
    """LAYERS are plain tar files, the lowest first. CONFIG holds Cmd, Env, User and so on."""

    def __init__(self, *layers, **config):
        self.layers = layers
        self.config = json.dumps({
            "created": "2020-01-02T03:04:05Z", "architecture": ARCHITECTURE, "os": "linux", "config": config,
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest(layer)}" for layer in layers]},
            "history": [{} for _ in layers]}).encode()
        self.id = digest(self.config)

    def docker_files(self, *names):
        paths = [f"{digest(layer)}.tar" for layer in self.layers]
        manifest = [{"Config": f"{self.id}.json", "RepoTags": names, "Layers": paths}]
        return {**dict(zip(paths, self.layers)), f"{self.id}.json": self.config,
                "manifest.json": json.dumps(manifest).encode()}

    def oci_files(self, name, compress=gzipped):
        files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

        def blob(kind, data):
            files[f"blobs/sha256/{digest(data)}"] = data
            return {"mediaType": OCI + kind, "digest": f"sha256:{digest(data)}", "size": len(data)}

        kind = "layer.v1.tar" + {gzipped: "+gzip", zstd: "+zstd"}.get(compress, "")
        manifest = {"schemaVersion": 2, "mediaType": OCI + "manifest.v1+json",
                    "config": blob("config.v1+json", self.config),
                    "layers": [blob(kind, compress(layer)) for layer in self.layers]}
        described = blob("manifest.v1+json", json.dumps(manifest).encode())
        described["annotations"] = {"org.opencontainers.image.ref.name": name}
        return {**files, "index.json": json.dumps({"schemaVersion": 2, "manifests": [described]}).encode()}

    def docker(self, *names):
        return archive(self.docker_files(*names))

    def oci(self, name, compress=gzipped):
        return archive(self.oci_files(name, compress))


def shared_file(content):
    """A new file that every account can read."""
    with tempfile.NamedTemporaryFile(dir=SHARED, prefix="image.", delete=False) as handle:
        handle.write(content)
    Path(handle.name).chmod(0o644)
    return Path(handle.name)


def archive(files):
    return shared_file(tar(*(file(name, content) for name, content in files.items())))


@functools.cache
def busybox_layer():
    """A static busybox, with the users root and app (1000, also in the group extra)."""
    names = subprocess.run(["/bin/busybox", "--list"], stdout=subprocess.PIPE, text=True, check=True).stdout
    return tar(
        *map(folder, ["bin", "etc", "home", "root", "run", "var"]), folder("tmp", 0o1777),
        folder("home/app", 0o700, owner=1000),
        file("bin/busybox", Path("/bin/busybox").read_bytes(), mode=0o755),
        *(link(f"bin/{name}", "busybox") for name in names.split() if name != "busybox"),
        file("etc/passwd", "root:x:0:0:root:/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"),
        file("etc/group", "root:x:0:\napp:x:1000:\nextra:x:2000:app\n"))


@functools.cache
def busybox_archive():
    return Image(busybox_layer(), Cmd=["sh"]).docker(BUSYBOX)


def busybox(user, *layers, name=BUSYBOX, **config):
    """Loads busybox, with LAYERS on top and that config, into the user's store. Returns its name."""
    plain = not layers and not config and name == BUSYBOX
    path = busybox_archive() if plain else Image(busybox_layer(), *layers, **config).docker(name)
    user.hedgerow("load", "-i", path, check=True)
    return name


CONTAINERS_CONF = """
[containers]
default_ulimits = []
pids_limit = 0
cgroups = "enabled"
netns = "none"
log_driver = "k8s-file"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
lock_type = "file"
"""


class Podman:
    """Rootless podman for an account with a subuid range. Close it, to end its pause process."""

    def __init__(self, user):
        self.user = user
        user.write("~/.config/containers/containers.conf", CONTAINERS_CONF)
        user.write("~/.config/containers/storage.conf", '[storage]\ndriver = "overlay"\n')

    def run(self, *argv, **options):
        return self.user.run("podman", *argv, **options)

    def load(self, path):
        self.run("load", "-q", "-i", path, check=True)

    def close(self):
        self.run("system", "migrate")
