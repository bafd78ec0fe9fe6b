"""What the tests of checkpoints and reviews share."""
import os
import re
import stat

from .files import GIT, make_repository, on_host

GIT_STATE = ("git for-each-ref; git symbolic-ref HEAD; git stash list; git ls-files -s; git status --porcelain; "
             "git fsck --no-dangling 2>&1")


def make_project(user):
    """History, a stash, staged, untracked and ignored files, modes, a link and an empty folder."""
    user.write(".gitignore", ".env\nnode_modules/\n")
    user.write("src/long", "".join(f"line {number}\n" for number in range(20)))
    user.write("src/tool", "#!/bin/sh\n", 0o755)
    make_repository(user)
    on_host(user, "git tag -am one v1; git branch side; git pack-refs --all; echo stashed >> README; git stash -q; "
            "echo staged > staged; git add staged; echo loose > untracked; ln -s src/tool link; mkdir -m 750 empty")
    user.write(".env", "SECRET=1\n", 0o600)


def files(folder):
    """Each path outside git's folders, with its mode and content."""
    found = {}
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(top, name) for name in folders + names):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, folder)] = oct(mode), content
    return found


def state(user, cwd="."):
    return files(user.path(cwd)), on_host(user, GIT_STATE, cwd=cwd)


def run(user, mode, script, *flags, **options):
    """The run, which must succeed. Its `id` is None if it changed nothing."""
    result = user.sandbox(f"set -e; {script}", f"--changes={mode}", *flags, env=GIT, check=True, **options)
    found = re.search(r"hedgerow: (?:run|review) (\w{12}): ", result.stderr)
    result.id = found and found[1]
    return result


def records(user):
    data = user.path("/var/lib/hedgerow" if user.uid == 0 else "~/.local/share/hedgerow")
    return sorted(path.parent for path in data.glob("changes/*/*/run"))
