"""apt in a bootstrapped image, against a mirror in the test host."""
import hashlib
from pathlib import Path

import pytest

BOOTSTRAP = Path("/var/cache/hedgerow-tests/bootstrap.tar")
CONTROL = "Package: probe\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: a test\n"
POSTINST = """#!/bin/sh -e
useradd --system --create-home probe
install -d -o probe -g adm /var/log/probe
"""


@pytest.fixture
def mirror(root, web):
    root.write("package/DEBIAN/control", CONTROL)
    root.write("package/DEBIAN/postinst", POSTINST, 0o755)
    root.write("package/usr/bin/probe", "#!/bin/sh\necho installed\n", 0o755)
    root.run("sh", "-ec", "chgrp shadow package/usr/bin/probe; dpkg-deb -b package probe.deb", check=True)
    package = root.path("probe.deb").read_bytes()
    index = f"{CONTROL}Filename: probe.deb\nSize: {len(package)}\nSHA256: {hashlib.sha256(package).hexdigest()}\n"
    release = f"Date: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n {hashlib.sha256(index.encode()).hexdigest()} " \
              f"{len(index)} Packages\n"
    web.routes.update({"/probe.deb": package, "/Packages": index, "/Release": release})
    for absent in ("/InRelease", "/Release.gpg"):
        web.routes[absent] = lambda request: request.reply(status=404)


@pytest.mark.skipif(not BOOTSTRAP.exists(), reason="run scripts/test-image first")
@pytest.mark.parametrize("who, owner", [("user", "root:root"), ("subuid_user", "probe:adm"), ("root", "probe:adm")])
def test_apt_get_install_works(request, mirror, who, owner):
    user = request.getfixturevalue(who)
    user.hedgerow("import", BOOTSTRAP, "system", check=True)
    result = user.hedgerow("run", "--rm", "--allow", "ok.test:80", "system", "sh", "-ec", """
        echo 'deb [trusted=yes] http://ok.test /' > /etc/apt/sources.list
        apt-get update >&2; apt-get install -y probe >&2
        probe; stat -c %U:%G /var/log/probe""", check=True, timeout=120)
    assert result.stdout == f"installed\n{owner}\n"
