"""What it costs to answer a running sandbox, and to be ready to."""
import time

from bench_idle import cpu_microseconds
from e2e.support.inside import Inside, allow
from frame import SITE_PORT
from testhost import processes

FETCH = f"print(json.dumps(exchange('ok.test', {SITE_PORT}, b'GET / HTTP/1.0\\r\\n\\r\\n')[:4]), flush=True)"


def milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def answer_to_effect(user):
    """From the start of `hedgerow allow` to the server's reply on the connection that waited."""
    def answer():
        user.hedgerow("allow", "ok.test", check=True)
        assert box.answer() == "HTTP"

    box = Inside(user, "--ask")
    box(f"threading.Thread(target=lambda: {FETCH}).start()")
    assert "waits" in box.process.stderr.readline()
    taken = milliseconds(answer)
    box.finish()
    return taken


def first_refusal(user, *flags):
    box = Inside(user, *flags)
    taken = milliseconds(lambda: box("query('no.test')"))
    box.finish()
    return taken


def idle(bench, watched):
    box, terminal = Inside(bench.user, "--ask"), bench.user.terminal("hedgerow", "watch")
    box("begin('ok.test', 80)\n1")
    terminal.expect(r"\[o\]nce")
    time.sleep(bench.seconds)
    launcher = box.process.pid
    pids = [terminal.process.pid] if watched else [launcher, *(each.pid for each in processes(launcher))]
    before = cpu_microseconds(pids)
    time.sleep(bench.seconds)
    used = (cpu_microseconds(pids) - before) / bench.seconds
    terminal.send("q")
    terminal.wait()
    box.finish()
    return used


def run(bench):
    user = bench.user
    bench.compare("From an answer to its effect", "ms", {"hedgerow allow": lambda: answer_to_effect(user)},
                  rounds=9, target="at most 100")
    bench.compare("A run's first refused name", "ms",
                  {"with a rule": lambda: first_refusal(user, *allow("ok.test")),
                   "with none": lambda: first_refusal(user)}, baseline="with a rule")
    bench.compare("Idle CPU, with a question open", "µs per second",
                  {"the run": lambda: idle(bench, False), "hedgerow watch": lambda: idle(bench, True)},
                  rounds=3, target="none")
