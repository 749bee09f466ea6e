"""The command's process: arguments, statuses, streams, signals, identity and lifetime."""

import os
import random
import shutil
import signal
import subprocess
import threading
import time

import pytest

from harness import WAIT, descendants, is_alive, wait_until

FAULTY = """
#include <pthread.h>
#include <stdlib.h>
static void *work(void *text) { char *bytes = malloc(8); bytes[atoi(text)] = 1; return NULL; }
int main(int count, char **words)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work, words[1]) || pthread_join(thread, NULL);
}
"""
# A module with a memory and a function that reads it. A read past the end is caught as a signal.
WASM = """
const code = Buffer.from('0061736d0100000001060160017f017f03020100050301000107050101660000'
                         + '0a0901070020002802000b', 'hex');
const read = new WebAssembly.Instance(new WebAssembly.Module(code)).exports.f;
try { console.log(read(0)); read(1 << 20); } catch (error) { console.log(error.message); }
"""


def test_arguments_pass_untouched(user):
    words = ["", "a b", "'\"", "$HOME", "*", "--name", "\n", "\udcff"]
    result = user.cordon("run", "--in-place", "printf", "[%s]", *words)
    assert result.stdout == "".join(f"[{word}]" for word in words)
    assert result.stderr == ""


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_status_is_the_commands_own(user, script, status):
    user.task(script, status=status)
    assert user.audit("exit")[0]["status"] == status


def test_a_missing_command_is_127_and_an_unrunnable_one_126(user):
    closed = user.mkdir(user.folder / "closed")
    closed.chmod(0)
    path = {"PATH": f"{closed}:{user.env['PATH']}"}
    missing = user.cordon("run", "--in-place", "no-such\033command", status=127, env=path)
    assert "no-such\\x1bcommand: command not found" in missing.stderr
    assert "Permission denied" in user.cordon("run", "--in-place", "./file", status=126).stderr


def test_the_environment_is_built_from_nothing(user):
    user.write(user.folder / "vars", "FROM_FILE='x y'\nOVERRIDDEN=1\n")
    result = user.cordon(
        "run", "--in-place", "-e", "PASSED", "-e", "UNSET", "--env-file", user.folder / "vars",
        "--env", "OVERRIDDEN=2", "env",
        env={"SECRET": "s", "PASSED": "p", "TZ": "UTC", "LC_TIME": "C", "LC_SECRET": "s",
             "https_proxy": "http://user:password@company.test"})
    inside = dict(line.split("=", 1) for line in result.stdout.splitlines())
    assert set(inside) == {
        "PATH", "HOME", "USER", "LANG", "LC_TIME", "TZ", "CORDON_RUN_ID", "GIT_CONFIG_SYSTEM", "PASSED",
        "FROM_FILE", "FAKEROOTDONTTRYCHOWN",
        "OVERRIDDEN", "http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY",
        "NO_PROXY"}
    assert (inside["PASSED"], inside["FROM_FILE"], inside["OVERRIDDEN"]) == ("p", "x y", "2")
    assert inside["https_proxy"].startswith("http://127.0.0.1:")
    assert inside["CORDON_RUN_ID"] == user.audit("sandbox_probe")[0]["run_id"]


def test_the_task_has_its_own_namespaces_and_no_privilege(user):
    kinds = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]
    lines = user.task(f"cd /proc/self/ns; readlink {' '.join(kinds)}; cat /proc/self/status",
                      "--in-place").stdout.splitlines()
    for kind, inner in zip(kinds, lines):
        assert inner.startswith(kind) and inner != os.readlink(f"/proc/self/ns/{kind}")
    status = {key: value.strip() for key, value in (line.split(":", 1) for line in lines[7:])}
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "0" not in status["Uid"].split()
    assert "not permitted" in user.task("unshare -U true", "--in-place", status=1).stderr


def test_the_user_has_an_account_inside(user):
    name, variable, home = user.task("whoami; echo $USER; getent passwd $USER | cut -d: -f6",
                                     "--in-place").stdout.split()
    assert (name, home) == (variable, str(user.home))


