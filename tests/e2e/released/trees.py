"""Folders as JSON, since git keeps no owners, modes, extended attributes, whiteouts or empty folders."""
import json
import os
import stat
from pathlib import Path


def describe(path):
    about = path.lstat()
    entry = {"mode": f"{about.st_mode:o}", "owner": [about.st_uid, about.st_gid]}
    if path.is_symlink():
        return entry | {"target": os.readlink(path)}
    if names := os.listxattr(path):
        entry["xattrs"] = {name: os.getxattr(path, name).decode("latin-1") for name in names}
    if path.is_file():
        content = path.read_bytes()
        entry |= {"text": content.decode("latin-1")} if any(content) or len(content) < 9 else {"zeros": len(content)}
    return entry


def save(file, folder):
    lines = [f"{json.dumps(str(path))}: {json.dumps(describe(path))}" for path in sorted([folder, *folder.rglob("*")])]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def restore(file, user):
    for name, entry in json.loads(file.read_text()).items():
        path, mode = Path(name), int(entry["mode"], 8)
        if not path.parent.exists():
            user.mkdir(path.parent)
        if stat.S_ISDIR(mode):
            path.mkdir(exist_ok=True)
        elif stat.S_ISLNK(mode):
            path.symlink_to(entry["target"])
        elif stat.S_ISREG(mode):
            path.write_bytes(entry.get("text", "").encode("latin-1") + bytes(entry.get("zeros", 0)))
        else:
            os.mknod(path, mode)
        os.lchown(path, *entry["owner"])
        if not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode))
        for key, value in entry.get("xattrs", {}).items():
            os.setxattr(path, key, value.encode("latin-1"))


def add_programs(user):
    """The recorded image holds no program. Returns the flag that mounts some."""
    busybox = user.write("~/programs/busybox", Path("/bin/busybox").read_bytes(), 0o755)
    for name in ("sh", "cat", "ls", "rm", "wget"):
        (busybox.parent / name).symlink_to("busybox")
    return f"--volume={busybox.parent}:/bin:ro"
