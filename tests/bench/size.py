"""Counts the lines of C, without blanks and comments, in each part that a reader has to trust.

    size.py BUILD FILE...    all parts
    size.py                  only checks that the walls are within their limit

The walls are their five folders, whole. Any other program has each file that its main() refers to,
directly or not, as nm shows it. A file counts whole, and in the first part that has it.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

WALL_FOLDERS = ("launcher", "mounts", "netns", "probes", "seccomp")
WALLS_MOST = 5000
PROGRAMS = {"their base/": "launcher/main", "cordon-proxy": "helpers/proxy/main",
            "cordon-resolver": "helpers/resolver/main", "cordon-broker": "helpers/broker/main",
            "cordon-unpack": "helpers/unpack/main", "cordon-git-job": "helpers/git_job/main",
            "cordon run": "cli/run"}
LITERAL_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?\*/|//[^\n]*""", re.S)


def count_lines(path: Path) -> int:
    code = LITERAL_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), path.read_text())
    return sum(bool(line.strip()) for line in code.splitlines())


def symbols(build: Path, module: str, kind: str) -> list[str]:
    listing = subprocess.check_output(["nm", "-gP", kind, f"{build}/{module}.o"], text=True)
    return [line.split()[0] for line in listing.splitlines()]


def reach(build: Path, start: str, homes: dict[str, list[str]]) -> list[str]:
    """Where two modules define a symbol, a program takes the one in its own folder."""
    found = [start]
    for module in found:
        for symbol in symbols(build, module, "--undefined-only"):
            nearest = sorted(homes.get(symbol, []), key=lambda home: (
                Path(home).parent != Path(module).parent, home.startswith("helpers/")))
            found += [home for home in nearest[:1] if home not in found]
    return found


def files_of(build: Path, modules: list[str]) -> set[Path]:
    """Their sources and headers, and the headers that they include which belong to no source."""
    rules = " ".join((build / f"{module}.d").read_text() for module in modules)
    return ({Path(module + suffix) for module in modules for suffix in (".c", ".h")} |
            {Path(f"{name}.h") for name in re.findall(r"(\S+)\.h\b", rules)
             if not Path(f"{name}.c").exists()})


def show_parts(build: Path, walls: set[Path], left: set[Path]) -> None:
    homes: dict[str, list[str]] = {}
    for module in sorted(str(path.with_suffix("")) for path in left if path.suffix == ".c"):
        if (build / f"{module}.o").exists():
            for symbol in symbols(build, module, "--defined-only"):
                homes.setdefault(symbol, []).append(module)
    programs = {name: files_of(build, reach(build, start, homes)) for name, start in PROGRAMS.items()}
    for name, files in {"the walls": walls, **programs, "the rest": set(left)}.items():
        folders: Counter[str] = Counter()
        for path in sorted(files & left):
            folders[path.parts[0]] += count_lines(path)
        left -= files
        print(f"{name:<16}{sum(folders.values()):>7,}  " +
              ", ".join(f"{folder} {lines:,}" for folder, lines in folders.most_common()))


def main() -> None:
    walls = {path for folder in WALL_FOLDERS for path in Path(folder).rglob("*.[ch]")}
    if sys.argv[1:]:
        show_parts(Path(sys.argv[1]), walls, set(map(Path, sys.argv[2:])))
    if (lines := sum(map(count_lines, walls))) > WALLS_MOST:
        sys.exit(f"The walls have {lines:,} lines, and may have {WALLS_MOST:,}: build beside them.")


if __name__ == "__main__":
    main()
