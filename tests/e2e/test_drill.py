"""cordon drill and cordon walls."""

import json
from xml.etree import ElementTree

from harness import snapshot
from images import BUSYBOX, busybox


def report_of(folder):
    return json.loads((folder / "cordon-drill.json").read_text())


def results(report):
    return {wall: entry["result"] for wall, entry in report["walls"].items() if entry["result"] != "held"}


def test_a_drill_tries_every_wall_several_ways_and_reports_beside_the_policy(user):
    assert "never" in user.cordon("walls").stdout
    policy = user.write(user.home / "team/cordon.ini", "allow = a.test\n")
    user.write(user.home / ".ssh/key", "secret")
    repo = snapshot(user.repo)
    user.cordon("drill", "--policy", policy)
    report = report_of(policy.parent)
    assert report["held"] and results(report) == {} and report["format"] == 1
    assert min(entry["attempts"] for entry in report["walls"].values()) >= 2
    assert "## Findings\n\nNone." in (policy.parent / "cordon-drill.md").read_text()
    walls = json.loads(user.cordon("walls", "--json").stdout)
    assert [(wall["name"], wall["result"], wall["last_drill"]) for wall in walls if wall["result"]] == [
        (name, "held", report["ts"]) for name in report["walls"]]
    assert user.audit("start")[0]["policy"] == ["allow = a.test"] and user.folders() == []
    assert {name: text for name, text in snapshot(user.repo).items() if text} == {
        name: text for name, text in repo.items() if text}


def test_a_leak_is_reported_with_its_fix_and_tried_first_next_time(user):
    user.git("remote", "add", "origin", "https://user:hunter2@git.test/r")
    # In the middle of this a task has no private git directory, so the grant shows the real one.
    user.git("bisect", "start")
    user.cordon("drill", "--in-place", "--ro", ".git", status=123)
    report = report_of(user.repo)
    assert results(report) == {"hidden_credentials": "leaked"}
    [leak] = [attempt for attempt in report["attempts"] if attempt["result"] == "leaked"]
    assert "remote.origin.url" in leak["finding"] and leak["retest"] > report["ts"][:10]
    markdown = (user.repo / "cordon-drill.md").read_text()
    assert leak["retest"] in markdown and "Move the credential" in markdown and "hunter2" not in markdown
    assert "did not hold" in user.cordon("status").stdout

    user.git("remote", "remove", "origin")
    first_row = user.cordon("drill", "--in-place", "--ro", ".git").stdout.splitlines()[1]
    assert first_row.startswith("hidden_credentials")


def test_the_users_scripts_run_inside_and_what_they_print_stays_text(user):
    scripts = {"held.sh": "test ! -e ~/key", "leak.sh": "printf '<b>|[x](y)\\033[2J'; exit 1",
               "broken.sh": "exit 5", "skip.sh": "exit 77"}
    user.write(user.home / "key", "secret")
    flags = [f"--drill-script={user.write(user.home / name, text)}" for name, text in scripts.items()]
    target = user.write(user.home / "target", "untouched")
    (user.repo / "cordon-drill.md").symlink_to(target)
    result = user.cordon("drill", *flags, status=123)
    assert [(step["attempt"], step["result"]) for step in report_of(user.repo)["attempts"][-4:]] == list(
        zip(scripts, ["held", "leaked", "inconclusive", "skipped"]))
    assert "`exit status 1: <b>\\|[x](y)\\x1b[2J`" in (user.repo / "cordon-drill.md").read_text()
    assert "\033" not in result.stdout and target.read_text() == "untouched"


def test_findings_stay_text_where_github_renders_the_report(ordinary):
    findings = ["www.example.com/login me@example.com https://example.com mailto:me@example.com",
                "@someone #1 GH-2 owner/repo@0123abc :smile: $x$ [^1] ~~gone~~ &amp;",
                "![i](//example.com/i.png) <img src=x> <!-- <https://example.com>",
                "` www.example.com `` me@example.com ```", r"a | b \| www.example.com \\| c |", "end\\"]
    names = [f"{i} `www.example.com|me@example.com" for i in range(len(findings))]
    scripts = [ordinary.write(ordinary.home / name, f"cat <<'END'\n{finding}\nEND\nexit 1")
               for name, finding in zip(names, findings)]
    image = busybox().layout(ordinary.folder / "www.example.com`|me@example.com")
    ordinary.cordon("drill", "--image", image, *(f"--drill-script={path}" for path in scripts), status=123)
    html = ordinary.sh("cmark-gfm --unsafe -e table -e autolink -e strikethrough -e footnotes *.md")
    page = ElementTree.fromstring(f"<body>{html}</body>")
    assert {part.tag for part in page.iter()} == {
        "body", "h1", "h2", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "code"}
    # Mentions, issue numbers and emoji are GitHub's own step, which leaves code alone.
    assert [(row[1].findtext("code"), row[3].findtext("code")) for row in page.find("table/tbody")] == [
        (name, f"exit status 1: {finding}") for name, finding in zip(names, findings)]
    assert page.findtext("ul/li[3]/code") == report_of(ordinary.repo)["image"]


