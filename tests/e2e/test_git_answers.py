"""What git says of settings and refs is remembered, but is never stale and holds no secret."""

import time

from harness import snapshot, wait_until


def settle(user):
    """An answer about a file that has only just changed is not kept, nor any without a state folder."""
    user.mkdir(user.state).chmod(0o700)
    newest = max(path.lstat().st_ctime for folder in (user.home, user.repo) for path in folder.rglob("*"))
    wait_until(lambda: time.time() > newest + 0.03, "the files to age")


def seen(user, script, **options):
    settle(user)
    return user.task(script, "--rm", **options).stdout.strip()


def questions(user, *flags):
    settle(user)
    log = user.folder / "trace"
    user.call(["strace", "-f", "--seccomp-bpf", "-s", "99", "-o", log, "-e", "trace=execve",
               "-e", "abbrev=none", "cordon", "run", "--rm", *flags, "true"],
              env={"ASAN_OPTIONS": "detect_leaks=0"})
    return [line for line in log.read_text().splitlines()
            if any(word in line for word in ('"--list"', '"refs/remotes"', '"symbolic-ref"'))]


def test_git_is_asked_once_and_again_if_the_answer_is_damaged(ordinary):
    ordinary.sh("git config include.path more; git config core.editor 'code --wait'; "
                "git remote add a https://me:TOKEN@forge.test/a")
    assert questions(ordinary, "--in-place")
    assert questions(ordinary, "--in-place") == questions(ordinary) == []
    for path in (ordinary.state / "git-answers").iterdir():
        path.write_bytes(path.read_bytes().replace(b"Test User", b"Best User").replace(b"/main", b"/mine"))
    assert seen(ordinary, "git config user.name; git branch -l 'm*'").split() == ["Test", "User", "main"]


def test_no_change_to_settings_or_refs_is_missed(ordinary):
    ask = "git config user.name; git tag"
    ordinary.sh("git config include.path ../../home/later; git config includeIf.onbranch:b.path '~/b'; "
                "git config -f ~/b user.name Branch; git tag a/old; git pack-refs --all; git branch b")
    assert seen(ordinary, ask) == "Test User\na/old"
    ordinary.sh("git config -f ~/later user.name Later; git tag -d a/old")
    assert seen(ordinary, ask) == "Later"
    ordinary.sh("touch -r ~/later ~/time; printf '[user]\\n\\tname = Newer\\n' >~/later; "
                "touch -r ~/time ~/later; git tag a/new")
    assert seen(ordinary, ask) == "Newer\na/new"
    ordinary.git("switch", "-q", "b")
    assert seen(ordinary, ask) == "Branch\na/new"
    variables = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "Variable"}
    assert seen(ordinary, ask, env=variables) == "Variable\na/new"


def test_no_secret_is_remembered_and_old_answers_go(ordinary):
    ordinary.sh("git config --global sendemail.smtpPass hunter; git config --global alias.x '!echo hunter'; "
                "git config --global url.https://hunter@a.test/.insteadOf https://a.test/; "
                "git config http.https://hunter@a.test.extraHeader hunter; git config filter.f.key hunter; "
                "git remote add a https://me:hunter@forge.test/a")
    seen(ordinary, "true")
    assert b"forge.test" in b"".join(snapshot(ordinary.state / "git-answers").values())
    assert "hunter" not in repr(snapshot(ordinary.state))
    ordinary.sh("git config credential.helper '!echo hunter'; git tag new; "
                f"touch -d '15 days ago' {ordinary.state}/git-answers/old")
    seen(ordinary, "true")
    assert "hunter" not in repr(snapshot(ordinary.state))
    assert not (ordinary.state / "git-answers/old").exists()
