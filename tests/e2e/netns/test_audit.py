"""The audit log, and hedgerow audit."""
import datetime
import subprocess

import pytest

from support.inside import Inside, allow, records
from testhost import OTHER4


def brief(log):
    return [(record["event"], record["host"], record.get("port"), record.get("verdict")) for record in log]


def test_the_log_has_each_decision_and_each_connections_totals(anyone, tcp_server):
    port = tcp_server(handler=lambda sock: (sock.recv(9), sock.sendall(bytes(100000)))).port
    box = Inside(anyone, *allow("ok.test"), "--audit-log", anyone.path("~/log"))
    box(f"query('no.test'), outcome(dial, '{OTHER4}', 80), len(exchange('ok.test', {port}, b'12345'))")
    box.finish()
    log = records(anyone.path("~/log"))
    assert brief(log) == [("dns", "no.test", None, "deny"), ("connect", OTHER4, 80, "deny"),
                          ("dns", "ok.test", None, "allow"), ("connect", "ok.test", port, "allow"),
                          ("close", "ok.test", port, None)]
    assert [log[0]["reason"], log[3]["reason"]] == ["no rule", "allowed by ok.test (--allow)"]
    assert (log[4]["bytes_sent"], log[4]["bytes_received"]) == (5, 100000) and log[4]["duration_ms"] >= 0
    written = datetime.datetime.strptime(log[0]["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(datetime.datetime.now(datetime.timezone.utc) - written).total_seconds() < 600
    assert [line.split() for line in anyone.hedgerow("audit", anyone.path("~/log")).stdout.splitlines()[1:]] == [
        [OTHER4, "80", "0", "1", "0", "0", "no", "rule"], ["no.test", "-", "0", "1", "0", "0", "no", "rule"],
        ["ok.test", str(port), "1", "0", "5", "100000", "-"]]


def test_the_command_cannot_change_a_log_in_its_workspace(anyone):
    anyone.sandbox("curl -s no.test; echo forged >> log; true > log; mv log gone; rm -f log; echo > control",
                   *allow("ok.test"), "--audit-log", "log")
    assert {record["host"] for record in records(anyone.path("log"))} == {"no.test"}
    assert anyone.path("control").exists()


@pytest.mark.parametrize("path", ["link", "folder/log"])
def test_nothing_is_written_through_a_link(anyone, path):
    target = anyone.write("~/elsewhere/log", "")
    anyone.run("sh", "-c", f"ln -s {target} link && ln -s {target.parent} folder", check=True)
    result = anyone.sandbox("curl -s no.test", *allow("ok.test"), "--audit-log", path)
    assert result.returncode == 125 and "link" in result.stderr and target.read_text() == ""


def test_a_flood_of_refusals_is_counted_and_stalls_nothing(user, tcp_server):
    port = tcp_server().port
    box = Inside(user, *allow("ok.test"), "--audit-log", user.path("~/log"))
    assert box(f"""
        sock = dial("ok.test", {port})
        all(query(f"{{n}}.no.test")[0] == 3 and (n % 100 or echoed(sock)) for n in range(6000))""")
    notices = box.finish()
    assert len(notices) == 101 and "the rest are not shown" in notices[-1]
    log = records(user.path("~/log"))
    refusals = sum(record.get("verdict") == "deny" for record in log)
    dropped = sum(record["count"] for record in log if record["event"] == "dropped")
    assert refusals < 2500 and refusals + dropped == 6000
    assert ("close", "ok.test", port, None) in brief(record for record in log if "host" in record)
    assert f"{dropped} more records were dropped" in user.hedgerow("audit", user.path("~/log")).stdout


def test_a_full_disk_loses_records_and_no_traffic(user, tcp_server):
    port, disk = tcp_server().port, user.mkdir("~/disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", disk], check=True)
    try:
        box = Inside(user, *allow("ok.test"), "--audit-log", disk / "log")
        assert box(f"all(echoed(dial('ok.test', {port})) for _ in range(40))")
        assert box.finish() == ["the audit log is losing records: No space left on device"]
        assert "ok.test" in user.hedgerow("audit", disk / "log", check=True).stdout
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


LOG = ('{"event":"connect","host":"ok.test","port":443,"verdict":"allow"}\n'
       '{"event":"dns","host":"\\u001b[2J\\t","verdict":"deny","reason":"no rule"}\n'
       '{"event":"trusted","command":"git push","verdict":"allow"}\n')


def test_audit_reads_a_log_as_editors_save_it_and_escapes_it(user):
    clean = user.hedgerow("audit", user.write("log", LOG), check=True)
    assert "\x1b" not in clean.stdout and "1 trusted command" in clean.stdout
    saved = user.hedgerow("audit", user.write("saved", "\ufeff\r\n" + LOG.replace("\n", " \r\n\r\n").strip()))
    assert (saved.stdout, saved.stderr) == (clean.stdout, "")
    for bad in ('{"event":"clo', '{"event":"close","host":"ok.test","bytes_sent":"12"}'):
        torn = user.hedgerow("audit", "-", input=LOG + bad)
        assert torn.stdout == clean.stdout and "line 4" in torn.stderr


@pytest.mark.parametrize("path, told", [("absent", "No such file"), ("/etc/passwd", "no audit log"),
                                        ("/dev/zero", "64 KiB"), (".", "Is a directory")])
def test_audit_refuses_what_is_no_log(user, path, told):
    result = user.hedgerow("audit", path)
    assert (result.returncode, result.stdout) == (125, "") and told in result.stderr
