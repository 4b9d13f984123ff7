//! The casts by which SQL Server's values leave and come back exactly.
//!
//! Client libraries read `money` as a float, know only some code pages, and have no form for
//! spatial types or for the base type of a `sql_variant`. Other engines need none of this.

use crate::{Column, Dialect, Kind, Value};

/// The base types of a `sql_variant`, but for decimals, and the way to each from its text, `?`.
const VARIANTS: [(&str, &str); 22] = [
    ("bigint", "CAST(? AS bigint)"),
    ("binary", "CONVERT(varbinary(8000), ?, 1)"),
    ("bit", "CAST(? AS bit)"),
    ("char", "CAST(? AS varchar(8000))"),
    ("date", "CAST(? AS date)"),
    ("datetime", "CAST(CAST(? AS datetime2(7)) AS datetime)"),
    ("datetime2", "CAST(? AS datetime2(7))"),
    ("datetimeoffset", "CAST(? AS datetimeoffset(7))"),
    ("float", "CAST(? AS float)"),
    ("int", "CAST(? AS int)"),
    ("money", "CAST(? AS money)"),
    ("nchar", "CAST(? AS nvarchar(4000))"),
    ("nvarchar", "CAST(? AS nvarchar(4000))"),
    ("real", "CAST(CAST(? AS float) AS real)"),
    ("smalldatetime", "CAST(CAST(? AS datetime2(7)) AS smalldatetime)"),
    ("smallint", "CAST(? AS smallint)"),
    ("smallmoney", "CAST(? AS smallmoney)"),
    ("time", "CAST(? AS time(7))"),
    ("tinyint", "CAST(? AS tinyint)"),
    ("uniqueidentifier", "CAST(? AS uniqueidentifier)"),
    ("varbinary", "CONVERT(varbinary(8000), ?, 1)"),
    ("varchar", "CAST(? AS varchar(8000))"),
];
const DECIMALS: [&str; 2] = ["decimal", "numeric"];

impl Dialect {
    /// What a `SELECT` lists to read a column in the form that its [`Kind`] promises. It is the
    /// quoted name, or an expression with no name of its own.
    pub fn readable(self, column: &Column) -> String {
        let name = self.quote(&column.name);
        let wanted = match (&*self.transact_type(column), &column.kind) {
            ("money" | "smallmoney", _) => "decimal(19,4)".to_owned(),
            ("geography" | "geometry" | "hierarchyid" | "image", _) => "varbinary(max)".to_owned(),
            ("char" | "varchar", Kind::Text { length: Some(length @ 1..=4000) }) => {
                format!("nvarchar({length})")
            }
            ("char" | "varchar" | "text" | "ntext" | "xml" | "json" | "vector", _) => {
                "nvarchar(max)".to_owned()
            }
            ("sql_variant", _) => return variant_as_text(&name),
            _ => return name,
        };
        format!("CAST({name} AS {wanted})")
    }

    /// The inverse of [`readable`](Self::readable): what to assign to a column, from an expression
    /// that has its value as read.
    pub fn storable(self, expression: &str, column: &Column) -> String {
        match (&*self.transact_type(column), &column.type_name) {
            // Style 1 keeps text nodes that are all blank.
            ("xml", _) => format!("CONVERT(xml, {expression}, 1)"),
            ("sql_variant", _) => variant_from_text(expression),
            (base, Some(name))
                if !base.is_empty() && matches!(column.kind, Kind::Other | Kind::Json) =>
            {
                format!("CAST({expression} AS {name})")
            }
            _ => expression.to_owned(),
        }
    }

