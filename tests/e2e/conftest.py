"""Fixtures. Tests run as root in a private test host (tests/testhost), and start programs through a User.

Each test gets empty homes, the same /etc, the default DNS records and new servers, and fails if it leaves a process
behind.
"""
import contextlib
import subprocess
from pathlib import Path

import pytest

from support.forge import Forge
from testhost import enter, layout
from testhost.daemons import GitServer, Sshd
from testhost.dns import Resolver
from testhost.processes import LeakCheck
from testhost.tcp import TcpServer
from testhost.tls import Authority
from testhost.users import User, empty
from testhost.web import Web


@pytest.fixture(scope="session", autouse=True)
def resolver():
    if not enter.inside():
        pytest.exit("refusing to run outside a test host", 2)
    return Resolver()


@pytest.fixture(autouse=True)
def dns(resolver):
    """The resolver. A test may also change /etc, which is put back."""
    resolver.reset()
    with layout.restored_etc():
        yield resolver


@pytest.fixture(autouse=True)
def leaks(request):
    check = LeakCheck()
    yield check
    try:
        if not request.node.get_closest_marker("leaves_processes"):
            check.assert_none()
    finally:
        check.kill()


@pytest.fixture
def user(leaks):
    """Unprivileged, with no subuid range."""
    with User(layout.PLAIN) as account:
        yield account


@pytest.fixture
def subuid_user(leaks):
    with User(layout.WITH_SUBIDS) as account:
        yield account


@pytest.fixture
def root(leaks):
    empty("/var/lib/hedgerow")
    with User(layout.ROOT) as account:
        yield account


@pytest.fixture(params=["user", "root"])
def anyone(request):
    """Runs the test once as each."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def ca():
    return Authority()


@pytest.fixture
def web(ca):
    """HTTP on port 80 and HTTPS on 443, at every server address."""
    with contextlib.closing(Web(ca)) as server:
        server.listen(80)
        server.listen(443, tls=True)
        yield server


@pytest.fixture
def tcp_server():
    """Makes TcpServers, and closes them after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(contextlib.closing(TcpServer(*args, **options)))


@pytest.fixture
def service(leaks):
    """The account "git", for running servers."""
    with User(layout.SERVICE) as account:
        yield account


@pytest.fixture
def sshd(root, service):
    return Sshd(root)


@pytest.fixture
def git_server(service):
    return GitServer(service)


@pytest.fixture
def forge(web, git_server):
    """git over HTTPS, with logins."""
    return Forge(web, git_server)


@pytest.fixture(scope="session")
def poor_kernel():
    """Words after which LACKS=FEATURE makes the kernel seem to lack it."""
    library = layout.VISIBLE / "poor_kernel.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                    Path(__file__).parent / "runtime/cli/poor_kernel.c"], check=True)
    return ["env", f"LD_PRELOAD={library}", "ASAN_OPTIONS=verify_asan_link_order=0"]
