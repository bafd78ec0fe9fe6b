"""What the host check of every cleartext request costs, and the memory of HTTP/2's streams."""
import contextlib
from subprocess import PIPE

import peers
from bench_intercept import INSPECTED, Site, peak_mib
from testhost.http2 import Web2
from testhost.processes import LeakCheck
from testhost.tls import Authority

STREAMS = 200
# The site answers this, and the forwarder takes the connection for one that is not HTTP.
UNCHECKED = {"LOAD_PROXY_REQUEST": "?\r\n\r\n"}
# No stream is read until all have begun, and then one at a time, so the others' queues are full.
CLIENT = f"""
const session = require("http2").connect("https://ok.test:" + process.argv[1], {{maxSessionMemory: 100}});
const streams = Array.from({{length: {STREAMS}}}, () => session.request({{":path": "/stream"}}));
const once = require("events").once;
Promise.all(streams.map(stream => once(stream, "response"))).then(async () => {{
    for (const stream of streams) await once(stream.resume(), "end");
    console.log("done");
    process.stdin.once("data", () => process.exit());
}});
"""


def streams_peak(bench, site):
    started = LeakCheck()
    process = bench.user.popen(*site.launcher(INSPECTED), "node", "-e", CLIENT, site.port, env=site.env, stdin=PIPE)
    assert process.stdout.readline() == "done\n"
    peak, = [peak_mib(found.pid) for found in started.new() if found.name == "hedgerow-interc"]
    assert process.communicate("\n")[1] == ""
    return peak


def run(bench):
    for clients in 1, 16:
        bench.compare(f"Host check: keep-alive requests, {clients} at once", "per second", {
            "unchecked": bench.traffic("keepalive", *peers.HEDGEROW, clients=clients, env=UNCHECKED),
            "checked": bench.traffic("keepalive", *peers.HEDGEROW, clients=clients),
        }, baseline="unchecked", target="at least 0.95")
    with contextlib.closing(Web2(Authority())) as web:
        site = Site(bench, web)
        web.routes["/stream"] = bytes((256 if bench.quick else 1024) << 10)
        bench.compare(f"Inspection: peak memory for {STREAMS} HTTP/2 streams", "MiB RSS",
                      {"interceptor": lambda: streams_peak(bench, site)}, rounds=1, target="under 30 MiB")