def test_init_keeps_the_callers_secrets(user):
    result = user.task("for part in environ mem fd/3; do head -c1 /proc/1/$part && exit 1; done; "
                       "kill -KILL 1; kill -TERM 1; echo alive", "--in-place")
    assert result.stdout == "alive\n"
    assert result.stderr.count("Permission denied") == 3


def test_only_three_descriptors_exist_inside(user):
    with open(user.repo / "file") as extra:
        result = user.cordon("run", "--in-place", "ls", "/proc/self/fd", pass_fds=[extra.fileno()])
    assert result.stdout.split() == ["0", "1", "2", "3"]  # The fourth is ls's own.


def test_a_host_file_as_a_stream_cannot_be_reopened_or_truncated(user):
    source = user.write(user.home / "in", "input\n")
    sink = user.write(user.home / "out", "kept\n")
    with open(source) as stdin, open(sink, "a") as stdout:
        user.task("head -n1 >/dev/stdout; echo junk >/proc/self/fd/0; : >/proc/self/fd/1; "
                  "test -p /dev/stdin -a -p /dev/stdout", "--in-place", stdin=stdin, stdout=stdout)
    assert (source.read_text(), sink.read_text()) == ("input\n", "kept\ninput\n")


def test_output_and_errors_keep_their_order_when_they_are_one_file(user):
    result = user.task("for i in $(seq 200); do echo $i; echo $i >&2; done", "--in-place",
                       stderr=subprocess.STDOUT)
    assert result.stdout.split() == [str(i) for i in range(1, 201) for _ in range(2)]


def test_much_data_passes_through_whole(user):
    data = random.Random(1).randbytes(4 << 20).hex()
    assert user.cordon("run", "--in-place", "cat", feed=data).stdout == data


def test_unread_input_is_left_for_the_next_reader(user):
    assert user.sh("seq 3 >../list; while read n; do cordon run --in-place echo $n; done <../list"
                   ).split() == ["1", "2", "3"]


def test_a_reader_that_leaves_ends_the_writer(user):
    assert user.sh("{ cordon run --in-place yes || echo $? >../status; } | head -n1; cat ../status"
                   ).split() == ["y", "141"]


def test_lost_output_is_not_success(user):
    with open("/dev/full", "w") as full:
        result = user.task("echo x", "--in-place", stdout=full, status=125)
    assert "No space left" in result.stderr


def test_closed_streams_are_no_trouble(user):
    assert user.sh("cordon run --in-place -- sh -c 'cat; echo done' <&- 2>&-") == "done"


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP"])
def test_a_signal_to_cordon_runs_the_tasks_trap(user, name):
    process = user.start(f"trap 'echo trapped >note; exit 3' {name}; "
                         "sh -c 'echo ready; exec sleep 100'", "--name", "t")
    process.send_signal(signal.Signals[f"SIG{name}"])
    assert process.wait(WAIT) == 3
    assert user.git("show", "cordon/t:note") == "trapped"


def test_a_task_that_sigterm_ends_is_no_success(user):
    process = user.start("echo ready; sleep 100; true", "--in-place")
    process.terminate()
    assert process.wait(WAIT) == 143


def test_a_task_that_will_not_stop_is_killed_after_the_grace_time(user):
    stubborn = "trap '' TERM; echo ready; sleep 100"
    stopped = user.start(stubborn, "--in-place")
    blocked = user.start("echo ready; trap '' TERM; yes", "--in-place", "--timeout", "1s")
    began = time.monotonic()
    stopped.terminate()
    assert stopped.wait(WAIT) == 137
    assert time.monotonic() - began > 9
    # Nobody reads this one's output, and that does not hold up its deadline.
    assert blocked.wait(WAIT) == 124


def test_the_timeout_stops_the_task_and_keeps_its_work(user):
    result = user.task("echo half >work; sleep 100", "--name", "t", "--timeout", "2s", status=124)
    assert "stopped after 2s" in result.stderr
    assert user.git("show", "cordon/t:work") == "half"


