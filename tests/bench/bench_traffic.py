"""Bytes, new connections and keep-alive requests, to a site one veth pair away.

With HEDGEROW_BASELINE, that installation runs beside this one, which shows what a change costs.
"""
import os
import subprocess

import peers
from frame import SITE_PORT
from testhost import SERVER4, wait_until
from testhost.network import listening

SOCAT_PORT, HAPROXY_PORT = 8081, 8082
HAPROXY = f"""
global
    nbthread 1
    maxconn 400
listen site
    mode tcp
    option splice-auto
    timeout connect 5s
    timeout client 60s
    timeout server 60s
    bind 127.0.0.1:{HAPROXY_PORT}
    server site {SERVER4}:{SITE_PORT}
"""
MEASURES = [
    ("One download", "MB/s", "bytes", 1, "0.65 of direct, and twice socat"),
    ("New connections, 1 client", "per second", "connect", 1, "0.5 of direct"),
    ("New connections, 16 clients", "per second", "connect", 16, "0.5 of direct"),
    ("Keep-alive requests, 1 client", "per second", "keepalive", 1, "0.7 of direct"),
    ("Keep-alive requests, 16 clients", "per second", "keepalive", 16, "0.7 of direct"),
]
# sandbox-runtime offers only a proxy, whose address and login are in the environment.
THROUGH_PROXY = f"""
import base64, os, sys, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["HTTP_PROXY"])
login = base64.b64encode(urllib.parse.unquote(f"{{proxy.username}}:{{proxy.password}}").encode()).decode()
os.environ["LOAD_PROXY_PORT"] = str(proxy.port)
os.environ["LOAD_PROXY_REQUEST"] = ("CONNECT ok.test:{SITE_PORT} HTTP/1.1\\r\\nHost: ok.test:{SITE_PORT}\\r\\n"
                                    f"Proxy-Authorization: Basic {{login}}\\r\\n\\r\\n")
os.execv(sys.argv[1], sys.argv[1:])
"""


def slirp_namespace(user):
    """A launcher into a namespace that slirp4netns serves."""
    holder = user.popen("unshare", "--map-root-user", "--net", "sh", "-c", "echo; exec sleep 3600")
    holder.stdout.readline()
    ready, signal = os.pipe()
    with open(ready, "rb") as reader:
        with open(signal, "wb"):
            user.popen(peers.installed("slirp4netns"), "--configure", "--mtu=65520", f"--ready-fd={signal}",
                       holder.pid, "tap0", pass_fds=[signal], stderr=subprocess.DEVNULL)
        assert reader.read(1), "slirp4netns did not start"
    return ["nsenter", "--target", holder.pid, "--user", "--net", "--preserve-credentials"]


def contenders(bench, mode, clients):
    def through(launcher, **where):
        def measure():
            running = len(user.started)
            try:
                return bench.traffic(mode, *launcher(), clients=clients, **where)()
            finally:
                for process in user.started[running:]:
                    process.kill()
        return measure

    user, launchers = bench.user, peers.launchers(bench)
    baseline = peers.installations().get("baseline")
    return {
        "direct": through(list),
        "hedgerow": through(lambda: peers.HEDGEROW),
        **({"baseline": through(lambda: [baseline, *peers.HEDGEROW[1:]])} if baseline else {}),
        "HAProxy": through(list, host="localhost", port=HAPROXY_PORT),
        "socat": through(list, host="localhost", port=SOCAT_PORT),
        "pasta": through(lambda: launchers["pasta"][1]([]), host=SERVER4),
        "slirp4netns": through(lambda: slirp_namespace(user), host=SERVER4),
        "sandbox-runtime": through(lambda: [*peers.sandbox_runtime(user), "/usr/bin/python3",
                                            user.write("through-proxy.py", THROUGH_PROXY)]),
    }


def run(bench):
    bench.user.popen("socat", f"TCP4-LISTEN:{SOCAT_PORT},bind=127.0.0.1,fork,reuseaddr,backlog=1024",
                     f"TCP4:{SERVER4}:{SITE_PORT}", stderr=subprocess.DEVNULL)
    bench.user.popen("/usr/sbin/haproxy", "-db", "-f", bench.user.write("~/haproxy.cfg", HAPROXY))
    wait_until(lambda: listening(SOCAT_PORT) and listening(HAPROXY_PORT))
    for title, unit, mode, clients, target in MEASURES:
        bench.compare(title, unit, contenders(bench, mode, clients), baseline="direct", peers=peers.OPTIONAL,
                      chart=True, target=f"hedgerow at least {target}; level with HAProxy; 0.95 of a baseline")
