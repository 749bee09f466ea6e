"""`cordon run --resume TASK` with no command."""

import json
import os
import pty

from harness import WAIT, snapshot


def stored(user):
    return b"".join(data for data in snapshot(user.state).values() if data)


def test_the_last_command_and_options_are_repeated_from_anywhere(user):
    here = user.write(user.folder / "data/a", "a\n").parent
    there = user.write(user.home / "data/b", "b\n").parent
    policy = user.write(user.folder / "task.ini", "name = t\nhostname = first\n")
    user.task(f'pwd; cat /proc/sys/kernel/hostname {here}/a; cat /b/b || :; printf "[%s]\\n" "$@"', "-q",
              "--ro", "../../data", "--policy", "../../task.ini", "--allow", "one.test", "--from", "HEAD",
              "--result", user.folder / "result", "--cidfile", user.folder / "id", cwd=user.repo / "sub")
    (user.folder / "result").unlink()
    user.cordon("shell", "t", feed="true")
    user.write(policy, "name = t\nhostname = second\nallow = two.test\n")
    result = user.cordon("run", "--resume", "t", "--ro", "data:/b", cwd=user.home)
    assert result.stdout.split() == [f"{user.repo}/sub", "second", "a", "b", "[]"]
    assert "allow: two.test (new), one.test\n" in result.stderr and f"{there}:/b (new)" in result.stderr
    assert not (user.folder / "result").exists()
    shown = user.cordon("run", "--resume", "t", "--dry-run", "--rw", here, cwd="/").stdout
    assert f"rw: {here}" in shown and f"ro: {there}:/b\n" in shown and len(user.audit("start")) == 3
    user.task("true", "--resume", "t")
    assert "no host, share or variable" in user.cordon("run", "--resume", "t").stderr


def test_values_are_never_stored_and_come_from_the_caller(ordinary):
    user = ordinary
    user.write(user.home / ".config/cordon/policy.ini", "env = D\n[secret KEY]\ndeliver = env\n")
    user.task('echo "$A $B $C $OWN [$NONE] ${#KEY}"', "--name", "t", "-e", "A=hush-a", "-e", "B",
              "--setenv", "C", "hush-c", "-e", "OWN=hush-o", "-e", "NONE=", "-e", "UNSET",
              "--secret", "KEY", "--upstream-proxy", "http://me:hush-p@127.0.0.1:9",
              env={"B": "hush-b", "D": "hush-d", "OWN": "real", "KEY": "hush-key-0123456789"})
    again = ["run", "--resume", "t"]
    assert "--upstream-proxy" in user.cordon(*again, status=125).stderr
    again += ["--upstream-proxy", "none"]
    refusal = user.cordon(*again, status=125, env={"A": "1", "OWN": "real"}).stderr
    assert "needs B, C, D, KEY, OWN;" in refusal and "-e OWN=VALUE" in refusal
    result = user.cordon(*again, "--env-file", user.write(user.home / "env", "C=3\n"), "-e", "OWN=hush-4",
                         env={"A": "1", "B": "2", "D": "4", "OWN": "real", "NONE": "real", "KEY": "hush-key"})
    assert result.stdout == "1 2 3 hush-4 [] 8\n" and b"hush" not in stored(user)


def test_a_terminal_is_asked_for_a_value_and_does_not_show_it(ordinary):
    ordinary.task('echo "got ${#TOKEN}"', "--name", "t", "-e", "TOKEN=x")
    for typed, status, ending in [(b"hu\x03", 130, b"no value"), (b"hush\n", 0, b"got 4")]:
        ours, theirs = pty.openpty()
        process = ordinary.popen(["cordon", "run", "--resume", "t"],
                                 stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        while b"not stored): " not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed)
        while ending not in shown:
            shown += os.read(ours, 4096)
        assert process.wait(WAIT) == status and b"TOKEN" in shown and b"hu" not in shown
        os.close(ours)
    assert b"hush" not in stored(ordinary)


def test_what_is_not_repeated_is_named(ordinary):
    user = ordinary
    data = user.mkdir(user.folder / "data")
    running = user.start("echo ready; read line; true", "--name", "t", "--ro", data)
    user.cordon("allow", "t", "late.test", "--host-port", "9")
    assert "is running" in user.cordon("run", "--resume", "t", status=125).stderr
    running.communicate(timeout=WAIT)
    assert "to keep it, add --allow late.test --host-port 9" in user.cordon("run", "--resume", "t").stderr
    data.rmdir()
    assert f"that run had: --ro {data} -- sh -c" in user.cordon("run", "--resume", "t", status=125).stderr
    assert "'cordon run --resume t'" in user.cordon("resume", "t", status=125).stderr
    journal = user.state / "tasks/t/task.jsonl"
    lines = [{key: value for key, value in json.loads(line).items() if key != "repeat"}
             for line in journal.read_text().splitlines()]
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))
    refusal = user.cordon("run", "--resume", "t", status=125).stderr
    assert "--resume t [OPTIONS] -- sh -c 'echo ready" in refusal
