//! Reads what a column's type and the plainer CHECK constraints say about its values.

use sqlparser::{
    ast::{self, BinaryOperator as Operator, Expr, InTarget, UnaryOperator},
    parser::Parser,
};

use crate::{Check, Column, Dialect, Kind, Table, Value, predicate::grammar};

/// A longer check is not read, since its tree could be too deep to drop.
const LONGEST_CHECK: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    OneOf(Vec<Value<'static>>),
    /// A lower bound, and whether it is itself excluded.
    Above(Value<'static>, bool),
    Below(Value<'static>, bool),
    NotNull,
    /// A check on this column alone that is not understood. NULL passes nearly all such.
    Unknown,
}

/// The rules on each of a table's columns.
pub(super) fn of_table(table: &Table, dialect: Dialect) -> Vec<Vec<Rule>> {
    let of_column = |column| [of_type(column, dialect), of_domain(column, dialect)].concat();
    let mut rules: Vec<_> = table.columns.iter().map(of_column).collect();
    for check in table.checks.iter().filter(|check| !check.is_uniqueness()) {
        for (name, rule) in of_check(check, dialect) {
            let column = table.find(&name).map(|column| &column.name).ok();
            if let Some(position) = table.columns.iter().position(|it| Some(&it.name) == column) {
                rules[position].push(rule);
            }
        }
    }
    rules
}

/// MySQL's unique keys on the start of a column, which its driver prints as ``UNIQUE (`n`(10))``.
pub(super) fn prefix_keys(table: &Table) -> impl Iterator<Item = &Check> {
    table.checks.iter().filter(|check| check.definition.starts_with("UNIQUE (`"))
}

/// The shortest start of a column that a unique key is on.
pub(super) fn unique_prefix(table: &Table, column: &Column) -> Option<u32> {
    let opening = format!("{}(", Dialect::MySql.quote(&column.name));
    let length =
        |key: &Check| key.definition.split_once(&opening)?.1.split(')').next()?.parse().ok();
    prefix_keys(table).filter_map(length).min()
}

fn of_domain(column: &Column, dialect: Dialect) -> Vec<Rule> {
    let checks = column.domain_checks.iter().map(|text| Check::new("", ["VALUE"], text));
    checks.flat_map(|check| of_check(&check, dialect)).map(|(_, rule)| rule).collect()
}

fn of_type(column: &Column, dialect: Dialect) -> Vec<Rule> {
    let is_year = dialect == Dialect::MySql
        && column.type_name.as_ref().is_some_and(|name| name.starts_with("year"));
    let (least, limit) = match column.kind {
        _ if is_year => (1901.0, 2156.0),
        Kind::Integer { bits, unsigned: true } => (0.0, 2f64.powi(bits.into())),
        Kind::Integer { bits, .. } => {
            let half = 2f64.powi(i32::from(bits) - 1);
            (-half, half)
        }
        Kind::Decimal { precision: Some(precision), scale } => {
            let limit = 10f64.powi(i32::from(precision) - i32::from(scale.unwrap_or(0)));
            return vec![Rule::Above((-limit).into(), true), Rule::Below(limit.into(), true)];
        }
        _ => return Vec::new(),
    };
    vec![Rule::Above(least.into(), false), Rule::Below(limit.into(), true)]
}

fn of_check(check: &Check, dialect: Dialect) -> Vec<(String, Rule)> {
    let text = check.definition.strip_prefix("CHECK").unwrap_or(&check.definition);
    let parse = || Parser::new(grammar(dialect)).try_with_sql(text).ok()?.parse_expr().ok();
    let unknown = || match &check.columns[..] {
        [only] => vec![(only.clone(), Rule::Unknown)],
        _ => Vec::new(),
    };
    let Some(expression) = (text.len() <= LONGEST_CHECK).then(parse).flatten() else {
        return unknown();
    };
    let parts = operands(&expression, &Operator::And).into_iter();
    parts.flat_map(|part| understand(part).unwrap_or_else(unknown)).collect()
}

fn understand(expression: &Expr) -> Option<Vec<(String, Rule)>> {
    let one = |column, rule| Some(vec![(name(column)?, rule)]);
    let list = |items: &[Expr]| items.iter().map(literal).collect::<Option<_>>().map(Rule::OneOf);
    match bare(expression) {
        Expr::IsNotNull(column) => one(column, Rule::NotNull),
        Expr::In { expr, target: InTarget::List(items), negated: false, .. } => {
            one(expr, list(items)?)
        }
        Expr::AnyOp { left, compare_op: Operator::Eq, right, .. } => match bare(right) {
            Expr::Array(array) => one(left, list(&array.elem)?),
            _ => None,
        },
        Expr::Between { expr, negated: false, low, high } => Some(vec![
            (name(expr)?, Rule::Above(literal(low)?, false)),
            (name(expr)?, Rule::Below(literal(high)?, false)),
        ]),
        Expr::BinaryOp { op: Operator::And, .. } => {
            let parts = operands(expression, &Operator::And).into_iter().map(understand);
            Some(parts.collect::<Option<Vec<_>>>()?.concat())
        }
        Expr::BinaryOp { op: Operator::Or, .. } => either(expression),
        Expr::BinaryOp { left, op, right } => {
            let is_reversed = name(left).is_none();
            let (column, bound) = if is_reversed { (right, left) } else { (left, right) };
            let (bound, strict) = (literal(bound)?, matches!(op, Operator::Gt | Operator::Lt));
            let is_lower = matches!(op, Operator::Gt | Operator::GtEq) != is_reversed;
            match op {
                Operator::Eq => one(column, Rule::OneOf(vec![bound])),
                Operator::Gt | Operator::GtEq | Operator::Lt | Operator::LtEq => one(
                    column,
                    if is_lower { Rule::Above(bound, strict) } else { Rule::Below(bound, strict) },
                ),
                _ => None,
            }
        }
        _ => None,
    }
}

/// One alternative is enough to satisfy. SQL Server prints `IN` as equalities, which are gathered.
fn either(expression: &Expr) -> Option<Vec<(String, Rule)>> {
    let mut alternatives = operands(expression, &Operator::Or).into_iter().filter_map(understand);
    let mut first = alternatives.next()?;
    for other in alternatives {
        if let ([(column, Rule::OneOf(values))], [(same, Rule::OneOf(more))]) =
            (&mut first[..], &other[..])
            && column == same
        {
            values.extend_from_slice(more);
        }
    }
    Some(first)
}

/// What a chain of one operator joins.
fn operands<'a>(expression: &'a Expr, operator: &Operator) -> Vec<&'a Expr> {
    let (mut found, mut waiting) = (Vec::new(), vec![expression]);
    while let Some(next) = waiting.pop() {
        match bare(next) {
            Expr::BinaryOp { left, op, right } if op == operator => {
                waiting.extend([&**right, &**left]);
            }
            operand => found.push(operand),
        }
    }
    found
}

