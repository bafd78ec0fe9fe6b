"""Host rules from a bundle's annotations."""
import json
import socket
from pathlib import Path

import pytest

from support.oci_bundles import FETCH_BOTH, ONLY_ALLOWED, assert_only_allowed_was_reached
from testhost import OTHER4, SERVER4

ALLOW = "hedgerow.network.allow"


def test_the_forwarder_lives_as_long_as_the_container(container, web, dns, leaks):
    box = container(FETCH_BOTH + "; exec sleep 99")
    box.config["annotations"] = {ALLOW: "*.test", "hedgerow.network.deny": "no.test"}
    box.start().wait_for_output(ONLY_ALLOWED)
    assert box.exec(FETCH_BOTH).stdout == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)
    box.oci("kill", box.id, "KILL", check=True)
    leaks.assert_none()


def test_a_port_with_no_server_is_refused(container, tcp_server):
    for on_host in (False, True):
        tcp_server(7001, lambda sock: sock.sendall(b"open\n"), on_host=on_host)
    box = container("for host in ok.test 127.0.0.1; do nc $host 7001; nc $host 7002 2>&1 | grep -o refused; done")
    box.config["annotations"] = {ALLOW: "ok.test,localhost:7001,localhost:7002"}
    assert box.run().stdout == "open\nrefused\n" * 2


def test_the_socket_maker_keeps_no_capability(container, tcp_server, leaks):
    tcp_server(701, lambda sock: sock.sendall(b"open\n"), on_host=True)
    box = container("nc 127.0.0.1 701; exec sleep 99")
    box.config["annotations"] = {ALLOW: "localhost:701"}
    box.start().wait_for_output("open\n")
    (maker,) = [each.pid for each in leaks.new() if each.name == "hedgerow-socket"]
    assert {f"CapPrm:\t{0:016}", "Seccomp:\t2"} <= {*Path(f"/proc/{maker}/status").read_text().splitlines()}


def test_rules_replace_the_hosts_network(rootful, web):
    box = rootful(f"wget -qO- http://{OTHER4}/ || echo refused")
    box.namespace("network", None)
    assert box.run().stdout.startswith("hello")
    for rules in ("ok.test", ""):
        box.config["annotations"] = {ALLOW: rules}
        assert box.run().stdout == "refused\n"
    assert len(web.requests) == 1


@pytest.mark.parametrize("annotations, words", [({ALLOW: "https://ok.test/x"}, "https://ok.test/x"),
                                                ({"hedgerow.network.alow": "ok.test"}, "alow")])
def test_a_bad_annotation_stops_the_container(rootful, annotations, words):
    box = rootful("echo ran")
    box.config["annotations"] = annotations
    result = box.run()
    assert (result.returncode, result.stdout) == (125, "") and words in result.stderr
    box.assert_gone()


def test_a_link_added_after_create_stops_the_start(rootful):
    box = rootful("echo ran")
    box.config["annotations"] = {ALLOW: "ok.test"}
    box.create()
    box.user.run("nsenter", "-n", "-t", box.state()["pid"], "ip", "link", "add", "tap0", "type", "veth", check=True)
    assert "cannot enforce the host rules" in box.oci("start", box.id).stderr
    assert box.state()["status"] == "created"


def test_a_pod_lends_its_loopback_names_and_ports(rootful):
    """The pod's namespace has no route at all, so whatever answers is in the pod."""
    pause = rootful("echo pod >/dev/shm/index.html; httpd -p 81 -h /dev/shm; httpd -p 82 -h /dev/shm;"
                    f"ip address add {SERVER4}/32 dev lo; echo ready; exec sleep 99")
    pause.grant("CAP_NET_ADMIN")
    pause.config["annotations"] = {ALLOW: "ok.test", "io.kubernetes.cri.container-type": "sandbox"}
    pause.start().wait_for_output("ready")
    box = rootful("for at in localhost:81 localhost:82 ok.test:81; do"
                  " wget -qO- http://$at/ 2>/dev/null || echo no; done;"
                  "echo box >/dev/shm/index.html; httpd -p 3000 -h /dev/shm; echo ready; exec sleep 99")
    box.namespace("network", f"/proc/{pause.state()['pid']}/ns/net")
    box.bind(box.user.write("hosts", f"{SERVER4} sidecar.test\n"), "/etc/hosts")
    box.config["annotations"] = {ALLOW: f"localhost:81,{SERVER4}:81", "hedgerow.network.publish": "8080:3000"}
    box.start().wait_for_output("ready")
    assert box.output() == "pod\nno\nno\nready\n"
    assert box.exec("wget -qO- http://sidecar.test:81/").stdout == "pod\n"
    assert pause.exec(f"wget -qO- http://{SERVER4}:8080/").stdout == "box\n"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", 8080))


