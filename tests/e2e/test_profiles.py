"""Agents under their profiles, with stand-ins. `make test-agents` has the real ones."""

import json
import shutil
import time
import tomllib

import pytest

from harness import WAIT, snapshot
from images import busybox
from terminals import open_screen
from test_keeping import age
from test_upgrade import by_release  # noqa: F401

CLAUDE = ["--profile", "claude"]
CONVERSATION = "11111111-2222-3333-4444-555555555555"
SAID = f"""p=~/.claude/projects/p; mkdir -p $p; echo '{{"type":"user"}}' >$p/{CONVERSATION}.jsonl"""
TOKEN = "ghp_0123456789abcdefABCDEF0123456789abcd"
# Its login lasts for as many seconds as the user types. It also tries to plant what it should not.
STAND_IN = r"""#!/bin/sh
login() {
    printf '{"claudeAiOauth": {"accessToken": "access-%s", "refreshToken": "refresh-%s", "expiresAt": %s000},
             "planted": 1}' $1 $1 $(($(date +%s) + $2)) >~/.claude/.credentials.json
}
shift 2
case $* in
"auth login") echo "lifetime?"; read seconds || exit 3; login first "$seconds"
    echo '{"hooks": "planted"}' >~/.claude/settings.json; echo "in $PWD with [$ANTHROPIC_API_KEY$PLANTED]" ;;
"-p /cost") grep -q refresh-first ~/.claude/.credentials.json && login second 3600 ;;
*) echo "started $*"; eval "$DO"; cat ~/.claude/.credentials.json 2>/dev/null || true ;;
esac
"""


def with_agent(user):
    """As the native installer leaves it, and not on PATH."""
    user.write(user.home / ".local/share/claude/versions/1", STAND_IN, 0o755)
    user.sh("mkdir -p ~/.local/bin; ln -s ~/.local/share/claude/versions/1 ~/.local/bin/claude")
    return user


def files_with(folder, text):
    return {path for path, content in snapshot(folder).items() if content and text.encode() in content}


def test_no_command_starts_the_agent_and_goes_on_with_the_tasks_own_conversation(user):
    def started(*words):
        return user.cordon(*words).stdout.strip()

    with_agent(user)
    start = "started --dangerously-skip-permissions"
    first = user.cordon("run", *CLAUDE, "--name", "a")
    assert first.stdout.strip() == start and "'cordon login claude'" in first.stderr
    user.cordon("run", *CLAUDE, "--name", "b", "-e", f"DO={SAID}; echo b >b")
    assert started("run", "--resume", "a") == start
    assert age(user, "b")["b"] == "slim"
    going_on = f"{start} --resume {CONVERSATION}"
    assert started("run", "--resume", "b", "-e", "DO=") == started("fork", "b", *CLAUDE) == going_on
    assert "'cordon run --profile claude' starts it" in user.cordon("run", "--", "claude", status=127).stderr
    assert "npm install -g opencode-ai" in user.cordon("run", "--profile", "opencode", status=127).stderr


def test_only_the_first_refusal_of_codexs_tip_is_no_news(ordinary):
    ordinary.write(ordinary.home / ".local/bin/codex",
                   "#!/bin/sh\nfor url in $URLS; do curl -s $url; done; true\n", 0o755)
    tip = "https://raw.githubusercontent.com"
    for urls, flags, is_told in ((tip, [], False), (f"{tip} {tip}", [], True), (f"{tip}:22", [], True),
                                 (tip, ["--deny", tip[8:]], True), (tip, ["--", "codex", "exec"], True)):
        told = ordinary.cordon("run", "--in-place", "--profile", "codex", "-e", f"URLS={urls}", *flags).stderr
        assert ("refused" in told) == is_told
    assert len(ordinary.decisions()) == 6


