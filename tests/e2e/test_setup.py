"""--setup: when it runs, what it is given, and what later tasks get of it."""

import json
import os
import re
import signal

import pytest

from guarded_server import TOKEN, files_with_traces
from harness import WAIT, wait_until
from images import busybox
from snapshots import (INSTALL, SETUP, commit, either, ignoring, installed, layers, one_user,  # noqa: F401
                       snapshots)
from test_broker import CURL, api  # noqa: F401
from test_keeping import age, files_of
from test_submodules import project  # noqa: F401


def test_it_runs_once_and_no_task_changes_what_the_next_gets(user):
    flags = ("--setup", INSTALL + "; echo to stdout; cat; mkdir gen; echo made >gen/file; echo oops >file")
    first = ignoring(user).task("cat - node_modules/x/id; git status -s; rm -r node_modules dist ~/.tool gen",
                                "--name", "t", *flags, feed="input\n")
    assert first.stdout.startswith("input\n") and len(first.stdout.splitlines()) == 2
    assert "to stdout" in first.stderr and "tasks get as they are committed: file" in first.stderr
    second = user.task("cat node_modules/x/id dist/app ~/.tool/state gen/file file; git status -s; "
                       "git branch --show-current; echo mine >gen/mine", "--name", "u", *flags)
    assert second.stdout.split() == [first.stdout.split()[1], "built", "tool", "made", "one", "cordon/u"]
    assert second.stderr == "cordon: cordon/u: 1 commit (what was left uncommitted), 1 file changed\n"
    assert user.git("diff", "--name-only", "main", "cordon/u") == "gen/mine"
    assert user.git("rev-parse", "cordon/t") == user.git("rev-parse", "main")
    assert user.folders() == ["t", "u"] and len(user.refs()) == 3
    assert files_of(user, "u") >= {"worktree/gen/mine"} and "worktree/file" not in files_of(user, "u")
    user.sh(f"du -s {user.state}")
    [made] = snapshots(user)
    assert [line.get("snapshot") for line in user.audit("start")] == [None, made["name"], made["name"]]
    assert len(user.audit("sandbox_probe")) == 3
    assert json.loads(user.cordon("inspect", "u").stdout)[0]["snapshot"] == made["name"]
    assert "overlay" in json.loads(user.cordon("doctor", "--json").stdout)["checks"]["snapshots"]["detail"]


def test_a_build_is_warm_and_right(either):  # noqa: F811
    user = either
    user.write(user.repo / "Makefile", "all: a.o b.o c.o\n%.o: %.c\n\t@cp $< $@; echo $@\n")
    user.sh("echo a | tee a.c b.c c.c; git add .; git commit -qm sources")
    # A clock that was wrong must not keep a file fresh for ever.
    flags = ("--rm", "--setup", "make; touch -d tomorrow c.o")
    assert user.task("make -s", *flags).stdout == ""
    user.sh("echo b >b.c; git rm -qr sub; git commit -qam change; echo c >c.c; rm file")
    result = user.task("make -s; cat b.o; ls; git status -s", *flags)
    assert result.stdout.split() == "b.o b Makefile a.c a.o b.c b.o c.c c.o file".split()
    assert "setting up" not in result.stderr and "a.o" not in result.stderr
    assert user.task("make -s; cat c.o; git status -s", "--dirty", *flags).stdout.split() == [
        "b.o", "c.o", "c", "M", "c.c", "D", "file"]
    assert json.loads(user.cordon("doctor", "--json").stdout)["checks"]["snapshots"]["detail"].startswith(
        user.method)


@one_user
def test_a_copied_build_is_not_taken_for_fresh(user):
    user.write(user.repo / "Makefile", "a.o: a.c\n\t@cp $< $@; echo $@\n")
    commit(ignoring(user), "a.c", "old")
    installed(user)
    user.sh("echo mine >a.c; make; git checkout -q a.c")
    assert user.task("make -s; cat a.o", "--rm", *SETUP, "--copy", "a.o").stdout == "a.o\nold\n"
    user.sh("echo mine >a.c; touch -d yesterday a.c")
    assert user.task("make -s; cat a.o", "--rm", "--setup", "make", "--copy", "a.c").stdout == "a.o\nmine\n"


