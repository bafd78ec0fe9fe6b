"""Shared by the tests of credentials with hosts, and of method and path rules."""
import json

TOKEN = "ghp_R3alT0kenValue0123456789abcdefghijkl"
CREDENTIAL = {"env": "TOKEN", "hosts": ["ok.test"]}
WITH_CREDENTIAL = {"network": ["**.ok.test", "no.test"], "credentials": [CREDENTIAL]}
READ_ONLY = {"host": "ok.test", "methods": ["GET"], "paths": ["/repos/acme/*"]}

# For scripts that talk to the interceptor byte by byte.
PYTHON = """
import contextlib, os, socket, ssl
TOKEN = os.environ.get("TOKEN", "")
def dial(host="ok.test", port=443):
    return ssl.create_default_context().wrap_socket(socket.create_connection((host, port)), server_hostname=host)
def until(sock, mark):
    data = b""
    while mark not in data and (more := sock.recv(65536)):
        data += more
    return data
"""


class Runner:
    """Starts sandboxes whose launcher holds TOKEN and trusts the test servers."""

    def __init__(self, user, ca):
        self.user, self.env = user, {"TOKEN": TOKEN, "SSL_CERT_FILE": ca.path}

    def flags(self, policy):
        path, text = self.user.path("~/policy.yaml"), json.dumps(policy)
        if not path.exists() or path.read_text() != text:  # another run may be reading it
            self.user.write(path, text)
        return "--policy", path

    def run(self, policy, *argv, env=None, **options):
        return self.user.hedgerow("run", *self.flags(policy), *argv, env={**self.env, **(env or {})}, **options)

    def popen(self, policy, *argv, **options):
        return self.user.popen("hedgerow", "run", *self.flags(policy), *argv, env=self.env, **options)

    def sh(self, policy, script, *flags, **options):
        return self.run(policy, *flags, "--", "sh", "-c", script, **options)

    def python(self, policy, script, *flags):
        return self.run(policy, *flags, "--", "/usr/bin/python3", "-c", PYTHON + script, check=True)


def authorizations(web):
    return [request.headers["Authorization"] for request in web.requests]
