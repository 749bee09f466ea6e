"""Counts the lines of C, without blanks and comments, in each part that a reader has to trust.

    size.py BUILD 'OBJECTS OF cordon' 'OF cordon-broker' 'OF cordon-unpack' FILE...

A part has every file that its entry point refers to, directly or not, as nm shows it. A file
counts whole, and in the first part that has it.
"""

import re
import subprocess
import sys
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

RUN = "launcher/run"
PROXY = "proxy/proxy"
# The filters are compiled from the last two when cordon is built.
BESIDE_RUN = {"commands/main", "seccomp/compile", "seccomp/rules"}
# What a plain run does not enter, or only to find that it has nothing to do. Any file that is
# reached only by way of these is left out with them.
ON_REQUEST = """
    images/* launcher/image_* mounts/image_files mounts/overlay seccomp/plain_modes
    launcher/brokerage launcher/secret* secrets/value worktree/leaks
    limits/cgroup limits/scope limits/version?
    launcher/work_in_place launcher/neighbours worktree/in_place worktree/aside worktree/follow
    worktree/protection* worktree/carry worktree/copy
    worktree/git_covers worktree/stand_in worktree/config_file worktree/operation* worktree/conflicts
    launcher/authors launcher/cover_saves launcher/folder_records
    launcher/cover_watcher launcher/cover_mend launcher/pause mounts/restore
    launcher/detach launcher/output launcher/admission launcher/guest launcher/widen
    launcher/cache_store launcher/preview launcher/publish launcher/reopen launcher/result
    reaper/idleness seccomp/profile*
""".split()
LITERAL_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?\*/|//[^\n]*""", re.S)


def count_lines(path: Path) -> int:
    code = LITERAL_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), path.read_text())
    return sum(bool(line.strip()) for line in code.splitlines())


def modules_of(build: Path, objects: str) -> set[str]:
    return {str(Path(name).relative_to(build).with_suffix("")) for name in objects.split()}


def references(build: Path, modules: set[str]) -> dict[str, set[str]]:
    """For each module, those that define the symbols it uses."""
    def symbols(module: str, kind: str) -> list[str]:
        listing = subprocess.check_output(["nm", "-gP", kind, f"{build}/{module}.o"], text=True)
        return [line.split()[0] for line in listing.splitlines()]

    homes = {symbol: module for module in modules for symbol in symbols(module, "--defined-only")}
    return {module: {homes[symbol] for symbol in symbols(module, "--undefined-only") if symbol in homes}
            for module in modules}


def reach(graph: dict[str, set[str]], start: str, avoided: list[str]) -> set[str]:
    found = [start]
    for module in found:
        found += [other for other in graph[module]
                  if other not in found and not any(fnmatch(other, pattern) for pattern in avoided)]
    return set(found)


def files_of(build: Path, modules: set[str]) -> set[Path]:
    """Their sources and headers, and the headers that they include which belong to no source."""
    rules = " ".join(path.read_text() for module in modules if (path := build / f"{module}.d").exists())
    return ({Path(module + suffix) for module in modules for suffix in (".c", ".h")} |
            {Path(f"{name}.h") for name in re.findall(r"(\S+)\.h\b", rules)
             if not Path(f"{name}.c").exists()})


def main() -> None:
    build = Path(sys.argv[1])
    cordon, broker, unpacker = (modules_of(build, objects) for objects in sys.argv[2:5])
    left = set(map(Path, sys.argv[5:]))
    graph = references(build, cordon)
    parts = {
        "a plain run": files_of(build, reach(graph, RUN, [PROXY, *ON_REQUEST]) | BESIDE_RUN),
        "run's options": files_of(build, reach(graph, RUN, [PROXY])),
        "the proxy": files_of(build, reach(graph, PROXY, [])),
        "the broker": files_of(build, broker),
        "the unpacker": files_of(build, unpacker),
        "the rest": set(left),
    }
    for name, files in parts.items():
        folders: Counter[str] = Counter()
        for path in sorted(files & left):
            folders[path.parts[0]] += count_lines(path)
        left -= files
        print(f"{name:<14}{sum(folders.values()):>7,}  " +
              ", ".join(f"{folder} {lines:,}" for folder, lines in folders.most_common()))


if __name__ == "__main__":
    main()
