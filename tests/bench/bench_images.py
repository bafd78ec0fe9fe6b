"""Images beside podman: starting one, unpacking one, an idle container, and growth in layers."""
import contextlib
import random
import time

from frame import pss_mib
from testhost.images import BUSYBOX, Image, Podman, busybox, busybox_archive, busybox_layer, file, tar
from testhost.processes import LeakCheck, processes, wait_until

PEERS = {"podman"}


def start(bench, user):
    def contender(program, account, count):
        return bench.start_time(program, "run", "--rm", BUSYBOX, "true", user=account, count=count)

    busybox(bench.user)
    busybox(user)
    with contextlib.suppress(FileNotFoundError):
        user.run("podman", "load", "-i", busybox_archive())
    bench.compare("Image: run --rm IMAGE true", "ms",
                  {"podman": contender("podman", user, 3), "hedgerow": contender("hedgerow", user, 20),
                   "hedgerow, one id": contender("hedgerow", bench.user, 20)},
                  baseline="podman", peers=PEERS, rounds=3, target="at most 0.1 of podman")


def large_image(megabytes):
    """Three layers of files from 1 kB to 1 MB, which gzip shrinks to about half."""
    noise = random.Random(1)
    sizes = [1_000] * 50 + [20_000] * 20 + [550_000, 1_000_000]
    return Image(*(tar(*(file(f"{layer}/{group}/{number}", noise.randbytes(size // 2).hex())
                         for group in range(megabytes // 6) for number, size in enumerate(sizes)))
                   for layer in range(3)))


def timed_load(user, program, path):
    began = time.monotonic()
    user.run(program, "load", "-q", "-i", path, check=True, timeout=600)
    seconds = time.monotonic() - began
    user.run(program, "rmi", "localhost/large", check=True, timeout=600)
    return seconds


def peak_memory(user, path):
    process, peak = user.popen("hedgerow", "load", "-q", "-i", path), 0
    while process.poll() is None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            peak = max(peak, pss_mib([process.pid, *(each.pid for each in processes(process.pid))]))
        time.sleep(0.02)
    user.hedgerow("rmi", "localhost/large", check=True)
    return peak


def unpack(bench, user):
    megabytes = 12 if bench.quick else 300
    image = large_image(megabytes)
    for kind, save in (("docker archive", image.docker), ("OCI archive with gzip", image.oci)):
        path = save("localhost/large:latest")
        bench.compare(f"Image: load {megabytes} MB, {kind}", "s",
                      {name: lambda name=name: timed_load(user, name, path) for name in ("podman", "hedgerow")},
                      baseline="podman", peers=PEERS, rounds=2, target="no slower than podman")
    bench.compare(f"Image: peak memory while loading {megabytes} MB", "MiB PSS",
                  {"hedgerow": lambda: peak_memory(user, path)}, rounds=1, target="under 50 MiB")


def idle_memory(user):
    check = LeakCheck()
    user.hedgerow("run", "-d", "--name", "idle", "--allow", "ok.test", BUSYBOX, "sleep", "600", check=True)
    wait_until(lambda: all(each.state == "S" for each in check.new()))
    size = pss_mib([each.pid for each in check.new() if each.name != "sleep"])
    user.hedgerow("rm", "-f", "-t", "0", "idle", check=True)
    return size


def growth(bench):
    loads, starts = {}, {}
    for count in (5, 50):
        layers = [tar(file(f"usr/share/{count}/{i}")) for i in range(count)]
        path = Image(*layers).docker("localhost/large")
        loads[f"{count} layers"] = lambda path=path: 1000 * timed_load(bench.user, "hedgerow", path)
        bench.user.hedgerow("load", "-i", Image(busybox_layer(), *layers[1:]).docker(f"n{count}"), check=True)
        starts[f"{count} layers"] = bench.start_time("hedgerow", "run", "--rm", f"n{count}", "true", count=10)
    for what, contenders in (("load", loads), ("start to exit", starts)):
        bench.compare(f"Growth in layers: {what}", "ms", contenders, baseline="5 layers", rounds=3,
                      target="a ratio of at most 10")


def run(bench):
    user = bench.subuid_user
    podman = Podman(user)
    start(bench, user)
    bench.compare("Image: a detached idle container with an allowed host", "MiB PSS",
                  {"hedgerow": lambda: idle_memory(user)}, rounds=3, target="at most 3 MiB")
    growth(bench)
    unpack(bench, user)
    with contextlib.suppress(FileNotFoundError):
        podman.close()
