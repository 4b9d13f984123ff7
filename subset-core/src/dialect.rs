//! The SQL dialects that plans render to, and how each writes a name.

use std::fmt;

use sea_query::{IntoIden, MysqlQueryBuilder, PostgresQueryBuilder, Quote, QuotedBuilder};
use serde::{Deserialize, Serialize};

use crate::{Table, TableName};

/// A family of SQL engines that share a syntax and a type system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// PostgreSQL.
    Postgres,
    /// MySQL and MariaDB.
    MySql,
    /// Microsoft SQL Server.
    SqlServer,
    /// SQLite.
    Sqlite,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: [Self; 4] = [Self::Postgres, Self::MySql, Self::SqlServer, Self::Sqlite];

    /// Whether one database holds several schemas.
    pub fn has_schemas(self) -> bool {
        matches!(self, Self::Postgres | Self::SqlServer)
    }

    /// Whether two tables' names may differ in letter case alone.
    pub fn tells_case_apart(self) -> bool {
        matches!(self, Self::Postgres | Self::MySql)
    }

    /// Quotes one identifier.
    pub fn quote(self, identifier: &str) -> String {
        let mut quoted = String::with_capacity(identifier.len() + 2);
        QuotedBuilder::prepare_iden(&self, &identifier.to_owned().into_iden(), &mut quoted);
        quoted
    }

    /// Quotes identifiers and joins them with commas.
    pub fn quote_list(self, identifiers: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let quoted: Vec<_> =
            identifiers.into_iter().map(|name| self.quote(name.as_ref())).collect();
        quoted.join(", ")
    }

    /// Quotes a table's name, with its schema if it has one.
    pub fn quote_table(self, table: &TableName) -> String {
        match &table.schema {
            Some(schema) => format!("{}.{}", self.quote(schema), self.quote(&table.name)),
            None => self.quote(&table.name),
        }
    }

    /// The table as `FROM`, `UPDATE` and `DELETE` name it to reach its own rows and no others.
    pub fn own_rows(self, table: &Table) -> String {
        let name = self.quote_table(&table.name);
        if table.inherited && self == Self::Postgres { format!("ONLY {name}") } else { name }
    }
}

impl QuotedBuilder for Dialect {
    fn quote(&self) -> Quote {
        match self {
            Self::Postgres => PostgresQueryBuilder.quote(),
            // SQLite reads a double-quoted name that matches no column as a string.
            Self::MySql | Self::Sqlite => MysqlQueryBuilder.quote(),
            Self::SqlServer => Quote::from(('[', ']')),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Postgres => "PostgreSQL",
            Self::MySql => "MySQL",
            Self::SqlServer => "SQL Server",
            Self::Sqlite => "SQLite",
        })
    }
}
