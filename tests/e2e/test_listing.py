"""What cordon ps says of a repository's tasks."""

import json

from harness import WAIT, wait_until
from snapshots import ignoring


def table(user, *flags, **options):
    """Each row's cells up to the command, by its name."""
    heading, *lines = user.cordon("ps", *flags, **options).stdout.splitlines()
    assert all(len(line) <= 100 for line in lines)
    names = heading.split()
    starts = [heading.index(name) for name in names]
    cells = [[line[start:end].strip() for start, end in zip(starts, starts[1:])] for line in lines]
    return {row[0]: dict(zip(names, row)) for row in cells}


def runs_of_git(user, *flags, command="ps"):
    return user.call(["strace", "-f", "-e", "execve", "cordon", command, *flags],
                     env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr.count('["git"')


def test_the_table_has_this_repositorys_tasks_and_the_json_all_unfinished_ones(ordinary):
    user = ignoring(ordinary)
    other = user.folder / "other"
    user.git("clone", "-q", ".", other)
    user.task("echo a >a; echo b >b; curl -s a.test b.test # " + "long " * 40, "--name", "work")
    user.task("true", "--name", "blank")
    user.task("echo a >a", "--name", "far", cwd=other)
    far = user.start("echo ready; read line", "--name", "far-busy", cwd=other)
    busy = user.start(f"mkdir dist node_modules; touch new dist/a node_modules/b; echo x >>file; rm -r sub; "
                      f"ln -s {other} link; echo ready; while read line; do echo; done", "--name", "busy",
                      "-p", "5173")
    rows = table(user)
    assert [(name, row["FILES"], row["MERGED"], row["REFUSED"]) for name, row in rows.items()] == [
        ("busy", "~4", "-", "-"), ("work", "2", "no", "2")]
    assert ["127.0.0.1:" + rows["busy"]["PORTS"]] == user.ps()["busy"]["ports"]
    assert "3 more tasks (1 running elsewhere)" in user.cordon("ps").stderr
    assert table(user, cwd="/").keys() == {"busy", "work", "far", "far-busy"}
    assert table(user, "--all")["far"]["WORKSPACE"] == "other" and "blank" in table(user, "--all")
    before = user.ps()
    assert before.keys() == {"busy", "far-busy"} and before["busy"]["changed_files"] is None
    assert runs_of_git(user, "--json") == runs_of_git(user, "--names") == 0
    assert user.cordon("ps", "--names").stdout.split() == user.folders()

    def stirred():
        print(file=busy.stdin, flush=True)
        return user.ps()["busy"]["last_activity"] > before["busy"]["last_activity"]

    wait_until(stirred, "its output counts as activity")
    assert user.ps()["far-busy"]["last_activity"] == before["far-busy"]["last_activity"]
    for process in busy, far:
        process.communicate("\n", timeout=WAIT)


def test_merged_is_told_in_every_form_with_as_many_runs_of_git_for_any_number_of_tasks(ordinary):
    user = ordinary
    user.sh("echo old >back; git add .; git commit -qm old; echo new >back; seq 99 >lines; git add .; "
            "git commit -qm lines")
    edit = "sed -i {0}s/.*/task/ lines; git commit -qam one; echo x >x{0}".format
    for name, script in {"merge": "echo m >m", "squash": "echo s >s", "near": edit(10), "picked": edit(30),
                         "half": edit(50), "revert": "echo old >back", "deleted": "echo d >d"}.items():
        user.task(script, "--name", name)
    user.sh("sed -i 99s/.*/mine/ lines; git commit -qam mine; git merge -q --no-edit cordon/merge; "
            "for t in squash near; do git merge -q --squash cordon/$t; git commit -qm $t; done; "
            "git cherry-pick main..cordon/picked cordon/half~; git branch -qD cordon/deleted cordon/merge")
    assert {name: (task["merged"], task["changed_files"]) for name, task in user.ps("--all").items()} == {
        "merge": (True, 1), "squash": (True, 1), "near": (True, 2), "picked": (True, 2), "half": (False, 2),
        "revert": (False, 1), "deleted": (False, 1)}

    few = runs_of_git(user)
    for number in range(16):
        journal = (user.state / f"tasks/{['half', 'near'][number % 2]}/task.jsonl").read_text()
        user.write(user.state / f"tasks/t{number}/task.jsonl",
                   journal + json.dumps({"run_id": f"run-{number}"}) + "\n")
    assert 0 < runs_of_git(user) <= few
    merged = [row["MERGED"] for row in table(user).values()]
    assert (merged.count("no"), merged.count("yes")) == (11, 10)
    # prune decides by other code, and the two must agree.
    going = json.loads(user.cordon("prune", "--dry-run", "--json", "--tasks").stdout)
    assert {item["name"] for item in going if item["action"] == "delete"} == {
        name for name, task in user.ps("--all").items() if task["merged"]}


def test_unmerged_tasks_cost_df_no_git_and_a_sparse_checkout_has_deleted_nothing(ordinary):
    user = ordinary
    user.git("sparse-checkout", "set", "elsewhere")
    user.task("echo a >a", "--name", "a")
    few = runs_of_git(user, command="df")
    user.task("echo b >b", "--name", "b")
    busy = user.start("echo c >c; echo ready; read line", "--name", "busy")
    assert runs_of_git(user, command="df") <= few and table(user)["busy"]["FILES"] == "~1"
    busy.communicate("\n", timeout=WAIT)
