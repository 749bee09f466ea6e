"""Where a secret comes from, its delivery inside, and its revocation."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from guarded_server import TOKEN, files_with_traces
from harness import WAIT, is_alive, wait_until


def write_policy(user, *lines):
    return user.write(user.home / ".config/cordon/policy.ini", "\n".join([*lines, ""]))


def write_minting(user, *lines, mint="", revoke=""):
    """Each command leaves a line in `calls`."""
    user.calls = user.home / "calls"
    user.write(user.home / "value", TOKEN + "\n")
    write_policy(user, "secret = TOKEN", "[secret TOKEN]", *lines,
                 f"mint = echo mint $CORDON_RUN_ID $CORDON_SECRET $CORDON_LIFETIME >>~/calls; cat ~/value; "
                 f"{mint}",
                 f"revoke = {revoke} echo revoke $CORDON_RUN_ID $(cat) $SETTING >>~/calls")


def calls(user):
    return [line.split() for line in user.calls.read_text().splitlines()] if user.calls.exists() else []


def events(user):
    return [line["event"] for line in user.audit("secret")]


def leftovers(user):
    run_ids = [line["run_id"] for line in user.audit("start")]
    return [*user.state.glob("duties/*"),
            *(path for run in run_ids for path in Path("/dev/shm").glob(f"*/{run}*"))]


def test_a_variable_or_a_file_is_delivered_only_when_chosen(user):
    user.write(user.folder / "key", "line one\nline two\n", 0o600)
    write_policy(user, "[secret PLAIN]", "[secret RENAMED]", "from-env = PLAIN", "[secret FROM_FILE]",
                 f"from-file = {user.folder}/key", "[secret AS_FILE]", "from-file = ../../../key",
                 "deliver = file")
    script = f'echo "$PLAIN|$RENAMED|$FROM_FILE"; test ! -s {user.folder}/key'
    assert user.task(script, "--in-place", env={"PLAIN": TOKEN}).stdout == "||\n"
    chosen = [f"--secret={name}" for name in ("PLAIN", "RENAMED", "FROM_FILE", "AS_FILE")]
    output = user.task(f"{script}; cat $AS_FILE; stat -c %a $AS_FILE; stat -fc %T $AS_FILE", "--in-place",
                       *chosen,
                       "-e", "RENAMED=other", env={"PLAIN": TOKEN}).stdout
    assert output == f"{TOKEN}|{TOKEN}|line one\nline two\nline one\nline two\n600\ntmpfs\n"
    assert files_with_traces(user.state) == [] and "secret_broker" not in user.audit("sandbox_probe")[-1]


def test_exec_has_the_secrets_of_its_task(user):
    write_minting(user)
    user.cordon("run", "-d", "--name", "t", "--in-place", "sleep", "600")
    assert user.cordon("exec", "t", "printenv", "TOKEN").stdout == TOKEN + "\n"
    assert user.cordon("exec", "-e", "TOKEN=own", "t", "printenv", "TOKEN").stdout == "own\n"
    user.cordon("reap")
    assert len(calls(user)) == 1 and files_with_traces(user.state) == []
    user.cordon("kill", "t")
    wait_until(lambda: not leftovers(user), "it is revoked")
    assert events(user) == ["minted", "revoked"]


@pytest.mark.parametrize("script, flags, status, lifetime", [
    ("true", [], 0, "14400"), ("kill -9 $$", ["--timeout", "90s"], 137, "90"),
    ("sleep 60", ["--timeout", "300ms"], 124, "1")])
def test_what_is_minted_is_revoked_however_the_task_ends(user, script, flags, status, lifetime):
    write_minting(user)
    user.task(f'test "$TOKEN" = "$(printf %s {TOKEN[:9]} {TOKEN[9:]})"; {script}', "--rm", *flags,
              status=status)
    run = user.audit("start")[0]["run_id"]
    assert calls(user) == [["mint", run, "TOKEN", lifetime], ["revoke", run, TOKEN]]
    assert events(user) == ["minted", "revoked"] and leftovers(user) == []
    assert files_with_traces(user.state) == []


def test_nothing_is_minted_unless_the_probes_hold(user):
    write_minting(user)
    user.cordon("run", "--dry-run")
    user.call(["cordon-sabotaged", "run", "--in-place", "true"], env={"SABOTAGE": "seal"}, status=123)
    user.cordon("resume")
    assert calls(user) == []


@pytest.mark.parametrize("mint, lines, message", [
    ("cat ~/value >&2; exit 3", [], "mint command ended with status 3"),
    ("yes", [], "printed over 64 KiB"),
    ("echo more", ["host = api.test"], "not one line"),
])
def test_if_minting_fails_the_command_does_not_start_and_revoke_still_runs(user, mint, lines, message):
    write_minting(user, *lines, mint=mint, revoke="exec </dev/null;")
    result = user.task("touch marker", "--in-place", status=125)
    assert message in result.stderr and TOKEN not in result.stderr and not (user.repo / "marker").exists()
    assert [call[0] for call in calls(user)] == ["mint", "revoke"] and leftovers(user) == []
    assert user.audit("launch_failed")[0]["step"] == "secrets" and files_with_traces(user.state) == []


def test_after_a_sigkill_the_next_reap_revokes_it(user):
    write_minting(user, "host = api.test", "lifetime = 10m")
    task = user.start("echo ready; read line", "--name", "t", env={"SETTING": "kept"})
    task.kill()
    task.wait()
    assert len(calls(user)) == 1 and calls(user)[0][3] == "600" and files_with_traces(user.state) == []
    user.cordon("rm", "--force", "t")
    [deed] = json.loads(user.cordon("reap", "--dry-run", "--json").stdout)
    assert (deed["name"], deed["reason"], deed["action"], len(calls(user))) == ("t", "unrevoked", "revoke", 1)
    reapers = [user.popen(["cordon", "reap"]) for _ in range(3)]
    assert [reaper.wait(WAIT) for reaper in reapers] == [0] * 3
    assert calls(user)[1:] == [["revoke", deed["run_id"], TOKEN, "kept"]] and leftovers(user) == []


def test_a_value_that_is_printed_after_the_supervisor_died_is_revoked_too(user):
    write_minting(user)
    policy = user.home / ".config/cordon/policy.ini"
    late = ("(trap '' TERM; echo $PPID >~/began; until [ -e ~/go ]; do sleep 0.01; done; "
            "sleep 0.3; cat ~/value)")
    user.write(policy, policy.read_text().replace("cat ~/value", late))
    task = user.popen(["cordon", "run", "--in-place", "true"])
    wait_until((user.home / "began").exists, "it mints")
    task.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(task.pid), "it is dead")
    (user.home / "go").touch()
    user.cordon("reap")
    assert calls(user)[1][::2] == ["revoke", TOKEN] and leftovers(user) == []


def test_a_revocation_that_fails_is_retried_and_after_a_reboot_has_the_run_id(user):
    write_minting(user, revoke="test -e ~/mended || { echo no $(cat) >&2; exit 1; };")
    result = user.task("exit 7", "--rm", status=7)
    assert "is not revoked" in result.stderr and "says: no ***" in result.stderr
    assert TOKEN not in result.stderr
    assert "1 secret could not be revoked" in user.cordon("reap", status=125).stderr
    shutil.rmtree(f"/dev/shm/cordon-{user.uid}")
    (user.home / "mended").touch()
    user.cordon("reap")
    assert calls(user)[1:] == [["revoke", user.audit("start")[0]["run_id"]]] and leftovers(user) == []
    assert events(user) == ["minted", "revoke_failed", "revoke_failed", "revoked"]
    assert [line["with_value"] for line in user.audit("secret")[1:]] == [True, True, False]


def test_a_task_that_shares_the_hosts_memory_sees_no_minted_value(user):
    write_minting(user, "host = api.test")
    shutil.rmtree(f"/dev/shm/cordon-{user.uid}", ignore_errors=True)
    output = user.task("find /memory -type f -name 'run-*' 2>/dev/null || true; ls /memory", "--in-place",
                       "--ro", "/dev/shm:/memory").stdout
    assert f"cordon-{user.uid}" in output and "run-" not in output


def test_mint_runs_no_program_of_the_workspaces(user):
    write_minting(user)
    user.write(user.repo / "bin/cat", "#!/bin/sh\necho planted\n", 0o755)
    result = user.task("echo $TOKEN", "--in-place", env={"PATH": f"{user.repo}/bin:{user.env['PATH']}"})
    assert result.stdout == TOKEN + "\n"


@pytest.mark.parametrize("flags, script, place", [
    ([], "echo key=$TOKEN >'left over'", "in left over;"),
    ([], "echo $TOKEN >old; git add .; git commit -qm one; git rm -q old; git commit -qm two", "in old;"),
    ([], "git commit -q --allow-empty -m $TOKEN", "in the commit"),
    (["--in-place"], "echo $TOKEN >sub/new", "in sub/new;"),
    ([], "echo harmless >file", None),
])
def test_a_delivered_value_in_the_work_is_warned_of(user, flags, script, place):
    write_minting(user)
    said = user.task(script, "--quiet", *flags).stderr
    assert (place in said and "the secret TOKEN is in the task's work" in said) if place else said == ""
    assert ("found_in_work" in events(user)) == bool(place) and TOKEN not in said
    assert TOKEN not in (user.state / "audit.jsonl").read_text()


def test_secrets_come_only_from_trusted_policy(user):
    marker = user.home / "marker"
    write_policy(user, "[secret TOKEN]", "host = api.test")
    user.write(user.repo / "cordon.ini", f"[secret OWN]\nmint = touch {marker}; echo value\n"
               "[secret TOKEN]\nfrom-env = OTHER\n")
    assert "cordon trust" in user.task("true", "--secret", "OWN", status=125).stderr and not marker.exists()
    assert f"secret.OWN.mint = touch {marker}" in user.cordon("trust").stdout
    assert user.task("echo $OWN", "--secret", "OWN").stdout == "value\n"
    shown = user.cordon("policy", "--secret", "TOKEN").stdout
    assert "secret.TOKEN.from-env = OTHER" in shown and "api.test" not in shown


def test_a_task_cannot_change_a_named_policy_that_has_secrets(user):
    user.write(user.repo / "ci.ini", "[secret A]\nmint = echo value\n")
    assert "Read-only" in user.task("! echo >>ci.ini", "--in-place", "--policy", "ci.ini").stderr


@pytest.mark.parametrize("lines, message", [
    ([], "has a section [secret A]"),
    (["[secret A]"], "the variable A is not set"),
    (["[secret A]", "from-file = nowhere"], "cannot read"),
    (["[secret A]", "from-env = SHORT", "host = api.test"], "the broker takes 6 to 8192"),
    (["[secret A]", "mint = echo secret", "host = api.test", "ca = /etc/hostname"], "no PEM certificate"),
    (["[secret A]", "mint = true"], "what mint printed is empty"),
    (["[secret A]", "mint = echo $LONG", "host = api.test"], "is in the task's variable LONG"),
])
def test_a_secret_that_cannot_be_had_stops_the_launch_with_the_reason(ordinary, lines, message):
    write_policy(ordinary, *lines)
    result = ordinary.task("touch marker", "--in-place", "--secret", "A", "-e", "LONG", status=125,
                           env={"SHORT": "abc", "LONG": TOKEN})
    assert message in result.stderr and not (ordinary.repo / "marker").exists()


def test_no_task_can_change_the_policy_file_that_the_next_run_reads(ordinary):
    write_policy(ordinary, "[secret TOKEN]")
    ordinary.env["TOKEN"] = TOKEN
    ordinary.write(ordinary.repo / "ci.ini", "secret = TOKEN\n")
    ordinary.task("! echo >>ci.ini || exit; ! mv ci.ini other", "--in-place", "--policy", "ci.ini")
    assert (ordinary.repo / "ci.ini").read_text() == "secret = TOKEN\n"
    ordinary.sh("ln -s ci.ini link.ini")
    result = ordinary.task("true", "--in-place", "--policy", "link.ini", status=125)
    assert "relies on the link" in result.stderr


def test_hooks_get_no_brokered_value_and_no_variable_that_leads_to_the_tasks_files(ordinary):
    write_minting(ordinary, revoke="env >~/variables;")
    policy = ordinary.home / ".config/cordon/policy.ini"
    ordinary.write(policy, f"secret = OTHER\n{policy.read_text()}[secret OTHER]\nhost = api.test\n")
    ordinary.task("true", "--in-place", env={
        "OTHER": "other-value-1", "PYTHONPATH": f"/opt:{ordinary.repo}/sub", "KEPT": f"{ordinary.repo}2",
        "NODE_OPTIONS": f"--require={ordinary.repo}/later.js"})
    variables = (ordinary.home / "variables").read_text()
    assert "KEPT=" in variables and "other-value-1" not in variables
    assert "PYTHONPATH" not in variables and "NODE_OPTIONS" not in variables


def test_a_revocation_stays_pending_while_its_value_cannot_be_read(ordinary):
    write_minting(ordinary, revoke="test -e ~/go || exit;")
    ordinary.task("true", "--in-place")
    (ordinary.home / "go").touch()
    store = leftovers(ordinary)[-1].parent
    store.chmod(0o750)
    try:
        assert "is not revoked" in ordinary.cordon("reap", status=125).stderr
    finally:
        store.chmod(0o700)
    ordinary.cordon("reap")
    assert calls(ordinary)[1][::2] == ["revoke", TOKEN] and leftovers(ordinary) == []
