"""From start to exit of /bin/true. hedgerow has the default policy and an allowlist."""
import peers

SLOW = {"runc", "pasta", "podman", "sandbox-runtime"}


def run(bench):
    def contender(name, user, launcher):
        return lambda: bench.start_time(*launcher(["/bin/true"]), user=user, count=1 if name in SLOW else 30)()

    bench.compare("Start to exit", "ms",
                  {name: contender(name, *how) for name, how in peers.launchers(bench).items()},
                  baseline="bubblewrap", rounds=11, peers=peers.OPTIONAL, chart=True,
                  target="hedgerow no slower than bubblewrap")
