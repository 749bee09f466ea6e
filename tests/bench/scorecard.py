"""Probes other sandboxes, each with its ordinary command line, and prints a Markdown table.

Run it as an ordinary user. A sandbox that is not installed is left out.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MARKS = {"held": "held", "BREACHED": "**open**", "absent": "absent"}
# runc takes its command from config.json, so the prefix is a program that writes it there.
RUNC_PREFIX = """
import json, os, sys
spec = json.load(open(sys.argv[1] + "/config.json"))
spec["process"].update(args=sys.argv[2:], terminal=False)
spec["linux"]["namespaces"].append({"type": "network"})
json.dump(spec, open(sys.argv[1] + "/config.json", "w"))
os.execvp("runc", ["runc", "--root", sys.argv[1] + "/state", "run", "-b", sys.argv[1], "probe"])
"""


def runc_prefix(bundle: Path, probe: str) -> list[str]:
    """The bundle of `runc spec --rootless`, with no network and only the probe in its root."""
    inside = bundle / "rootfs" / probe.lstrip("/")
    inside.parent.mkdir(parents=True)
    shutil.copy(probe, inside)
    subprocess.run(["runc", "spec", "--rootless"], cwd=bundle, check=True)
    return [sys.executable, "-c", RUNC_PREFIX, str(bundle)]


def main() -> None:
    cordon = os.path.abspath(sys.argv[1])
    probe = f"{cordon}-probe"
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix="cordon-scorecard-") as name:
        checkout = Path(name, "checkout")
        subprocess.run(["git", "init", "-q", str(checkout)], check=True)
        environment = {**os.environ, "CORDON_STATE_DIR": f"{name}/state"}
        subprocess.run([cordon, "reap"], env=environment, check=True)
        prefixes = {
            "bwrap": f"bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --bind {checkout} "
                     f"{checkout} --unshare-all --die-with-parent --new-session".split(),
            "firejail": ["firejail", "--quiet", "--net=none"],
            "runc": runc_prefix(Path(name, "bundle"), probe) if shutil.which("runc") else ["runc"],
            "srt": ["srt", "--"],
            "cordon": [cordon, "run", "--in-place", "--ro", probe, "--"],
        }
        reports = {
            sandbox: json.loads(subprocess.run(
                [cordon, "probe", "--json", "--inner", probe, "--through", *prefix], cwd=checkout,
                env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False,
            ).stdout)
            for sandbox, prefix in prefixes.items() if shutil.which(prefix[0])
        }
    print(f"| Wall | {' | '.join(reports)} |\n|{'---|' * (len(reports) + 1)}")
    for wall in reports["cordon"]:
        was_tried = any(report[wall] != "absent" for report in reports.values())
        if wall not in ("run_id", "held", "details") and was_tried:
            cells = [MARKS.get(report[wall], "?") for report in reports.values()]
            print(f"| `{wall}` | {' | '.join(cells)} |")
    for sandbox, report in reports.items():
        for wall, detail in report["details"].items():
            print(f"{sandbox}: {wall}: {detail}", file=sys.stderr)


if __name__ == "__main__":
    main()