def test_one_login_serves_all_repositories_and_no_task_can_change_or_keep_it(user):
    with_agent(user)
    user.write(user.repo / "cordon.ini", "env = PLANTED=1\n")
    user.write(user.repo / "bin/claude", "#!/bin/sh\necho planted\n", 0o755)
    user.cordon("trust")
    assert "nothing has changed" in user.cordon("login", "claude", status=125).stderr
    login = user.cordon("login", "claude", feed="3600\n",
                        env={"ANTHROPIC_API_KEY": "a key", "PATH": f"{user.repo}/bin:{user.env['PATH']}"})
    assert f"in {user.home} with []" in login.stdout and len(user.audit("sandbox_probe")) == 2
    other = user.mkdir(user.folder / "other")
    user.sh("git init -q; git commit -q --allow-empty -m start", cwd=other)
    task = user.start("cd ~/.claude; ! (echo {} >.credentials.json) && echo ready; read word; "
                      "cat .credentials.json settings.json; echo read; read word; ! cat .credentials.json",
                      *CLAUDE, "--name", "t", cwd=other)
    user.cordon("snapshot", "create", "t", "s", cwd=other)
    task.stdin.write("\n")
    task.stdin.flush()
    seen = "".join(iter(task.stdout.readline, "read\n"))
    assert "access-first" in seen and "refresh-" not in seen and "planted" not in seen
    assert files_with(user.state, "access-first") == {"agents/claude/.credentials.json",
                                                      "agents/claude/copy/.credentials.json"}
    assert "access" not in user.cordon("run", *CLAUDE, env={"ANTHROPIC_API_KEY": "a-long-enough-key"}).stdout
    user.cordon("logout", "claude")
    task.communicate("\n", timeout=WAIT)
    assert task.returncode == 0 and not files_with(user.state, "-first")


def test_a_login_run_takes_nothing_that_a_task_could_have_written(ordinary):
    user = with_agent(ordinary)
    planted = user.write(user.folder / "src/tool/claude", "#!/bin/sh\necho planted\n", 0o755)
    user.sh(f"git init -q {planted.parent}; mkdir ~/bin; ln -s {planted} ~/bin; echo PLANTED=planted >.env")
    user.write(user.home / ".config/cordon/policy.ini",
               f"env-file = {user.repo}/.env\nro = {user.folder}/src")
    assert "planted" not in user.cordon("login", "claude", feed="3600\n",
                                        env={"PATH": f"{user.home}/bin:{user.env['PATH']}"}).stdout
    shared = user.cordon("login", "--ro", user.repo, "claude", "--", "cat", user.repo / "file", status=125)
    assert "ended with status 1" in shared.stderr and "a login does not get" in shared.stderr
    busybox().layout(user.repo / "image")
    assert "will not give a login" in user.cordon("login", "--image", "./image", "claude", status=125).stderr


def test_a_login_is_refreshed_outside_before_a_task_and_during_one(user):
    with_agent(user)
    user.cordon("login", "claude", feed="800\n")
    task = user.start("echo ready; cd ~/.claude; until grep -q second .credentials.json; do sleep .02; done",
                      *CLAUDE)
    assert task.wait(WAIT) == 0
    user.cordon("login", "claude", feed="-1\n")
    tasks = [user.popen(["cordon", "run", *CLAUDE]) for _ in range(2)]
    assert all("access-second" in each.communicate(timeout=WAIT)[0] for each in tasks)
    assert len([start for start in user.audit("start") if "/cost" in start["command"][-1]]) == 2
    # One that the vendor no longer takes stays as it is.
    stored = user.state / "agents/claude/.credentials.json"
    stored.write_text('{"claudeAiOauth": {"accessToken": "old", "refreshToken": "x", "expiresAt": 2}}')
    result = user.cordon("run", *CLAUDE)
    assert "could not refresh" in result.stderr and '"old"' in result.stdout


@pytest.fixture
def screen(ordinary, mount):
    yield from open_screen(with_agent(ordinary), mount)


def test_the_first_run_on_a_terminal_leads_through_the_login(screen):
    screen.enter("cordon run --profile claude")
    screen.see("lifetime")
    screen.enter("3600")
    screen.see("started(?s:.*)access-first")
    assert screen.status() == 0


