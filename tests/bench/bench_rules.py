"""What deciding costs each new connection: the name check, and the number of rules."""
import json

import peers


def with_rules(bench, count):
    kinds = ["host{0}.test", "*.zone{0}.test:443", "10.{1}.{2}.0/24"]
    others = [kinds[i % 3].format(i, i // 256, i % 256) for i in range(count - 1)]
    path = bench.user.write(f"~/decide-{count}.yaml", json.dumps({"network": [*others, "ok.test"]}))
    return bench.traffic("connect", "hedgerow", "run", "--policy", path, "--")


def run(bench):
    bench.compare("New connections, by the number of rules", "per second",
                  {"1 rule": with_rules(bench, 1), "5,000 rules": with_rules(bench, 5000)},
                  baseline="1 rule", rounds=7, target="at least 0.95")
    # The check has no switch. A request whose method is no HTTP method is passed on at its first byte.
    bench.compare("New connections, by what the name check has to read", "per second",
                  {"another protocol": bench.traffic("connect", *peers.HEDGEROW, env={"LOAD_METHOD": "?"}),
                   "an HTTP head": bench.traffic("connect", *peers.HEDGEROW)},
                  baseline="another protocol", rounds=7, target="at least 0.95")
