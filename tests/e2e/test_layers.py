"""The policy files that count without being named, and trust in a repository's."""

import json
import os
import shutil
from pathlib import Path

import pytest

from isolation import MS_BIND, MS_REC

USERS = ".config/cordon/policy.ini"


@pytest.fixture
def system(user, mount):
    """The system's policy file, in a stand-in for /etc that has what a run needs."""
    etc = user.folder / "etc"
    (etc / "cordon").mkdir(parents=True)
    for name in ("passwd", "group", "ld.so.cache"):
        shutil.copy(Path("/etc", name), etc)
    mount(etc, "/etc", flags=MS_BIND | MS_REC)
    return etc / "cordon/policy.ini"


def settings(user, *flags):
    report = json.loads(user.cordon("policy", "--json", *flags).stdout)
    return [(one["key"], one["value"],
             one["origin"].replace(str(user.folder), "")) for one in report["settings"]]


def test_the_layers_add_up_and_the_later_one_has_the_last_word(user, system):
    system.write_text("group = mirrors=a.test\ntimeout = 1h\nenv = WHO=system\nhide = ~/not-there\n")
    user.write(user.home / USERS,
               "\n\nallow = @mirrors\nenv = WHO=user\nupstream-proxy = ada:secret@p.test:1\n")
    user.write(user.repo / "cordon.ini", "env = WHO=repository\ntimeout = 2h\n")
    user.cordon("trust")
    assert user.task("echo $WHO", cwd=user.repo / "sub").stdout == "repository\n"
    assert user.task("echo $WHO", "-e", "WHO=flag", "--deny", "@mirrors").stdout == "flag\n"
    assert settings(user, "--deny", "@mirrors") == [
        ("group", "mirrors=a.test", "/etc/cordon/policy.ini:1"),
        ("env", "WHO=...", "/etc/cordon/policy.ini:3"),
        ("hide", "~/not-there", "/etc/cordon/policy.ini:4"), ("allow", "@mirrors", f"/home/{USERS}:3"),
        ("env", "WHO=...", f"/home/{USERS}:4"), ("upstream-proxy", "http://p.test:1", f"/home/{USERS}:5"),
        ("env", "WHO=...", "/repo/cordon.ini:1"), ("timeout", "2h", "/repo/cordon.ini:2"),
        ("deny", "@mirrors", "the command line")]
    assert user.cordon("policy").stdout.endswith(f"# policy_rev {user.audit('start')[0]['policy_rev']}\n")


def test_what_the_system_hides_or_denies_cannot_be_lifted(user, system):
    secret = user.write(user.folder / "vault/deep/secret", "secret")
    (user.folder / "alias").symlink_to(secret.parent)
    system.write_text(f"hide = {user.folder}/vault\ndeny = a.test\n")
    for flags in (["--ro", user.folder / "vault"], ["--rw", f"{secret}:/tmp/x"],
                  ["--ro", user.folder / "alias"]):
        assert "the system's policy hides" in user.task("true", *flags, status=125).stderr
    assert "the system's policy hides" in user.task("true", "--in-place", cwd=secret.parent,
                                                    status=125).stderr
    result = user.task("ls -A /all/vault; curl -s a.test", "--ro", f"{user.folder}:/all", "--allow", "a.test",
                       "--egress", "report", "--policy", "/dev/null")
    assert result.stdout == "cordon: refused a.test:80 (by the rule --deny a.test)\n"


def test_a_repositorys_policy_counts_only_while_it_is_the_one_that_was_trusted(user):
    policy = user.write(user.repo / "cordon.ini", "env = TOKEN\non-drain = echo \033[2J\n")

    def run(*flags, **options):
        return user.task("echo ${TOKEN-unset}", "--in-place", *flags, env={"TOKEN": "mine"}, **options)

    assert run().stdout == "unset\n" and "until you have read it and run 'cordon trust'" in run().stderr
    assert (run("--policy", policy).stdout, run("--policy", policy).stderr, run("-q").stderr) == ("mine\n",
                                                                                                  "", "")
    assert "on-drain = echo \\x1b[2J" in user.cordon("trust", cwd=user.repo / "sub").stdout
    assert (run().stdout, run().stderr) == ("mine\n", "")
    user.sh("cp -a . ../copy")
    assert run(cwd=user.folder / "copy").stdout == "unset\n"
    user.write(policy, "env = TOKEN\n")
    assert "has changed since you trusted it" in run(status=125).stderr
    user.cordon("run", "--help")
    user.cordon("trust", "--revoke")
    assert run().stdout == "unset\n"
    assert [(line["file"], bool(line["sha256"])) for line in user.audit("trust")] == [
        (str(policy), True), (str(policy), False)]


def test_a_task_can_neither_change_nor_shadow_the_policy_of_the_next(user):
    user.write(user.home / USERS, "timeout = 1h\n")
    user.write(user.repo / "cordon.ini", "hide = sub/file\n")
    user.cordon("trust")
    result = user.task(f"""
        for file in cordon.ini ~/{USERS}; do echo 'rw = ~' >>$file || rm -f $file || echo kept; done
        mv ~/.config/cordon ~/.config/aside || echo kept
        git init -q sub; mkfifo sub/cordon.ini""", "--in-place", "--rw", "~/.config")
    assert result.stdout == "kept\n" * 3
    assert user.task("cat file", "--in-place", cwd=user.repo / "sub").stdout == ""


