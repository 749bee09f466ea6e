"""A Debian image, made of this machine's own packages, in which apt installs one more."""

import functools
import hashlib
import http.server
import tarfile

import pytest

from debian import image_of
from images import file, folder, tar, write

PACKAGES = ["apt", "base-passwd", "coreutils", "dash", "diffutils", "dpkg", "libc-bin", "tar"]
CONTROL = "Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: greets\n"


@pytest.fixture(scope="module")
def debian(scratch):
    state = [file("var/lib/dpkg/status"), folder("var/lib/dpkg/info"), folder("var/lib/dpkg/updates"),
             folder("etc/apt/apt.conf.d"), folder("etc/apt/preferences.d"), folder("etc/dpkg/dpkg.cfg.d")]
    return image_of(PACKAGES, state, Cmd=["sh"]).layout(scratch / "debian")


def package():
    """With files of others, a read-only one, a setgid program, and a script that hands a folder over."""
    postinst = "#!/bin/sh -e\nmkdir /var/lib/greeter\nchown _apt:staff /var/lib/greeter\n"
    members = {
        "debian-binary": b"2.0\n",
        "control.tar": tar([file("./control", CONTROL), file("./postinst", postinst, 0o755)],
                           tarfile.GNU_FORMAT),
        "data.tar": tar([file("./usr/bin/greet", "#!/bin/sh\necho hello\n", 0o755, uid=5, gid=60),
                         file("./etc/greeting", "hello\n", 0o440),
                         file("./usr/bin/score", "#!/bin/sh\n", 0o2755, gid=60)], tarfile.GNU_FORMAT),
    }
    return b"!<arch>\n" + b"".join(f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode() + data
                                   for name, data in members.items())


def test_apt_installs_a_package_and_the_tasks_changes_come_home(user, debian, local_site):
    deb = package()
    index = f"{CONTROL}Filename: g.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    write(user.folder / "served/g.deb", deb)
    write(user.folder / "served/Packages", index.encode())
    local_site.RequestHandlerClass = functools.partial(http.server.SimpleHTTPRequestHandler,
                                                       directory=user.folder / "served")
    host = f"packages.test:{local_site.port}"
    result = user.task(f"echo 'deb [trusted=yes] http://{host} /' >/etc/apt/sources.list; apt-get update; "
                       "apt-get install -y greeter; dpkg -s greeter; greet >greeting; "
                       "cp /etc/debian_version .",
                       "--name", "t", "--image", debian, "--user", "0", "--writable-root", "--allow", host,
                       "--add-host", "packages.test:127.0.0.1")
    assert "Status: install ok installed" in result.stdout
    assert user.git("show", "cordon/t:greeting") == "hello"
    assert user.git("show", "cordon/t:debian_version") == Path("/etc/debian_version").read_text().strip()
    user.task("test ! -e /usr/bin/greet", "--image", debian)
