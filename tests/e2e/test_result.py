"""cordon run --result, and the example of a harness."""

import json
import os
import signal

import pytest

from harness import PROJECT, WAIT, wait_until

FIELDS = {"format", "name", "run_id", "status", "command_status", "started", "cause", "error", "verdicts",
          "details", "branch", "commit", "work", "output", "unsaved", "refused", "usage"}


def read(path):
    result = json.loads(path.read_text())
    assert result.keys() == FIELDS and result["format"] == 1
    return result


def ending(path):
    result = read(path)
    return result["status"], result["command_status"], result["started"], result["cause"]


def test_the_result_agrees_with_the_branch_and_the_log(user):
    path = user.home / "result"
    user.task("echo new >file; curl -s http://no.example:81 http://no.example:81; exit 123",
              "--result", path, "--name", "job", "--rm", status=123)
    result, [probe], [end] = read(path), user.audit("sandbox_probe"), user.audit("exit")
    assert ending(path) == (123, 123, True, "exited")
    assert (result["name"], result["run_id"], result["usage"]) == ("job", end["run_id"], end["usage"])
    assert (result["branch"], result["work"]) == ("cordon/job", "saved")
    assert result["commit"] == user.git("rev-parse", "cordon/job")
    assert result["verdicts"].items() <= probe.items() and result["verdicts"]["egress_policy"] == "held"
    [refusal] = result["refused"]
    assert "--allow no.example:81" in refusal.pop("advice")
    assert refusal.items() <= user.audit("egress")[0].items() and refusal["port"] == 81


@pytest.mark.parametrize("words, expected", [
    ("--result ~/result sh -c 'exit 125'", (125, 125, True, "exited")),
    ("--result=~/result --timeout 50ms sleep 60", (124, None, True, "timed_out")),
    ("--result ~/result", (125, None, False, "misuse")),
    ("--timeout soon --result ~/result true", (125, None, False, "misuse")),
    ("--alow a.example --result ~/result -- true", (125, None, False, "misuse")),
    ("--result ~/result --from nowhere true", (125, None, False, "launch_failed")),
    ("--result ~/result -d --from nowhere true", (125, None, False, "launch_failed")),
])
def test_each_ending_replaces_an_earlier_result(ordinary, words, expected):
    path = ordinary.write(ordinary.home / "result", "earlier")
    said = ordinary.call(["sh", "-c", f"cordon run {words}"], status=expected[0]).stderr
    assert ending(path) == expected
    assert expected[2] or read(path)["error"] in said


def test_a_breach_and_the_drain_behind_it_have_results(ordinary):
    path, data = ordinary.home / "result", ordinary.mkdir(ordinary.folder / "data")
    ordinary.task("true", "--result", path, "--probe-path", data, "--rw", data, status=123)
    assert ending(path) == (123, None, False, "drained")
    assert read(path)["verdicts"]["fs_confinement"] == "BREACHED"
    assert str(data) in read(path)["details"]["fs_confinement"]
    ordinary.task("true", "--result", path, status=123)
    assert ending(path) == (123, None, False, "drained") and read(path)["verdicts"] is None


def test_a_failed_resumption_does_not_tell_of_the_run_before(ordinary):
    path = ordinary.home / "result"
    ordinary.task("echo new >file", "--name", "job")
    ordinary.task("true", "--resume", "job", "--result", path, "--chdir", "/nowhere", status=125)
    assert ending(path) == (125, None, False, "launch_failed")


def test_a_detached_task_has_its_result_when_it_ends(user):
    path = user.write(user.home / "result", "earlier")
    user.task("exec sleep 60", "-d", "--name", "job", "--result", path)
    assert not path.exists()
    user.cordon("stop", "job")
    assert ending(path) == (143, 143, True, "stopped")


def test_a_signal_during_a_pull_has_a_result(ordinary):
    path, pulling = ordinary.home / "result", ordinary.home / "pulling"
    skopeo = ordinary.write(ordinary.home / "bin/skopeo", f"#!/bin/sh\n>{pulling}\nexec sleep 60\n", 0o755)
    process = ordinary.popen(["cordon", "run", "--result", path, "--image", "registry.example/slow"],
                             env={"PATH": f"{skopeo.parent}:{ordinary.env['PATH']}"})
    wait_until(pulling.exists, "the pull has begun")
    process.terminate()
    assert process.wait(WAIT) == 143 and ending(path) == (143, None, False, "stopped")


@pytest.mark.parametrize("way", ["--in-place", "--rw"])
def test_a_task_cannot_forge_its_result_even_if_cordon_is_killed(user, way):
    top = user.repo if way == "--in-place" else user.folder / "shared"
    path = user.mkdir(top / "out") / "result"
    flags = ["--result", path, way, *([top] if way == "--rw" else [])]
    forge = (f"cd {top}; echo forged >out/mine; cat out/mine >out/result; mv -f out/mine out/result; "
             "ln -sf mine out/result; ln out/result twin && cat out/mine >twin; "
             "mv out away && mkdir out && cp away/mine out/result; echo ready; read line; exit 3")
    process = user.start(forge, *flags)
    process.send_signal(signal.SIGKILL)
    process.wait(WAIT)
    assert path.read_text() == "" and (top / "out/mine").exists()
    user.cordon("reap")
    user.cordon("run", *flags, "sh", "-c", forge, status=3)
    assert ending(path) == (3, 3, True, "exited")


def test_no_link_that_an_earlier_task_left_is_followed(user):
    precious = user.write(user.home / "result", "precious")
    user.task(f"ln -s {precious} result; ln -s {user.home} out", "--in-place")
    assert "a link" in user.task("true", "--in-place", "--result", "out/result", status=125).stderr
    assert "'..'" in user.task("true", "--in-place", "--result", "sub/../other", status=125).stderr
    user.task("true", "--in-place", "--result", "result")
    assert precious.read_text() == "precious" and ending(user.repo / "result") == (0, 0, True, "exited")


def test_only_a_flag_of_cordons_names_a_result_and_only_a_file_is_replaced(ordinary):
    mine = ordinary.write(ordinary.home / "mine", "mine")
    policy = ordinary.write(ordinary.home / "policy.ini", f"result = {mine}\n")
    assert "policy.ini:1" in ordinary.task("true", "--policy", policy, status=125).stderr
    ordinary.cordon("run", "true", "--result", mine)
    ordinary.cordon("run", "--unknown", "true", "--result", mine, status=125)
    assert mine.read_text() == "mine"
    os.mkfifo(ordinary.home / "fifo")
    for path in ("~/fifo", "~/", "~/missing/result"):
        assert "--result: " in ordinary.task("true", "--result", path, status=125).stderr
    assert (ordinary.home / "fifo").is_fifo() and len(ordinary.audit("start")) == 1


def test_the_example_harness_tells_the_endings_apart(ordinary):
    def verdict(script, *flags):
        return ordinary.call(["/usr/bin/python3", "-", *flags, "--", "sh", "-c", script],
                             feed=(PROJECT / "ci/harness.py").read_text()).stdout.strip()

    assert verdict("echo new >file", "--name", "a") == \
        f"review: cordon/a at {ordinary.git('rev-parse', 'cordon/a')}"
    assert verdict("curl -s no.example; exit 123") == "reject: status 123, refused hosts ['no.example']"
    assert verdict("true", "--rw", ordinary.home, "--probe-path", ordinary.home).startswith("requeue")
