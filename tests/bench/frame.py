"""What a topic's run(bench) is given: accounts, a fast site, and ways to measure and compare."""
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from testhost import SHARED, layout
from testhost.users import User

FLOOR, LOAD, SITE = SHARED / "bench/floor", SHARED / "bench/load", SHARED / "bench/site"
SITE_PORT = 8080


@dataclass
class Result:
    title: str
    unit: str
    samples: dict  # contender -> values, one per round
    absent: dict  # contender -> why it did not run
    baseline: Optional[str]
    target: Optional[str]
    chart: bool

    def median(self, name):
        return statistics.median(self.samples[name])

    def ratio(self, name):
        """The median of the ratios within each round, which cancels drift; None without a baseline."""
        bases = self.samples.get(self.baseline, [0])
        if not all(bases):
            return None
        return statistics.median(value / base for value, base in zip(self.samples[name], bases))


def pss_mib(pids):
    """Proportional set size, summed over those processes."""
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


class Bench:
    def __init__(self, dns, quick, report):
        self.dns, self.quick, self.report = dns, quick, report
        self.user, self.subuid_user = User(layout.PLAIN), User(layout.WITH_SUBIDS)
        self.root, self.service = User(layout.ROOT), User(layout.SERVICE)
        self.seconds = 0.1 if quick else 0.7

    def compare(self, title, unit, contenders, baseline=None, rounds=5, target=None, chart=False, peers=()):
        """Calls each function in CONTENDERS once per round, in rotating order, and reports the medians.

        A contender named in PEERS may fail, and is then listed with the reason. TARGET is shown as written.
        """
        samples, absent = {name: [] for name in contenders}, {}
        for turn in range(1 if self.quick else rounds):
            names = list(samples)
            for name in names[turn % len(names):] + names[:turn % len(names)]:
                try:
                    samples[name].append(contenders[name]())
                except (AssertionError, FileNotFoundError) as fault:
                    if name not in peers:
                        raise
                    absent[name] = "not installed" if isinstance(fault, FileNotFoundError) else str(fault)
                    del samples[name]
        result = Result(title, unit, samples, absent, baseline, target, chart)
        self.report(result)
        return result

    def number(self, *argv, user=None, **options):
        """A contender: the last word that the command prints."""
        def measure():
            result = (user or self.user).run(*argv, **{"timeout": 300, **options})
            assert result.returncode == 0 and result.stdout, f"exit {result.returncode}: {result.stderr}"
            return float(result.stdout.split()[-1])
        return measure

    def start_time(self, *argv, count=20, **options):
        """A contender: the median of COUNT runs from start to exit, in ms, timed by a small C program."""
        return self.number(LOAD, "spawn", min(count, 3) if self.quick else count, *argv, **options)

    def traffic(self, mode, *launcher, host="ok.test", port=SITE_PORT, clients=1, **options):
        """A contender: the rate of "bytes", "connect" or "keepalive" traffic to the site, under LAUNCHER."""
        return self.number(*launcher, LOAD, mode, host, port, self.seconds, clients, **options)

    def close(self):
        for user in (self.user, self.subuid_user, self.root, self.service):
            user.close()