def test_a_slow_reader_does_not_turn_success_into_a_timeout(user):
    assert user.sh("{ cordon run --in-place --timeout 2s head -c 100000 /dev/zero; echo $? >../status; } | "
                   "{ sleep 3; wc -c; }; cat ../status").split() == ["100000", "0"]


def test_a_daemonised_child_ends_with_the_command(user):
    process = user.start("setsid sleep 100 & echo ready; read line", "--in-place")
    family = descendants(process.pid)
    process.communicate("\n", timeout=WAIT)
    assert process.returncode == 0
    assert len(family) >= 4 and not any(map(is_alive, family))


def test_sigkill_of_the_launcher_leaves_no_process(user):
    process = user.start("setsid sleep 100 & echo ready; sleep 100", "--in-place")
    family = descendants(process.pid)
    process.kill()
    process.communicate(timeout=WAIT)
    assert len(family) >= 4
    wait_until(lambda: not any(map(is_alive, family)), "every process is gone")


def test_sigkill_at_any_moment_leaves_nothing_after_one_reap(user):
    moments = random.Random(2)
    for _ in range(25):
        process = user.popen(["cordon", "run", "--rm", "--", "sh", "-c", "setsid sleep 100 & wait"])
        time.sleep(moments.uniform(0, 0.1))
        process.send_signal(signal.SIGSTOP)
        family = descendants(process.pid)
        process.kill()
        process.communicate(timeout=WAIT)
        wait_until(lambda: not any(map(is_alive, family)), "every process is gone")
    # A folder with no journal yet is given a minute.
    for folder in user.state.glob("tasks/*"):
        os.utime(folder, (0, 0))
    user.cordon("reap")
    assert (user.folders(), user.refs()) == ([], ["refs/heads/main"])
    assert not list(user.repo.glob(".git/**/*.lock"))


def test_the_task_outlives_the_thread_that_started_cordon(user):
    started = []
    thread = threading.Thread(target=lambda: started.append(
        user.start("echo ready; read line; echo $line", "--in-place")))
    thread.start()
    thread.join()
    wait_until(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"), "it has exited")
    assert started[0].communicate("alive\n", timeout=WAIT)[0] == "alive\n"


def test_threads_pools_and_debuggers_work(user):
    user.python("import asyncio, multiprocessing, os, pty\n"
                "asyncio.run(asyncio.to_thread(print))\n"
                "assert multiprocessing.Pool(2).map(abs, [-1]) == [1]\n"
                "assert os.isatty(pty.openpty()[1])")
    assert "exit_group(0)" in user.cordon("run", "--in-place", "strace", "true").stderr


def test_address_sanitizer_finds_an_overflow_and_a_leak_in_a_thread(ordinary):
    ordinary.write(ordinary.repo / "faulty.c", FAULTY)
    result = ordinary.task("gcc -g -pthread -fsanitize=address faulty.c; "
                           "! ./a.out 8 2>&1 && ! ./a.out 0 2>&1", "--in-place")
    assert "heap-buffer-overflow" in result.stdout and "8 byte(s) leaked" in result.stdout


def test_gdb_stops_a_thread_at_a_breakpoint(user):
    user.write(user.repo / "faulty.c", FAULTY)
    result = user.task("gcc -g -pthread faulty.c; gdb -nx -batch -ex 'break work' -ex 'run 5' "
                       "-ex 'print (char *)text' -ex continue a.out", "--in-place")
    assert '"5"' in result.stdout and "exited normally" in result.stdout
    assert "randomization" not in result.stderr


def test_node_runs_webassembly_and_catches_its_traps(ordinary):
    path = f"{ordinary.env['PATH']}:{os.path.dirname(shutil.which('node'))}"
    result = ordinary.cordon("run", "--in-place", "node", "-e", WASM, env={"PATH": path})
    assert result.stdout == "0\nmemory access out of bounds\n"
