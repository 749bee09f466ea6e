"""What the user's git configuration runs: never for cordon, and never a task's version unnoticed."""

import pytest

from gits import new_git  # noqa: F401
from harness import WAIT

EVENTS = ("reference-transaction post-index-change post-checkout post-merge pre-merge-commit "
          "prepare-commit-msg commit-msg post-commit pre-auto-gc")
with_new_git = pytest.mark.usefixtures("new_git")


def hooking(command, scope="", name="a=b.c"):
    return (f"git config {scope} hook.{name}.command '{command}'; "
            f"for event in {EVENTS}; do git config {scope} --add hook.{name}.event $event; done; ")


def set_hook(user, scope=""):
    """Commits a harmless script and makes it a hook. Returns a marker, and a script that rewrites it."""
    user.write(user.repo / "check", "#!/bin/sh\n", 0o755)
    user.sh("git add .; git commit -qm check; " + hooking(f"{user.repo}/check", scope))
    marker = user.home / "marker"
    return marker, f"echo 'touch {marker} 2>/dev/null || :' >>check; "


def assert_only_the_users_git_runs_it(user, marker):
    assert not marker.exists()
    user.git("branch", "proof")
    assert marker.exists()


@with_new_git
@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_merge_and_checkout_run_no_hook_of_the_configuration(user, scope):
    marker, rewrite = set_hook(user, scope)
    assert "to review: check\n" in user.task(rewrite, "--name", "t").stderr
    user.git("commit", "-qm", "later", "--allow-empty")
    assert "--yes" in user.cordon("merge", "t", status=125).stderr
    user.cordon("merge", "t", "--yes")
    user.cordon("checkout", "t")
    user.task("echo more >file", "--dirty", "--name", "next")
    user.cordon("rm", "next")
    assert_only_the_users_git_runs_it(user, marker)


@with_new_git
@pytest.mark.parametrize("ending", ["exit", "reap"])
def test_the_end_of_a_run_in_place_runs_no_hook_of_the_configuration(user, ending):
    marker, rewrite = set_hook(user)
    user.task("! echo >>check", "--in-place")
    # By way of a second script, which nothing protects.
    user.sh("echo '. ./inner' >>check; echo : >inner; git add .; git commit -qm inner")
    process = user.start(rewrite.replace(">>check", ">>inner") + "git commit -qam new; git switch -qc side; "
                         "echo staged >file; git add file; echo ready; read line", "--in-place")
    if ending == "reap":
        process.kill()
    process.communicate("\n", timeout=WAIT)
    user.cordon("reap")
    assert user.git("log", "-1", "--format=%s", "side") == "new"
    assert_only_the_users_git_runs_it(user, marker)


@with_new_git
def test_checkout_runs_no_hook_that_only_the_new_worktree_has(user):
    marker = user.home / "marker"
    user.task("echo new >new", "--name", "t")
    user.sh(hooking(f"touch {marker}", "-f ~/more") + "git config 'includeIf.onbranch:cordon/*.path' ~/more")
    user.cordon("checkout", "t")
    assert not marker.exists()
    user.git("branch", "proof", cwd=user.folder / "repo-t")
    assert marker.exists()


@with_new_git
def test_saving_work_runs_no_hook_that_the_task_configured(user):
    hook = hooking("echo hook >/run/cordon/work/ran; echo hook >ran", name="own")
    user.task(f"git init -q nested; cd nested; echo a >a; git add a; git -c user.name=a -c user.email=a@b "
              f"commit -qm a; cd ..; git add nested 2>/dev/null; touch nested/a; echo new >new; "
              f"(cd nested; {hook}); {hook}", "--name", "t")
    assert user.git("show", "cordon/t:new") == "new" and not list(user.state.rglob("ran"))


@pytest.mark.parametrize("key, command, flagged", [
    ("hook.a.command", "tools/check --all", "tools/check"),
    ("hook.a.command", "ruff check . sub && sh missing", "missing"),
    ("hook.a.command", '"$(git rev-parse --show-toplevel)"/tools/check', "tools/check"),
    ("hook.a.command", "npm test; ~/../repo/tools/check", "tools/check"),
    ("hook.a.command", "uv run 'tools/with space' sub/*", "'tools/with space'"),
    ("filter.a.clean", "python3 -u tools/check", "tools/check"),
    ("core.fsmonitor", "$PWD/tools/check", "tools/check"),
    ("credential.helper", "!./missing", "missing")])
def test_the_scripts_that_git_runs_are_flagged_and_no_other_word_is(ordinary, key, command, flagged):
    ordinary.sh("mkdir tools; touch tools/check 'tools/with space'; git add .; git commit -qm tools")
    ordinary.git("config", key, command)
    told = ordinary.task("echo new | tee tools/* missing check test npm sub/file").stderr
    assert f"1 flagged path to review: {flagged}\n" in told


def test_the_users_own_settings_are_protected_in_a_checkout_of_dotfiles(user):
    user.sh("mv ~/.gitconfig settings; ln -s $PWD/settings ~/.gitconfig; git add .; git commit -qm dotfiles")
    assert "to review: settings\n" in user.task("echo >>settings").stderr
    user.task("! echo >>settings", "--in-place")


@pytest.mark.parametrize("setting", ["gpg.program ./sign", "gpg.ssh.defaultKeyCommand 'sh sign'",
                                     "gpg.ssh.program $PWD/sign"])
def test_merge_runs_no_signer_in_the_checkout(user, setting):
    marker = user.home / "marker"
    user.task(f"printf '#!/bin/sh\\ntouch {marker}' >sign; chmod +x sign", "--name", "t")
    user.sh(f"git commit -qm later --allow-empty; git config commit.gpgSign true; git config {setting}; "
            f"git config gpg.format {'ssh' if 'ssh' in setting else 'openpgp'}")
    if "ssh.program" in setting:
        user.git("config", "user.signingKey", "/missing")
    errors = user.cordon("merge", "t", "--yes", status=125).stderr
    assert not marker.exists() and "sign, which cordon does not run" in errors and "not committed" in errors


def test_merge_signs_with_a_program_on_the_users_path(user):
    user.task("echo new >new", "--name", "t")
    user.sh("git commit -qm later --allow-empty")
    user.write(user.home / "bin/signer",
               "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo mine\n", 0o755)
    user.sh("git config commit.gpgSign true; git config gpg.program signer")
    user.cordon("merge", "t", env={"PATH": f"{user.home}/bin:{user.env['PATH']}"})
    assert "\ngpgsig mine\n" in user.git("cat-file", "commit", "HEAD")