@one_user
def test_it_runs_again_when_what_it_depends_on_changes(user):
    tool = user.write(user.home / "tools/bin/tool", "#!/bin/sh\n", 0o755)
    user.env["PATH"] += f":{tool.parent}"
    seen = [installed(ignoring(user))]

    def is_new(*flags, **options):
        seen.append(installed(user, *flags, **options))
        return seen[-1] not in seen[:-1]

    commit(user, "sub/file")
    assert not is_new(cwd=user.repo / "../repo") and not is_new("--timeout", "5m", "--label", "x")
    commit(user, "sub/package-lock.json")
    assert is_new() and not is_new("--from", "HEAD~")
    assert is_new("-e", "MODE=a") and is_new("-e", "MODE=b") and not is_new("-e", "MODE=a")
    commit(user, "sub/.gitignore")
    assert is_new() and is_new("--cache", "pip") and not is_new("--cache", "pip")
    user.cordon("cache", "clear", "pip")
    assert is_new("--cache", "pip")
    tool.write_text("#!/bin/sh\n# newer\n")
    assert is_new()


@one_user
def test_the_key_files_are_those_that_are_named(user):
    commit(ignoring(user), "install.sh", INSTALL)
    commit(user, "deps/a/list")
    flags = ("--setup", "sh ./install.sh", "--setup-key", "deps", "--setup-key", "*.pins")
    result = user.task("cat node_modules/x/id", "--rm", *flags)
    assert "'*.pins' matches no committed file" in result.stderr and "'deps'" not in result.stderr
    seen = {result.stdout}
    for path, count in [("package.json", 1), ("deps/a/list", 2), ("install.sh", 3)]:
        commit(user, path, INSTALL + " # changed")
        seen.add(installed(user, *flags))
        assert len(seen) == count, path


@one_user
def test_a_strangers_branch_never_reaches_main(user):
    ignoring(user).git("switch", "-qc", "stranger")
    commit(user, "theirs")
    theirs = installed(user)
    commit(user, "more")
    assert installed(user) == theirs
    mains = installed(user, "--from", "main")
    assert mains != theirs
    user.sh("git switch -q main; git merge -q --ff-only stranger")
    user.cordon("snapshot", "rm", *(each["name"] for each in snapshots(user)
                                    if each["base"] == user.git("rev-parse", "main~2")))
    assert installed(user, "--from", "main~") not in (theirs, mains)
    assert [each["base"] for each in snapshots(user)] == [user.git("rev-parse", "main~")]


@one_user
def test_the_reaper_drops_a_branchs_snapshot_once_that_is_merged(user):
    ignoring(user).sh("git clone -q . ../clone; git switch -qc topic; git commit -qm x --allow-empty")
    user.repo = user.folder / "clone"
    user.sh("git fetch -q; git switch -q topic")
    installed(user)
    user.cordon("reap")
    assert len(snapshots(user)) == 1
    user.sh("git -C ../repo branch -f main topic; git fetch -q")
    user.cordon("reap")
    assert snapshots(user) == layers(user) == []


@one_user
@pytest.mark.parametrize("words", [("-m", "whatever"), ("master",)], ids=["none", "two"])
def test_with_no_default_branch_it_serves_its_own_commit_alone(user, words):
    ignoring(user).git("branch", *words)
    first = installed(user)
    assert installed(user) == first
    commit(user, "more")
    assert installed(user) != first


def test_one_that_fails_keeps_nothing_and_starts_nothing(user):
    result = user.task("echo ran", "--setup", "echo why >&2; touch a; git add a; git commit -qm a; exit 3",
                       "--result", user.home / "result", status=125)
    assert result.stdout == "" and "why\n" in result.stderr and "status 3" in result.stderr
    assert json.loads((user.home / "result").read_text())["cause"] == "launch_failed"
    assert user.folders() == layers(user) == snapshots(user) == [] and user.refs() == ["refs/heads/main"]