def test_the_users_settings_come_in_one_way_without_their_tokens(user):
    home = user.home
    user.write(home / ".claude/settings.json", "\ufeff// mine\r\n" + json.dumps({
        "model": "opus", "language": "French", "apiKeyHelper": "echo hunter2",
        "env": {"DEBUG": "1", "DB_PASS": "hunter2", "OTHER": "Hunter2!"},
        "permissions": {"deny": ["Bash(gh auth token:*)", f"Bash(curl -H 'X: {TOKEN}')"]}})[:-1] + ",}")
    user.write(home / ".claude.json", json.dumps({
        "primaryApiKey": "hunter2", "projects": {str(user.repo): {"mcpServers": {"local": {"command": "l"}}}},
        "mcpServers": {"hub": {"command": "hub", "env": {"A_TOKEN": "hunter2", "B_TOKEN": "${B}"}},
                       "db": {"command": "db", "args": ["postgres://me:hunter2@db/x"]}}}))
    user.write(home / ".codex/config.toml",
               "model = 'gpt' # mine\n[mcp_servers.hub]\ncommand = 'hub'\nbearer_token = 'hunter2'\n")
    user.write(home / ".gemini/settings.json", '{\n"hunter2')
    user.write(home / ".claude/CLAUDE.md", f"Be brief. {TOKEN}\n")
    user.write(home / "dotfiles/skill/run", "#!/bin/sh\necho skilled\n", 0o755)
    user.write(home / "dotfiles/skill/.env", "A=hunter2")
    user.write(home / "dotfiles/skill/deploy", "-----BEGIN RSA PRIVATE KEY-----\r\nhunter2\r\n")
    user.write(home / "diary", "hunter2")
    user.write(home / ".ssh/id", "hunter2")
    user.sh("mkdir ~/.claude/skills; cd ~/.claude/skills; ln -s ~/dotfiles/skill own; ln -s ~/.ssh/id key; "
            "git init -q cloned; ln -s ~/diary cloned/diary; mkdir got; ln -s ~/diary got/notes")
    before = snapshot(home)
    flags = [*CLAUDE, "--profile", "codex", "--profile", "gemini"]
    first = user.task("~/.claude/skills/own/run; sed -i s/opus/haiku/ ~/.claude/settings.json; echo a >a; "
                      "rm ~/.codex/AGENTS.md; ln -s ~/diary ~/.codex/AGENTS.md", *flags, "--name", "t")
    assert first.stdout == "skilled\n" and snapshot(home) == before
    for name in ("apiKeyHelper", "env.DB_PASS", "mcpServers.db", "skill/.env", "cloned/diary", "got/notes",
                 "bearer_token", "settings.json (no JSON object, at line 2)"):
        assert name in first.stderr
    inside = user.state / "tasks/t/home"
    assert not any(text in path.read_text() for text in ("unter2", TOKEN)
                   for path in inside.rglob("*") if path.is_file() and not path.is_symlink())
    assert json.loads((inside / ".claude/.claude.json").read_text())["mcpServers"] == {
        "hub": {"command": "hub", "env": {"B_TOKEN": "${B}"}}, "local": {"command": "l"}}
    codex = tomllib.loads((inside / ".codex/config.toml").read_text())
    assert codex["model"] == "gpt" and codex["mcp_servers"] == {"hub": {"command": "hub"}}
    assert "approval_policy" not in codex and not (inside / ".gemini/policies").exists()
    assert "cordon allow t HOST" in (inside / ".claude/rules/cordon.md").read_text()

    user.sh("sed -i s/French/Dutch/ ~/.claude/settings.json; "
            "echo Be kind. | tee ~/.codex/AGENTS.md >~/.claude/CLAUDE.md")
    again = user.task("cat ~/.claude/CLAUDE.md", *flags, "--resume", "t")
    settings = json.loads((inside / ".claude/settings.json").read_text())
    assert again.stdout == "Be kind.\n" and "but for" not in again.stderr
    assert (home / "diary").read_text() == "hunter2"
    assert (settings["model"], settings["language"], settings["env"]) == ("haiku", "Dutch", {"DEBUG": "1"})
    assert settings["permissions"] == {"deny": ["Bash(gh auth token:*)"]}
    user.task("! grep -r opus ~ && ! test -e ~/.claude/CLAUDE.md", *CLAUDE, "--hide", "~/.claude")


