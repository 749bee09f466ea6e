"""A task's git, and the commit that saves its work, go by the user's own rules."""

import pytest

PLACES = {
    "default": ("home/.config/git/{name}", None),
    "xdg": ("xdg/git/{name}", None),
    "global": ("home/rules", "--global {key} '~/rules'"),
    "checkout": ("repo/.git/rules", "{key} .git/rules"),
    "info": ("repo/.git/info/{info}", None),
}


def give_rules(user, place, text, **names):
    path, setting = PLACES[place]
    user.write(user.folder / path.format(**names), text)
    if setting:
        user.sh("git config " + setting.format(**names))
    if place == "xdg":
        user.env["XDG_CONFIG_HOME"] = str(user.folder / "xdg")


def files_of(user, revision):
    return user.git("ls-tree", "-r", "--name-only", revision).split()


@pytest.mark.parametrize("place", PLACES)
def test_what_the_user_ignores_stays_off_the_branch(user, place):
    give_rules(user, place, "*.env\n", name="ignore", info="exclude", key="core.excludesFile")
    user.task("echo '!kept.env' >.gitignore; touch a.env; git add -A; git commit -qm own; "
              "touch b.env kept.env", "--name", "t")
    assert files_of(user, "cordon/t") == [".gitignore", "file", "kept.env", "sub/file"]


@pytest.mark.parametrize("place", PLACES)
def test_the_users_attributes_count_in_the_checkout_and_in_commits(user, place):
    give_rules(user, place, "* text eol=crlf\n", name="attributes", info="attributes",
               key="core.attributesFile")
    user.task("test $(wc -c <file) = 5; cp file own; git add own; git commit -qm own; cp file left",
              "--name", "t")
    blobs = user.git("rev-parse", "main:file", "cordon/t:file", "cordon/t:own", "cordon/t:left")
    assert len(set(blobs.split())) == 1


def test_a_file_that_only_the_repository_names_binds_the_save_and_is_not_shown(user):
    user.git("config", "core.excludesFile", user.write(user.home / "private", "*.env\nconfidential\n"))
    user.task("touch a.env new; ! grep -rs confidential /run/cordon/git", "--name", "t")
    assert files_of(user, "cordon/t") == ["file", "new", "sub/file"]


def test_a_submodule_goes_by_the_users_rules(ordinary):
    ordinary.write(ordinary.home / ".config/git/ignore", "*.env\n")
    ordinary.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; "
                "git commit -qm lib")
    ordinary.task("cd lib; touch a.env own; git add -A; git commit -qm own; touch b.env left", "--name", "t")
    assert ordinary.git("-C", "lib", "diff", "--name-only", "HEAD", "cordon/t").split() == ["left", "own"]


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_pushes_go_where_the_users_go_and_without_credentials(user, flags):
    user.sh("""git remote add origin https://h.test/r
               git config remote.origin.pushurl https://me:secret@h.test/push
               git config remote.pushDefault fork
               git config branch.main.pushRemote https://secret@h.test/main
               git update-ref refs/remotes/origin/main HEAD; git remote set-head origin main""")
    result = user.task("git remote get-url --push origin; git config remote.pushDefault; "
                       "git config branch.main.pushRemote; git symbolic-ref refs/remotes/origin/HEAD; "
                       "! grep -s secret .git/config", *flags)
    assert result.stdout.split() == ["https://h.test/push", "fork", "https://h.test/main",
                                     "refs/remotes/origin/main"]
