"""What an earlier task has left in a project must not widen what a later one is given."""

import pytest


@pytest.mark.parametrize("target", ["../home/.ssh", "."])
def test_a_trusted_link_does_not_vouch_for_the_next(user, target):
    user.write(user.home / ".ssh/key", "secret")
    user.sh(f"ln -s $PWD/data ~/data; ln -s {target} data")
    assert f"the link {user.repo}/data" in user.task("true", "--rw", "~/data", status=125).stderr


@pytest.mark.parametrize("plant",
                         ["ln -s ../Documents lib", "ln -s . lib", "ln -s conf lib", "touch bin/java"])
def test_a_project_on_path_brings_back_only_its_programs(user, plant):
    user.write(user.home / "Documents/tax", "secret")
    user.sh(f"git init -q ~/.dotfiles; cd ~/.dotfiles; mkdir bin conf; echo secret >conf/prod; "
            f"echo '#!/bin/sh' >bin/own; chmod +x bin/own; {plant}")
    user.task("test -e ~/.dotfiles/bin/own && ! grep -Rs secret ~/.dotfiles",
              env={"PATH": f"{user.env['PATH']}:{user.home}/.dotfiles/bin"})


def test_a_git_file_does_not_bring_another_repositorys_caches(ordinary):
    ordinary.task("touch ~/.claude/login", "--cache", "claude-state")
    other = ordinary.write(ordinary.folder / "other/.git", f"gitdir: {ordinary.repo}/.git\n").parent
    ordinary.git("worktree", "add", "-q", "../linked")
    assert ordinary.task("ls ~/.claude", "--cache", "claude-state", cwd=other).stdout == ""
    assert ordinary.task("ls ~/.claude", "--cache", "claude-state",
                         cwd=ordinary.folder / "linked").stdout == "login\n"


def test_init_runs_no_program_of_any_project(ordinary):
    ordinary.write(ordinary.repo / "tools/npm", f"#!/bin/sh\ntouch {ordinary.folder}/marker\n", 0o755)
    ordinary.cordon("init", "--print", cwd=ordinary.home,
                    env={"PATH": f"{ordinary.repo}/tools:{ordinary.programs}"})
    assert not (ordinary.folder / "marker").exists()


def test_a_tmpfs_stays_empty_whatever_would_come_back_there(ordinary):
    ordinary.write(ordinary.home / ".cargo/bin/tool", "text")
    assert ordinary.task("cd ~/.cargo/bin; ls; touch new ~/.claude/todos/new", "--tmpfs", "~/.cargo/bin",
                         "--profile",
                         "claude", "--tmpfs", "~/.claude/todos",
                         env={"PATH": f"{ordinary.env['PATH']}:{ordinary.home}/.cargo/bin"}).stdout == ""
    assert "--tmpfs" in ordinary.task("true", "--tmpfs", "~/.claude", "--profile", "claude",
                                      status=125).stderr


def test_homebrews_programs_run(ordinary):
    ordinary.write(ordinary.home / ".linuxbrew/Cellar/hello/1/bin/hello", "#!/bin/sh\necho hello\n", 0o755)
    ordinary.sh("mkdir ~/.linuxbrew/bin; ln -s ../Cellar/hello/1/bin/hello ~/.linuxbrew/bin")
    ordinary.env["PATH"] += f":{ordinary.home}/.linuxbrew/bin"
    assert ordinary.task("hello").stdout == "hello\n"


def test_an_explanation_makes_no_state_folder(ordinary):
    ordinary.cordon("why", "--in-place", "--cache", "npm", "file")
    ordinary.cordon("run", "--dry-run", "true")
    assert not ordinary.state.exists()
