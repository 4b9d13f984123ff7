"""The replicator beside DbGate's, on albums and their tracks."""

import json
import shlex
from functools import partial
from pathlib import Path

from bench import Bench, Entrant, shell
from servers import Postgres

TARGET = Postgres("bench_target")
SCHEMA = """
    CREATE TABLE albums (id serial PRIMARY KEY, title text NOT NULL UNIQUE, year integer NOT NULL);
    CREATE TABLE tracks (id serial PRIMARY KEY, album_id integer NOT NULL REFERENCES albums,
        name text NOT NULL, seconds integer NOT NULL, UNIQUE (album_id, name));
    INSERT INTO albums (title, year) SELECT 'Own ' || n, 1990 FROM generate_series(1, 10) n;"""
KEYS = {"albums": ["title"], "tracks": ["album_id", "name"]}
DIGEST = """SELECT count(*), sum(hashtextextended(concat_ws(' ', title, year, name, seconds), 0))
    FROM albums LEFT JOIN tracks ON album_id = albums.id"""


def archive(bench: Bench, rows: int, edition: int) -> Path:
    """A folder with no manifest: a tenth of the rows are albums. Every row differs between editions."""
    folder = bench.scratch / f"music-{rows}-{edition}"
    folder.mkdir(exist_ok=True)
    albums = rows // 10
    tables = {
        "albums": [{"id": n, "title": f"Album {n}", "year": 2000 + edition} for n in range(1, albums + 1)],
        "tracks": [
            {"id": n, "album_id": n % albums + 1, "name": f"Track {n}", "seconds": n % 600 + edition}
            for n in range(1, rows - albums + 1)
        ],
    }
    for name, table in tables.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table))
    return folder


def dbgate(bench: Bench, folder: Path) -> str:
    home = bench.programs / "dbgate"
    if not (home / "node_modules").exists():
        home.mkdir(exist_ok=True)
        packages = {"dbgate-api": "7.2.2", "dbgate-plugin-postgres": "7.2.2"}
        # It names an empty package that Node's own `http` hides, at a version that may not be served.
        manifest = {"private": True, "dependencies": packages, "overrides": {"http": "0.0.1-security"}}
        (home / "package.json").write_text(json.dumps(manifest))
        shell(f"cd {home} && npm install --silent --ignore-scripts --omit=optional")
    flags = {"findExisting": True, "createNew": True, "updateExisting": True}
    connection = {"server": "127.0.0.1", "port": TARGET.port, "user": "postgres", "database": TARGET.name}
    call = {
        "connection": connection | {"engine": "postgres@dbgate-plugin-postgres"},
        "folder": str(folder),
        "items": [{"name": name, "matchColumns": key} | flags for name, key in KEYS.items()],
    }
    script = (
        "const api = require('dbgate-api'); api.initializeApiEnvironment();"
        "api.registerPlugins(require('dbgate-plugin-postgres'));"
        f"api.dataReplicator({json.dumps(call)}).then(() => process.exit())"
    )
    return f"cd {home} && HOME={bench.scratch} node -e {shlex.quote(script)}"


def replicate(bench: Bench) -> None:
    """creating, rerunning and updating rows, beside DbGate's dataReplicator"""
    spec = bench.file(
        "".join(f"[replicate.{name}]\nkey = {key}\nupdate = true\n" for name, key in KEYS.items()), "toml"
    )

    def binary(folder: Path) -> str:
        return bench.subset("replicate", "--from", f"archive:{folder}", "--to", TARGET.url, "--spec", spec)

    def prepare(rows: int, loaded: bool) -> None:
        TARGET.reset()
        TARGET.run(SCHEMA)
        if loaded:
            shell(binary(archive(bench, rows, 0)))
            TARGET.run("VACUUM ANALYZE; CHECKPOINT")

    for rows in (10_000, 200_000):
        for step, loaded, edition in [("create", False, 0), ("rerun", True, 0), ("update", True, 1)]:
            folder, digest = archive(bench, rows, edition), partial(TARGET.run, DIGEST)
            ready = partial(prepare, rows, loaded)
            commands = {
                "subset": binary(folder),
                "subset, library": bench.library("replicate", f"archive:{folder}", TARGET.url, spec),
                "DbGate": dbgate(bench, folder),
            }
            entrants = [Entrant(name, command, ready, digest) for name, command in commands.items()]
            bench.compare(f"Replicate {rows:,} rows: {step}", entrants)
