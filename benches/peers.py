"""Command lines of the programs that subset is timed against."""

import json
import shlex

from bench import Bench, shell
from servers import MySql, Postgres, Sqlite, conditions


def condenser(bench: Bench, source: Postgres, target: Postgres, addresses: str) -> str:
    """db-condenser, told to copy products whole so that it chooses the same rows."""

    def connection(database: Postgres) -> dict[str, object]:
        server = {"host": "127.0.0.1", "port": int(database.port)}
        return server | {"user_name": "postgres", "password": "", "db_name": database.name}

    config = {
        "db_type": "postgres",
        "source_db_connection_info": connection(source),
        "destination_db_connection_info": connection(target),
        "initial_targets": [{"table": "public.addresses", "where": addresses}],
        "passthrough_tables": ["public.products"],
        "parallel_read_workers": 2,
    }
    file = bench.file(json.dumps(config), "json")
    return f"cd {bench.scratch} && {bench.programs}/condenser/bin/subset -y --config {file}"


def subsetter(bench: Bench, source: MySql, target: MySql, addresses: str) -> str:
    """subsetter, likewise with products whole."""
    server = {"dialect": "mysql", "host": "127.0.0.1", "port": int(source.port), "username": "root"}
    remap = [{"search": f"^{source.name}", "replace": target.name}]
    config = {
        "source": server,
        "planner": {
            "targets": {f"{source.name}.addresses": {"sql": addresses}},
            "select": [f"{source.name}.*"],
            "passthrough": [f"{source.name}.products"],
        },
        "sampler": {"output": server | {"mode": "database", "remap": remap}},
    }
    file = bench.file(json.dumps(config), "json")
    return f"{bench.programs}/subsetter/bin/subsetter -c {file} subset --create"


def piped_selects(source: Postgres, target: Postgres, addresses: str) -> str:
    """Each table's SELECT through binary COPY, parents first."""
    return "\n".join(
        f"{source.client} -c {shlex.quote(f'COPY (SELECT * FROM {table} WHERE {where}) TO STDOUT (FORMAT binary)')}"
        f" | {target.client} -c 'COPY {table} FROM STDIN (FORMAT binary)'"
        for table, where in conditions(addresses).items()
    )


def mysqldump(source: MySql, target: MySql, addresses: str) -> str:
    dump = f"mysqldump {source.options} --single-transaction --set-gtid-purged=OFF {source.name}"
    tables = (
        f"{dump} {table} --where={shlex.quote(where)}" for table, where in conditions(addresses).items()
    )
    return f"({'; '.join(tables)}) | mysql {target.options} {target.name}"


def attach(bench: Bench, source: Sqlite, target: Sqlite, addresses: str) -> str:
    """ATTACH and INSERT ... SELECT in one transaction, with indexes built last.

    Each condition reads the parents that are already in the target, which is the fastest way.
    """

    def definitions(kind: str) -> str:
        query = f"SELECT sql || ';' FROM sqlite_schema WHERE type = '{kind}' AND sql NOTNULL AND name NOT LIKE 'sqlite%'"
        return shell(f"sqlite3 {source.path}", query)

    at, ordered = "address_id IN (SELECT id FROM main.addresses)", "order_id IN (SELECT id FROM main.orders)"
    orders = f"{at} AND +customer_id IN (SELECT id FROM main.customers)"
    wheres = zip(conditions(addresses), [addresses, at, "1", orders, ordered, ordered], strict=True)
    inserts = "".join(
        f"INSERT INTO {table} SELECT * FROM source.{table} WHERE {where};" for table, where in wheres
    )
    script = f"ATTACH '{source.path}' AS source; BEGIN; {definitions('table')} {inserts} {definitions('index')} COMMIT;"
    return f"sqlite3 -bail {target.path} < {bench.file(script, 'sql')}"
