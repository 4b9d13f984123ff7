"""Runs the benchmark's groups. `benches/run` sets up what this needs and calls it."""

import argparse
from pathlib import Path

from bench import Bench
from groups import GROUPS


def main() -> None:
    groups = {group.__name__: group for group in GROUPS}
    listing = "\n".join(f"  {name:16} {group.__doc__}" for name, group in groups.items())
    parser = argparse.ArgumentParser(
        prog="benches/run", epilog=f"groups:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="the default is all")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each entrant")
    parser.add_argument("--customers", type=int, default=200_000, help="the size of the shop")
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="holds workloads/ and datasets/"
    )
    parser.add_argument("--scratch", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no group is named {', '.join(unknown)}")
    if not (options.shared / "workloads").is_dir():
        parser.error(f"{options.shared} has no workloads/; name the folder that has with --shared")

    bench = Bench(
        options.scratch, options.programs, options.shared.resolve(), options.customers, options.repeat
    )
    for name in options.groups or groups:
        groups[name](bench)


if __name__ == "__main__":
    main()