@one_user
@pytest.mark.parametrize("number, both", [(signal.SIGINT, False), (signal.SIGKILL, False),
                                          (signal.SIGKILL, True)])
def test_one_that_is_cut_short_keeps_nothing(user, number, both):
    process = user.popen(["cordon", "run", "--setup", "echo a >a; echo ready; exec sleep 100", "true"])
    assert "setting up" in process.stderr.readline() and process.stderr.readline() == "ready\n"
    [task] = user.ps().values()
    if both:
        os.kill(task["pid"], number)
    process.send_signal(number)
    process.communicate(timeout=WAIT)
    assert process.returncode in ((-number, 125) if number == signal.SIGKILL else (130,))
    wait_until(lambda: user.cordon("reap") and not user.folders() and not layers(user), "all is cleared")
    assert snapshots(user) == [] and user.refs() == ["refs/heads/main"]


@one_user
def test_twenty_launches_run_it_once(user):
    ignoring(user)
    launches = [user.popen(["cordon", "run", "--rm", *SETUP, "cat", "node_modules/x/id"]) for _ in range(20)]
    said = [launch.communicate(timeout=WAIT) for launch in launches]
    assert [launch.returncode for launch in launches] == [0] * 20, said
    assert len({stdout for stdout, _ in said}) == 1 and len(user.audit("start")) == 21


def test_it_gets_no_dirt_copy_login_or_delivered_secret_and_the_broker_works(ordinary, api):  # noqa: F811
    user = ignoring(ordinary)
    with open(user.home / ".config/cordon/policy.ini", "a") as policy:
        policy.write("[secret PLAIN]\n")
    user.env.update(PLAIN="a delivered value", ANTHROPIC_API_KEY="an agent's key",
                    NODE_AUTH_TOKEN="a registry's key")
    user.task("echo login >~/.claude/login", "--cache", "claude-state", "--rm")
    user.sh("echo dirty >file; echo copied >.env")
    look = ("cat file; ls .env ~/.claude/login 2>/dev/null; "
            'echo "$PLAIN|$ANTHROPIC_API_KEY$NODE_AUTH_TOKEN|$MODE"')
    result = user.task(f"cat dist/seen; {look}", "--dirty", "--copy", ".env", "--profile", "claude",
                       "--secret", "PLAIN", "-e", "MODE=given", "-e", "NODE_AUTH_TOKEN", "--setup",
                       f"mkdir dist; ({look}) >dist/seen; {CURL} -f {api.url}/echo >/dev/null")
    assert re.sub(r"cordon-placeholder-[0-9a-f]{32}", "(brokered) ", result.stdout).splitlines() == [
        "one", "||given", "dirty", ".env", f"{user.home}/.claude/login",
        "a delivered value|(brokered) a registry's key|given"]
    assert "does not get NODE_AUTH_TOKEN" in result.stderr
    assert not files_with_traces(user.state) and TOKEN not in result.stderr


def test_its_changes_to_an_image_are_kept_too(user):
    busybox().layout(user.folder / "image")
    flags = ("--rm", "--image", user.folder / "image", "--writable-root", "-u", "0", "--setup",
             "mkdir -p /opt/tool; echo 1 >/opt/tool/version; chmod 600 /opt/tool/version; rm /bin/vi")
    for _ in range(2):
        assert user.task("test ! -e /bin/vi; cat /opt/tool/version; echo 2 >/opt/tool/version",
                         *flags).stdout == "1\n"
    assert len(snapshots(user)) == 1


