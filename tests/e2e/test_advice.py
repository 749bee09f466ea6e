"""A run that fails names what of the sandbox may be the cause, and any other stays quiet."""

import platform

import pytest

POSSIBLY = "a possible cause"
RING = "long syscall(long, ...); int main(void) { char p[120] = {0}; return syscall(425, 4, p) < 0; }"
EXIT_32 = ".globl _start\n_start: mov $1,%eax; mov $0,%ebx; int $0x80\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it takes a 32-bit ABI")
def test_a_program_that_the_filter_ends_is_named_at_any_depth(ordinary):
    ordinary.write(ordinary.home / "tool.s", EXIT_32)
    ordinary.sh("cd; as --32 tool.s -o tool.o; ld -m elf_i386 tool.o -o tool")
    if ordinary.call(["sh", "-c", "~/tool"], status=None).returncode:
        pytest.skip("the kernel runs no 32-bit program")
    ordinary.write(ordinary.repo / "Makefile", "all:\n\t@~/tool\n")
    for script, status in [("exec ~/tool", 159), ("make", 2)]:
        assert "32-bit" in ordinary.task(script, "--in-place", "--ro", "~/tool", status=status).stderr
    assert "32-bit" not in ordinary.task("make || :", "--in-place", "--ro", "~/tool").stderr


def test_a_silent_programs_refused_call_is_named(user):
    user.write(user.repo / "Makefile", "all:\n\t@sh check.sh\n")
    user.write(user.repo / "check.sh", "./ring\n")
    user.sh(f"echo '{RING}' | cc -xc - -o ring; git add .; git commit -qm ring")
    assert "refuses io_uring" in user.cordon("run", "--rm", "./ring", status=1).stderr
    assert "refuses io_uring" in user.cordon("run", "--in-place", "make", status=2).stderr
    assert POSSIBLY not in user.task("./ring || :").stderr


def test_a_refusal_that_the_command_reports_is_named_with_its_option(ordinary):
    said = ordinary.task("seq 9000 >&2; unshare -U true || seq 90000; exit 1", status=1).stderr
    assert said.count(POSSIBLY) == 1 and "--allow-user-namespaces" in said
    said = ordinary.task("unshare -Um true", "--allow-user-namespaces", status=1).stderr
    assert "refuses mount, UTS" in said and "--allow-user-namespaces" not in said
    ordinary.start("echo ready; read line", "--name", "t")
    assert "refuses new namespaces" in ordinary.cordon("exec", "t", "unshare", "-U", "true", status=1).stderr


def test_an_ordinary_failure_gets_no_advice(ordinary):
    script = ("echo 'amount of /srv/mount: Operation not permitted'; echo mount; mkfifo fifo; cat ./file; "
              "ls ./fifo; node -e 'require(`fs`).promises.readFile(`missing`)'")
    assert POSSIBLY not in ordinary.task(script, "--in-place", status=1).stderr


def test_a_dependency_outside_the_checkout_is_suggested_and_never_shared(ordinary):
    manifests = {"go.mod": "\ufeffreplace a.test/a => ../go // b\r\n// replace c => ../unused\r\n",
                 "crates/a/Cargo.toml": 'a = { path = "../../../rust" }',
                 "package.json": '{"a": "file:../js", "b": "link:../home/.config/app", "c": "../home"}',
                 "pyproject.toml": f'dependencies = ["a @ file://{ordinary.folder}/python", "../data"]'}
    for name, text in manifests.items():
        ordinary.write(ordinary.repo / name, text)
    for name in ["go/go.mod", "unused/go.mod", "rust/Cargo.toml", "js/package.json", "python/setup.py",
                 "home/.config/app/package.json", "home/package.json", "data/notes"]:
        ordinary.write(ordinary.folder / name, "")
    policy = ordinary.cordon("init", "--print").stdout.splitlines()
    assert [line.split()[3] for line in policy if "ro = .." in line and line.startswith("# ")] == [
        "../go", "../js", "../python", "../rust"]
    said = ordinary.task("cat ../go/go.mod", "--ro", "../js", status=1).stderr
    assert f"go.mod names ../go, which the task cannot see; --ro {ordinary.folder}/go " in said
    assert said.count(POSSIBLY) == 3 and POSSIBLY not in ordinary.task("true").stderr
