"""A resumed task is not stopped by the locks of a git that was killed."""


def test_git_works_after_a_kill_in_the_middle_of_a_commit(user):
    process = user.start("echo more >>file; GIT_EDITOR='echo ready; sleep 100; :' git commit -a",
                         "--name", "t")
    user.cordon("kill", "t")
    process.communicate()
    user.task("git commit -qam again", "--resume", "t")
    assert user.git("log", "-1", "--format=%s", "cordon/t") == "again"


def test_only_gits_locks_go_and_no_link_is_followed(user):
    outside = user.write(user.home / "outside/index.lock", "")
    user.task("true", "--name", "t")
    git = user.state / "tasks/t/git"
    locks = [user.write(git / name, "") for name in (
        "HEAD.lock", "config.lock", "packed-refs.new", "refs/heads/cordon/t.lock",
        "objects/info/commit-graph.lock", "modules/a/b/index.lock", "worktrees/w/HEAD.lock")]
    others = [user.write(git / name, "")
              for name in ("modules/a/b/HEAD", "worktrees/w/HEAD", "mine/Cargo.lock")]
    (git / "sequencer").symlink_to(outside.parent)
    user.task("true", "--resume", "t")
    assert [path for path in [*locks, *others, outside] if path.exists()] == [*others, outside]
