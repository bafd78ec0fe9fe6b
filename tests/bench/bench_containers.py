"""Everyday commands beside podman, with 100 containers in the store."""
import contextlib
import time

from testhost.images import BUSYBOX, Podman, busybox, busybox_archive

PEERS = {"podman"}
ENGINES = ("podman", "hedgerow")


def fill(user, engine, count):
    """One in ten runs."""
    for number in range(count):
        verb = ["run", "-d"] if number % 10 == 0 else ["create"]
        user.run(engine, *verb, "--name", f"box{number}", BUSYBOX, "sleep", "3000", check=True)


def timed_start(user, engine):
    began = time.monotonic()
    user.run(engine, "start", "box1", check=True)
    seconds = time.monotonic() - began
    user.run(engine, "stop", "-t", "0", "box1", check=True)
    return 1000 * seconds


def run(bench):
    user, count = bench.subuid_user, 10 if bench.quick else 100
    podman = Podman(user)
    busybox(user)
    user.write("file", "x" * 100_000)
    with contextlib.suppress(FileNotFoundError):
        podman.load(busybox_archive())
        fill(user, "podman", count)
    fill(user, "hedgerow", count)
    rows = {"start": {engine: lambda engine=engine: timed_start(user, engine) for engine in ENGINES}}
    for argv in (["exec", "box0", "true"], ["cp", "file", "box0:/tmp/file"], ["ps", "-a"]):
        rows[argv[0]] = {engine: bench.start_time(engine, *argv, user=user, count=3) for engine in ENGINES}
    for name, contenders in rows.items():
        bench.compare(f"With {count} containers: {name}", "ms", contenders, baseline="podman", peers=PEERS,
                      target="at most 0.2 of podman")
    user.hedgerow("rm", "-af", "-t", "0", check=True, timeout=600)
    with contextlib.suppress(FileNotFoundError):
        podman.run("rm", "-af", "-t", "0", timeout=600)
        podman.close()
