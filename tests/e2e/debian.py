"""Images made of this machine's own Debian packages."""

import os
import re
import subprocess
from pathlib import Path

from images import Image, file, folder, symlink

LEFT_OUT = re.compile(r"/usr/share/(doc|info|locale|man)/|/etc/apt/")


def output_of(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout


def copy_of(path):
    """Under its real folder's name, as /bin and its like are links."""
    name = str(path.parent.resolve() / path.name)[1:]
    if path.is_symlink():
        return symlink(name, os.readlink(path))
    return folder(name) if path.is_dir() else file(name, path.read_bytes(), path.stat().st_mode & 0o777)


def image_of(packages, files, **config):
    """With the libraries that their programs need, the usual accounts, and `files`."""
    listed = output_of("dpkg-query", "-L", *packages).splitlines()
    paths = {Path(line) for line in listed if line.startswith("/") and not LEFT_OUT.match(line)}
    programs = [path for path in paths if path.is_file() and os.access(path, os.X_OK)]
    libraries = set(map(Path, re.findall(r"(/\S+) \(0x", output_of("ldd", *programs))))
    paths |= libraries | {path.resolve() for path in libraries} | {Path("/etc/debian_version")}
    paths |= {path for path in Path("/").glob("lib*") if path.is_symlink()}
    copies = [copy_of(path) for path in sorted(paths) if path.name and os.access(path, os.R_OK)]
    accounts = [file(f"etc/{name}", Path(f"/usr/share/base-passwd/{name}.master").read_text())
                for name in ("passwd", "group")]
    return Image(copies, [*accounts, folder("root"), folder("tmp"), *files], compression=None, **config)
