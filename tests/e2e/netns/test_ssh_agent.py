"""The filtered ssh agent, with the real ssh, ssh-agent and sshd."""
import json
from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.ssh_agents import Agent
from testhost import images, layout
from testhost.layout import VISIBLE
from testhost.processes import wait_until

# The client believes any server, so that the filter alone decides.
SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -l git"
ALLOW = "--allow=ok.test:22"


@pytest.fixture
def host_key(sshd):
    """The server's, which the system's known hosts lack during the test."""
    key = " ".join((VISIBLE / "ssh/host.pub").read_text().split()[:2])
    layout.replace("/etc/ssh/ssh_known_hosts", "")
    yield key
    layout.replace("/etc/ssh/ssh_known_hosts", f"* {key}\n")


@pytest.fixture
def agent(user, sshd, host_key):
    user.write("~/.ssh/known_hosts", f"ok.test {host_key}\n")
    return Agent(user, sshd.key)


def login(agent, *flags, to="ok.test"):
    return agent.sandbox(f"{SSH} {to} echo in", *flags)


def refusal(result):
    assert result.stdout == "" and "Permission denied" in result.stderr
    return result.stderr


def records(path):
    return [record for record in map(json.loads, path.read_text().splitlines()) if record["event"] == "ssh"]


def serve(root, sshd, port, *options):
    root.serve("/usr/sbin/sshd", "-D", "-f", "/dev/null", "-p", port, "-o", f"AuthorizedKeysFile={sshd.key}.pub",
               "-o", "StrictModes=no", "-o", "PidFile=none", *options, port=port)


def test_a_push_through_an_alias_works_with_no_key_inside_and_is_logged(anyone, sshd, host_key, git_server):
    agent, log = Agent(anyone, sshd.key), anyone.path("~/log")
    git_server.create("app")
    anyone.write("~/.ssh/known_hosts", f"ok.test {host_key}\n")
    anyone.run("ssh-keygen", "-Hf", anyone.path("~/.ssh/known_hosts"), check=True)
    anyone.write("~/.ssh/config", "Host work\n HostName ok.test\n User git\n IdentityFile ~/.ssh/key\n"
                 " IdentitiesOnly yes\n BatchMode yes\n", 0o600)
    script = "git clone -q work:app.git && cd app && git commit -q --allow-empty -m mine && git push -q"
    assert "add --ssh-agent" in refusal(anyone.sandbox(script, ALLOW))
    result = agent.sandbox(script + " && ! grep -r PRIVATE ~/.ssh", ALLOW, "--audit-log", log)
    assert (result.returncode, result.stderr) == (0, "")
    assert git_server.git("app", "log", "-1", "--format=%s", "main") == "mine\n"
    listed, used = records(log)[:2]
    assert (listed["action"], used["action"], used["host"], used["user"]) == ("list", "login", "ok.test", "git")
    assert used["verdict"] == "allow" and used["key"] in anyone.run("ssh-add", "-l").stdout.split()


@pytest.mark.parametrize("lines, cause", [
    ("\ufeff# mine\r\n\r\n  OK.test,other.test\t{key} a comment\r\n", None),
    ("o?.*,!no.test {key}", None),
    ("*.test,!ok.test {key}", "known hosts do not have its key"),
    ("no.test {key}", "no.test:22 (no rule; add --allow no.test:22)"),
    ("[ok.test]:2222 {key}", "ok.test:2222 (no rule"),
    ("ok.test {key}\n@revoked * {key}", "its key is revoked"),
    ("@cert-authority * {key}", "known hosts do not have its key"),
])
def test_the_known_hosts_say_whose_key_it_is(agent, user, sshd, host_key, lines, cause):
    user.write("~/.ssh/known_hosts", lines.format(key=host_key))
    result = login(agent, "--allow=*.test") if cause is None else login(agent, ALLOW)
    assert cause in refusal(result) if cause else (result.stdout, result.stderr) == ("in\n", "")
    assert ("Accepted publickey" in sshd.log.read_text()) == (cause is None)


def test_a_known_hosts_that_a_command_wrote_never_counts(agent, user, host_key):
    own = user.write("~/.ssh/known_hosts", "")
    assert "log in once outside" in refusal(
        agent.sandbox("ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new git@ok.test echo in", ALLOW))
    assert "log in once outside" in refusal(login(agent, ALLOW))
    user.run("ssh", "-o", "StrictHostKeyChecking=accept-new", "git@ok.test", "true", check=True)
    assert login(agent, ALLOW).stdout == "in\n"
    agent.sandbox(f"echo no.test {host_key} >> {own}", "--allow-write", own, check=True)
    result = login(agent, ALLOW)
    assert result.returncode == 125 and f"hedgerow trust {own}" in result.stderr
    user.hedgerow("trust", own, check=True)
    assert login(agent, ALLOW).stdout == "in\n"


