"""Runs the benchmarks, inside a test host, and prints Markdown tables."""
import argparse
import contextlib
import importlib
import os
import platform
import resource
import subprocess
import sys
import traceback
from pathlib import Path

import report
from frame import FLOOR, LOAD, SITE, SITE_PORT, Bench
from testhost import enter
from testhost.dns import Resolver
from testhost.processes import LeakCheck

HERE = Path(__file__).parent
FIRST = ["start", "idle", "traffic"]
TOPICS = FIRST + sorted({path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")} - {*FIRST})


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="one short round, to see that it all runs")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write the main results as SVG")
    arguments = parser.parse_args()
    for topic in {*arguments.topics} - {*TOPICS}:
        parser.error(f"no topic '{topic}'")
    return arguments


def prepare():
    LOAD.parent.mkdir()
    for program in (FLOOR, LOAD, SITE):
        subprocess.run(["cc", "-O2", "-Wall", "-D_GNU_SOURCE", "-pthread", "-o", program,
                        HERE / f"{program.name}.c"], check=True)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def run_topic(topic, dns, quick, results):
    def record(result):
        results.append(result)
        print(report.table(result), flush=True)

    leaks = LeakCheck()
    dns.reset()
    try:
        with contextlib.closing(Bench(dns, quick, record)) as bench:
            bench.service.serve(SITE, SITE_PORT, port=SITE_PORT)
            importlib.import_module(f"bench_{topic}").run(bench)
        return True
    except Exception:
        traceback.print_exc()
        return False
    finally:
        leaks.kill()


def main():
    arguments = parse_arguments()
    if not enter.inside():
        return "use scripts/bench"
    prepare()
    print(f"Linux {platform.release()}, {platform.machine()}, {os.cpu_count()} CPUs, "
          f"load {os.getloadavg()[0]:.1f} at the start. Medians of interleaved rounds.\n", flush=True)
    dns, results = Resolver(), []
    topics = arguments.topics or TOPICS
    failed = [topic for topic in topics if not run_topic(topic, dns, arguments.quick, results)]
    if arguments.chart:
        arguments.chart.write_text(report.chart([result for result in results if result.chart]))
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
