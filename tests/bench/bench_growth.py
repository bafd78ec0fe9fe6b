"""Ten times the work should cost at most ten times as much."""
import json

import peers
from frame import LOAD, SITE_PORT


def with_policy(bench, name, policy):
    path = bench.user.write(f"~/{name}.yaml", json.dumps(policy))
    return bench.start_time("hedgerow", "run", "--policy", path, "--", "/bin/true", count=5)


def rules(bench, count):
    return with_policy(bench, f"rules-{count}", {"network": [f"host{i}.ok.test" for i in range(count)]})


def mounts(bench, count):
    folders = [str(bench.user.mkdir(f"~/granted/{i}")) for i in range(count)]
    return with_policy(bench, f"mounts-{count}", {"filesystem": {"allow_write": folders}})


def connections(bench, count):
    return bench.number(*peers.HEDGEROW, LOAD, "hold", "ok.test", SITE_PORT, count)


def sandboxes(bench, count):
    return bench.start_time("sh", "-c", f'seq {count} | xargs -P {count} -I % "$@"', "-", *peers.HEDGEROW,
                            LOAD, "hold", "ok.test", SITE_PORT, 1, count=1)


KINDS = [("start to exit", "host rules", rules, 500), ("start to exit", "writable mounts", mounts, 30),
         ("opened and used", "connections", connections, 400), ("run at once", "sandboxes", sandboxes, 10)]


def run(bench):
    for what, things, contender, usual in KINDS:
        bench.compare(f"Growth in {things}: {what}", "ms",
                      {f"{count} {things}": contender(bench, count) for count in (usual, 10 * usual)},
                      baseline=f"{usual} {things}", target="a ratio of at most 10")
