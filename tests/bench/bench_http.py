"""What the host check of every cleartext request costs, and the memory of HTTP/2's streams."""
import contextlib
from subprocess import PIPE

import peers
from bench_intercept import INSPECTED, Site, peak_mib
from testhost.http2 import Web2
from testhost.processes import LeakCheck
from testhost.tls import Authority

POSTING = {**INSPECTED, "network": ["ok.test"]}
STREAMS = 200
MOVED = 100 << 10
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
# Each stream moves enough both ways for its windows to grow, and then neither side reads on.
STALLED = f"""
const session = require("http2").connect("https://ok.test:" + process.argv[1], {{maxSessionMemory: 1000}});
const body = Buffer.alloc(4 << 20, "text");
for (let count = 0; count < {STREAMS}; count++) {{
    const stream = session.request({{":path": "/both", ":method": "POST"}});
    let got = 0;
    stream.on("data", data => (got += data.length) > {MOVED} && stream.pause()).write(body);
}}
let before;
setInterval(() => {{
    const now = session.socket.bytesRead + session.socket.bytesWritten;
    if (now === before) console.log("done");
    before = now;
}}, 1000);
process.stdin.once("data", () => process.exit());
"""


def streams_peak(bench, site, client):
    started = LeakCheck()
    process = bench.user.popen(*site.launcher(POSTING), "node", "-e", client, site.port, env=site.env, stdin=PIPE)
    assert process.stdout.readline() == "done\n"
    peak, = [peak_mib(found.pid) for found in started.new() if found.name == "hedgerow-interc"]
    errors = process.communicate("\n")[1]
    assert not errors, errors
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
        endless = bytes(4 << 20)
        web.duplex["/both"], web.reads_at_most = lambda stream: stream.reply(endless), MOVED
        for state, client in ("", CLIENT), (", stalled both ways", STALLED):
            bench.compare(f"Inspection: peak memory for {STREAMS} HTTP/2 streams{state}", "MiB RSS",
                          {"interceptor": lambda: streams_peak(bench, site, client)}, rounds=1, target="under 30 MiB")
