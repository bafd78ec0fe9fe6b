"""The default seccomp filter. Arguments are harmless or invalid: only the kind of error is looked at."""
import ctypes
import os
import platform

import pytest
from support.files import policy
from testhost.images import busybox

CALL = """
import ctypes, errno, sys
libc, number = ctypes.CDLL(None, use_errno=True), ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
for call in sys.argv[1:]:
    name, *given = call.split()
    words = [int(name) if name.isdigit() else number(name.encode()), *(int(word, 0) for word in given), *[0] * 6]
    failed = libc.syscall(*map(ctypes.c_long, words[:7])) < 0
    print(errno.errorcode[ctypes.get_errno()] if failed else "ok")
"""
# As CALL, with the numbers of i386.
CALL_I386 = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **calls) {
    while (*++calls) {
        unsigned long w[5] = { 0 };
        sscanf(*calls, "%li %li %li %li %li", w, w + 1, w + 2, w + 3, w + 4);
        puts(syscall(w[0], w[1], w[2], w[3], w[4], 0, 0) < 0 ? strerrorname_np(errno) : "ok");
    }
}
"""
ORDINARY = r"""
#include <dirent.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
static void caught(int number) { puts("caught"); }
static void *work(void *file) { return (void *)(long)(fseeko(file, 5LL << 30, SEEK_SET) || fputs("x", file) < 0); }
int main(void) {
    FILE *file = fopen("big", "w");
    pthread_t thread; void *failed; struct stat about; struct statvfs disk;
    signal(SIGUSR1, caught); raise(SIGUSR1);
    if (pthread_create(&thread, NULL, work, file) || pthread_join(thread, &failed) || failed || fclose(file) ||
        stat("big", &about) || statvfs(".", &disk) || truncate("big", 0) || !readdir(opendir(".")) || usleep(1) ||
        select(0, NULL, NULL, NULL, &(struct timeval){ 0 }) || shmctl(shmget(IPC_PRIVATE, 1, 0600), IPC_RMID, NULL))
        return perror("failed"), 1;
    printf("%lld %s %d\n", (long long)about.st_size, getpwuid(getuid())->pw_name, WEXITSTATUS(system("exit 3")));
}
"""
X32_GETPID = str(0x40000000 + 39)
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


def test_refusals_have_the_errors_that_programs_expect(user):
    calls = ["unshare 0x20000", "unshare 0x40000000", "settimeofday", "swapoff", "socket 14 1", "socket 45 1"]
    assert list(inside(user, *calls).values()) == ["EPERM"] * 4 + ["EAFNOSUPPORT"] * 2
    harmless = ["adjtimex", "kcmp", "pidfd_getfd -1", "personality 0x200000"]
    assert inside(user, *harmless) == outcomes(user, [], harmless)


def build_i386(user, source):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has this other ABI")
    user.run("cc", "-m32", "-D_FILE_OFFSET_BITS=64", "-o", "i386", user.write("i386.c", source), check=True)
    if user.run("sh", "-c", "./i386").returncode == 126:
        pytest.skip("this kernel runs no i386 programs")


def test_a_32_bit_program_works(anyone):
    build_i386(anyone, ORDINARY)
    assert anyone.sandbox("./i386").stdout == anyone.run("./i386").stdout == f"caught\n{5 << 30 | 1} {anyone.name} 3\n"


def test_32_bit_calls_are_filtered_as_the_others(anyone):
    build_i386(anyone, CALL_I386)
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name_arch
    direct = {"socket": 359, "socketpair": 360}

    def in_i386(call):
        name, _, rest = call.partition(" ")
        return f"{direct.get(name) or number(0x40000003, name.replace('fchown', 'fchown32').encode())} {rest}"

    calls = ["getpid", "socket 2 1", "socket 40 1", "socket 38 5", "socketpair 30 1", "unshare 0x10000000", "mount",
             "clone 0x10010000", "clone3", "io_uring_setup", "bpf -1", "keyctl 0 -2", "ioctl -1 0x5412",
             "ioctl -1 0x5413", "fchmod -1 0x800", "fchown -1 7 -1", "fchown -1 -1 7", "fchown -1 -1 -1"]
    assert anyone.hedgerow("run", "--", "./i386", *map(in_i386, calls)).stdout.split() == \
        list(inside(anyone, *calls).values())
    socketcalls = ["102 1", "102 8"]
    assert anyone.run("./i386", *socketcalls).stdout.split() == ["EFAULT"] * 2
    assert anyone.hedgerow("run", "--", "./i386", *socketcalls).stdout.split() == ["EPERM"] * 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has this other ABI")
def test_a_command_that_the_filter_kills_gets_a_line_whose_remedies_work(user):
    source = f"#include <unistd.h>\nint main(void) {{ syscall({X32_GETPID}); }}"
    user.run("cc", "-static", "-o", "x32", user.write("x32.c", source), check=True)
    ways = [(["--", "./x32"], policy(user, trusted_commands=[["./x32"]])),
            (["--rm", "-v", ".:/w", busybox(user), "/w/x32"], ["--security-opt", "seccomp=unconfined"])]
    for words, remedy in ways:
        result = user.hedgerow("run", *words)
        assert result.returncode == 159 and result.stderr.count("\n") == 1 and "seccomp filter" in result.stderr
        assert user.hedgerow("run", *remedy, *words).returncode == 0


OWNERS = {
    "fakeroot tar xf ../theirs.tar": True,
    "tar xf ../theirs.tar": True,
    "cp -p /etc/passwd . && cp -a ../shared .": True,
    "rsync -a /etc/passwd ../shared .": True,
    "touch f && chown $(id -u):$(id -g) f && chown -h $(id -u) f && chgrp $(id -g) f": True,
    "fakeroot install -o 7 -g 8 /etc/passwd f": True,
    "tar --same-owner -xf ../theirs.tar": False,
    "install -o 7 /etc/passwd f": False,
    "install -g 8 /etc/passwd f": False,
}


def test_owners_that_have_no_id_inside_give_the_result_that_they_give_outside(anyone):
    os.chown(anyone.write("shared", "x"), -1, 2000)
    anyone.run("tar", "cf", "theirs.tar", "--owner=:7", "--group=:8", "shared", check=True)
    script = "".join(f'mkdir "$0{number}"; (cd "$0{number}" && {command}) 2>&1; echo "status $?"\n'
                     for number, command in enumerate(OWNERS))
    outside = anyone.run("sh", "-c", script, "out", extra_groups=[2000]).stdout
    assert [line == "status 0" for line in outside.splitlines() if line.startswith("status")] == \
        [works or anyone.uid == 0 for works in OWNERS.values()]
    assert anyone.hedgerow("run", "--", "sh", "-c", script, "in", extra_groups=[2000]).stdout == outside


def test_an_inner_namespace_may_chown_to_its_own_ids(user):
    user.sandbox("touch f; unshare -r chown 0:0 f", "--nested", check=True)
    user.sandbox("fakeroot chown 7 f", "--nested", "-e", "FAKEROOTDONTTRYCHOWN=1", check=True)
