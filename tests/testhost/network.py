"""The test host's network: one veth pair to a second namespace, where the servers are.

The forwarder refuses the launcher's own addresses, so servers cannot share its namespace.
"""
import contextlib
import ctypes
import os
import socket
import subprocess

HOST4, HOST6 = "192.0.2.1", "2001:db8:1::1"  # the launcher's own
SERVER4, SERVER6 = "203.0.113.10", "2001:db8:2::10"
OTHER4, OTHER6 = "203.0.113.20", "2001:db8:2::20"
PRIVATE4, PRIVATE6 = "10.2.0.10", "fd00:2::10"
RESOLVER = "203.0.113.53"
BLACKHOLE4, BLACKHOLE6 = "198.51.100.99", "2001:db8:3::99"  # packets to these vanish

SERVERS = "/run/testhost/servers"
CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)

HOST_SETUP = f"""
link set lo up
link add uplink type veth peer name downlink netns {SERVERS}
address add {HOST4}/24 dev uplink
address add {HOST6}/64 dev uplink
link set uplink up
route add default via 192.0.2.254
route add ::/0 via 2001:db8:1::fe
"""
SERVERS_SETUP = f"""
link set lo up
address add 192.0.2.254/24 dev downlink
address add 2001:db8:1::fe/64 dev downlink
link set downlink up
route add blackhole {BLACKHOLE4}
route add blackhole {BLACKHOLE6}
""" + "".join(f"address add {address} dev lo\n"
              for address in (SERVER4, SERVER6, OTHER4, OTHER6, PRIVATE4, PRIVATE6, RESOLVER))


def set_sysctl(name, value):
    with open("/proc/sys/" + name.replace(".", "/"), "w") as file:
        file.write(value)


def configure(commands):
    # Duplicate address detection would keep IPv6 unusable for the first second.
    set_sysctl("net.ipv6.conf.default.accept_dad", "0")
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)


def build():
    socket.sethostname("testhost")
    open(SERVERS, "w").close()
    subprocess.run(["unshare", f"--net={SERVERS}", "tee", "/proc/sys/net/ipv6/conf/default/accept_dad"],
                   input=b"0", stdout=subprocess.DEVNULL, check=True)
    configure(HOST_SETUP)
    with in_servers():
        set_sysctl("net.ipv4.ip_unprivileged_port_start", "0")
        configure(SERVERS_SETUP)


def join(namespace):
    if libc.setns(namespace.fileno(), CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def in_servers():
    """Sockets and processes that this thread makes inside the block belong to the servers' namespace."""
    with open("/proc/thread-self/ns/net") as before, open(SERVERS) as servers:
        join(servers)
        try:
            yield
        finally:
            join(before)


def listening(port):
    """Whether something listens on that TCP port in this thread's namespace, without connecting to it."""
    for table in ("tcp", "tcp6"):
        with open(f"/proc/thread-self/net/{table}") as file:
            if any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in map(str.split, file)):
                return True
    return False