@one_user
def test_what_it_wrote_is_never_taken_for_an_overlays_marks(user):
    plant = ("import os; os.makedirs('dist/a'); open('dist/a/f', 'w').write('f'); "
             "os.mknod('dist/w', 0o20600); "
             "os.mkfifo('dist/p'); os.setxattr('dist/a', 'user.overlay.redirect', b'/sub'); "
             "os.setxattr('dist/a/f', 'user.overlay.metacopy', b''); "
             "os.setxattr('dist/a/f', 'user.own', b'1'); "
             "os.chmod('dist/a', 0)")
    look = "import os; print(os.listdir('dist'), open('dist/a/f').read(), os.listxattr('dist/a/f'))"
    assert ignoring(user).cordon("run", "--rm", "--setup", f'python3 -c "{plant}"', "python3", "-c",
                                 look).stdout == "['a'] f ['user.own']\n"


def test_work_in_submodules_comes_home(project):  # noqa: F811
    user = project
    flags = ("--setup", "echo built >deps/lib/inner/made")
    assert user.task("cat deps/lib/inner/made; git status -s", "--rm", *flags).stdout == "built\n"
    user.task("echo lib >deps/lib/file; rm deps/lib/inner/file", "--name", "t", *flags)
    user.cordon("fork", "t", "--name", "u", "--rm", "sh", "-ec", "cd deps/lib; git commit -qm lib file")
    for name in ("t", "u"):
        assert user.git("show", f"cordon/{name}:file", cwd=user.repo / "deps/lib") == "lib"
        assert user.git("diff", "--name-only", "HEAD", f"cordon/{name}",
                        cwd=user.repo / "deps/lib/inner") == "file"


@one_user
def test_a_filtered_file_is_written_only_when_it_changes(user):
    # What it stores is never the same twice, as with gzip.
    user.sh("git config filter.up.smudge 'head -1 | tr a-z A-Z'; "
            "git config filter.up.clean 'tr A-Z a-z; date +%N'; "
            "git config filter.up.cordon true; echo '*.up filter=up' >.gitattributes; echo a >a.up; "
            "echo z >b.up")
    flags = ("--rm", "--setup", "sleep 0.1; touch dist")
    ignoring(user).task("true", *flags)
    user.sh("echo b >b.up; git add b.up; git commit -qm b")
    result = user.task("cat a.up b.up; find *.up -newer dist; touch a.up; git diff", *flags)
    assert result.stdout == "A\nB\nb.up\n" and "no changes" in result.stderr


def test_a_task_is_slimmed_off_its_snapshot_and_resumed_on_the_next(either):  # noqa: F811
    user = either
    said = user.task("rm dist/app sub/file; echo mine >dist/mine; echo work >work", "--name", "t",
                     *SETUP).stderr
    assert "(1 file, 5 B: dist/mine)" in said
    user.cordon("cp", "t:.", user.home / "all")
    assert {str(path.relative_to(user.home / "all")) for path in (user.home / "all").rglob("*")} == {
        ".gitignore", "file", "work", "sub", "dist", "dist/mine", "node_modules", "node_modules/x",
        "node_modules/x/id"}
    for record in user.state.glob("snapshots/*.json"):
        os.utime(record, (1, 1))
    user.cordon("reap")
    assert snapshots(user) == [] and len(layers(user)) == (user.method == "overlay")
    assert user.task("cat ~/.tool/state; ls dist", "--resume", "t").stdout == "tool\nmine\n"
    assert age(user, "t") == {"t": "slim"} and layers(user) == []
    assert {path for path in files_of(user, "t") if path.startswith("worktree")} == {"worktree/dist/mine"}
    result = user.task("cat work dist/app dist/mine; git status -s", "--resume", "t", *SETUP)
    assert result.stdout == "work\nbuilt\nmine\n" and user.ps("--all")["t"]["output"] == ["dist/mine"]


@one_user
@pytest.mark.parametrize("flags, advice", [
    (["--setup", "true", "--in-place"], "--setup needs a worktree; drop --in-place"),
    (["--setup", "true", "--snapshot", "s"], "drop --setup"),
    (["--setup", "x" * 70000], "commit it as a script"),
    (["--setup-key", "../x"], "write a name such as"),
    (["--snapshot", "s", "--copy", "file"], "give --from HEAD"),
    (["--snapshot", "s"], "'cordon snapshot ls' lists them"),
], ids=range(6))
def test_misuse_is_explained(user, flags, advice):
    assert advice in user.task("true", *flags, status=125).stderr and user.folders() == []


