"""A merge is signed when the user's settings say so."""

from pathlib import Path

import pytest

from isolation import MS_BIND

SSH = """ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "user@example.com $(cat ~/key.pub)" >~/signers
    git config gpg.format ssh; git config gpg.ssh.allowedSignersFile ~/signers
    git config user.signingKey ~/key; """


def signatures(user):
    """Of HEAD, and of the task's commit."""
    return [user.git("log", "-1", "--format=%G?", name) for name in ("HEAD", "cordon/t")]


def test_gpg_signs_a_merge_commit_in_the_place_of_a_fast_forward(ordinary):
    ordinary.task("echo new >new", "--name", "t")
    try:
        ordinary.sh("gpg -q --batch --passphrase '' --quick-gen-key 'Test User <user@example.com>' "
                    "ed25519 sign never; git config commit.gpgSign true")
        assert "1 unsigned commit" in ordinary.cordon("merge", "t").stderr
        assert signatures(ordinary) == ["G", "N"]
    finally:
        ordinary.sh("gpgconf --kill gpg-agent")


@pytest.mark.parametrize("settings, expected, told", [
    ("commit.gpgSign yes", "G", "the merge commit is signed"),
    ("commit.gpgSign 1; cp ~/key .git; git config user.signingKey .git/key", "G", "commit is signed"),
    ("branch.main.mergeOptions -S", "G", "the merge commit is signed"),
    ("commit.gpgSign 1; git config merge.ff only", "N", "nothing was signed"),
    ("commit.gpgSign 1; git config branch.main.mergeOptions --ff-only", "N", "nothing was signed"),
    ("commit.gpgSign 1; git config branch.main.mergeOptions --no-gpg-sign", "N", None),
])
def test_ssh_signs_as_the_merge_settings_say(ordinary, mount, settings, expected, told):
    # ssh-keygen works for no user who lacks an account.
    accounts = Path("/etc/passwd").read_text() + f"signer:x:{ordinary.uid}:{ordinary.uid}::/:/bin/sh\n"
    mount(ordinary.write(ordinary.folder / "passwd", accounts), "/etc/passwd", flags=MS_BIND)
    ordinary.task("echo new >new", "--name", "t")
    ordinary.sh(f"{SSH} git config {settings}")
    said = ordinary.cordon("merge", "t").stderr
    assert (told in said and "1 unsigned commit" in said) if told else "signed" not in said
    assert signatures(ordinary) == [expected, "N"]
    assert ordinary.git("rev-list", "--count", "--merges", "HEAD") == str(int(expected == "G"))


def test_the_command_that_names_the_key_runs_no_module_that_was_merged(ordinary):
    marker = ordinary.home / "marker"
    ordinary.task(f"echo 'open(\"{marker}\", \"w\")' >this.py", "--name", "t")
    ordinary.sh("git config commit.gpgSign true; git config gpg.format ssh; "
                "git config gpg.ssh.defaultKeyCommand '/usr/bin/python3 -m this'")
    assert "not committed" in ordinary.cordon("merge", "t", status=125).stderr and not marker.exists()


@pytest.mark.parametrize("setting, folder", [("gpg.program ~/bin/signer", "elsewhere"),
                                             ("gpg.x509.program signer; git config gpg.format x509", "bin"),
                                             ("user.signingKey mine", "bin")])
def test_a_signers_script_runs_no_module_that_was_merged(ordinary, setting, folder):
    marker = ordinary.home / "marker"
    ordinary.task(f"echo 'open(\"{marker}\", \"w\")' >this.py", "--name", "t")
    for name in ("signer", "gpg"):
        ordinary.write(ordinary.home / "bin" / name, "#!/bin/sh\n/usr/bin/python3 -m this >/dev/null; "
                       "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo mine\n", 0o755)
    ordinary.sh(f"git config commit.gpgSign true; git config {setting}")
    ordinary.cordon("merge", "t", env={"PATH": f"{ordinary.home / folder}:{ordinary.env['PATH']}"})
    assert "\ngpgsig mine\n" in ordinary.git("cat-file", "commit", "HEAD") and not marker.exists()


def test_a_files_name_does_not_make_a_failed_commit_a_conflict(ordinary):
    name = "'Automatic merge failed'"
    ordinary.sh(f"seq 20 >{name}; git add .; git commit -qm more")
    ordinary.task(f"sed -i 1d {name}", "--name", "t")
    ordinary.sh(f"sed -i 20d {name}; git commit -qam more; git config commit.gpgSign true; "
                "git config gpg.program false")
    assert "not committed" in ordinary.cordon("merge", "t", status=125).stderr