def test_an_alias_for_the_key_and_other_files_count(agent, user, host_key):
    user.write("~/.ssh/known_hosts", "")
    user.write("~/.ssh/my hosts/box", f"box {host_key}\n")
    user.write("~/.ssh/config", "Include more\n", 0o600)
    settings = 'Host work\nHostName=ok.test\nHostKeyAlias box\nUserKnownHostsFile "~/.ssh/my hosts/%k"\n'
    user.write("~/.ssh/more", settings, 0o600)
    assert login(agent, ALLOW, to="work").stdout == "in\n"
    user.write("~/.ssh/more", f"{settings}RevokedHostKeys {user.write('~/revoked', host_key)}\n", 0o600)
    assert "its key is revoked" in refusal(login(agent, ALLOW))


@pytest.mark.parametrize("kind, bits", [("rsa", 2048), ("ecdsa", 256), ("ecdsa", 521)])
def test_other_kinds_of_host_key_on_another_port(agent, user, root, sshd, kind, bits):
    key = agent.make_key("host", kind, "-b", bits)
    serve(root, sshd, 2222, "-h", key)
    user.write("~/.ssh/known_hosts", f"[ok.test]:2222 {agent.public(key)}\n")
    assert login(agent, "--allow=ok.test:2222", to="-p 2222 ok.test").stdout == "in\n"


@pytest.mark.parametrize("options, works", [("-h -n ok.test", True), ("-h -n no.test", False), ("-h", False),
                                            ("-h -n ok.test -V -2d:-1d", False)])
def test_a_certificate_counts_for_its_principals_while_it_is_valid(agent, user, root, sshd, options, works):
    key, authority = agent.make_key("host"), agent.make_key("authority", "ecdsa", "-b", 384)
    user.run("ssh-keygen", "-s", authority, "-I", "host", *options.split(), f"{key}.pub", check=True)
    serve(root, sshd, 2222, "-h", key, "-o", f"HostCertificate={key}-cert.pub")
    user.write("~/.ssh/known_hosts", f"@cert-authority [*.test]:2222 {agent.public(authority)}\n")
    result = login(agent, "--allow=ok.test:2222", to="-p 2222 ok.test")
    assert result.stdout == "in\n" if works else "hedgerow: refused an ssh login" in refusal(result)


def test_a_host_behind_a_jump_needs_a_rule_of_its_own_which_may_be_live(agent, user, root, sshd, host_key):
    key = agent.make_key("host")
    serve(root, sshd, 2222, "-h", key)
    user.write("~/.ssh/known_hosts", f"ok.test {host_key}\n[localhost]:2222 {agent.public(key)}\n")
    jump = "ssh -o BatchMode=yes -J git@ok.test -p 2222 git@localhost echo in || echo refused"
    process = user.popen("hedgerow", "run", "--name=box", "--ssh-agent", ALLOW, "--", "sh", "-c",
                         f"while read _; do {jump.replace('ssh', 'ssh -n', 1)}; done", stdin=-1)

    def attempt():
        print(file=process.stdin, flush=True)
        return process.stdout.readline()

    assert attempt() == "refused\n"
    user.hedgerow("allow", "box", "localhost:2222", check=True)
    assert attempt() == "in\n"
    user.hedgerow("deny", "box", "localhost:2222", check=True)
    assert attempt() == "refused\n"
    assert "add --allow localhost:2222" in process.communicate(timeout=30)[1]


def test_a_forwarded_agent_serves_nothing(agent):
    result = agent.sandbox(f"{SSH} -A ok.test 'echo in; ssh-add -l'", ALLOW)
    assert result.stdout == "in\n" and "was forwarded" in result.stderr


def test_a_missing_key_and_a_missing_agent_are_named(agent, user):
    assert login(agent, "--network=host").stdout == "in\n"
    user.run("ssh-add", "-D", check=True)
    assert "no key for an ssh login to ok.test:22; outside, load it with ssh-add" in refusal(login(agent, ALLOW))
    del user.env["SSH_AUTH_SOCK"]
    assert "no ssh agent answers" in refusal(login(agent, ALLOW))
    assert "could put another socket" in agent.sandbox("true", env={"SSH_AUTH_SOCK": user.path("agent")}).stderr


