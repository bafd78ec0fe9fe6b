"""Redaction with 50 secrets, and what a detached container costs while it sleeps."""
import random
import string
import time

from frame import pss_mib
from testhost import CHECKOUT, wait_until
from testhost.images import busybox
from testhost.processes import LeakCheck


def redaction(bench):
    rng = random.Random(1)
    secrets = {f"TOKEN_{n}": "".join(rng.choices(string.ascii_letters + string.digits, k=40)) for n in range(50)}
    sources = sorted([*CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("runtime/*/*.c")])
    text = b"".join(path.read_bytes() for path in sources) + secrets["TOKEN_7"].encode()
    tenth = text * ((2 if bench.quick else 20) * 10**6 // len(text))
    bench.user.write("text", tenth)

    def seconds(copies, *flags):
        start = time.monotonic()
        bench.user.run("sh", "-c", '"$@" | cat > /dev/null', "-", "hedgerow", "run", *flags, "--",
                       "cat", *["text"] * copies, env=secrets, check=True)
        return time.monotonic() - start

    megabytes = len(tenth) * 10 / 1e6
    bench.compare("Output of source text, with 50 secrets", "MB/s",
                  {"untouched": lambda: megabytes / seconds(10),
                   "--redact": lambda: megabytes / seconds(10, "--redact")},
                  baseline="untouched", target="--redact at least 300 MB/s")
    bench.compare("Redaction at ten times the input", "s",
                  {"once": lambda: seconds(1, "--redact"), "ten times": lambda: seconds(10, "--redact")},
                  baseline="once", target="at most 10")


def detached(bench):
    user = bench.user
    image = busybox(user)

    def memory(*words):
        started = LeakCheck()
        id = user.hedgerow("run", "-d", "--rm", "--allow", "ok.test", *words, "sleep", "600", check=True).stdout
        wait_until(lambda: any(process.name == "sleep" for process in started.new()))
        time.sleep(bench.seconds)
        pss = pss_mib(process.pid for process in started.new() if process.name != "sleep")
        user.hedgerow("kill", id.strip(), check=True)
        return pss

    bench.compare("A detached, idle container with an allowlist", "MiB PSS",
                  {"image": lambda: memory(image), "image, --redact": lambda: memory("--redact", image),
                   "host's files": lambda: memory("--")}, rounds=3, target="at most 3 MiB")


def run(bench):
    redaction(bench)
    detached(bench)
