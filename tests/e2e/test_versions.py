"""A task can outlive an upgrade, or a downgrade: any cordon can end it, and says why it can do no more."""

import pytest

from harness import wait_until
from test_upgrade import by_release  # noqa: F401


@pytest.mark.parametrize("starter", ["release", "this build"])
def test_a_task_of_another_version_refuses_changes_and_can_be_ended(user, by_release, starter):  # noqa: F811
    own, other = (by_release, {}) if starter == "release" else ({}, by_release)
    user.task("trap 'echo heard' ALRM; trap 'exit 7' PWR; echo ready; while :; do sleep 1 & wait || :; done",
              "-d", "--name", "t", "--no-workspace", **own)
    wait_until(lambda: "ready" in user.cordon("logs", "t", **other).stdout, "it is ready")
    for words in ["exec", "t", "true"], ["allow", "t", "a.test"], ["attach", "t"]:
        said = user.cordon(*words, status=125, **other).stderr
        assert said.startswith("cordon: the task was started by another version") and "cordon stop" in said
    assert user.audit("exec") == user.audit("allow") == [] and user.ps()["t"]["state"] == "running"
    user.cordon("kill", "-s", "ALRM", "t", **other)
    wait_until(lambda: "heard" in user.cordon("logs", "t").stdout, "it has had the signal")
    user.cordon("stop", "-s", "PWR", "t", **other)
    assert user.cordon("wait", "t", **other).stdout == "7\n"