def test_trust_does_not_reach_to_a_file_of_variables(user):
    user.write(user.repo / "cordon.ini", "env-file = .env\n")
    variables = user.write(user.repo / ".env", "A=1\n")
    user.cordon("trust")
    assert user.task("echo $A").stdout == "1\n"
    user.write(variables, "TOKEN\n")
    assert "write NAME=VALUE" in user.task("true", env={"TOKEN": "mine"}, status=125).stderr
    variables.unlink()
    variables.symlink_to(user.write(user.home / ".aws/credentials", "key=secret\n"))
    assert "is a link" in user.task("true", status=125).stderr


def test_a_layer_that_makes_no_sense_is_refused_with_its_line(user):
    assert "'cordon init' writes one" in user.cordon("trust", status=125).stderr
    user.write(user.repo / "cordon.ini", "\r\nalow = a.test\r\n")
    assert "cordon.ini:2: unknown key 'alow'; did you mean 'allow'?" in user.cordon("trust",
                                                                                    status=125).stderr
    own = user.write(user.folder / "config/cordon/policy.ini", "timeout = soon\n")
    result = user.task("true", env={"XDG_CONFIG_HOME": str(user.folder / "config")}, status=125)
    assert f"{own}:1: timeout:" in result.stderr and user.audit("trust") == []


def test_root_does_not_take_another_users_policy_for_its_own(root):
    os.chown(root.write(root.home / USERS, "on-drain = id\n"), 54321, 54321)
    assert "belongs to user 54321" in root.task("true", status=125).stderr


def test_resume_probes_under_the_policy_that_failed_whatever_the_layers_say(user):
    data = user.mkdir(user.folder / "data")
    user.write(user.home / USERS, "allow = a.test\n")
    user.task("true", "--probe-path", data, "--rw", data, status=123)
    user.cordon("resume", status=123)
    user.cordon("resume", "--probe-path", data)


def trusting(user, text):
    user.write(user.repo / "conf/key", "KEY=secret\n")
    user.write(user.repo / "pub/key", "KEY=public\n")
    user.write(user.repo / "cordon.ini", text)
    return user.cordon("trust")


@pytest.mark.parametrize("line, folder", [("hide = conf/key", "repo/conf"), ("", "home/.config/cordon")])
def test_a_folder_that_a_task_has_shut_drops_no_setting(user, line, folder):
    user.write(user.home / USERS, "deny = a.test\n")
    trusting(user, line)
    shut = user.folder / folder
    user.task(f"chmod 000 {shut}", "--in-place", "--rw", user.home / ".config")
    # Root is not kept out, so its policy holds as it is.
    if user.uid:
        assert "Permission denied" in user.task("true", "--in-place", status=125).stderr
    else:
        assert "deny = a.test" in user.cordon("policy").stdout
    shut.chmod(0o755)


@pytest.mark.parametrize("line", ["ro = pub:/tmp/data", "env-file = pub/key"])
def test_a_link_cannot_lead_a_trusted_path_into_a_hidden_one(user, line):
    trusting(user, f"hide = conf\n{line}\n")
    user.task("mv pub old && ln -s conf pub", "--in-place", "--policy", "/dev/null")
    refusal = user.task("true", "--in-place", status=125).stderr
    assert f"the link {user.repo}/pub" in refusal and "task could have made" in refusal


def test_a_hide_does_not_hang_on_a_link_that_the_task_could_remove(user):
    (user.repo / "link").symlink_to("conf/key")
    trusting(user, "hide = link\n")
    assert "which the task could remove" in user.task("rm link", "--in-place", status=125).stderr
    user.task("true")


def test_a_trusted_file_that_is_gone_is_missed(user):
    trusting(user, "hide = conf\n")
    user.task("rm cordon.ini", "--in-place", "--unprotect", "cordon.ini", "--policy", "/dev/null")
    assert "which you trusted, is gone" in user.task("true", cwd=user.repo / "sub", status=125).stderr
    user.cordon("trust", "--revoke")
    user.task("true")


def test_trust_shows_values_and_displaces_no_file_unasked(user):
    assert "env = BASH_ENV=./hook " in trusting(user, "env = BASH_ENV=./hook\n").stdout
    user.write(user.repo / "sub/cordon.ini", "env = WHO=nearer\n")
    assert "would take the place of" in user.cordon("trust", cwd=user.repo / "sub", status=125).stderr
    user.cordon("trust", "--force", cwd=user.repo / "sub")
    assert user.task("echo $WHO", cwd=user.repo / "sub").stdout == "nearer\n"


def test_a_file_of_variables_cannot_come_from_what_the_system_hides(user, system):
    secret = user.write(user.folder / "vault/env", "KEY=secret\n")
    system.write_text(f"hide = {secret.parent}\n")
    assert "the system's policy hides" in user.task("true", "--env-file", secret, status=125).stderr