def test_with_a_named_namespace_the_engines_resolver_is_asked(rootful, web, dns):
    box = rootful(FETCH_BOTH)
    box.namespace("network", "/proc/1/ns/net")
    box.config["annotations"] = {ALLOW: "ok.test"}
    with open("/etc/resolv.conf") as working:
        box.bind(box.user.write("resolv.conf", working.read()), "/etc/resolv.conf")
    with open("/etc/resolv.conf", "w") as broken:
        broken.write("nameserver 127.0.0.9\n")
    assert box.run().stdout == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)


def test_an_image_cannot_pass_for_a_pause_container(rootful, web, dns):
    box = rootful(FETCH_BOTH)
    box.namespace("network", "/proc/1/ns/net")
    box.config["annotations"] = {ALLOW: "ok.test", "io.kubernetes.cri.container-type": "sandbox",
                                 "io.container.manager": "libpod"}
    assert box.run().stdout == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)


def test_our_own_bundle_keeps_its_rules_here_and_has_no_network_under_runc(anyone, web, dns):
    script = "touch made; for h in ok no; do curl -s http://$h.test/ || echo refused; done"
    bundle = "/run/bundle-of-root" if anyone.uid == 0 else anyone.path("~/bundle")
    # runc 1.1 has no id-mapped mounts, so root's stand-in must be able to reach the workspace.
    anyone.home.chmod(0o755)
    anyone.hedgerow("spec", "--allow", "ok.test", "--bundle", bundle, "--", "sh", "-c", script, check=True)
    assert json.loads(Path(bundle, "config.json").read_text())["annotations"][ALLOW] == "ok.test"
    assert anyone.run("runc", "run", "-b", bundle, "own", check=True).stdout == "refused\nrefused\n"
    assert not web.connections and not dns.names
    anyone.path("made").unlink(missing_ok=True)
    assert anyone.run("hedgerow-oci", "run", "-b", bundle, "own", check=True).stdout == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)
    assert anyone.path("made").exists()


@pytest.fixture
def settings():
    path = Path("/etc/hedgerow/oci.yaml")
    path.parent.mkdir()
    return path


def test_the_operator_turns_on_an_audit_log(container, web, settings):
    box = container(FETCH_BOTH)
    box.config["annotations"] = {ALLOW: "ok.test"}
    folder = box.user.mkdir("audit")
    settings.write_text(f"\ufeffversion: 1\r\n\r\naudit_dir: {folder} \r\n")
    assert box.run().stdout == ONLY_ALLOWED
    records = map(json.loads, (folder / f"{box.id}.jsonl").read_text().splitlines())
    assert {(record["host"], record["verdict"]) for record in records if "verdict" in record} == {
        ("ok.test", "allow"), ("no.test", "deny")}


@pytest.mark.parametrize("text, words", [("version: 1\naudit_dir: /absent", "open the audit log"),
                                         ("version: 1\naudit-dir: /tmp", "audit_dir"),
                                         ("version: 2\naudit_dir: /tmp", "version: 1"),
                                         ("version: 1\naudit_dir: logs", "absolute")])
def test_a_container_does_not_start_without_the_log_that_was_asked_for(rootful, settings, text, words):
    box = rootful("echo ran")
    box.config["annotations"] = {ALLOW: "ok.test"}
    settings.write_text(text)
    result = box.run()
    assert (result.returncode, result.stdout) == (125, "") and words in result.stderr
