"""The Debian package, `make install` from a clone, and the cross build."""

import json
import re
import shutil
import struct
import subprocess

import pytest

from conftest import PROJECT

PROFILE = "/etc/apparmor.d/cordon.usr.bin.cordon"
AUDIT_ARCH_X86_64, AUDIT_ARCH_AARCH64 = 0xC000003E, 0xC00000B7


def output(*words):
    return subprocess.run(words, cwd=PROJECT, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def assert_work_comes_home(system, user, cordon):
    system.run_task(user, cordon)
    assert system.sh("cd repo; test ! -e work; git show cordon/first:work", user) == "done"
    record = json.loads(system.sh(f"{cordon} audit --json --kind sandbox_probe --task first", user))
    assert (record["fs_confinement"], record["egress_policy"], record["action"]) == ("held", "held", "run")
    assert output("git", "rev-parse", "HEAD").startswith(record["runner"].split("+")[1])


@pytest.fixture(scope="module")
def bare(copy_of, package):
    system = copy_of("bare")
    system.install(package)
    return system


@pytest.fixture(scope="module")
def builder(copy_of):
    system = copy_of("builder")
    output("git", "-c", f"safe.directory={PROJECT}", "bundle", "create", "--quiet",
           system.top / "tmp/bundle", "HEAD")
    system.sh("git clone -q --bare /tmp/bundle cordon.git", "tester")
    return system


@pytest.fixture(scope="module")
def from_a_clone(builder):
    builder.sh("apt-get update -qq; apt-get install -qq libssl-dev libarchive-dev", online=True)
    builder.sh("install -d -o tester /opt/cordon")
    builder.sh("git clone -q file://$HOME/cordon.git clone; "
               "make -s -C clone -j$(nproc) install PREFIX=/opt/cordon; rm -rf clone", "tester")
    return builder


@pytest.fixture(scope="module")
def crossed(builder):
    """The arm64 package, unpacked in ~/arm64."""
    builder.sh("git clone -q cordon.git cross; cd cross; "
               "dpkg-buildpackage --no-sign --build=any --host-arch arm64 --build-profiles=cross; "
               "dpkg-deb -x ../cordon_*_arm64.deb ../arm64", "tester")
    return builder


def test_lintian_misses_only_a_copyright_notice(package):
    found = output("lintian", "--allow-root", *package.parent.glob("*.changes"))
    assert found == "W: cordon: copyright-without-copyright-notice"


def test_the_package_has_the_version_of_the_program(bare):
    assert bare.sh("cordon --version").startswith(bare.sh("dpkg-query -W -f 'cordon ${Version}+' cordon"))


@pytest.mark.parametrize("user", ["tester", "root"])
def test_work_comes_home_from_the_package(bare, user):
    assert_work_comes_home(bare, user, "cordon")


def test_the_package_has_the_programs_that_cordon_starts(bare):
    bare.sh("apt-get install -qq $(dpkg-query -W -f '${Recommends}' cordon)", online=True)
    bare.sh("mkdir -p helpers/tree/bin; cd helpers; cp /usr/bin/cordon-probe tree/bin; "
            "printf '[secret TOKEN]\\nhost = api.example.com\\n' >policy.ini; "
            "TOKEN=worthless cordon run --no-workspace --policy policy.ini --secret TOKEN -- true; "
            "cordon run --no-workspace --image ./tree -- /bin/cordon-probe --help", "tester")


@pytest.mark.parametrize("user", ["tester", "root"])
def test_work_comes_home_once_the_clone_is_gone(from_a_clone, user):
    assert_work_comes_home(from_a_clone, user, "/opt/cordon/bin/cordon")


def test_man_finds_the_pages_and_has_no_warning(workstation):
    for page, text in {"cordon": "--allow-private HOST[:PORT]", "cordon-probe": "--writable PATH",
                       "5 cordon.ini": "from-env = VARIABLE"}.items():
        assert text in workstation.sh(f"man {page}")
        assert workstation.sh(f"LANG=C.UTF-8 man --warnings {page} >/dev/null") == ""


def test_systemd_accepts_the_units_and_none_is_enabled(workstation):
    for manager in ("system", "user"):
        assert workstation.sh(f"XDG_RUNTIME_DIR=/run systemd-analyze --{manager} verify "
                              f"/usr/lib/systemd/{manager}/cordon-reap.*") == ""
    for scope in ("system", "global"):
        assert workstation.sh(f"systemctl --{scope} is-enabled cordon-reap.timer", status=1) == "disabled"


def test_only_an_apparmor_that_can_parse_the_profile_gets_it(workstation):
    names = workstation.sh("apparmor_parser --names /etc/apparmor.d").splitlines()
    assert ("cordon.usr.bin.cordon-walls" in names) == (workstation.name == "trixie")
    compile_it = "apparmor_parser --skip-kernel-load --skip-cache /usr/share/cordon/apparmor-profile"
    workstation.sh(compile_it, status=0 if workstation.name == "trixie" else 1)


def test_the_profile_follows_apparmor_in_and_a_purge_leaves_nothing(workstation, package):
    if workstation.name == "trixie":
        workstation.sh(f"dpkg --purge apparmor cordon; test ! -L {PROFILE}")
        workstation.install(package)
        workstation.sh(f"test ! -L {PROFILE}; DEBIAN_FRONTEND=noninteractive apt-get install -qq apparmor; "
                       f"test -e {PROFILE}", online=True)
    workstation.sh("dpkg --purge cordon")
    assert workstation.sh("find /etc /usr /var/lib/systemd -name '*cordon*'") == ""
    workstation.install(package)


def test_the_arm64_programs_have_the_filters_for_arm64(crossed):
    def checks_for(architecture, program):
        """A filter starts by loading the architecture and comparing it."""
        start = re.escape(struct.pack("<HBBIH", 0x20, 0, 0, 4, 0x15))
        return len(re.findall(start + b".." + re.escape(struct.pack("<I", architecture)), program, re.DOTALL))

    filters = len(re.findall(r"^\tFILTER_(?!COUNT)", (PROJECT / "seccomp/filter.h").read_text(), re.M))
    for name in ("cordon-broker", "cordon-proxy", "cordon-resolver", "cordon-unpack", "cordon-walls"):
        program = (crossed.top / "home/tester/arm64/usr/bin" / name).read_bytes()
        assert checks_for(AUDIT_ARCH_AARCH64, program) == filters
        assert checks_for(AUDIT_ARCH_X86_64, program) == 0


def test_the_arm64_package_has_the_same_manuals_and_completions(crossed, package):
    shutil.copy(package, crossed.top / "tmp/native.deb")
    crossed.sh("dpkg-deb -x /tmp/native.deb native; diff -r native/usr/share arm64/usr/share", "tester")


def test_under_qemu_arm64_reads_a_policy_and_refuses_to_launch(crossed):
    cordon = "CORDON_STATE_DIR=~/emulated qemu-aarch64 ~/arm64/usr/bin/cordon"
    assert "refused" in crossed.sh(f"{cordon} why --allow a.example b.example", "tester")
    assert "allowed" in crossed.sh(f"{cordon} why --allow a.example a.example", "tester")
    assert "--canary" in crossed.sh("qemu-aarch64 arm64/usr/bin/cordon-probe --help", "tester")
    said = crossed.sh(f"{cordon} run --no-workspace -- echo started", "tester", status=125)
    assert "Exec format error" in said and "started" not in said
