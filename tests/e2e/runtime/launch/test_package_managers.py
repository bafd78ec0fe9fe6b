"""Real package managers work by default: with the user's mirror, in a new home, and from the host's caches."""
from pathlib import Path

import pytest
from support import mirrors
from support.files import listing, policy

TOOLS = [mirrors.npm, mirrors.pnpm, mirrors.pip, mirrors.go, mirrors.cargo, mirrors.maven]
ALLOW = ("--allow", "ok.test:80")


def check_out(user, project, folder="."):
    for name, text in project.files.items():
        user.write(f"{folder}/{name}", text)
    return user.mkdir(folder)


def build(user, project, script, *flags, **options):
    result = user.hedgerow("run", *flags, "--", "sh", "-ec", script, env=project.env, check=True, **options)
    assert result.stdout == "padded\n" and "hedgerow:" not in result.stderr, result.stderr


def contents(folder):
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def top(folder):
    return [name for name in listing(folder) if "/" not in name]


@pytest.mark.parametrize("tool", TOOLS)
def test_it_fetches_into_a_new_home_and_only_once(user, web, tool):
    project = tool(user, web)
    check_out(user, project)
    build(user, project, project.build, *ALLOW)
    assert web.requests and not user.path(project.cache).exists()
    web.requests.clear()
    build(user, project, project.build, *ALLOW)
    assert [request.path for request in web.requests if request.path != "/pip/pad/"] == []


@pytest.mark.parametrize("tool", TOOLS)
def test_it_builds_offline_from_the_hosts_cache_and_leaves_that_alone(user, web, tool):
    project = tool(user, web)
    outside = check_out(user, project, "~/outside")
    assert user.run("sh", "-ec", project.build, env=project.env, cwd=outside, check=True).stdout == "padded\n"
    before = contents(user.path(project.cache))
    build(user, project, project.offline, cwd=check_out(user, project))
    assert before and contents(user.path(project.cache)) == before
    assert top(user.workspace) == top(outside)


@pytest.mark.parametrize("inspected", ["ok.test", "other.test"])
def test_a_cafile_of_the_users_holds_beside_the_runs_authority(user, web, ca, inspected):
    project = mirrors.npm(user, web, scheme="https")
    check_out(user, project)
    settings, cafile = user.path("~/.npmrc"), user.write("~/ca.pem", ca.path.read_text())
    user.write(settings, f"{settings.read_text()}fetch-retries=0\ncafile={cafile}\n")
    project.env = {"SSL_CERT_FILE": ca.path} if inspected == "ok.test" else {}
    rules = [{"host": inspected, "methods": ["GET"]}, *({"ok.test"} - {inspected})]
    build(user, project, project.build, *policy(user, network={"allow": rules}))


def test_cgroups_are_mounted_where_their_names_lead(anyone):
    """Java works out its limits from these roots, and Gradle dies if they climb out of the namespace."""
    mounts = [line.split() for line in anyone.sandbox("cat /proc/self/mountinfo", check=True).stdout.splitlines()]
    roots = {fields[3] for fields in mounts if fields[fields.index("-") + 1].startswith("cgroup")}
    assert roots == ({"/"} if " - cgroup" in Path("/proc/self/mountinfo").read_text() else set())
