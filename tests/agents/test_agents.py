"""Each real agent under its profile."""

import json
import re

import pytest

from agents import AGENTS
from harness import wait_until
from vendors import KEY

# What would turn each one's own sandbox on.
SANDBOXED = {".claude/settings.json": '{"sandbox": {"enabled": true, "failIfUnavailable": true}}',
             ".codex/config.toml": 'sandbox_mode = "workspace-write"\n',
             ".gemini/settings.json": '{"tools": {"sandbox": "docker"}}'}


def refused(user):
    return {host for host, _, decision, _ in user.decisions() if decision == "deny"}


def test_a_command_of_the_users_is_set_up_and_nothing_is_refused(user, agent, vendors):
    for path, text in SANDBOXED.items():
        user.write(user.repo / path, text)
    user.sh("git add . && git commit -qm sandbox")
    vendors.commands.append("echo edited >>file")
    user.cordon("run", "--profile", agent.name, "--name", "t", "--", *agent.once, "Edit the file.",
                env={agent.key: KEY}, wait=180)
    assert user.git("diff", "--name-only", "main", "cordon/t") == "file"
    assert user.git("show", "cordon/t:file") == "one\nedited"
    assert f"Always rhyme, {agent.name}." in vendors.conversations[0]
    assert "cordon allow t HOST" in vendors.conversations[0]
    assert (user.state / "tasks/t/home/.served").exists()
    assert not refused(user)


@pytest.mark.parametrize("agent, command", [
    (AGENTS[0], "claude --allowedTools=Read -p"), (AGENTS[2], "gemini -p")], ids=["claude", "gemini"])
def test_a_command_of_the_users_keeps_the_agents_permission_rules(user, agent, command, vendors):
    vendors.commands.append("echo edited >>file")
    user.cordon("run", "--profile", agent.name, "--in-place", "--", *command.split(), "Edit the file.",
                env={agent.key: KEY}, wait=180)
    assert vendors.requests and (user.repo / "file").read_text() == "one\n"


def test_it_starts_ready_and_goes_on_with_its_own_conversation(agent, vendors, screen, user):
    def start(flags):
        screen.enter(f"clear; {agent.key}={KEY} cordon run {flags}")

    start(f"--name a --profile {agent.name}")
    screen.see(f".*({agent.ready})")
    agent.quit(screen)
    start("--resume a")
    agent.prompt(screen, vendors, "Topic apples", "echo edited >>file")
    assert not re.search("cordon: (deleted|refused|dropped)", agent.quit(screen))
    user.cordon("run", "--profile", agent.name, "--name", "b", "--", *agent.once, "Topic beans",
                env={agent.key: KEY}, wait=180)
    start("--resume a")
    screen.see(".*Topic apples")
    sent = agent.prompt(screen, vendors, "Go on")
    agent.quit(screen)
    assert "Topic apples" in sent and "Topic beans" not in sent
    assert user.git("show", "cordon/a:file") == "one\nedited"
    assert int(user.sh(f"du -sm {user.state}").split()[0]) < 100
    assert refused(user) <= ({"raw.githubusercontent.com"} if agent.name == "codex" else set())


def test_the_first_run_logs_in_and_a_long_task_outlives_its_token(agent, vendors, screen, user):
    # Short enough to be refreshed while the task runs, which ends the token that it began with.
    vendors.lifetime, vendors.can_refresh = 600, False
    screen.enter(f"cordon run --profile {agent.name} --name a")
    agent.log_in(screen)
    agent.prompt(screen, vendors, "Look around", "grep -rh . /run/cordon/agents/*/login >seen")
    first = vendors.access_token, vendors.refresh_token
    vendors.lifetime, vendors.can_refresh = 3600, True
    copy = user.state / "agents" / agent.name / "copy"
    wait_until(lambda: vendors.refreshes and any(vendors.access_token in file.read_text()
                                                 for file in copy.glob("*.json")), "it is refreshed")
    agent.prompt(screen, vendors, "Go on", "echo edited >>file")
    agent.quit(screen)
    seen = user.git("show", "cordon/a:seen")
    assert json.loads(seen) and first[0] in seen and first[1] not in seen
    assert user.git("show", "cordon/a:file") == "one\nedited" and vendors.refreshes == 1
