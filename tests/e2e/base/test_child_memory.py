"""Our processes are forks of the launcher, and keep only what they need of its memory."""
import hashlib
from subprocess import PIPE

import pytest

from testhost import PRIVATE4, memory_holds, processes, sanitized, wait_until
from testhost.images import busybox

WAIT = ["sh", "-c", "echo ready; read _"]
CHILDREN = {"init", "guard", "broker", "relay", "socket"}


@pytest.fixture(autouse=True)
def unsanitized():
    if sanitized():
        pytest.skip("ASan keeps a copy of the environment, and of what libyaml frees")


def start(user, children, *words, **options):
    """Our processes by their role. A child takes its name once it has forgotten, and no start waits for the guard."""
    def named():
        found = {each.name.removeprefix("hedgerow-"): each.pid
                 for each in processes(launcher.pid) if each.name.startswith("hedgerow")}
        return set(found) == children and found

    launcher = user.popen("hedgerow", "run", "-i", "--name", "box", "--allow", "localhost:9", *words, *WAIT,
                          stdin=PIPE, **options)
    assert launcher.stdout.readline() == "ready\n"
    return {"launcher": launcher.pid, **wait_until(named)}


def holders(roles, text):
    """Those that have any eight characters of TEXT."""
    pieces = [text[at:at + 8] for at in range(0, len(text) - 7, 4)]
    return {role for role, pid in roles.items() if any(memory_holds(pid, piece) for piece in pieces)}


def noise(word, length=16):
    return hashlib.sha512(word.encode()).hexdigest()[:length]


def proxy(password):
    return f"http://me:{password}@{PRIVATE4}:8888"


@pytest.mark.parametrize("length", [12, 40, 128])
@pytest.mark.parametrize("source", ["plain", "quoted", "overridden", "variable"])
def test_only_the_launcher_and_the_forwarder_hold_the_proxys_password(user, source, length):
    password = noise("password", length)
    plain = f"network:\n  upstream_proxy: {proxy(password)}\n"
    user.write("~/base.yaml", plain + "# padding\n" * 900)
    policy = user.write("~/p.yaml", {"plain": plain,
                                     "quoted": f'{{"network": {{"upstream_proxy": "{proxy(password)}"}}}}',
                                     "overridden": f"extends: ./base.yaml\nnetwork: {{upstream_proxy: '{PRIVATE4}:1'}}",
                                     "variable": "version: 1"}[source])
    roles = start(user, CHILDREN, "--policy", policy, "--allow", "ok.test", "--",
                  env={"HTTPS_PROXY": proxy(password)} if source == "variable" else {})
    assert holders(roles, password) == ({"launcher"} if source == "overridden" else {"launcher", "relay"})


def test_an_images_processes_hold_no_more(anyone):
    policy = anyone.write("~/p.yaml", f"network: {{allow: [ok.test], upstream_proxy: '{proxy(noise('image'))}'}}")
    roles = start(anyone, CHILDREN ^ {"init", "tether"}, "--policy", policy, "--rm", "-v", ".:/work", busybox(anyone))
    assert holders(roles, noise("image")) == {"launcher", "relay"}


def test_each_child_holds_only_its_own_part_of_the_policy(anyone):
    policy = anyone.write("~/p.yaml", f"""
        # {noise('comment')}
        network: {{allow: [{noise('host')}.test]}}
        filesystem: {{deny_write: ["**/{noise('pattern')}"]}}
        env: {{deny: [X{noise('name')}, DENIED], set: {{SEEN: x{noise('entering')}}}}}
        """)
    roles = start(anyone, CHILDREN, "--policy", policy, "-e", f"DENIED={noise('flag')}", "--")
    for word, others in {"comment": [], "name": [], "flag": [], "entering": [], "pattern": ["guard"],
                         "host": ["guard", "broker", "relay", "socket"]}.items():
        assert holders(roles, noise(word)) == {"launcher", *others}, word
