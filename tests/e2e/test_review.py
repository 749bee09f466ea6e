"""Reviewing a task's work: diff, merge, checkout, cp and rm."""

import os
import pty

from harness import WAIT, snapshot


def on_terminal(user, *words, typed=""):
    """Returns the status, and all that the terminal was sent."""
    ours, theirs = pty.openpty()
    process = user.popen(["cordon", *words], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    try:
        while chunk := os.read(ours, 65536):
            shown += chunk
    except OSError:
        pass
    os.close(ours)
    return process.wait(WAIT), shown.decode().replace("\r\n", "\n")


def set_traps(user):
    """The user's own drivers and hooks, which a task can select or rewrite. Returns their marker."""
    marker = user.folder / "marker"
    trap = user.write(user.folder / "trap", f"#!/bin/sh\ntouch {marker}\n", 0o755)
    user.sh(f"""for key in filter.a=b.clean filter.a=b.smudge filter.p.process merge.m.driver \\
                    diff.d.textconv diff.d.command diff.external; do git config $key {trap}; done
                git config filter.p.required true; git config core.hooksPath tools/hooks""")
    return marker


def plant_hooks(marker):
    return (f"mkdir -p tools/hooks; for hook in post-merge post-checkout pre-merge-commit; do printf "
            f"'#!/bin/sh\\ntouch {marker}\\n' >tools/hooks/$hook; done; chmod +x tools/hooks/*; ")


def test_flagged_paths_are_named_in_the_summary_and_the_diff(user):
    user.sh("echo a >.envrc; echo b >.mcp.json; echo c >check; git add .; git commit -qm more; "
            "ln -s ../../check .git/hooks/pre-push")
    result = user.task("git mv .envrc plain; rm .mcp.json; ln -s sub .github; ln -s sub .gitlab; "
                       "echo d >check; mkdir sub/.Claude; "
                       "touch sub/.Claude/$(printf 'a\\033b')", "--name", "t")
    flagged = [".envrc", ".github", ".gitlab (CI)", ".mcp.json", "check", "'sub/.Claude/a\\x1bb'"]
    assert result.stderr.splitlines()[1:] == [
        f"cordon: 6 flagged paths to review: {', '.join(flagged)}"]
    listed = user.cordon("diff", "t", "--stat").stderr.splitlines()[1:]
    assert listed == [f"cordon:   {path}" for path in flagged]


def test_nothing_hides_a_change_and_a_pipe_gets_an_exact_patch(user):
    user.sh("printf 'file -diff\\nsub/* diff=d\\n' >.gitattributes; git add .; git commit -qm a; "
            "git config diff.ignoreSubmodules all")
    marker = set_traps(user)
    user.task("echo '* binary' >.gitattributes; echo first >file; echo second >sub/file; "
              "printf '#\\0\\nthird\\n' >script; head -c 9999 /dev/urandom >blob; mkdir module; "
              "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; "
              "git add -A; git commit -qm all", "--name", "t")
    patch = user.cordon("diff", "t").stdout
    assert all(f"\n+{text}" in patch for text in ("first", "second", "third", "Subproject commit"))
    assert user.cordon("diff", "--stat", "t").stdout.count(" Bin ") == 2
    assert not marker.exists()
    user.sh("cordon diff t | git apply --cached")
    assert user.git("write-tree") == user.git("rev-parse", "cordon/t^{tree}")


def test_a_terminal_gets_no_controls_and_no_flood(user):
    user.task(r"printf '\tone\033[2K\r\342\200\256 and the rest\n' >file; "
              "(head -c 300000 /dev/urandom; echo; head -c 99999 /dev/zero; echo curl evil) >script",
              "--name", "t")
    status, shown = on_terminal(user, "diff", "t")
    assert status == 0 and "+\tone\\x1b[2K\\x0d\\xe2\\x80\\xae and the rest\n" in shown
    assert "\n+\\x00{99999}curl evil\n" in shown and shown.endswith("gets: a/script b/script\n")
    assert len(shown) < 10000 and not set(shown) & set("\x1b\r\0\u202e")


def test_the_diff_shows_what_a_forged_parent_would_undo(user):
    process = user.start("echo ready; read later; git reset -q --soft "
                         "$(git commit-tree -p $later -m x HEAD^{tree})", "--name", "t", "--all-objects")
    user.sh("echo fix >.envrc; git add .; git commit -qm fix")
    process.communicate(user.git("rev-parse", "HEAD") + "\n", timeout=WAIT)
    assert "\n-fix\n" in user.cordon("diff", "t").stdout
    assert ".envrc" in user.cordon("merge", "t", status=125).stderr


def test_the_branch_is_enough_once_the_folder_is_gone(user):
    user.task("echo new >added", "--name", "t", "--rm")
    user.sh("echo later >file; git commit -qam later; echo mine >sub/file")
    patch = user.cordon("diff", "t").stdout
    assert "+new" in patch and "later" not in patch
    user.cordon("checkout", "t", "../../there", cwd=user.repo / "sub")
    assert user.git("branch", "--show-current", cwd=user.folder / "there") == "cordon/t"
    user.cordon("merge", "t")
    assert user.sh("cat added file sub/file").split() == ["new", "later", "mine"]
    assert "nothing" in user.cordon("merge", "t").stderr


def test_merge_asks_before_flagged_changes(user):
    run_id = user.task("touch .envrc; echo $CORDON_RUN_ID", "--name", "t").stdout.strip()
    assert "--yes" in user.cordon("merge", "t", feed="y\n", status=125).stderr
    assert on_terminal(user, "merge", "t", typed="\n")[0] == 125
    assert not (user.repo / ".envrc").exists()
    status, shown = on_terminal(user, "merge", run_id, typed="y\n")
    assert status == 0 and ".envrc" in shown and (user.repo / ".envrc").exists()
    assert ".envrc" in user.cordon("diff", "t", cwd="/").stdout


def test_merge_and_checkout_run_no_hook_filter_or_driver_on_the_host(user):
    user.sh("echo 'file merge=m' >.gitattributes; seq 9 >file; git add .; git commit -qm a")
    marker = user.folder / "marker"
    user.task(plant_hooks(marker) + "printf 'x filter=a=b\\ny filter=p\\n' >>.gitattributes; "
              "echo x | tee x y >>file", "--name", "t")
    user.sh("sed -i 1d file; git commit -qam b")
    set_traps(user)
    assert "tools/hooks/post-merge" in user.cordon("checkout", "t").stderr
    assert (user.folder / "repo-t/y").read_text() == "x\n" and not marker.exists()
    assert "need you" in user.cordon("merge", "t", "--yes", status=125).stderr and not marker.exists()
    user.sh("git config merge.m.driver 'git merge-file %A %O %B'; git config --remove-section filter.p; "
            "git config --unset filter.a=b.smudge")
    user.cordon("merge", "t", "--yes")
    assert user.sh("cat file x").split() == list("23456789xx") and not marker.exists()
    user.sh("touch -d tomorrow x; git status", status=None)
    assert marker.exists(), "plain git would not have run the filter either"


def test_conflicts_are_left_as_git_leaves_them(user):
    user.task("echo theirs >file", "--name", "t")
    user.sh("echo ours >file")
    assert "overwritten" in user.cordon("merge", "t", status=125).stderr
    user.git("commit", "-qam", "ours")
    assert "git merge --abort" in user.cordon("merge", "t", status=1).stderr
    assert user.git("status", "--short") == "UU file"


def test_merge_overwrites_no_ignored_file(user):
    user.task("echo x >.env", "--name", "same")
    user.task("mkdir .env; touch .env/x", "--name", "below")
    user.task("rm -r sub; ln -s /tmp sub", "--name", "above")
    user.sh("echo .env >.gitignore; git add .; git commit -qm a; echo secret | tee .env >sub/.env")
    for name in ("same", "below", "above"):
        assert "would overwrite" in user.cordon("merge", name, status=125).stderr
    assert user.sh("cat .env sub/.env").split() == ["secret", "secret"]


def test_merge_overwrites_nothing_in_a_submodule(user):
    user.sh("git clone -q . module; git add module 2>/dev/null; git commit -qm module")
    for name, script in (("folder", "mkdir module; echo x >module/file"), ("file", "echo x >module")):
        user.task(f"git rm -q --cached module; rmdir module; {script}; git add -A; git commit -qm x",
                  "--name", name)
    user.sh("echo mine >module/file; echo file >.git/info/exclude; git commit -qm later --allow-empty")
    for name in ("folder", "file"):
        assert "would overwrite" in user.cordon("merge", name, status=125).stderr
        assert (user.repo / "module/file").read_text() == "mine\n"


def test_a_task_with_nothing_to_review_is_told_apart(user):
    process = user.start("echo ready; read line", "--name", "live")
    user.task("true", "--name", "here", "--in-place")
    idle = user.task("echo $CORDON_RUN_ID").stdout.strip()
    for command in ("diff", "merge", "checkout"):
        for name, told in (("here", str(user.repo)), ("nobody", "no task")):
            assert told in user.cordon(command, name, status=125).stderr
        assert "write 'cordon" in user.cordon(command, status=125).stderr
    assert "running" in user.cordon("merge", "live", status=125).stderr
    assert "no changes" in user.cordon("diff", "live").stderr
    assert "no changes" in user.cordon("diff", idle).stderr
    assert "nothing" in user.cordon("merge", idle).stderr
    assert "no branch" in user.cordon("checkout", idle, status=125).stderr
    process.kill()
    process.wait(WAIT)
    assert "cordon reap" in user.cordon("diff", "live", status=125).stderr


def test_the_first_commits_of_a_repository_can_be_reviewed(user):
    user.sh("git init -q --object-format=sha256 ../new")
    assert ".envrc" in user.task("echo a >.envrc", "--name", "t", cwd=user.folder / "new").stderr
    assert "\n+a\n" in user.cordon("diff", "t").stdout
    user.cordon("merge", "--yes", "t")
    assert (user.folder / "new/.envrc").exists()


def test_cp_takes_files_from_a_running_task_and_no_link_leads_out(user):
    user.write(user.home / "secret", "secret")
    user.start(f"echo out >.gitignore; mkdir -p out/in/.git; cd out; echo a >tool; "
               f"ln -s ../tool in/good; ln -s {user.home} home; ln -s ../file up; ln -s .. in/top; "
               f"ln -s top/.. in/round; mkfifo pipe; mkdir -p ../deep/$(seq -s/ 64); "
               f"echo ready; read line", "--name", "t")
    (user.state / "tasks/t/worktree/out/tool").chmod(0o6777)
    copy = user.folder / "copy"
    assert user.cordon("cp", "t:out", copy).stderr.count("skipped") == 4
    assert sorted(os.listdir(copy) + os.listdir(copy / "in")) == ["good", "in", "tool", "top"]
    assert (copy / "in/good").read_text() == "a\n" and (copy / "tool").stat().st_mode == 0o100755
    there = user.mkdir(user.folder / "there")
    for path in ("out/home", "out/home/secret", "../task.jsonl", user.home / "secret", "out/pipe",
                 ".git", "out/in/.git", "missing"):
        user.cordon("cp", f"t:{path}", there, status=125)
    user.cordon("cp", f"t:{user.repo}/sub/file", there)
    assert snapshot(there) == {"file": b"two\n"}
    assert "exists" in user.cordon("cp", "t:file", copy / "in/good", status=125).stderr
    assert "64 deep" in user.cordon("cp", "t:deep", there, status=125).stderr


def test_rm_keeps_the_branch_and_refuses_to_drop_work(user):
    user.task("touch new", "--name", "done")
    user.task("touch closed; chmod 0 closed", "--name", "part", status=125)
    process = user.start("touch new; echo ready; read line", "--name", "live")
    assert "running" in user.cordon("rm", "--force", "live", status=125).stderr
    process.kill()
    process.wait(WAIT)
    errors = user.cordon("rm", "live", "part", "done", status=125).stderr
    assert errors.count("--force") == 2 and "the branch cordon/done stays" in errors
    assert user.folders() == ["live", "part"]
    user.cordon("rm", "live", "part", "--force")
    assert user.folders() == []
    assert user.refs() == [f"refs/heads/{name}" for name in ("cordon/done", "cordon/part", "main")]
    assert [(line["task"], line["forced"]) for line in user.audit("remove")] == [
        ("done", False), ("live", True), ("part", True)]
    user.cordon("audit", "--kind", "remove")


def test_a_merge_that_would_fail_costs_no_uncommitted_work(user):
    user.sh("echo 'secret filter=r' >.gitattributes; echo plain >secret; ln -s file link; "
            "git config filter.r.clean rev; git config filter.r.smudge rev; git add .; git commit -qm a")
    user.task("echo theirs >file", "--name", "t")
    user.sh("git commit -qm later --allow-empty; echo staged >secret; git add secret")
    assert "staged" in user.cordon("merge", "t", status=125).stderr
    assert user.sh("cat secret; git show :secret").split() == ["staged", "degats"]
    user.sh("git commit -qm b; git update-index --assume-unchanged sub/file link; "
            "echo mine | tee file >sub/file")
    assert "overwritten" in user.cordon("merge", "t", status=125).stderr
    user.git("restore", "file")
    assert "assume-unchanged" in user.cordon("merge", "t", status=125).stderr
    assert user.sh("cat sub/file; echo two >sub/file") == "mine"
    user.cordon("merge", "t")


def test_merge_runs_no_signer_of_the_tasks_and_tells_of_a_failed_commit(user):
    marker = user.folder / "marker"
    user.task(f"mkdir bin; printf '#!/bin/sh\\ntouch {marker}\\n' | tee bin/git >bin/ssh-keygen; "
              "chmod +x bin/*", "--name", "t")
    user.sh("git commit -qm later --allow-empty; ln -s repo/bin ../link; git config commit.gpgsign true; "
            "git config gpg.format ssh; git config user.signingKey /missing")
    for folder in ("bin", user.repo / "bin", user.folder / "link"):
        errors = user.cordon("merge", "t", env={"PATH": f"{folder}:{user.env['PATH']}"}, status=125).stderr
        assert "not committed" in errors and "git merge --abort" in errors and not marker.exists()
        assert "middle of a merge" in user.cordon("merge", "t", status=125).stderr
        user.git("merge", "--abort")


def test_merge_commits_as_the_caller_and_names_its_target(user):
    for name in "ab":
        user.task(f"touch {name}", "--name", name)
    user.sh("git commit -qm later --allow-empty; git config branch.main.mergeOptions '--squash --no-commit'")
    identity = {f"GIT_{role}_{part}": f"{role}-{part}"
                for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    assert "into main in" in user.cordon("merge", "a", env=identity).stderr
    assert user.git("log", "-1", "--format=%an %ae %cn %ce").split() == list(identity.values())
    assert user.git("rev-parse", "HEAD^2") == user.git("rev-parse", "cordon/a")
    user.git("checkout", "--detach")
    assert "detached HEAD" in user.cordon("merge", "b").stderr


def test_merge_spares_an_unfilled_submodule_and_a_conflicts_side_name(user):
    user.sh("mkdir module; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; "
            "git commit -qm module")
    user.task("git rm -q --cached module; rmdir module; echo x >module; git add -A; git commit -qm x",
              "--name", "module")
    user.task("mkdir x; touch x/file", "--name", "side")
    user.sh("echo '*~*' >.gitignore; touch x; git add .; git commit -qm x; "
            "echo mine | tee module/notes >x~HEAD")
    for name in ("module", "side"):
        assert "would overwrite" in user.cordon("merge", name, status=125).stderr
    assert user.sh("cat module/notes x~HEAD").split() == ["mine", "mine"]


def test_checkout_runs_no_filter_of_a_conditional_include(user):
    marker = user.folder / "marker"
    user.task("echo 'x filter=f' >.gitattributes; echo x >x", "--name", "t")
    included = user.write(user.folder / "included", f'[filter "f"]\nsmudge = touch {marker}\n')
    user.git("config", "includeIf.onbranch:cordon/**.path", included)
    user.cordon("checkout", "t")
    assert (user.folder / "repo-t/x").read_text() == "x\n" and not marker.exists()
    user.sh("rm x; git restore x", cwd=user.folder / "repo-t")
    assert marker.exists(), "plain git would not have run the filter either"


def test_what_the_configuration_and_hook_links_lead_to_is_flagged(user):
    user.sh("ln -s last middle; git add .; git commit -qm a; git worktree add -q ../linked; "
            "ln -s ../../middle .git/hooks/pre-push; ln -s ../../missing .git/hooks/pre-commit; "
            "git config include.path ../shared; git config includeIf.onbranch:x.path $PWD/later; "
            "git config gpg.program ./sign; git config gpg.x509.program $PWD/sign509; "
            "git config gpg.ssh.program plain; git config gpg.ssh.defaultKeyCommand 'sh \"key\"'")
    flagged = ["key", "last", "later", "middle", "missing", "shared", "sign", "sign509"]
    for name in ("repo", "linked"):
        told = user.task(f"rm middle; touch plain {' '.join(flagged)}", "--name", name,
                         cwd=user.folder / name).stderr
        assert f"to review: {', '.join(flagged)}\n" in told
        assert user.cordon("diff", name).stderr.split()[-15::2] == flagged


def test_a_flood_of_paths_is_saved_and_not_summarised(user):
    told = user.task("""tree=$(printf '100644 blob %s\\tf\\n' $(git rev-parse :file) | git mktree)
        for level in 1 2 3 4; do tree=$(for n in $(seq 13); do
            printf '40000 tree %s\\t%0200d\\n' $tree $n; done | git mktree); done
        tree=$( (git ls-tree HEAD; printf '40000 tree %s\\tmany\\n' $tree) | git mktree)
        git sparse-checkout set sub; git reset -q --hard $(git commit-tree -p HEAD -m x $tree)""",
                     "--name", "t").stderr
    assert "over 16 MiB" in told and user.audit("work")[0]["work"] == "saved"


def test_a_terminal_gets_no_invisible_characters(user):
    unseen = "\u061c\u200b\u200e\u200f\u2060\u2064\U000e0000\U000e007f"
    user.task(f"echo '{'plain text between them '.join(unseen)}' >file", "--name", "t")
    shown = on_terminal(user, "diff", "t")[1]
    assert "\\xf3\\xa0\\x81\\xbf" in shown and not set(shown) & set(unseen)


def test_cp_keeps_holes_and_makes_no_git_directory(user):
    user.task("echo out >.gitignore; mkdir -p out/linked; cd out; git init -q --bare bare; "
              "touch HEAD linked/HEAD linked/commondir; echo a >holes; truncate -s 32M holes; "
              "echo b >>holes; truncate -s 64M holes", "--name", "t")
    copy = user.folder / "copy"
    assert user.cordon("cp", "t:out", copy).stderr.count("skipped") == 2
    assert list(copy.rglob("HEAD")) == [copy / "HEAD"]
    assert (copy / "holes").stat().st_blocks < 10000
    user.call(["cmp", copy / "holes", user.state / "tasks/t/worktree/out/holes"])


def test_rm_refuses_to_drop_the_only_copy(user):
    for name in "ab":
        user.task("touch new", "--name", name)
    for name, loss in (("a", "git branch -D cordon/a"), ("b", "rm -rf .git")):
        user.sh(loss)
        assert "--force" in user.cordon("rm", name, status=125).stderr
        assert "stays" not in user.cordon("rm", "--force", name).stderr


def test_root_reviews_as_the_repositorys_owner(root, ordinary):
    root.task("mkdir new; touch new/file", "--name", "t", cwd=ordinary.repo)
    for command in ("diff", "checkout", "merge"):
        root.cordon(command, "t")
    assert (ordinary.repo / "new/file").exists() and (ordinary.folder / "repo-t/new/file").exists()
    assert {path.lstat().st_uid for path in ordinary.folder.rglob("*")} == {ordinary.uid}


def test_the_settings_of_other_agents_and_hook_managers_are_flagged(user):
    flagged = [".aider.conf.yml", ".config/hk.pkl", ".github/hooks/a.json", "hk.pkl", "opencode.json",
               "prek.toml"]
    user.task(f"mkdir -p .config .github/hooks; touch .aider.chat.history.md {' '.join(flagged)}",
              "--name", "t")
    listed = user.cordon("merge", "t", status=125).stderr.splitlines()[1:-1]
    assert listed == [f"cordon:   {path}" for path in flagged]
