"""Bundles of busybox, and hedgerow-oci driven as an engine drives it."""
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

from testhost import wait_until

CGROUPS = Path("/sys/fs/cgroup")
CGROUP_V2 = (CGROUPS / "cgroup.controllers").exists()
APPLETS = ("awk cat chmod cut dd echo env false grep head hostname httpd id ip kill ls mkdir mknod mount nc "
           "readlink sh sleep stat stty tail test touch true tty uname wc wget").split()
FETCH_BOTH = "for h in ok no; do wget -qO- http://$h.test/ 2>/dev/null || echo refused; done"
ONLY_ALLOWED = "hello from ok.test\nrefused\n"


def assert_only_allowed_was_reached(web, dns):
    assert web.requests and len(web.connections) == len(web.requests)
    assert all(request.host == "ok.test" for request in web.requests)
    assert "no.test" not in dns.names


def make_rootfs(user, path):
    for folder in ("bin", "etc", "tmp"):
        user.mkdir(path / folder)
    with user.acting():
        shutil.copy("/bin/busybox", path / "bin")
        for applet in APPLETS:
            (path / "bin" / applet).symlink_to("busybox")


def cgroups_named(part):
    """A cgroup of another test may vanish during the walk, which os.walk allows."""
    return [folder for folder, _, _ in os.walk(CGROUPS) if part in os.path.basename(folder)]


class Container:
    """Change `config`, and then call run or create. The container's output goes to a file."""

    def __init__(self, user, script="true"):
        self.user, self.id = user, "t" + uuid.uuid4().hex[:11]
        self.bundle = user.mkdir(self.id)
        self.rootfs, self.state_root = self.bundle / "rootfs", user.runtime_dir / "containers"
        make_rootfs(user, self.rootfs)
        user.run("hedgerow-oci", "spec", "-b", self.bundle, *(["--rootless"] if user.uid else []), check=True)
        self.config = json.loads((self.bundle / "config.json").read_text())
        self.process, self.linux = self.config["process"], self.config["linux"]
        self.process.update(terminal=False, args=["sh", "-c", script])
        self.log = user.write(self.bundle / "output", "")

    def save(self):
        self.user.write(self.bundle / "config.json", json.dumps(self.config))

    def argv(self, *words):
        return ["hedgerow-oci", "--root", self.state_root, *words]

    def oci(self, *words, **options):
        return self.user.run(*self.argv(*words), **options)

    def run(self, *flags, **options):
        self.save()
        return self.oci("run", "--bundle", self.bundle, *flags, self.id, **options)

    def create(self, *flags, check=True, **options):
        self.save()
        with open(self.log, "a") as log:
            result = self.oci("create", "--bundle", self.bundle, *flags, self.id, stdout=log,
                              stderr=subprocess.STDOUT, **options)
        assert not check or result.returncode == 0, self.output()
        return result

    def start(self):
        self.create()
        self.oci("start", self.id, check=True)
        return self

    def exec(self, script, *flags, **options):
        return self.oci("exec", *flags, self.id, "sh", "-c", script, **options)

    def state(self):
        return json.loads(self.oci("state", self.id, check=True).stdout)

    def wait_for(self, status):
        wait_until(lambda: self.state()["status"] == status, what=status)

    def output(self):
        return self.log.read_text()

    def wait_for_output(self, text):
        wait_until(lambda: text in self.output(), what=repr(text))

    def bind(self, source, destination, *options):
        self.config["mounts"].append({"type": "bind", "source": str(source), "destination": destination,
                                      "options": ["rbind", *options]})

    def namespace(self, kind, path):
        """PATH is another's namespace to join, or None to stay in the runtime's."""
        others = [entry for entry in self.linux["namespaces"] if entry["type"] != kind]
        self.linux["namespaces"] = others + ([{"type": kind, "path": str(path)}] if path else [])

    def grant(self, *capabilities):
        for names in self.process["capabilities"].values():
            names.extend(capabilities)

    def limit(self, **resources):
        self.linux.setdefault("resources", {}).update(resources)

    def assert_gone(self):
        assert not (self.state_root / self.id).exists()
        assert not cgroups_named(self.id)
        assert str(self.bundle) not in Path("/proc/self/mountinfo").read_text()