def test_keys_are_listed_and_never_changed_and_only_git_gets_signatures(user):
    agent, log = Agent(user), user.path("~/log")
    before = user.run("ssh-add", "-l").stdout
    result = agent.sandbox("ssh-keygen -q -N '' -t ed25519 -f new; ssh-add new; ssh-add -D; ssh-add -l; "
                           "for name in git file; do echo | ssh-keygen -q -Y sign -n $name -f ~/.ssh/key.pub; done",
                           "--audit-log", log)
    assert result.stdout.startswith(before) and result.stdout.count("BEGIN SSH SIGNATURE") == 1
    assert "run ssh-add there" in result.stderr and "only logins and git's signatures" in result.stderr
    assert user.run("ssh-add", "-l").stdout == before
    assert [(record["action"], record["verdict"]) for record in records(log) if record["action"] != "list"] == [
        ("other", "deny"), ("other", "deny"), ("other", "deny"), ("sign", "allow"), ("other", "deny")]


BIND = """
import base64, os, socket, struct, sys
def string(data): return struct.pack(">I", len(data)) + data
key, session, signature, user_key = map(base64.b64decode, sys.argv[1:])
def ask(*messages):
    sock = socket.socket(socket.AF_UNIX)
    sock.connect(os.environ["SSH_AUTH_SOCK"])
    for message in messages:
        sock.sendall(string(message))
        answer = sock.recv(struct.unpack(">I", sock.recv(4))[0], socket.MSG_WAITALL)
    print(answer[0])
def bind(id): return b"\\x1b" + b"".join(map(string, [b"session-bind@openssh.com", key, id, signature])) + b"\\0"
def login(id):
    data = string(id) + b"\\x32" + b"".join(map(string, [b"git", b"ssh-connection", b"publickey"])) + b"\\1"
    return b"\\x0d" + string(user_key) + string(data + string(b"ssh-ed25519") + string(user_key)) + bytes(4)
ask(bind(session), login(session))
ask(login(session))
ask(bind(session), login(session[::-1]))
ask(bind(session[::-1]), login(session[::-1]))
ask(b"")
"""


def test_a_login_is_signed_only_for_the_session_that_the_host_signed(user):
    agent, host, session = Agent(user), Ed25519PrivateKey.generate(), bytes(range(32))
    public = host.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    user.write("~/.ssh/known_hosts", f"ok.test {public}\n")
    signature = b"\0\0\0\x0bssh-ed25519\0\0\0\x40" + host.sign(session)
    result = user.hedgerow("run", "--ssh-agent", ALLOW, "--", "/usr/bin/python3", "-c", BIND, public.split()[1],
                           b64encode(session), b64encode(signature), agent.public().split()[1])
    assert result.stdout.split() == ["14", "5", "5", "5", "5"]
    assert all(cause in result.stderr for cause in ("did not prove", "another session", "signature is wrong"))


def test_the_agent_serves_any_user_of_an_image_and_exec(subuid_user, sshd):
    user = subuid_user
    Agent(user, sshd.key)
    links = images.tar(*(images.link(name, f"usr/{name}") for name in ("lib", "lib64")))
    user.hedgerow("run", "-d", "--name=box", "--ssh-agent", ALLOW, "--user=app", "-v", "/usr:/usr:ro",
                  images.busybox(user, links), "sleep", "60", check=True)
    result = user.hedgerow("exec", "box", "sh", "-c", f"{SSH} ok.test echo in")
    user.hedgerow("rm", "-f", "-t0", "box", check=True)
    assert result.stdout == "in\n", result.stderr
    wait_until(lambda: not list(user.runtime_dir.glob("hedgerow/ssh-*")), what="the socket's removal")


@pytest.mark.parametrize("name", ["~/gone", "~/loop", "relative", "${LISTS}/revoked"])
def test_a_list_of_revoked_keys_that_is_not_found_stops_the_run(agent, user, name):
    user.path("~/loop").symlink_to("loop")
    user.write("~/.ssh/config", f"RevokedHostKeys {name}\n", 0o600)
    result = agent.sandbox("true")
    assert result.returncode == 125 and f"RevokedHostKeys {name}" in result.stderr
    user.write("~/.ssh/config", "RevokedHostKeys none\n", 0o600)
    assert agent.sandbox("true").returncode == 0