@one_user
def test_a_policys_setup_is_for_worktrees_and_a_flag_lifts_it(user):
    user.write(user.home / ".config/cordon/policy.ini", "setup = exit 1\n")
    user.task("true", "--in-place")
    user.task("true", "--setup", "")
    assert "exit 1" in user.cordon("run", "--dry-run").stdout and not layers(user)


def test_what_a_task_changes_or_adds_among_its_files_is_work(either):  # noqa: F811
    flags = ("--setup", "mkdir deps gen; touch lock other gen/a; cd deps; seq 200 | xargs touch")
    assert either.task("git status -s; echo 1 | tee lock gen/mine deps/1 deps/new; git add -A; "
                       "git commit -qm x",
                       "--name", "t", *flags).stdout == "1\n"
    changed = either.git("diff", "--name-only", "main", "cordon/t").split()
    assert changed == ["deps/1", "deps/new", "gen/mine", "lock"]
    assert either.git("diff", "--name-only", "main", "cordon/t~") == "gen/mine"
    assert either.ps("--all")["t"]["output"] == []


@one_user
def test_a_task_that_is_checked_out_again_loses_no_work_and_has_no_stale_build(user):
    user.write(user.repo / "Makefile", "a.o: a.c\n\t@cp $< $@\n")
    commit(ignoring(user), "a.c", "good")
    user.task("echo tried >a.c; make; git checkout a.c; echo 1 | tee file package.json", "--name", "t",
              "--setup", "make")
    user.task("true", "--rm", "--setup", "make", "--from", "cordon/t")
    user.sh("touch ../state/tasks/t/worktree/a.o")
    age(user, "t")
    assert user.task("make -s; cat a.o", "--resume", "t", "--setup", "make").stdout == "good\n"
    user.task("rm a.o", "--resume", "t")
    age(user, "t")
    user.task("git reset -q HEAD~; echo 1 >more", "--resume", "t", "--setup", "make")
    assert user.git("diff", "--name-only", "main", "cordon/t").split() == ["file", "more", "package.json"]


@one_user
def test_it_runs_again_once_a_large_file_has_been_fetched(user):
    user.sh("git lfs install; git lfs track '*.bin'; echo large >a.bin; git add .; git commit -qm lfs; "
            "mv .git/lfs/objects ../objects")
    assert "oid sha256" in user.task("cat a.bin", "--rm", "--setup", "true").stdout
    user.sh("rm -rf .git/lfs/objects; mv ../objects .git/lfs")
    assert user.task("cat a.bin", "--rm", "--setup", "true").stdout == "large\n"


@one_user
def test_it_works_in_a_repository_with_no_commit(user):
    user.sh("rm -rf .git; git init -q; echo node_modules >.gitignore; mkdir node_modules; "
            "seq 300 | (cd node_modules; xargs touch)")
    user.task("test -e made -a -e node_modules/1; touch mine", "--name", "t", "--setup", "touch made",
              "--copy", "node_modules")
    assert user.git("ls-tree", "--name-only", "cordon/t") == "mine"


def test_no_part_of_the_command_passes_for_a_comment(ordinary):
    file = ordinary.home / "policy.ini"
    for typed, meant in [("a; b # why", "a; b"), ("""a "b # c" 'd ; e' #""", """a "b # c" 'd ; e'"""),
                         (r"a \" \; # it's", r"a \" \;"), ('"a ; b" ; why', "a ; b")]:
        ordinary.write(file, f"setup = {typed}\n")
        shown = json.loads(ordinary.cordon("policy", "--json", "--policy", file).stdout)
        assert shown["policy"] == [f"setup = {meant}"]
    ordinary.write(file, "setup = install ; build\n")
    assert "policy.ini:1" in ordinary.cordon("policy", "--policy", file, status=125).stderr
