"""The comparisons. In each, the first entrant is the `subset` binary with its defaults."""

import shlex
import shutil
from collections.abc import Callable
from functools import partial

import peers
from bench import Bench, Entrant, shell
from replication import replicate
from servers import (
    FILTERS,
    TABLES,
    MySql,
    Postgres,
    Sqlite,
    conditions,
    copied,
    dataset,
    empty_shop,
    shop,
)
from slow_link import slow_link

TARGET = Postgres("bench_target")
SIZES = {name: FILTERS[name] for name in ("5%", "50%")}
Database = Postgres | MySql | Sqlite


def copy(bench: Bench, source: str, target: str, addresses: str, *more: str) -> str:
    return bench.subset("copy", "--from", source, "--to", target, "--where", f"addresses: {addresses}", *more)


def ours(bench: Bench, source: Database, target: Database, addresses: str) -> list[Entrant]:
    spec = bench.file(f'[tables.addresses]\nwhere = "{addresses}"\n', "toml")
    return [
        Entrant("subset", copy(bench, source.url, target.url, addresses), target.reset, target.digest),
        Entrant(
            "subset, library",
            bench.library("copy", source.url, target.url, spec),
            target.reset,
            target.digest,
        ),
    ]


def new_database(bench: Bench) -> None:
    """PostgreSQL into a new database, beside db-condenser and pg_restore"""
    source, dump = shop(bench), bench.scratch / "subset.dump"
    for size, addresses in FILTERS.items():
        TARGET.reset()
        shell(f"{copy(bench, source.url, TARGET.url, addresses)}; pg_dump -Fc -Z0 -f {dump} {TARGET.url}")
        rows = TARGET.run("".join(f"SELECT count(*) FROM {table};" for table in TABLES)).split()
        entrants = [
            *ours(bench, source, TARGET, addresses),
            Entrant(
                "db-condenser", peers.condenser(bench, source, TARGET, addresses), TARGET.reset, TARGET.digest
            ),
            Entrant(
                "floor: pg_restore -j2", f"pg_restore -j2 -d {TARGET.url} {dump}", TARGET.reset, TARGET.digest
            ),
        ]
        counts = ", ".join(f"{table} {count}" for table, count in zip(TABLES, rows, strict=True))
        bench.compare(f"New PostgreSQL database, {size} ({counts})", entrants)


def existing_schema(bench: Bench) -> None:
    """PostgreSQL into empty tables, beside piped SELECTs"""
    source, plain = shop(bench), Postgres(TARGET.name, "bench_loader")
    template = empty_shop(bench).name
    if not source.run("SELECT 1 FROM pg_roles WHERE rolname = 'bench_loader'"):
        source.run("CREATE ROLE bench_loader LOGIN")

    def prepare() -> None:
        TARGET.reset(template)
        TARGET.run(
            "GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO bench_loader;"
            "GRANT SELECT, UPDATE ON ALL SEQUENCES IN SCHEMA public TO bench_loader"
        )

    for size, addresses in SIZES.items():
        commands = {
            "subset, superuser": copy(bench, source.url, TARGET.url, addresses),
            "subset --rebuild": copy(bench, source.url, TARGET.url, addresses, "--rebuild"),
            "subset, plain rights": copy(bench, source.url, plain.url, addresses),
            "piped SELECTs": peers.piped_selects(source, TARGET, addresses),
        }
        entrants = [Entrant(name, command, prepare, TARGET.digest) for name, command in commands.items()]
        bench.compare(f"Existing empty schema, {size}", entrants)


def shapes(bench: Bench) -> None:
    """mode related, cycles, and references with no index, beside plain top-down"""
    cyclic = """
        ALTER TABLE customers ADD last_order_id bigint REFERENCES orders, ADD referrer_id bigint REFERENCES customers;
        UPDATE customers SET last_order_id = last, referrer_id = nullif(id / 2, 0)
        FROM (SELECT customer_id, max(id) AS last FROM orders GROUP BY 1) AS latest WHERE customer_id = id;"""
    unindexed = "DROP INDEX customers_address_id_idx, orders_customer_id_idx, orders_address_id_idx, payments_order_id_idx;"
    sources = [
        ("top-down", shop(bench), []),
        ("related", shop(bench), ["--mode", "related"]),
        ("top-down, two cycles", shop(bench, cyclic, "_cyclic"), []),
        ("top-down, no index on references", shop(bench, unindexed, "_unindexed"), []),
    ]
    for size, addresses in SIZES.items():
        entrants = [
            Entrant(name, copy(bench, source.url, TARGET.url, addresses, *more), TARGET.reset)
            for name, source, more in sources
        ]
        bench.compare(f"Modes and shapes, {size}", entrants)


def mysql(bench: Bench) -> None:
    """MySQL into a new database, beside subsetter and mysqldump --where"""
    source, target = MySql(f"bench_shop_{bench.customers}"), MySql("bench_target")
    if not MySql("mysql").run(f"SHOW DATABASES LIKE '{source.name}'"):
        source.reset()
        shell(bench.subset("copy", "--from", shop(bench).url, "--to", source.url))
        source.run(f"ANALYZE TABLE {', '.join(TABLES)}")
    for size, addresses in SIZES.items():
        dumped = Entrant(
            "mysqldump --where", peers.mysqldump(source, target, addresses), target.reset, target.digest
        )
        peer = Entrant(
            "subsetter", peers.subsetter(bench, source, target, addresses), target.reset, target.digest
        )
        bench.compare(f"New MySQL database, {size}", [*ours(bench, source, target, addresses), peer, dumped])


