"""A user whose `docker` and `podman` are hedgerow, and what every client of theirs should find."""
from testhost import PREFIX

ENGINES = PREFIX / "libexec/hedgerow/bin"
# For bash, which has a client of its own. It prints "reached" and then "refused".
TRY_HOSTS = ("for host in ok.test no.test; do (exec 3<>/dev/tcp/$host/80 && printf 'GET / HTTP/1.1\\r\\nHost: %s\\r\\n"
             "\\r\\n' $host >&3 && read -r line <&3) 2>/dev/null && echo reached || echo refused; done")


def out(user, *argv, **options):
    return user.hedgerow(*argv, check=True, **options).stdout


def owned(user, name):
    about = user.path(name).stat()
    return (about.st_uid, about.st_gid) == (user.uid, user.gid)


def nothing_is_left(user):
    store = user.path("~/.local/share/hedgerow")
    return user.hedgerow("ps", "-aq", check=True).stdout == "" and not [*store.glob("containers/*/"),
                                                                        *store.glob("volumes/*/")]
