"""What credentials with hosts, and method and path rules, cost."""
import contextlib
import json
import statistics
from pathlib import Path
from subprocess import PIPE

from testhost import SERVER4, wait_until
from testhost.network import listening
from testhost.processes import LeakCheck
from testhost.tls import Authority
from testhost.web import Web

PLAIN = {"network": ["ok.test"]}
INSPECTED = {"network": [{"host": "ok.test", "methods": ["GET"], "paths": ["/*"]}],
             "credentials": [{"env": "TOKEN", "hosts": ["ok.test"]}]}
SYSTEM_STORE = Path("/etc/ssl/certs/ca-certificates.crt")
CURL = 'curl -sSf -H "Authorization: Bearer $TOKEN"'
MIB = bytes(range(256)) * 4096
HAPROXY_PORT = 8443
HAPROXY = """
global
    nbthread 1
    maxconn 400
listen site
    mode http
    timeout connect 5s
    timeout client 60s
    timeout server 60s
    bind 127.0.0.1:{port} ssl crt {certificate}
    server site {site} ssl ca-file {authority} verifyhost ok.test sni str(ok.test)
"""


class Site:
    def __init__(self, bench, web):
        self.bench, self.port = bench, web.listen(tls=True)
        self.mebibytes = 16 if bench.quick else 1024
        store = bench.user.write("~/store.pem", SYSTEM_STORE.read_bytes() + web.authority.path.read_bytes())
        self.env = {"TOKEN": "ghp_" + "s3cR" * 9, "SSL_CERT_FILE": store}
        self.peaks = []
        web.routes["/large"] = self.send_large

    def send_large(self, handler):
        handler.reply(headers={"Content-Length": self.mebibytes * len(MIB)})
        for _ in range(self.mebibytes):
            handler.wfile.write(MIB)

    def serve_haproxy(self, authority):
        """It ends TLS on both sides, as the interceptor does, but searches nothing."""
        user = self.bench.user
        config = HAPROXY.format(port=HAPROXY_PORT, site=f"{SERVER4}:{self.port}", authority=authority.path,
                                certificate=user.write("~/haproxy.pem", authority.issue("ok.test").read_bytes()))
        user.popen("/usr/sbin/haproxy", "-db", "-f", user.write("~/haproxy-tls.cfg", config))
        wait_until(lambda: listening(HAPROXY_PORT))

    def launcher(self, policy):
        path = self.bench.user.write(f"~/inspect-{len(policy)}.yaml", json.dumps(policy))
        return "hedgerow", "run", "--policy", path, "--"

    def start(self, policy):
        return self.bench.start_time(*self.launcher(policy), "/bin/true", env=self.env)

    def request(self, policy):
        count = 20 if self.bench.quick else 500
        script = f"{CURL} -o /dev/null -w '%{{time_total}} ' https://ok.test:{self.port}/[1-{count}]"

        def measure():
            result = self.bench.user.run(*self.launcher(policy), "sh", "-c", script, env=self.env, check=True)
            return statistics.median(map(float, result.stdout.split())) * 1000
        return measure

    def download(self, *launcher, flags=""):
        script = f"{CURL} {flags} -o /dev/null -w '%{{speed_download}}\n' https://ok.test:{self.port}/large; read line"

        def measure():
            started = LeakCheck()
            process = self.bench.user.popen(*launcher, "sh", "-c", script, env=self.env, stdin=PIPE)
            speed = float(process.stdout.readline())
            self.peaks += [peak_mib(found.pid) for found in started.new() if found.name == "hedgerow-interc"]
            assert process.communicate("\n")[1] == ""
            return speed / len(MIB)
        return measure


def peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def run(bench):
    def both(contender):
        return {"end to end": contender(PLAIN), "inspected": contender(INSPECTED)}

    with contextlib.closing(Web(Authority())) as web:
        site = Site(bench, web)
        bench.compare("Inspection: start to exit", "ms", both(site.start), baseline="end to end",
                      target="at most 25 ms more")
        bench.compare("Inspection: a kept-alive HTTPS request", "ms", both(site.request), baseline="end to end",
                      rounds=3, target="under 1 ms more")
        site.serve_haproxy(web.authority)
        bench.compare(f"Inspection: a body of {site.mebibytes} MiB", "MiB/s", {
            "direct": site.download(), **both(lambda policy: site.download(*site.launcher(policy))),
            "HAProxy": site.download(flags=f"--connect-to ::127.0.0.1:{HAPROXY_PORT}"),
        }, baseline="direct", target="inspected is faster than HAProxy")
        bench.compare("Inspection: peak memory for that body", "MiB RSS", {"interceptor": site.peaks.pop},
                      rounds=1, target="under 20 MiB")
