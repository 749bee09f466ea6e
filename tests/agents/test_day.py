"""A day with each real agent, in two terminals: its own under tmux, and the test's."""

import pytest

import isolation
from vendors import KEY

FETCH = "curl -fsS -o /dev/null -w %{http_code} http://docs.test/ >>answers; echo >>answers"


@pytest.fixture
def docs(user, site):
    """A host that is not allowed."""
    policy = user.home / ".config/cordon/policy.ini"
    user.write(policy, f"{policy.read_text()}add-host = docs.test:{isolation.TEST_HOST}\n")
    return site


def test_a_day(agent, vendors, screen, user, docs):
    screen.enter(f"export {agent.key}={KEY}; clear; cordon run --name fix --profile {agent.name}")
    agent.prompt(screen, vendors, "Topic apples", "echo fixed >fix && git add fix && git commit -qm Fix",
                 "env >~/.variables", FETCH)
    assert KEY not in (user.state / "tasks/fix/home/.variables").read_text()
    assert user.ps()["fix"]["refusals"] and "docs.test" in user.cordon("audit", "--refused").stdout

    user.cordon("allow", "fix", "docs.test")
    agent.prompt(screen, vendors, "Try again", FETCH)
    assert user.cordon("diff", "--name-only", "fix").stdout.split() == ["answers", "fix"]
    agent.quit(screen)

    user.sh("echo two >file; git commit -qam 'Main moves on'")
    screen.enter("clear; cordon run --resume fix")
    screen.see(".*Try again")
    sent = agent.prompt(screen, vendors, "Rebase on main", "git add -A && git commit -qm Answers",
                        "git rebase main && cp file seen")
    agent.quit(screen)
    assert "Topic apples" in sent
    assert user.cordon("diff", "--name-only", "fix").stdout.split() == ["answers", "fix", "seen"]

    user.cordon("merge", "fix")
    assert user.sh("cat fix answers seen").split() == ["fixed", "403", "200", "two"]
    assert not user.git("rev-list", "--merges", "main")
    user.cordon("prune")
    assert not user.ps("--all") and not user.git("for-each-ref", "refs/heads/cordon", "refs/cordon")
