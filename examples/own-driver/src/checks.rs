//! A table's `CHECK` constraints, which SQLite keeps only in the text of its statement.

use sqlparser::{
    ast::{ColumnOption, Statement, TableConstraint},
    dialect::SQLiteDialect,
    parser::Parser,
};
use subset_core::{Check, Column};

/// A statement that cannot be parsed gives none. SQLite still enforces them.
pub fn checks(create_table: &str, columns: &[Column]) -> Vec<Check> {
    let parsed = Parser::parse_sql(&SQLiteDialect {}, create_table).unwrap_or_default();
    let [Statement::CreateTable(table)] = &parsed[..] else { return Vec::new() };
    let options = table.columns.iter().flat_map(|column| &column.options);
    let of_columns = options.filter_map(|it| match &it.option {
        ColumnOption::Check(check) => Some((&it.name, &check.expr)),
        _ => None,
    });
    let of_table = table.constraints.iter().filter_map(|constraint| match constraint {
        TableConstraint::Check(check) => Some((&check.name, &check.expr)),
        _ => None,
    });
    let checks = of_columns.chain(of_table).map(|(name, rule)| {
        let rule = rule.to_string();
        let words: Vec<_> = rule.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        let read = (columns.iter().map(|column| &column.name))
            .filter(|name| words.iter().any(|word| word.eq_ignore_ascii_case(name)));
        Check::new(name.as_ref().map_or(&rule, |name| &name.value), read, &rule)
    });
    checks.collect()
}
