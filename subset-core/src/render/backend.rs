//! One sea-query back end for all four dialects, for the single-table `SELECT`s that plans use.

use sea_query::{
    BinOper, Cond, EscapeBuilder, ExplainStatement, Expr, ExprTrait, Oper, OperLeftAssocDecider,
    PostgresQueryBuilder, PrecedenceDecider, QueryBuilder, Quote, QuotedBuilder, SelectInto,
    SelectStatement, SqlWriter, SubQueryStatement, TableRef, TableRefBuilder, Value,
};

use crate::Dialect;

/// `SELECT outputs FROM relation WHERE condition`, where `relation` is already SQL.
pub(crate) fn select(
    dialect: Dialect,
    outputs: impl IntoIterator<Item = Expr>,
    relation: &str,
    condition: Cond,
) -> String {
    let mut statement = SelectStatement::new();
    statement.exprs(outputs).from("relation");
    if !condition.is_empty() {
        statement.cond_where(condition);
    }
    statement.to_string(Backend { dialect, relation })
}

/// `CASE WHEN condition THEN 1 ELSE 0 END`: T-SQL has no boolean values.
pub(crate) fn flag(condition: Cond) -> Expr {
    Expr::case(condition, Expr::cust("1")).finally(Expr::cust("0")).into()
}

/// True where `condition` is false or unknown.
pub(crate) fn not_true(condition: Cond) -> Cond {
    Cond::all().add(flag(condition).eq(Expr::cust("0")))
}

pub(crate) fn raw(sql: impl Into<String>) -> Cond {
    Cond::all().add(Expr::cust(sql.into()))
}

struct Backend<'a> {
    dialect: Dialect,
    relation: &'a str,
}

impl QueryBuilder for Backend<'_> {
    /// sea-query cannot write `ONLY`, so the one relation comes ready-made.
    fn prepare_table_ref(&self, _: &TableRef, sql: &mut impl SqlWriter) {
        sql.write_str(self.relation).ok();
    }

    fn prepare_value(&self, value: Value, sql: &mut impl SqlWriter) {
        sql.push_param(value, self);
    }

    // `select` builds none of these: subqueries come rendered, since each has its own relation.
    fn prepare_query_statement(&self, _: &SubQueryStatement, _: &mut impl SqlWriter) {}
    fn prepare_select_into(&self, _: &SelectInto, _: &mut impl SqlWriter) {}
    fn prepare_explain_statement(&self, _: &ExplainStatement, _: &mut impl SqlWriter) {}
}

impl QuotedBuilder for Backend<'_> {
    fn quote(&self) -> Quote {
        QuotedBuilder::quote(&self.dialect)
    }
}

impl PrecedenceDecider for Backend<'_> {
    fn inner_expr_well_known_greater_precedence(&self, inner: &Expr, outer: &Oper) -> bool {
        // Each custom fragment is one test, or a user's text in parentheses of its own.
        matches!(inner, Expr::Custom(_))
            || PostgresQueryBuilder.inner_expr_well_known_greater_precedence(inner, outer)
    }
}

impl OperLeftAssocDecider for Backend<'_> {
    fn well_known_left_associative(&self, operator: &BinOper) -> bool {
        matches!(operator, BinOper::And | BinOper::Or)
    }
}

impl EscapeBuilder for Backend<'_> {}
impl TableRefBuilder for Backend<'_> {}