    /// As [`storable`](Self::storable), but shorter for knowing the value. `literal` writes a value.
    pub fn storable_value(
        self,
        value: &Value<'_>,
        column: &Column,
        literal: impl Fn(&Value<'_>) -> String,
    ) -> String {
        match value {
            Value::Null => literal(value),
            Value::Text(text) if self.transact_type(column) == "sql_variant" => {
                let typed = text
                    .split_once(':')
                    .and_then(|(base, rest)| Some((variant_cast(base, rest)?, rest)));
                let (cast, text) = typed.unwrap_or(("CAST(? AS nvarchar(4000))".to_owned(), text));
                format!("CAST({} AS sql_variant)", cast.replace('?', &literal(&text.into())))
            }
            _ => self.storable(&literal(value), column),
        }
    }

    /// The column's type without its size, or nothing in another dialect.
    pub(crate) fn transact_type(self, column: &Column) -> String {
        let name = column.type_name.as_deref().filter(|_| self == Self::SqlServer);
        name.and_then(|name| name.split('(').next()).unwrap_or_default().trim().to_ascii_lowercase()
    }
}

/// `TYPE:VALUE`, such as `numeric:-1.50`.
fn variant_as_text(name: &str) -> String {
    let base = format!("CAST(SQL_VARIANT_PROPERTY({name}, 'BaseType') AS nvarchar(20))");
    format!(
        "{base} + N':' + CASE \
         WHEN {base} IN ('binary', 'varbinary') THEN CONVERT(nvarchar(max), CAST({name} AS varbinary(8000)), 1) \
         WHEN {base} IN ('float', 'real') THEN CONVERT(nvarchar(max), CAST({name} AS float), 3) \
         WHEN {base} IN ('money', 'smallmoney') THEN CAST(CAST({name} AS decimal(19,4)) AS nvarchar(max)) \
         WHEN {base} LIKE '%datetime' OR {base} = 'datetime2' THEN CAST(CAST({name} AS datetime2(7)) AS nvarchar(max)) \
         WHEN {base} = 'date' THEN CAST(CAST({name} AS date) AS nvarchar(max)) \
         WHEN {base} = 'time' THEN CAST(CAST({name} AS time(7)) AS nvarchar(max)) \
         WHEN {base} = 'datetimeoffset' THEN CAST(CAST({name} AS datetimeoffset(7)) AS nvarchar(max)) \
         ELSE CAST({name} AS nvarchar(max)) END"
    )
}

fn decimal_cast(base: &str, scale: usize) -> String {
    format!("CAST(? AS {base}(38,{scale}))")
}

fn variant_cast(base: &str, text: &str) -> Option<String> {
    if DECIMALS.contains(&base) {
        return Some(decimal_cast(
            base,
            text.split_once('.').map_or(0, |(_, places)| places.len()),
        ));
    }
    VARIANTS.iter().find(|(known, _)| *known == base).map(|(_, cast)| (*cast).to_owned())
}

/// A type cannot be chosen at run time, so each has a branch. Text that names none stays text.
fn variant_from_text(text: &str) -> String {
    let value = format!("STUFF({text}, 1, CHARINDEX(N':', {text}), N'')");
    let branch = |base: &str, also: &str, cast: &str| {
        let cast = cast.replace('?', &value);
        format!("\nWHEN {text} LIKE N'{base}:%'{also} THEN CAST({cast} AS sql_variant)")
    };
    let mut branches: String = VARIANTS.iter().map(|(base, cast)| branch(base, "", cast)).collect();
    for base in DECIMALS {
        for scale in 0..=38 {
            let point = if scale == 0 { 0 } else { scale + 1 };
            let has_scale = format!(" AND CHARINDEX(N'.', REVERSE({text})) = {point}");
            branches += &branch(base, &has_scale, &decimal_cast(base, scale));
        }
    }
    format!("CASE{branches}\nELSE CAST(CAST({text} AS nvarchar(4000)) AS sql_variant) END")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sql_server_casts() {
        let column = Column::new("c", Kind::Other).type_name("xml");
        assert_eq!(Dialect::Postgres.readable(&column), r#""c""#);
        assert_eq!(Dialect::Postgres.storable("x", &column), "x");
        assert_eq!(Dialect::SqlServer.readable(&column), "CAST([c] AS nvarchar(max))");
    }

    #[test]
    fn a_variant_gets_its_base_type_back() {
        let column = Column::new("c", Kind::Other).type_name("sql_variant");
        let stored = |text: &str| {
            let literal = |value: &Value<'_>| Dialect::SqlServer.literal(value, &Kind::TEXT);
            Dialect::SqlServer.storable_value(&text.into(), &column, literal)
        };
        assert_eq!(stored("numeric:-1.50"), "CAST(CAST(N'-1.50' AS numeric(38,2)) AS sql_variant)");
        assert_eq!(stored("a:?"), "CAST(CAST(N'a:?' AS nvarchar(4000)) AS sql_variant)");
    }
}
