"""A container's life: create, start, restart, pause, and what is kept until it is removed."""

import json
import os
import shutil
import signal
import subprocess

import images
from docker import WAITING, docker, image_fixture, lines, run_fixture, start  # noqa: F401
from harness import WAIT, descendants, process_fields, wait_until
from test_reaper import amend_journal

COUNTING = "echo x >>/runs; wc -l </runs"
TOKEN = "tok-0123456789abcdefghij"


def state(user, name):
    [line] = lines(user, "inspect", "-f", "{{.State.Status}} {{.State.ExitCode}}", name)
    return line


def kinds(user, name):
    records = map(json.loads, (user.state / "audit.jsonl").read_text().splitlines())
    return [record["action" if record["kind"] == "container" else "kind"] for record in records
            if record.get("task") == name]


def test_a_created_container_starts_again_and_again_with_its_files_its_variables_and_its_image(user):
    first = images.busybox(Env=["PATH=/bin", "WHICH=first"]).layout(user.folder / "first")
    user.cordon("image", "pull", "--as", "app", first)
    here = user.mkdir(user.home / "here")
    user.write(here / "variables", "FILED=file\n")
    user.write(user.home / "data/note", "note\n")
    script = f"{COUNTING}; echo $WHICH $GIVEN $PASSED $FILED >&2; cat /data/note; mkdir -p ~/.cache; " \
             "echo y >>~/.cache/y; wc -l <~/.cache/y; exit 3"
    assert lines(user, "create", "--name", "/c", "-e", "GIVEN=flag", "-e", "PASSED",
                 "--env-file", "variables", "-v", "../data:/data:ro", "--cidfile", "../id", "app",
                 "sh", "-c", script, cwd=here, env={"PASSED": "then"}) == ["c"]
    assert (state(user, "/c"), lines(user, "wait", "c"), lines(user, "logs", "c")) == ("created 0", ["0"], [])
    assert (user.home / "id").read_text() == "c" and kinds(user, "c") == ["create"]
    folder = user.state / "tasks/c"
    assert (folder / "container.json").stat().st_mode & 0o777 == 0o600
    assert "=flag" not in (folder / "task.jsonl").read_text()
    created = user.ps()["c"]["created"]

    shutil.rmtree(here)
    second = images.busybox(Env=["PATH=/bin"]).layout(user.folder / "second")
    user.cordon("image", "pull", "--as", "app", second)
    user.write(folder / "root/upper/runs", "copied in\n")
    user.cordon("reap")
    result = docker(user, "start", "-a", "c", status=3, env={"PASSED": "now"})
    assert (result.stdout, result.stderr) == ("2\nnote\n1\n", "first flag then file\n")

    amend_journal(user, "c", finished="2001-01-01T00:00:00Z")
    for words in (["reap"], ["prune"], ["image", "prune", "--all"]):
        user.cordon(*words)
    digest = user.ps("--all")["c"]["image_digest"]
    assert "the container c is using it" in user.cordon("image", "rm", digest, status=125).stderr
    result = docker(user, "start", "missing", "c", status=1)
    assert result.stdout == "c\n" and "No such container: missing" in result.stderr
    assert lines(user, "wait", "c") == ["3"]
    assert lines(user, "logs", "c") == ["2", "note", "1", "3", "note", "2"]
    task = user.ps("--all")["c"]
    assert (task["created"], task["image"]) == (created, "app")
    assert kinds(user, "c").count("sandbox_probe") == 2
    docker(user, "rm", "c")
    user.cordon("image", "rm", digest)


def test_a_start_reads_the_policy_afresh_and_one_that_fails_loses_nothing(ordinary, image):
    policy = ordinary.write(ordinary.home / "policy.ini", "env = FROM=old\n")
    docker(ordinary, "create", "--name", "c", "--in-place=false", "-v", ".:/w", "--policy", policy, image,
           "sh", "-c", f"{COUNTING}; echo $FROM | tee -a /w/file")
    failed = ordinary.call(["cordon-sabotaged", "docker", "start", "c"], env={"SABOTAGE": "seccomp"},
                           status=123)
    assert failed.stdout == "" and state(ordinary, "c") == "created 0"
    assert ordinary.refs() == ["refs/heads/main"]
    ordinary.cordon("resume")
    assert lines(ordinary, "start", "-a", "c", cwd=ordinary.home) == ["1", "old"]
    policy.write_text("env = FROM=new\n")
    assert lines(ordinary, "start", "-a", "c", cwd="/") == ["2", "new"]
    assert ordinary.git("show", "cordon/c:file").split() == ["one", "old", "new"]


