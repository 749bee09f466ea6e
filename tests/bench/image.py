"""Times a launch from a stored image, small and large, beside rootless runc on the same files."""

import json
import sys
from pathlib import Path

from timing import Bench, each_caller

# Files beside busybox, and MiB in one more.
SIZES = [(0, 0), (50_000, 500)]


def store_image(bench: Bench, cordon: str, files: int, mebibytes: int) -> tuple[str, Path]:
    """Returns its name in the store, and its root there."""
    name = f"files{files}"
    tree = bench.folder / name
    bench.fill(tree / "srv", files)
    bench.run(["sh", "-ec", 'cd "$1"; mkdir bin dev proc sys; cp /bin/busybox bin/true; '
               'head -c "$2M" /dev/urandom >large; umoci init --layout "$1.oci"; '
               'umoci new --image "$1.oci:latest"; umoci insert --rootless '
               '--image "$1.oci:latest" "$1" /',
               "-", str(tree), str(mebibytes)])
    bench.run([cordon, "image", "pull", "--as", name, f"{tree}.oci"])
    return name, Path(json.loads(bench.run([cordon, "image", "ls", "--json"]))[0]["root"])


def main() -> None:
    print("A launch from a stored image, medians of 200")
    print(f"{'caller':<10}{'files':>8}{'MiB':>6}{'cordon':>11}{'runc':>11}{'ratio':>8}")
    for bench, cordon in each_caller(sys.argv[1]):
        for files, mebibytes in SIZES:
            name, root = store_image(bench, cordon, files, mebibytes)
            ours, theirs = bench.medians(
                [f"{cordon} run --no-workspace --image {name} true", bench.runc(root)], rounds=8)
            print(f"{bench.caller:<10}{files:>8}{mebibytes:>6}{ours:>8.2f} ms{theirs:>8.2f} ms"
                  f"{ours / theirs:>7.2f}x")


if __name__ == "__main__":
    main()
