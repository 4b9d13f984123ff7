"""Times commands, checks what they leave behind, and prints one table for each comparison."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


def shell(command: str, stdin: str | None = None) -> str:
    """Runs a command and gives its output. A failure ends the benchmark."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-ec", command], input=stdin, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"failed: {command[:300]}\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    return done.stdout.strip()


@dataclass
class Entrant:
    """One way to do the work. Only `command` is timed."""

    name: str
    command: str
    prepare: Callable[[], None] = lambda: None
    # A digest of the rows that it left, which must be the same for all entrants that have one.
    digest: Callable[[], str] | None = None


@dataclass
class Bench:
    """The settings of one benchmark run."""

    scratch: Path
    programs: Path
    shared: Path
    customers: int
    repeat: int

    def subset(self, *arguments: str) -> str:
        return shlex.join([f"{os.environ['SUBSET_BENCH_BINARIES']}/subset", *arguments])

    def library(self, action: str, source: str, target: str, spec: str) -> str:
        return shlex.join(
            [f"{os.environ['SUBSET_BENCH_BINARIES']}/subset-bench", action, source, target, spec]
        )

    def file(self, text: str, suffix: str) -> str:
        """Keeps the text in a new file, and gives its path."""
        path = self.scratch / f"file-{len(list(self.scratch.iterdir()))}.{suffix}"
        path.write_text(text)
        return str(path)

    def compare(self, title: str, entrants: list[Entrant]) -> None:
        """Takes the entrants in turn, `repeat` times, and prints each median against the first's."""
        seconds: list[list[float]] = [[] for _ in entrants]
        peaks = [0] * len(entrants)
        digests = {}
        usage = self.scratch / "usage"
        for turn in range(self.repeat):
            for index, entrant in enumerate(entrants):
                entrant.prepare()
                started = time.perf_counter()
                shell(
                    f"exec /usr/bin/time -f %M -o {usage} bash -o pipefail -ec {shlex.quote(entrant.command)}"
                )
                seconds[index].append(time.perf_counter() - started)
                peaks[index] = max(peaks[index], int(usage.read_text()))
                if turn == 0 and entrant.digest:
                    digests[entrant.name] = entrant.digest()
        if len(set(digests.values())) > 1:
            sys.exit(
                f"{title}: the rows differ\n" + "\n".join(f"{name}: {rows}" for name, rows in digests.items())
            )

        print(f"\n### {title}\n\n| | median s | range | against the first | peak MB |\n|---|--:|--:|--:|--:|")
        for entrant, times, peak in zip(entrants, seconds, peaks, strict=True):
            median = statistics.median(times)
            ratio = median / statistics.median(seconds[0])
            spread = f"{min(times):.2f}-{max(times):.2f}"
            print(
                f"| {entrant.name} | {median:.3f} | {spread} | {ratio:.2f} | {peak / 1024:.0f} |", flush=True
            )