def test_a_start_that_is_killed_in_its_checkout_leaves_the_container_and_saves_nothing(ordinary, run):
    run(ordinary, "--name c --in-place=false -v .:/w", COUNTING)
    folder = ordinary.state / "tasks/c"
    first = json.loads((folder / "task.jsonl").read_text().splitlines()[0])
    ordinary.git("branch", "-D", "cordon/c")
    for path in ("git/index", "worktree/file"):
        (folder / path).unlink()
    amend_journal(ordinary, "c", **first, anew=True, new_workspace=True)
    ordinary.cordon("reap")
    assert state(ordinary, "c") == "created 0" and ordinary.refs() == ["refs/heads/main"]
    assert lines(ordinary, "start", "-a", "c") == ["2"]


def test_a_container_in_place_starts_again_and_keeps_what_was_moved_aside(ordinary, run):
    run(ordinary, "--name c --in-place -v .:/w", f"{COUNTING} >>/w/file; echo $(cat /runs) >/w/.envrc")
    docker(ordinary, "start", "-a", "c", cwd=ordinary.home)
    assert (ordinary.repo / "file").read_text().split() == ["one", "1", "2"]
    docker(ordinary, "rm", "c")
    aside = ordinary.state.glob("tasks/c-aside-*/aside/.envrc")
    assert sorted(path.read_text() for path in aside) == ["x\n", "x x\n"]
    assert not (ordinary.repo / ".envrc").exists()


def test_no_secret_and_no_password_of_a_proxy_is_stored(ordinary, image):
    policy = ordinary.write(ordinary.home / "policy.ini", "[secret TOKEN]\n")
    proxy = f"http://me:{TOKEN}-proxy@127.0.0.1:9"
    given = {"TOKEN": TOKEN, "COPY": f"a {TOKEN}", "ALL_PROXY": "socks5://me:hunter2@127.0.0.1:9"}
    docker(ordinary, "create", "--name", "c", "--policy", policy, "--secret", "TOKEN", "-e", "COPY",
           "-e", "ALL_PROXY", "--upstream-proxy", proxy, image,
           "sh", "-c", "echo $COPY | wc -c; echo $TOKEN >~/.netconfig; "
           "echo a $TOKEN $TOKEN b >/conf; chmod 400 /conf",
           env=given)
    assert "--upstream-proxy" in docker(ordinary, "start", "c", env=given, status=1).stderr
    again = ["start", "-a", "--upstream-proxy", proxy, "c"]
    assert "the variable COPY" in docker(ordinary, *again, env={"TOKEN": TOKEN}, status=1).stderr
    assert lines(ordinary, *again, env=given) == [str(len(TOKEN) + 3)]
    assert ordinary.call(["grep", "-rlE", f"{TOKEN}|hunter2", ordinary.state], status=None).stdout == ""
    kept, blanks = ordinary.state / "tasks/c/root/upper/conf", "x" * len(TOKEN)
    assert (kept.read_text(), kept.stat().st_mode & 0o777) == (f"a {blanks} {blanks} b\n", 0o400)
    policy.write_text("[secret TOKEN]\nhost = api.test\n")
    refused = docker(ordinary, "create", "--policy", policy, "--secret", "TOKEN", image, "echo", TOKEN,
                     env=given, status=None)
    assert "is on the command line" in refused.stderr and ordinary.folders() == ["c"]


