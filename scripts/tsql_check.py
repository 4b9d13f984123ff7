"""Parses T-SQL with ScriptDom, by the grammar of SQL Server 2016. Run it as `scripts/tsql-check`.

The Rust tests keep every kind of statement that the project writes in snapshots. This reads each
`.snap` and `.sql` file that has `sqlserver` in its path. It checks syntax, not names or types.
"""

import importlib
import importlib.metadata
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "Microsoft.SqlServer.TransactSql.ScriptDom"

# The parts of the project that write T-SQL. Each must have a file, so that none drops out unseen.
WRITERS = [
    "subset-core/src/convert",
    "subset-core/src/replication",
    "subset-core/src/suggest",
    "subset-core/tests/planning",
    "subset-drivers/sqlserver/src/definition/snapshots",
    "subset-drivers/sqlserver/src/statements/snapshots",
    "subset-drivers/tests/transfer",
]


class Parser:
    """ScriptDom, and a count of the statements that it has accepted."""

    def __init__(self) -> None:
        importlib.import_module("pythonnet").load("coreclr")
        files = importlib.metadata.files("mssql-cli") or []
        library = next(file for file in files if file.name == f"{LIBRARY}.dll")
        importlib.import_module("clr").AddReference(str(library.locate()))
        self.reader = importlib.import_module("System.IO").StringReader
        self.parser = importlib.import_module(LIBRARY).TSql130Parser(True)
        self.kinds: Counter[str] = Counter()

    def problems(self, sql: str) -> Iterator[tuple[int, str]]:
        """The line and message of each syntax error, those in the text of an EXEC too."""
        script, errors = self.parser.Parse(self.reader(sql), None)
        for error in errors:
            yield error.Line, error.Message
        if len(errors) > 0:
            return
        for batch in script.Batches:
            for statement in batch.Statements:
                self.kinds[statement.GetType().Name] += 1
                for inner in executed_text(statement):
                    for _, message in self.problems(inner):
                        yield statement.StartLine, f"inside EXEC: {message}"


def executed_text(statement: Any) -> list[str]:
    """The strings that a statement runs, if it is `EXEC('…')`."""
    specification = getattr(statement, "ExecuteSpecification", None)
    strings = getattr(getattr(specification, "ExecutableEntity", None), "Strings", [])
    return [string.Value for string in strings if hasattr(string, "Value")]


def project_files() -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(
        [*command, "*.snap", "*.sql"], cwd=ROOT, check=True, capture_output=True, text=True
    )
    names = [name for name in listing.stdout.split("\0") if re.search("(?i)sql_?server", name)]
    for writer in WRITERS:
        if not any(name.startswith(writer) for name in names):
            sys.exit(f"tsql-check: no T-SQL snapshot under {writer}")
    return [ROOT / name for name in names]


def read(path: Path) -> str:
    """The file's T-SQL. A snapshot's header becomes blank lines, so that line numbers hold."""
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix != ".snap":
        return text
    header, body = text.split("\n---\n", maxsplit=1)
    return "\n" * (header.count("\n") + 2) + body


def main() -> int:
    parser = Parser()
    if not list(parser.problems("EXEC('SELECT 1 LIMIT 1')")):
        sys.exit("tsql-check: the parser accepts what is not T-SQL")
    parser.kinds.clear()

    paths = [Path(name) for name in sys.argv[1:]] or project_files()
    failures = 0
    for path in paths:
        before = parser.kinds.total()
        problems = list(parser.problems(read(path)))
        if not problems and parser.kinds.total() == before:
            problems = [(1, "the file has no statement")]
        for line, message in problems:
            print(f"{path}:{line}: {message}", file=sys.stderr)
        failures += len(problems)
    print(
        f"tsql-check: {parser.kinds.total()} statements of {len(parser.kinds)} kinds "
        f"in {len(paths)} files, {failures} errors"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
