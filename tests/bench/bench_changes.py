"""Checkpoints and reviews, on a source tree beside a large ignored folder."""
import os
import random

GIT = "git init -q; git add -A; git -c user.name=A -c user.email=a@ok.test -c gc.auto=0 commit -qm one; git gc -q"
STORE = ".local/share/hedgerow/changes"


def make_tree(user, name, count, ignored):
    noise = random.Random(1)
    for number in range(count):
        user.write(f"~/{name}/src/{number // 400}/{number // 20}/{number}.c", noise.randbytes(500).hex() * 4)
    for number in range(ignored // 100):
        first = user.write(f"~/{name}/node_modules/{number}/0.js", "")
        for other in range(1, 100):
            os.link(first, first.parent / f"{other}.js")
    user.write(f"~/{name}/.gitignore", "node_modules\n")
    user.run("sh", "-ec", GIT, cwd=f"~/{name}", check=True, timeout=300)
    return user.path(f"~/{name}")


def start(bench, tree, mode, count=5):
    return bench.start_time("hedgerow", "run", f"--changes={mode}", "--", "/bin/true", cwd=tree, count=count)


def after_removing(bench, path, measure):
    def once():
        bench.user.run("rm", "-rf", path, cwd="~/", check=True)
        return measure()
    return once


def added(bench, tree):
    """What a later checkpoint adds to a whole run: both of its looks at the tree."""
    return lambda: start(bench, tree, "checkpoint")() - start(bench, tree, "live")()


def until_start(bench, tree, mode):
    """From the launch until the command runs."""
    script = f"a=$(date +%s%N); b=$(hedgerow run --changes={mode} -- date +%s%N); echo $(((b - a) / 1000000))"
    return after_removing(bench, STORE, bench.number("sh", "-ec", script, cwd=tree))


def run(bench):
    count = 500 if bench.quick else 10000
    tree, small = make_tree(bench.user, "tree", count, 10 * count), make_tree(bench.user, "small", count // 10, count)
    copy = "mkdir ../copy; a=$(date +%s%N); cp -a src .git ../copy; echo $((($(date +%s%N) - a) / 1000000 + 1))"
    bench.compare(f"The first snapshot of {count} files: until the command starts", "ms",
                  {"cp -a": after_removing(bench, "copy", bench.number("sh", "-ec", copy, cwd=tree)),
                   "checkpoint": until_start(bench, tree, "checkpoint"), "review": until_start(bench, tree, "review")},
                  baseline="cp -a", rounds=3, target="a ratio of at most 1.5")
    bench.compare("What a later checkpoint adds, from start to exit", "ms",
                  {"git status": bench.start_time("git", "status", "-s", cwd=tree, count=5),
                   "checkpoint": added(bench, tree)}, baseline="git status", target="a ratio of at most 2")
    bench.compare("Growth of the first checkpoint", "ms",
                  {f"{count // 10} files": until_start(bench, small, "checkpoint"),
                   f"{count} files": until_start(bench, tree, "checkpoint")},
                  baseline=f"{count // 10} files", rounds=3, target="a ratio of at most 10")
    peak = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)")
    bench.compare("The most memory that a checkpoint's process holds", "MiB",
                  {"checkpoint": bench.number("python3", "-c", peak, "hedgerow", "run", "--changes=checkpoint", "--",
                                              "true", cwd=tree)}, rounds=1, target="under 100 MiB")