def test_a_stopped_container_is_resumed_and_forked_with_its_root(user, run):
    run(user, "--name c -u 0 -l a=b --in-place=false -v .:/w", f"{COUNTING}; echo a >~/.git-credentials")
    shown = ["inspect", "-f", "{{.Created}} {{.Config.Image}} {{.Config.Labels}}", "c"]
    before = lines(user, *shown)
    assert user.cordon("run", "--resume", "c").stdout == "2\n"
    assert user.cordon("fork", "c", "--", "sh", "-c", f"{COUNTING}; ls -A ~").stdout == "3\n"
    other = images.busybox(Env=["PATH=/bin"]).layout(user.folder / "other")
    assert "another image" in user.task("true", "--resume", "c", "--writable-root", "--image", other,
                                        status=125).stderr
    user.task("true", "--resume", "c")
    assert lines(user, "ps", "-aq", "-f", "label=a=b", "-f", "health=none") == ["c"]
    assert lines(user, "start", "-a", "c") == ["3"] and lines(user, *shown) == before
    assert lines(user, "logs", "--since", "0", "--until", "2100-01-01T00:00:00+01:00", "c") == ["1", "3"]
    assert lines(user, "ps", "-aq", "-f", "health=healthy") == [] and kinds(user, "c").count("create") == 1


def test_a_paused_container_does_nothing_until_it_is_unpaused_or_stopped(user, run):
    hidden = user.write(user.home / "data/hidden", "secret")
    start(user, run, f"--name c --rw {hidden.parent} --hide {hidden} --stop-signal USR1 --idle-timeout 1h")
    supervisor = user.ps()["c"]["pid"]
    assert lines(user, "pause", "c") == ["c"] and state(user, "c") == "paused 0"
    assert b"t" in {process_fields(pid)[0] for pid in descendants(supervisor)}
    assert not (user.state / "tasks/c/pulse").exists() and lines(user, "ps", "-q") == ["c"]
    for words in (["pause", "c"], ["start", "c"], ["exec", "c", "true"]):
        assert "paused" in docker(user, *words, status=1).stderr
    # The cover is put back by a process that pauses the task too.
    os.replace(user.write(user.home / "data/new", "secret"), hidden)
    assert wait_until(lambda: user.audit("cover"), "the cover is seen to")[0].get("error") is None
    assert lines(user, "unpause", "c") == ["c"] and lines(user, "exec", "c", "cat", hidden) == []
    assert "is not paused" in docker(user, "unpause", "c", status=1).stderr
    docker(user, "pause", "c")
    assert lines(user, "stop", "c") == ["c"] and state(user, "c") == "exited 8"
    assert [kind for kind in kinds(user, "c") if "pause" in kind] == ["pause", "unpause"] * 2
    for words in (["start"], ["pause"], ["kill"]):
        docker(user, *words, "c")
    assert state(user, "c") == "exited 137" and kinds(user, "c").count("stop") == 1


def test_restart_keeps_a_container_with_rm_and_a_dead_one_starts_again(ordinary, run):
    start(ordinary, run, "--rm --name c", f"{COUNTING}; {WAITING}")
    assert lines(ordinary, "restart", "-t", "20", "c") == ["c"] and lines(ordinary, "start", "c") == ["c"]
    wait_until(lambda: lines(ordinary, "logs", "c") == ["1", "ready", "2", "ready"], "it is ready again")
    docker(ordinary, "stop", "c")
    assert ordinary.folders() == [] and kinds(ordinary, "c")[-1] == "destroy"

    start(ordinary, run, "--name d", f"{COUNTING}; {WAITING}")
    os.kill(ordinary.ps()["d"]["pid"], signal.SIGKILL)
    wait_until(lambda: state(ordinary, "d") == "dead 137", "it is dead")
    docker(ordinary, "start", "d")
    wait_until(lambda: "2" in lines(ordinary, "logs", "d"), "it has its files")
    assert lines(ordinary, "rm", "-f", "/d", "missing") == ["/d"]


