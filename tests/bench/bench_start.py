"""From start to exit of /bin/true. hedgerow has the default policy and an allowlist."""
import peers
from bench_home import furnish
from frame import FLOOR
from testhost.processes import processes

SLOW = {"runc", "pasta", "podman", "sandbox-runtime"}


def as_an_agent(bench):
    user = bench.user
    env = {"PATH": furnish(user), "ANTHROPIC_API_KEY": "sk-ant-api03-" + "s3cR" * 20}
    user.run("git", "init", "-q", check=True)
    user.hedgerow("run", "-d", "--name", "box", "--allow", "ok.test", "--", "sleep", "600", check=True)
    mounts = int(user.run(peers.installed("hedgerow"), *peers.HEDGEROW[1:], "grep", "-c", "", "/proc/self/mountinfo",
                          env=env, check=True).stdout)
    inside, = (process.pid for process in processes() if process.name == "sleep")
    launchers = {
        "bubblewrap": peers.BUBBLEWRAP,
        "run --allow": peers.HEDGEROW,
        "run --preset claude": ["hedgerow", "run", "--preset", "claude", "--changes", "live", "--"],
        "exec": ["hedgerow", "exec", "box"],
        f"floor of a run: namespaces, veth and {mounts} mounts": [FLOOR, mounts],
        "floor of exec: nsenter": ["nsenter", *"-U -m -p -n -i -u -C --preserve-credentials -t".split(), inside],
    }
    bench.compare("Start to exit, in a repository with a well-used home", "ms",
                  {name: bench.start_time(peers.installed(program), *flags, "/bin/true", env=env, count=10)
                   for name, (program, *flags) in launchers.items()},
                  baseline="bubblewrap", rounds=21, target="run --allow 1.0, run --preset claude 1.5, exec 0.5")
    user.hedgerow("rm", "-f", "-t", "0", "box", check=True)


def run(bench):
    def contender(name, user, launcher):
        return lambda: bench.start_time(*launcher(["/bin/true"]), user=user, count=1 if name in SLOW else 30)()

    bench.compare("Start to exit", "ms",
                  {name: contender(name, *how) for name, how in peers.launchers(bench).items()},
                  baseline="bubblewrap", rounds=11, peers=peers.OPTIONAL, chart=True,
                  target="hedgerow no slower than bubblewrap")
    as_an_agent(bench)
