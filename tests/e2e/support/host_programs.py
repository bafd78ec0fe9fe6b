"""An image layer that holds hedgerow and some of this machine's programs, with their libraries."""
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from testhost import PREFIX
from testhost.images import file, tar
from testhost.layout import SYSTEM_PATH


@functools.cache
def layer_with(*programs, hedgerow=True):
    """PROGRAMS are names or absolute paths. hedgerow goes under /usr/local."""
    files = {path: path for path in (Path(shutil.which(name, path=SYSTEM_PATH)) for name in programs)}
    for folder in ("bin", "libexec") if hedgerow else ():
        files |= {"/usr/local" / path.relative_to(PREFIX): path
                  for path in (PREFIX / folder).rglob("*") if path.is_file() and not path.is_symlink()}
    needed = subprocess.run(["ldd", *files.values()], stdout=subprocess.PIPE, text=True).stdout
    files |= {Path(name): Path(name) for name in re.findall(r"(/\S+) \(0x", needed)}
    return tar(*(file(os.fspath(inside)[1:], source.read_bytes(), mode=0o755) for inside, source in files.items()))