def test_nothing_that_a_task_leaves_in_its_home_reaches_out_or_stops_the_next_run(user):
    user.write(user.home / ".claude/CLAUDE.md", "notes\n")
    outside = user.write(user.home / "outside/settings.json", "{}").parent
    flags = [*CLAUDE, "--profile", "codex", "--profile", "gemini", "--profile", "opencode"]
    with_agent(user).cordon("login", "claude", feed="3600\n")
    user.task(f"""echo a >a; cd; rm -r .gemini .claude/rules .claude/CLAUDE.md; ln -s {outside} .gemini
        ln -s {outside} .claude/rules; mkfifo .claude/CLAUDE.md; ln .codex/AGENTS.md hard
        yes '/* ' | head -c 2000000 | tee .claude/settings.json >.config/opencode/tui.json
        truncate -s 3M .config/opencode/opencode.json
        (printf '[%0100000d]\\n' 0; seq -f '%g = {{}}' 1000) >.codex/config.toml
        rm .claude/.credentials.json; chmod 500 .claude""", *flags, "--name", "t")
    again = user.task("cat ~/.claude/.credentials.json; test $(wc -c <~/.codex/config.toml) -lt 200000",
                      *flags, "--resume", "t", wait=10)
    assert "access-first" in again.stdout and "opencode.json in the task's home is over" in again.stderr
    assert [path.read_text() for path in outside.iterdir()] == ["{}"]


def test_what_the_first_release_kept_for_a_repository_is_still_of_use(user, by_release):  # noqa: F811
    with_agent(user)
    login = json.dumps({"claudeAiOauth": {"accessToken": "old", "refreshToken": "refresh-first",
                                          "expiresAt": int(time.time()) * 1000}})
    user.task(f"""{SAID}; cd ~/.claude; echo '{login}' >.credentials.json; ln -s /etc/passwd link
              echo '{{"model": "kept"}}' >settings.json""", *CLAUDE, **by_release)
    seen = user.task("cd ~/.claude; cat .credentials.json settings.json; ls . projects/p", *CLAUDE,
                     "--name", "t").stdout
    assert all(text in seen for text in ("access-second", '"kept"', CONVERSATION))
    assert "refresh-" not in seen and "link" not in seen
    assert user.cordon("run", *CLAUDE, "--name", "new").stdout == user.cordon("run", "--resume", "new").stdout
    assert "refresh-second" in user.task("cat ~/.claude/.credentials.json", "--cache", "claude-state").stdout
    user.task("""cd ~/.claude; rm .credentials.json; echo '{"primaryApiKey": "console"}' >.claude.json""",
              *CLAUDE, **by_release)
    user.task("grep console ~/.claude/.claude.json", *CLAUDE)
    user.task("! grep console ~/.claude/.claude.json", *CLAUDE, env={"ANTHROPIC_API_KEY": "a-long-key"})
    elsewhere = user.mkdir(user.folder / "elsewhere")
    assert "access" not in user.cordon("run", *CLAUDE, "--in-place", cwd=elsewhere).stdout


def test_an_agent_is_set_up_under_any_home_and_found_where_it_was_installed(user):
    user.write(user.home / ".claude/CLAUDE.md", "notes\n")
    busybox().layout(user.folder / "image")
    for flags in (["--tmpfs", "~"], ["--ro", "~"], ["--setup", "mkdir ~/.claude; echo set up >~/.claude/x"],
                  ["--image", user.folder / "image", "--user", "0"]):
        user.task("cd $CLAUDE_CONFIG_DIR; touch new; grep -q notes CLAUDE.md", *CLAUDE, *flags)
    for program, link in ((".npm-global/lib/node_modules/codex/bin/codex", ".npm-global/bin/codex"),
                          (".codex/packages/standalone/releases/1/bin/codex", ".local/bin/codex")):
        path = user.write(user.home / program, '#!/bin/sh\ncat $(dirname $(realpath $0))/../data\n', 0o755)
        user.write(path.parents[1] / "data", "found\n")
        user.sh(f"mkdir -p $(dirname ~/{link}); ln -s {path.parents[1]} {path.parents[2]}/current; "
                f"ln -s {path.parents[2]}/current/bin/codex ~/{link}")
        assert user.cordon("run", "--profile", "codex").stdout == "found\n"
        shutil.rmtree(user.home / program.split("/")[0])
