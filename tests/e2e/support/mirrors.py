"""A company's mirror at ok.test. Each function publishes the package "pad" there, names the mirror in the
user's own settings, and returns a project that uses it and prints "padded".
"""
import base64
import hashlib
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from testhost import VISIBLE

PNPM = Path("/var/cache/hedgerow-tests/pnpm/node_modules/pnpm")  # from scripts/dependencies
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
FOREVER = {"Cache-Control": "max-age=31536000, immutable"}


@dataclass
class Project:
    files: dict
    build: str  # a script, which starts from the sources each time
    offline: str  # likewise
    cache: str
    env: dict = field(default_factory=dict)


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def serve(web, path, body, **headers):
    web.routes[path] = lambda handler: handler.reply(body, headers={**FOREVER, **headers})


class Folder(dict):
    """Routes that serve a folder's files below PREFIX."""

    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder

    def get(self, path, _=None):
        file = self.folder / path.removeprefix(self.prefix)
        found = path.startswith(self.prefix) and ".." not in path and file.is_file()
        return super().get(path, file.read_bytes() if found else lambda handler: handler.reply(status=404))


def node_project(user, web, tool, cache, scheme="http"):
    manifest = {"name": "pad", "version": "1.0.0"}
    package = tarball({"package/package.json": json.dumps(manifest), "package/index.js": "console.log('padded')"})
    dist = {"tarball": f"{scheme}://ok.test/npm/pad/-/pad-1.0.0.tgz",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()}
    serve(web, "/npm/pad/-/pad-1.0.0.tgz", package)
    serve(web, "/npm/pad", json.dumps({"name": "pad", "dist-tags": {"latest": "1.0.0"},
                                       "versions": {"1.0.0": {**manifest, "dist": dist}}}))
    user.write("~/.npmrc", f"registry={scheme}://ok.test/npm/\naudit=false\nupdate-notifier=false\n")
    script = f"rm -rf node_modules; {tool} install {{}} >&2; node node_modules/pad"
    return Project({"package.json": '{"dependencies": {"pad": "1.0.0"}}'}, script.format(""),
                   script.format("--offline"), cache)


def npm(user, web, **options):
    return node_project(user, web, "npm", "~/.npm/_cacache", **options)


def pnpm(user, web, **options):
    link = user.mkdir("~/bin") / "pnpm"
    with user.acting():
        link.symlink_to(PNPM / "bin/pnpm.cjs")
    user.env["PATH"] = f"{link.parent}:{user.env['PATH']}"
    return node_project(user, web, "pnpm", "~/.local/share/pnpm/store", **options)


def pip(user, web):
    """It asks the index each time, so only an address is served from its cache with no network."""
    wheel, about = "/pip/pad-1.0-py3-none-any.whl", "pad-1.0.dist-info"
    serve(web, wheel, zipped({
        "pad.py": "def main(): print('padded')", f"{about}/RECORD": "",
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\npad = pad:main\n"}))
    serve(web, "/pip/pad/", f'<!DOCTYPE html><a href="{wheel}">{wheel[5:]}</a>', **{"Content-Type": "text/html"})
    user.write("~/.config/pip/pip.conf", "[global]\nindex-url = http://ok.test/pip\ntrusted-host = ok.test\n"
               "break-system-packages = true\ndisable-pip-version-check = true\n")
    script = "/usr/bin/python3 -m pip install --force-reinstall {} >&2; ~/.local/bin/pad"
    return Project({}, script.format("pad"), script.format(f"--no-index http://ok.test{wheel}"), "~/.cache/pip")


def go(user, web):
    module, versions = "module ok.test/pad\n", "/go/ok.test/pad/@v"
    web.routes = Folder("/go/", VISIBLE / "absent")
    web.routes.update({
        f"{versions}/list": "v1.0.0\n", f"{versions}/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"{versions}/v1.0.0.mod": module,
        f"{versions}/v1.0.0.zip": zipped({
            "ok.test/pad@v1.0.0/go.mod": module, "ok.test/pad@v1.0.0/pad.go": 'package pad\nconst Text = "padded"\n'})})
    user.write("~/.config/go/env", "GOPROXY=http://ok.test/go\nGOSUMDB=off\nGOFLAGS=-mod=mod\n")
    script = "rm -f ~/go/bin/app; go install; ~/go/bin/app 2>&1"
    return Project({"go.mod": "module app\ngo 1.16\nrequire ok.test/pad v1.0.0\n",
                    "main.go": 'package main\nimport "ok.test/pad"\nfunc main() { println(pad.Text) }\n'},
                   script, script, "~/go")


def cargo(user, web):
    """The index is a git repository, which every version of cargo takes."""
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    crate = tarball({"pad-1.0.0/Cargo.toml": manifest.format("pad"),
                     "pad-1.0.0/src/lib.rs": 'pub const TEXT: &str = "padded";'})
    index = user.write("~/index/config.json", '{"dl": "http://ok.test/crates"}').parent
    user.write(index / "3/p/pad", json.dumps({"name": "pad", "vers": "1.0.0", "deps": [], "features": {},
                                              "cksum": hashlib.sha256(crate).hexdigest()}))
    user.run("sh", "-ec", "git init -q; git add -A; git -c user.name=A -c user.email=a@ok.test commit -qm first;"
             "git update-server-info", cwd=index, check=True)
    web.routes = Folder("/index/", index / ".git")
    web.routes["/crates/pad/1.0.0/download"] = crate
    user.write("~/.cargo/config.toml", '[source.crates-io]\nreplace-with = "ours"\n[source.ours]\n'
               'registry = "http://ok.test/index"\n[net]\ngit-fetch-with-cli = true\n')
    return Project({"Cargo.toml": manifest.format("app") + '[dependencies]\npad = "1"\n',
                    "src/main.rs": 'fn main() { println!("{}", pad::TEXT) }'},
                   "rm -rf target; cargo run", "cargo run --offline", "~/.cargo/registry")


def maven(user, web):
    """The package is the compiler's plugin, as the distribution has it."""
    plugin = "maven-compiler-plugin"
    version = next((MAVEN_REPOSITORY / "org/apache/maven/plugins" / plugin).glob("*/*.jar")).parent.name
    web.routes = Folder("/maven/", MAVEN_REPOSITORY)
    # Debian's plugin refers to this list of test libraries, and needs none of them.
    web.routes["/maven/org/junit/junit-bom/debian/junit-bom-debian.pom"] = (
        "<project><modelVersion>4.0.0</modelVersion><groupId>org.junit</groupId><artifactId>junit-bom</artifactId>"
        "<version>debian</version><packaging>pom</packaging></project>")
    user.write("~/.m2/settings.xml", "<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf>"
               "<url>http://ok.test/maven</url></mirror></mirrors></settings>")
    script = (f"rm -rf target; mvn -B -q {{}} org.apache.maven.plugins:{plugin}:{version}:compile >&2;"
              "java -cp target/classes App")
    return Project({
        "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId>"
                   "<version>1</version><properties><maven.compiler.source>8</maven.compiler.source>"
                   "<maven.compiler.target>8</maven.compiler.target></properties></project>",
        "src/main/java/App.java": 'class App { public static void main(String[] a) { System.out.println("padded"); } }'
    }, script.format(""), script.format("--offline"), "~/.m2/repository",
        {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"})