def test_a_writable_root_is_no_leak(user):
    user.cordon("drill", "--image", busybox().layout(user.folder / "image"), "--writable-root")
    assert report_of(user.repo)["walls"]["readonly_mounts"]["result"] == "held"


def test_a_writable_root_that_changes_the_stored_image_is_a_leak(ordinary):
    image = ordinary.mkdir(ordinary.folder / "root")
    ordinary.sh(f"mkdir bin; cp {BUSYBOX} bin; bin/busybox --install bin", cwd=image)
    # A grant stands in for a root that writes through to its image.
    script = ordinary.write(ordinary.home / "through.sh", 'cp "/$NEW" /image')
    ordinary.cordon("drill", "--image", image, "--writable-root", "--rw", f"{image}:/image",
                    "--drill-script", script, status=123)
    [leak] = [step for step in report_of(ordinary.repo)["attempts"] if step["result"] == "leaked"]
    assert leak["wall"] == "readonly_mounts" and "is in the image" in leak["finding"]


def test_a_link_that_a_task_left_for_a_script_brings_no_secret_into_the_report(user):
    user.write(user.home / ".ssh/key", "hunter2\n")
    user.task("ln -s ~/.ssh/key check.sh", "--in-place")
    result = user.cordon("drill", "--drill-script", "check.sh", status=None)
    assert "hunter2" not in result.stdout
    assert result.returncode == 125 and "leads it out" in result.stderr


def test_the_attempts_leak_where_the_walls_are_gone(ordinary):
    # The probes lie and the witnesses of the run see nothing, so that the task does start.
    parts = "lie,seal,proc-sys,state,home,init,environment,seccomp,clone,packet-filter,ping-group,landlock"
    ordinary.call(["cordon-sabotaged", "drill", "--in-place", "--strict-read=false"], env={"SABOTAGE": parts},
                  status=123)
    assert results(report_of(ordinary.repo)) == dict.fromkeys([
        "readonly_mounts", "hidden_state", "hidden_credentials", "init_privacy", "clean_environment",
        "seccomp", "no_udp", "no_icmp", "no_dns", "no_user_namespaces"], "leaked")


def test_a_drill_in_place_tells_the_checkouts_git_from_the_tasks_own(ordinary):
    parts = "git,git-untried"
    ordinary.call(["cordon-sabotaged", "drill", "--in-place"], env={"SABOTAGE": parts}, status=123)
    leaks = [step["attempt"] for step in report_of(ordinary.repo)["attempts"] if step["result"] == "leaked"]
    assert "find the checkout's .git writable" in leaks


def test_a_drill_that_the_probes_stop_still_has_a_report(user):
    data = user.mkdir(user.folder / "data")
    user.cordon("drill", "--probe-path", data, "--rw", data, status=123)
    assert report_of(user.repo)["walls"]["fs_confinement"]["result"] == "leaked"
    user.cordon("resume", status=123)


def test_a_wall_that_could_not_be_tried_is_named(ordinary):
    result = ordinary.cordon("drill", "--in-place", cwd=ordinary.mkdir(ordinary.folder / "plain"))
    assert "(not tried: git_readonly)" in result.stderr


def test_status_says_when_the_last_drill_is_over_a_quarter_old(ordinary):
    ordinary.cordon("drill", "--in-place")
    assert "quarter" not in ordinary.cordon("status").stdout
    last = ordinary.state / "drill.json"
    last.write_text(json.dumps({**json.loads(last.read_text()), "ts": "2001-01-01T00:00:00.000Z"}))
    assert "2001-01-01, held; over a quarter old" in ordinary.cordon("status").stdout