/// Without the brackets, casts and character sets that engines add when they print a check.
fn bare(mut expression: &Expr) -> &Expr {
    while let Expr::Nested(inner)
    | Expr::Cast { expr: inner, .. }
    | Expr::Prefixed { value: inner, .. } = expression
    {
        expression = inner;
    }
    expression
}

fn name(expression: &Expr) -> Option<String> {
    let Expr::Identifier(identifier) = bare(expression) else { return None };
    Some(identifier.value.clone())
}

fn literal(expression: &Expr) -> Option<Value<'static>> {
    match bare(expression) {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            Some(format!("-{}", literal(expr)?).into())
        }
        Expr::Value(literal) => match &literal.value {
            ast::Value::Number(digits, _) => {
                Some(digits.parse().map_or_else(|_| digits.clone().into(), Value::Int))
            }
            ast::Value::Boolean(flag) => Some((*flag).into()),
            other => other.clone().into_string().map(Value::from),
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_read_as_each_engine_prints_them() {
        let read = |dialect, text| -> Vec<_> {
            let rules = of_check(&Check::new("c", ["a"], text), dialect);
            rules.into_iter().map(|(_, rule)| rule).collect()
        };
        for (dialect, text) in [
            (Dialect::Postgres, "CHECK (((a)::text = ANY ((ARRAY['x'::varchar, 'y'])::text[])))"),
            (Dialect::MySql, "CHECK ((`a` in (_utf8mb4'x',_utf8mb4'y')))"),
            (Dialect::SqlServer, "([a]=N'x' OR [a]='y')"),
            (Dialect::Sqlite, "CHECK (a IS NULL OR a IN ('x', 'y'))"),
        ] {
            assert_eq!(read(dialect, text), [Rule::OneOf(vec!["x".into(), "y".into()])], "{text}");
        }
        assert_eq!(
            read(Dialect::Postgres, "CHECK (((0 < a) AND (a <= (9)::numeric))) NOT VALID"),
            [Rule::Above(0.into(), true), Rule::Below(9.into(), false)]
        );
        assert_eq!(read(Dialect::Sqlite, "CHECK (a % 7 = 3)"), [Rule::Unknown]);
    }
}
