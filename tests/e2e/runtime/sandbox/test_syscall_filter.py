"""The default seccomp filter. Arguments are harmless or invalid: only the kind of error is looked at."""
import platform

import pytest

CALL = """
import ctypes, errno, sys
libc, number = ctypes.CDLL(None, use_errno=True), ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
for call in sys.argv[1:]:
    name, *given = call.split()
    words = [int(name) if name.isdigit() else number(name.encode()), *(int(word, 0) for word in given), *[0] * 6]
    failed = libc.syscall(*map(ctypes.c_long, words[:7])) < 0
    print(errno.errorcode[ctypes.get_errno()] if failed else "ok")
"""
I386_GETPID_AND_UNSHARE = """
#include <stdio.h>
int main(void) { int r = 20; __asm__ volatile("int $0x80" : "+a"(r)); puts(r > 0 ? "ok" : "refused");
                 r = 310; __asm__ volatile("int $0x80" : "+a"(r) : "b"(0x10000000)); puts(r ? "refused" : "ok"); }
"""
REFUSALS = {"EPERM", "ENOSYS", "EAFNOSUPPORT"}


def outcomes(user, launcher, calls):
    return dict(zip(calls, user.run(*launcher, "python3", "-c", CALL, *calls, check=True).stdout.split()))


def inside(user, *calls):
    return outcomes(user, ["hedgerow", "run", "--"], calls)


def test_ordinary_and_unknown_calls(user):
    assert inside(user, "getpid", "socket 2 1", "1000") == {"getpid": "ok", "socket 2 1": "ok", "1000": "ENOSYS"}


def test_calls_that_a_filter_cannot_inspect_are_refused(user):
    assert outcomes(user, [], ["clone3"]) == {"clone3": "EINVAL"}
    # libc falls back to clone only after ENOSYS.
    assert inside(user, "clone3") == {"clone3": "ENOSYS"}
    assert set(inside(user, "io_uring_setup", "io_uring_enter -1", "io_uring_register -1").values()) <= REFUSALS


def test_both_mount_interfaces_are_refused(user):
    # With these arguments, the kernel's own answer to one who may mount is never a refusal.
    calls = ["mount", "umount2", "pivot_root", "open_tree -1", "move_mount -1", "fsopen", "fspick -1",
             "fsconfig -1", "fsmount -1", "mount_setattr -1"]
    assert not set(outcomes(user, ["unshare", "--map-root-user", "--mount"], calls).values()) & REFUSALS
    assert set(inside(user, *calls).values()) <= REFUSALS


def test_new_namespaces_and_kernel_side_doors_are_refused(user):
    calls = ["unshare 0x10000000", "setns -1", "keyctl 0 -2", "add_key", "bpf -1", "open_by_handle_at -1",
             "perf_event_open", "userfaultfd 1", "clone 0x10010000"]
    assert outcomes(user, [], calls[:1]) == {calls[0]: "ok"}
    assert {call: how for call, how in inside(user, *calls).items() if how not in REFUSALS} == {}


def test_vsock_is_refused_whatever_the_high_bits(user):
    assert set(inside(user, "socket 40 1", "socket 0x100000028 1").values()) <= REFUSALS


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has these other ABIs")
def test_other_abis_are_filtered_or_refused(user):
    user.run("cc", "-o", "i386", user.write("i386.c", I386_GETPID_AND_UNSHARE), check=True)
    control = user.run("./i386")
    if control.returncode < 0:
        pytest.skip("this kernel has no i386 system calls")
    assert control.stdout.split() == ["ok", "ok"]
    result = user.hedgerow("run", "--", "./i386")
    assert result.returncode == 159 or result.stdout.split()[1] == "refused"
    x32 = user.hedgerow("run", "--", "python3", "-c", CALL, f"{0x40000000 + 272} 0x10000000")
    assert x32.returncode == 159 or x32.stdout.strip() in REFUSALS
