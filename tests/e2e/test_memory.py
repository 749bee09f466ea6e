"""A supervisor lives for hours, and keeps nothing of the requests that it has served."""

import re
from pathlib import Path

ROUNDS = 12


def anonymous_kib(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_the_supervisors_memory_stays_flat_over_requests(ordinary):
    supervisor = ordinary.start("echo ready; read line", "--name", "t", "--no-workspace").pid

    def weigh_after(rounds):
        """Each request would leave over 200 KiB."""
        for _ in range(rounds):
            ordinary.cordon("exec", "t", "true", "x" * 100_000, "y" * 100_000)
            assert "@none" in ordinary.cordon("allow", "t", *["a.b"] * 900, "@none", status=125).stderr
        return anonymous_kib(supervisor)

    warm = weigh_after(3)
    assert weigh_after(ROUNDS) - warm < ROUNDS * 100
