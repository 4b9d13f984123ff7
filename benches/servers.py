"""The benchmark's databases, and the shop workload in each engine."""

import os
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench import Bench, shell

TABLES = ["addresses", "customers", "products", "orders", "order_items", "payments"]
FILTERS = {"one id": "id = 4242", "5%": "city < 'city-05'", "50%": "city < 'city-50'"}


def conditions(addresses: str) -> dict[str, str]:
    """For each table of the shop, the WHERE that a person would write for a filter on addresses."""
    at = f"address_id IN (SELECT id FROM addresses WHERE {addresses})"
    orders = f"{at} AND customer_id IN (SELECT id FROM customers WHERE {at})"
    ordered = f"order_id IN (SELECT id FROM orders WHERE {orders})"
    return dict(zip(TABLES, [addresses, at, "1 = 1", orders, ordered, ordered], strict=True))


@dataclass
class Postgres:
    name: str
    user: str = "postgres"
    port: str = os.environ["SUBSET_BENCH_POSTGRES_PORT"]

    @property
    def url(self) -> str:
        return f"postgres://{self.user}@127.0.0.1:{self.port}/{self.name}"

    @property
    def client(self) -> str:
        return f"psql -XqAt -v ON_ERROR_STOP=1 {self.url}"

    def run(self, sql: str) -> str:
        return shell(self.client, sql)

    def exists(self) -> bool:
        return Postgres("postgres").run(f"SELECT 1 FROM pg_database WHERE datname = '{self.name}'") == "1"

    def reset(self, template: str = "template0") -> None:
        """The checkpoint keeps one entrant's writes out of the next one's time."""
        Postgres("postgres").run(
            f"DROP DATABASE IF EXISTS {self.name} (FORCE); CREATE DATABASE {self.name} TEMPLATE {template}; CHECKPOINT;"
        )

    def digest(self) -> str:
        """Each table's rows, and the numbers of indexes and valid constraints."""
        rows = (f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {table} t;" for table in TABLES)
        return self.run(
            "".join(rows)
            + "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public';"
            + "SELECT count(*) FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND convalidated;"
        )


@dataclass
class MySql:
    name: str
    port: str = os.environ["SUBSET_BENCH_MYSQL_PORT"]

    @property
    def url(self) -> str:
        return f"mysql://root@127.0.0.1:{self.port}/{self.name}"

    @property
    def options(self) -> str:
        return f"--no-defaults -h 127.0.0.1 -P {self.port} -u root"

    def run(self, sql: str) -> str:
        return shell(f"mysql {self.options} -N {self.name}", sql)

    def reset(self) -> None:
        MySql("mysql").run(f"DROP DATABASE IF EXISTS {self.name}; CREATE DATABASE {self.name}")

    def digest(self) -> str:
        """CHECKSUM TABLE is not stable for JSON, so the rows themselves are hashed."""
        dump = "".join(f"SELECT * FROM {table} ORDER BY 1, 2;" for table in TABLES)
        return shell(f"mysql {self.options} -N --quick {self.name} | sha256sum", dump)


@dataclass
class Sqlite:
    path: Path

    @property
    def url(self) -> str:
        return f"sqlite:{self.path}"

    def reset(self) -> None:
        self.path.unlink(missing_ok=True)

    def digest(self) -> str:
        return shell(
            f"sqlite3 {self.path} | sha256sum", "".join(f"SELECT * FROM {t} ORDER BY 1, 2;" for t in TABLES)
        )


def loaded(name: str, *files: Path, variables: str = "") -> Postgres:
    """A database made from these scripts. An earlier run's is used again."""
    database = Postgres(name)
    if not database.exists():
        loading = Postgres("bench_loading")
        loading.reset()
        shell(f"zcat -f {shlex.join(map(str, files))} | {loading.client} {variables}")
        loading.run("VACUUM ANALYZE")
        Postgres("postgres").run(f"ALTER DATABASE bench_loading RENAME TO {name}")
    return database


def shop(bench: Bench, change: str = "", variant: str = "") -> Postgres:
    """The shop workload, with a change to its schema or rows under a name of its own."""
    files = [bench.shared / f"workloads/shop-{part}.postgres.sql" for part in ("schema", "data")]
    files += [Path(bench.file(change, "sql"))]
    return loaded(
        f"bench_shop_{bench.customers}{variant}", *files, variables=f"-v customers={bench.customers}"
    )


def empty_shop(bench: Bench) -> Postgres:
    return loaded("bench_empty_shop", bench.shared / "workloads/shop-schema.postgres.sql")


def dataset(bench: Bench, name: str) -> Postgres:
    scripts = sorted(
        (bench.shared / "datasets" / name).glob("postgres*"), key=lambda path: ("data" in path.name, path)
    )
    return loaded(f"bench_{name}", *scripts)


@cache
def copied(command: str) -> None:
    """Runs a command that fills a source, once."""
    shell(command)
