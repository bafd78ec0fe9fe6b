"""What a launcher's own processes cost while the command sleeps."""
import os
import signal
import time
from pathlib import Path

import peers
from frame import pss_mib
from testhost import wait_until
from testhost.processes import LeakCheck


def cpu_microseconds(pids):
    return sum(int(path.read_text().split()[0])
               for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1000


def observe(user, launcher, seconds):
    """PSS in MiB, and microseconds of CPU per second."""
    argv, started = launcher(["/bin/sleep", "600"]), LeakCheck()
    process = user.popen(*argv)
    try:
        wait_until(lambda: process.poll() is not None or any(p.name == "sleep" for p in started.new()))
        assert process.poll() is None, process.stderr.read()
        time.sleep(seconds)
        pids = [p.pid for p in started.new() if p.name != "sleep"]
        before = cpu_microseconds(pids)
        time.sleep(seconds)
        result = pss_mib(pids), (cpu_microseconds(pids) - before) / seconds
        # podman cannot start again if it is killed while its container runs.
        os.kill(next(p.pid for p in started.new() if p.name == "sleep"), signal.SIGKILL)
        process.wait(60)
        return result
    finally:
        started.kill()


def run(bench):
    cpu = {}

    def contender(name, user, launcher):
        def measure():
            pss, busy = observe(user, launcher, bench.seconds)
            cpu.setdefault(name, []).append(busy)
            return pss
        return measure

    launchers = {name: how for name, how in peers.launchers(bench).items() if name != "no sandbox"}
    memory = bench.compare("Idle memory", "MiB PSS",
                           {name: contender(name, *how) for name, how in launchers.items()}, rounds=3,
                           peers=peers.OPTIONAL, chart=True, target="hedgerow at most 2 MiB")
    bench.compare("Idle CPU", "µs per second", {name: cpu[name].pop for name in memory.samples}, rounds=3,
                  target="hedgerow none")
