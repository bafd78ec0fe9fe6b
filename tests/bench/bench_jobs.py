"""Real jobs with a well-used home, from start to exit, beside the same with no sandbox."""
import base64
import contextlib
import hashlib
import json
import shutil

import peers
from bench_home import furnish
from support.mirrors import serve, tarball
from testhost.daemons import GitServer
from testhost.tls import Authority
from testhost.web import Web


def compare(bench, title, path, *command, made=()):
    """Each round starts without the paths in MADE."""
    def contender(launcher):
        timed = bench.start_time(*launcher, *command, env={"PATH": path}, count=1)
        return lambda: bench.user.run("sh", "-c", 'rm -rf "$@"; sync -f .', "-", *made, check=True) and timed()

    launchers = {"no sandbox": [], "hedgerow": [peers.installed("hedgerow"), *peers.HEDGEROW[1:]]}
    bench.compare(title, "ms", {name: contender(launcher) for name, launcher in launchers.items()},
                  baseline="no sandbox", rounds=15, target="a ratio of at most 1.03")
    bench.user.run("find", ".", "-mindepth", "1", "-delete", check=True)


def clone(bench, path):
    server, count = GitServer(bench.service), 1 if bench.quick else 10
    source = server.create("app")
    bench.service.run("sh", "-ec", f"""for n in $(seq {count}); do cp -rL /usr/include/linux $n; sed -i "s/^/$n/" $n/*.h
        git add -A; git -c user.name=A -c user.email=a@ok.test commit -qm $n; done
        git push -q {source} main; git -C {source} gc -q""", cwd="app", check=True, timeout=300)
    compare(bench, f"git clone of {count} copies of Linux's headers", path,
            "git", "clone", "-q", "git://ok.test/app.git", made=["app"])


def publish(web, name):
    manifest = {"name": name, "version": "1.0.0"}
    package = tarball({"package/package.json": json.dumps(manifest),
                       **{f"package/lib/{number}.js": f"// {name} {number}\n" * 200 for number in range(20)}})
    dist = {"tarball": f"http://ok.test/npm/{name}.tgz",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()}
    serve(web, f"/npm/{name}.tgz", package)
    serve(web, f"/npm/{name}", json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"},
                                           "versions": {"1.0.0": {**manifest, "dist": dist}}}))


def install(bench, path):
    names = [f"package{number}" for number in range(3 if bench.quick else 100)]
    bench.user.write("~/.npmrc", "registry=http://ok.test/npm/\naudit=false\nupdate-notifier=false\n")
    bench.user.write("package.json", json.dumps({"dependencies": dict.fromkeys(names, "1.0.0")}))
    with contextlib.closing(Web(Authority())) as web:
        web.listen(80)
        for name in names:
            publish(web, name)
        compare(bench, f"npm install of {len(names)} packages, with no cache", path, "npm", "install", "--silent",
                "--cache=cache", made=["node_modules", "package-lock.json", "cache"])


def build(bench, path):
    """The headers come through a cache's overlay, and the objects go to the workspace."""
    user, sources = bench.user, range(4 if bench.quick else 60)
    shutil.copytree("/usr/include/linux", user.path("~/.cargo/registry/include/linux"))
    for number in sources:
        user.write(f"unit{number}.c", "".join(f"#include <{name}.h>\n" for name in (
            "stdio", "stdlib", "linux/bpf", "linux/fs", "linux/input", "linux/netlink")) + "int f(void) { return 1; }")
    user.write("Makefile", "CPPFLAGS = -I$(HOME)/.cargo/registry/include\nall:"
               + "".join(f" unit{number}.o" for number in sources) + "\n")
    compare(bench, f"A C build of {len(sources)} files", path, "make", "-sB")


def run(bench):
    path = furnish(bench.user)
    for job in (clone, install, build):
        job(bench, path)