def sqlite(bench: Bench) -> None:
    """SQLite into a new file, beside ATTACH"""
    source, target = Sqlite(bench.scratch / "shop.db"), Sqlite(bench.scratch / "target.db")
    copied(bench.subset("copy", "--from", shop(bench).url, "--to", source.url))
    for size, addresses in SIZES.items():
        attached = Entrant(
            "ATTACH", peers.attach(bench, source, target, addresses), target.reset, target.digest
        )
        bench.compare(f"New SQLite file, {size}", [*ours(bench, source, target, addresses), attached])


def archives(bench: Bench) -> None:
    """an archive out and in, beside psql's text COPY"""
    source, folder, texts = shop(bench), bench.scratch / "archive", bench.scratch / "texts"
    texts.mkdir()
    clear = partial(shutil.rmtree, folder, ignore_errors=True)
    for size, addresses in SIZES.items():
        outs = (
            f"\\copy (SELECT * FROM {t} WHERE {where}) TO {texts}/{t}\n"
            for t, where in conditions(addresses).items()
        )
        entrants = [
            Entrant("subset", copy(bench, source.url, f"archive:{folder}", addresses), clear),
            Entrant("psql", f"{source.client} -f {bench.file(''.join(outs), 'sql')}"),
        ]
        bench.compare(f"Archive out, {size}", entrants)

        before, after = (shell(f"pg_dump --section={part}-data {source.url}") for part in ("pre", "post"))
        ins = "".join(f"\\copy public.{table} FROM {texts}/{table}\n" for table in TABLES)
        script = bench.file(f"{before}\n{ins}\n{after}", "sql")
        commands = {
            "subset": bench.subset("copy", "--from", f"archive:{folder}", "--to", TARGET.url),
            "psql": f"{TARGET.client} -f {script}",
        }
        entrants = [Entrant(name, command, TARGET.reset, TARGET.digest) for name, command in commands.items()]
        bench.compare(f"Archive into a new database, {size}", entrants)


def planning(bench: Bench) -> None:
    """Ed-Fi's 829 tables: planning against introspecting and creating"""
    source = dataset(bench, "edfi").url
    where = ["--where", "edfi.school: schoolid = 1"]
    entrants = [
        Entrant("copy", bench.subset("copy", "--from", source, "--to", TARGET.url, *where), TARGET.reset),
        Entrant("plan", bench.subset("plan", "--from", source, *where)),
        Entrant("plan, related", bench.subset("plan", "--from", source, "--mode", "related", *where)),
        Entrant("schema", bench.subset("schema", "--json", source)),
    ]
    bench.compare("Ed-Fi", entrants)


def latency(bench: Bench) -> None:
    """20 ms between the client and the servers"""
    source = shop(bench)
    with slow_link(int(source.port), 0.020) as port:
        far_source, far_target = Postgres(source.name, port=port), Postgres(TARGET.name, port=port)
        for size, addresses in FILTERS.items():
            commands = {
                "subset, no delay": copy(bench, source.url, TARGET.url, addresses),
                "subset, 20 ms": copy(bench, far_source.url, far_target.url, addresses),
                "db-condenser, 20 ms": peers.condenser(bench, far_source, far_target, addresses),
            }
            entrants = [
                Entrant(name, command, TARGET.reset, TARGET.digest) for name, command in commands.items()
            ]
            bench.compare(f"A slow link, {size}", entrants)


def features(bench: Bench) -> None:
    """masks, dry runs, verify, generate and other engines, beside a plain copy"""
    source, file, other = shop(bench), Sqlite(bench.scratch / "other.db"), MySql("bench_target")
    masks = bench.file(
        '[tables.customers]\nmask = { name = "name", email = "email", profile = "null" }\n', "toml"
    )
    for size, addresses in SIZES.items():
        rows = bench.customers * int(size[:-1]) * 32 // 100 // len(TABLES)
        generate = bench.subset("generate", "--to", TARGET.url, "--rows", str(rows))
        entrants = [
            Entrant("copy", copy(bench, source.url, TARGET.url, addresses), TARGET.reset),
            Entrant(
                "copy, three masks",
                copy(bench, source.url, TARGET.url, addresses, "--spec", masks),
                TARGET.reset,
            ),
            Entrant("verify the copy", bench.subset("verify", TARGET.url)),
            Entrant("dry run", copy(bench, source.url, TARGET.url, addresses, "--dry-run"), TARGET.reset),
            Entrant("generate as many rows", generate, partial(TARGET.reset, empty_shop(bench).name)),
            Entrant("copy into SQLite", copy(bench, source.url, file.url, addresses), file.reset),
            Entrant("copy into MySQL", copy(bench, source.url, other.url, addresses), other.reset),
        ]
        bench.compare(f"Other features, {size}", entrants)


def pagila(bench: Bench) -> None:
    """another schema: all of Pagila and a slice of it, beside pg_dump piped into psql"""
    source = dataset(bench, "pagila").url
    whole = bench.subset("copy", "--from", source, "--to", TARGET.url)
    commands = {
        "subset, every row": whole,
        "subset, 50 customers, related": f"{whole} --mode related --where {shlex.quote('customer: customer_id <= 50')}",
        "pg_dump | psql, every row": f"pg_dump {source} | {TARGET.client}",
    }
    bench.compare("Pagila", [Entrant(name, command, TARGET.reset) for name, command in commands.items()])


GROUPS: list[Callable[[Bench], None]] = [
    new_database,
    existing_schema,
    shapes,
    mysql,
    sqlite,
    archives,
    replicate,
    planning,
    latency,
    features,
    pagila,
]