def test_a_restart_policy_makes_probed_runs_until_its_bound_or_a_stop(ordinary, run):
    assert run(ordinary, "--name c --restart on-failure:2", f"{COUNTING}; exit 4", status=4).stdout == "1\n"
    wait_until(lambda: lines(ordinary, "logs", "c") == ["1", "2", "3"] and state(ordinary, "c") == "exited 4",
               "it has given up")
    assert kinds(ordinary, "c").count("sandbox_probe") == 3
    assert [path.name for path in ordinary.state.glob("tasks/c/output.*")] == ["output.0"]
    run(ordinary, "-d --name d --restart always", COUNTING)
    wait_until(lambda: "2" in lines(ordinary, "logs", "d"), "it has run again")
    docker(ordinary, "stop", "d")
    assert state(ordinary, "d").startswith("exited")
    amend_journal(ordinary, "d", restart_due=2**50)
    assert "is restarting" in docker(ordinary, "rm", "d", status=1).stderr
    docker(ordinary, "rm", "-f", "d")
    assert run(ordinary, "-d --name e --restart always -p 80", WAITING).stderr == ""
    wait_until(lambda: lines(ordinary, "logs", "e") == ["ready"], "it is ready")
    docker(ordinary, "kill", "-s", "TERM", "e")
    assert lines(ordinary, "wait", "e") == ["7"] and state(ordinary, "e") == "exited 7"
    assert "export it" in run(ordinary, "--restart always -e all_proxy=http://me:pw@127.0.0.1:9", "true",
                              status=125).stderr
    assert "contradict" in run(ordinary, "--rm --restart always", "true", status=125).stderr


def test_a_detached_command_that_cannot_be_run_gives_its_status(ordinary, image):
    for command, status in (("nosuchcmd", 127), ("/etc/passwd", 126)):
        docker(ordinary, "run", "-d", "--rm", "--name", "c", "--entrypoint", command, image, status=status)
    docker(ordinary, "run", "-d", "--name", "c", "--entrypoint=", image, "sh", "-c", "exit 127")
    assert lines(ordinary, "wait", "c") == ["127"]


def test_a_name_is_free_again_and_can_be_any_of_dockers(ordinary, run):
    long = "a..b" + "n" * 246 + ".lock"
    for name, text in (("build", "first"), ("build", "second"), (long, "third")):
        run(ordinary, f"--rm --name {name} --in-place=false -v .:/w", f"echo {text} >/w/file")
    branches = [ref for ref in ordinary.refs() if "/cordon/" in ref]
    assert [ordinary.git("show", f"{ref}:file") for ref in branches] == ["third", "first", "second"]
    assert "1 to 255" in run(ordinary, f"--name {long}s", "true", status=125).stderr


def test_without_sig_proxy_a_container_outlives_its_client_and_lets_go_of_its_pipes(ordinary, image):
    script = "trap 'echo signalled' TERM; echo unseen >&2; echo ready; cat; echo later; sleep 1000"
    client = ordinary.popen(["cordon", "docker", "run", "-i", "--name", "c", "--sig-proxy=false",
                             "-a", "STDOUT", image, "sh", "-c", script], stdin=subprocess.PIPE)
    assert client.stdout.readline() == "ready\n"
    client.terminate()
    assert client.wait(WAIT) == -signal.SIGTERM and client.stderr.read() == client.stdout.read() == ""
    wait_until(lambda: lines(ordinary, "logs", "c") == ["ready", "later"], "it goes on")
    assert docker(ordinary, "logs", "c").stderr == "unseen\n" and state(ordinary, "c") == "running 0"
    docker(ordinary, "rm", "-f", "c")
    result = docker(ordinary, "run", "--rm", "-i", "--sig-proxy=false", image, "sh", "-c", "cat; exit 5",
                    feed="x" * 300000, status=5)
    assert result.stdout == "x" * 300000


def test_prune_takes_the_stopped_containers_that_are_chosen_and_no_other_task(ordinary, image, run):
    ordinary.task("true", "--name", "task")
    start(ordinary, run, "--name running")
    for name in ("a", "b", "old"):
        docker(ordinary, "create", "--name", name, "-l", f"is={name}", image)
    amend_journal(ordinary, "old", created="2001-01-01T00:00:00.000Z")
    docker(ordinary, "container", "prune", feed="n\n")
    assert "until=" in docker(ordinary, "container", "prune", "-f", "--filter", "name=a", status=1).stderr
    for flags, gone in (("--filter until=1h", "old"), ("--filter label=is=a", "a"), ("", "b")):
        said = lines(ordinary, "container", "prune", "-f", *flags.split())
        assert said[:3] == ["Deleted Containers:", gone, ""]
    assert ordinary.folders() == ["running", "task"]
