"""docs/examples/conductor as a service. This changes the machine, so it runs only in `scripts/guest --systemd`."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in (".", "e2e")]
from support.conductor import EXAMPLE, load_conductor  # noqa: E402
from testhost import PREFIX, layout, wait_until  # noqa: E402
from testhost.users import User  # noqa: E402

pytestmark = pytest.mark.skipif("guest_init=systemd" not in Path("/proc/cmdline").read_text(),
                                reason="runs only in scripts/guest --systemd")
ACCOUNT = layout.Account("operator1", 41005, Path("/var/tmp/operator1"), None)
TASK = """if [ -e draft ]; then git add -A; git commit -qm work; else echo kept > draft; echo working; sleep 9999; fi"""


def system(*argv):
    subprocess.run(argv, check=True)


@pytest.fixture
def user():
    shutil.copytree(os.environ["HEDGEROW_PREFIX"], PREFIX)
    shutil.copytree(PREFIX, "/usr/local", dirs_exist_ok=True)
    with open("/etc/passwd", "a") as passwd, open("/etc/shadow", "a") as shadow:
        passwd.write(f"{ACCOUNT.name}:x:{ACCOUNT.uid}:{ACCOUNT.uid}::{ACCOUNT.home}:/bin/sh\n")
        shadow.write(f"{ACCOUNT.name}:*:19000::::::\n")
    with User(ACCOUNT) as account:
        yield account


def set_up(user):
    """The README's own commands, but for the image and the values of the variables."""
    load_conductor(user, "#!/bin/sh\nexec sh\n")
    for path in EXAMPLE.iterdir():
        user.write(path.name, path.read_text())
    user.run("sh", "-ec", "git init -q app; git -C app -c user.name=a -c user.email=a@a.test commit -q --allow-empty "
                          "-m first; git clone -q --bare app ~/conductor/app.git", check=True)
    commands = re.search(r"```sh\npodman.*?\n(.*?)loginctl enable-linger .*?\n(.*?)```",
                         (EXAMPLE / "README.md").read_text(), re.S)
    user.run("sh", "-ec", re.sub("REPOSITORY=.*", "REPOSITORY=/work/app.git", commands[1]), check=True)
    system("systemctl", "start", "systemd-logind")
    system("loginctl", "enable-linger", user.name)  # the user's own call needs polkit
    wait_until(lambda: user.run("systemctl", "--user", "list-jobs").returncode == 0)
    user.run("sh", "-ec", commands[2], check=True)


def crash_and_boot(user):
    """All of the user's processes are killed and /run/user is lost. Then logind starts, with nobody logged in."""
    system("systemctl", "stop", "systemd-logind")
    Path(f"/sys/fs/cgroup/user.slice/user-{user.uid}.slice/cgroup.kill").write_text("1")
    system("systemctl", "stop", f"user@{user.uid}", f"user-runtime-dir@{user.uid}")
    assert not user.runtime_dir.exists()
    shutil.rmtree("/run/systemd/users")
    system("systemctl", "start", "systemd-logind")


def test_it_comes_back_at_boot_finishes_its_ticket_and_stops_cleanly(user):
    set_up(user)
    user.write("ticket/task", TASK).parent.rename(user.path("~/conductor/tickets/new/ticket"))
    log = user.path("~/conductor/logs/ticket")
    wait_until(lambda: log.exists() and "working" in log.read_text(), 30)
    crash_and_boot(user)
    wait_until(user.path("~/conductor/tickets/done/ticket").exists, 30)
    assert user.run("git", "show", "ticket/ticket:draft", cwd="~/conductor/app.git").stdout == "kept\n"
    user.run("systemctl", "--user", "stop", "conductor", check=True)
    state = user.run("systemctl", "--user", "show", "-p", "Result,ExecMainStatus,NRestarts", "conductor").stdout
    assert sorted(state.split()) == ["ExecMainStatus=0", "NRestarts=0", "Result=success"]
