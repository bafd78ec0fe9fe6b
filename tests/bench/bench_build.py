"""A warm build with a well-used home, from start to exit."""
import shutil

import peers
from bench_home import furnish


def run(bench):
    """The headers come through a cache's overlay, and the objects go to the workspace."""
    user, sources = bench.user, range(4 if bench.quick else 60)
    path = furnish(user)
    shutil.copytree("/usr/include/linux", user.path("~/.cargo/registry/include/linux"))
    for number in sources:
        user.write(f"unit{number}.c", "".join(f"#include <{name}.h>\n" for name in (
            "stdio", "stdlib", "linux/bpf", "linux/fs", "linux/input", "linux/netlink")) + "int f(void) { return 1; }")
    user.write("Makefile", "CPPFLAGS = -I$(HOME)/.cargo/registry/include\nall:"
               + "".join(f" unit{number}.o" for number in sources) + "\n")
    bench.compare("A warm build", "ms",
                  {name: bench.start_time(*launcher, "make", "-sB", env={"PATH": path}, count=1) for name, launcher in
                   {"no sandbox": [], "hedgerow": [peers.installed("hedgerow"), *peers.HEDGEROW[1:]]}.items()},
                  baseline="no sandbox", rounds=21, target="a ratio of at most 1.03")
