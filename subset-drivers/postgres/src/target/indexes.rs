//! Splits the statements that index one table into those that can run at the same time.

use subset_core::Statement;

use crate::sql;

pub struct Builds {
    /// Each can run on a connection of its own.
    pub together: Vec<String>,
    /// What must follow those, since it locks the table against all else.
    pub last: String,
}

impl Builds {
    /// Unless the table `is_large`, one transaction costs less than several.
    pub fn new(statements: &[&Statement], is_large: bool) -> Self {
        let texts = || statements.iter().map(|statement| statement.sql.as_str());
        // The indexes of partitions are attached to their parent's, in the order given.
        let splits = is_large && !texts().any(|sql| sql.starts_with("ALTER INDEX"));
        let (mut together, mut last) = (Vec::new(), Vec::new());
        for sql in texts() {
            match index_then_key(sql).filter(|_| splits) {
                Some((index, key)) => {
                    together.push(index);
                    last.push(key);
                }
                None if splits && is_index_alone(sql) => together.push(sql.to_owned()),
                None => last.push(sql.to_owned()),
            }
        }
        Self { together, last: sql::batch(last) }
    }
}

/// What may follow an index, such as `CLUSTER ON`, would wait for the other builds' locks.
fn is_index_alone(sql: &str) -> bool {
    sql.starts_with("CREATE") && !sql.contains("ALTER TABLE")
}

/// A plain primary or unique key as its index, and a statement that makes the key of that index.
/// A statement with any option, or with a name that could be mistaken for syntax, gives `None`.
fn index_then_key(sql: &str) -> Option<(String, String)> {
    let (head, columns) = sql.trim_end().trim_end_matches(';').split_once(" (")?;
    let columns = columns.strip_suffix(')').filter(|list| !list.contains(['(', ')', ';']))?;
    let words: Vec<_> = head.split_whitespace().collect();
    let (["ALTER", "TABLE", "ONLY", table, "ADD", "CONSTRAINT", name, kind @ ..]
    | ["ALTER", "TABLE", table, "ADD", "CONSTRAINT", name, kind @ ..]) = &words[..]
    else {
        return None;
    };
    let is_plain = matches!(kind, ["PRIMARY", "KEY"] | ["UNIQUE"])
        && [table, name].iter().all(|word| word.matches('"').count() % 2 == 0)
        && !columns.ends_with("WITHOUT OVERLAPS");
    is_plain.then(|| {
        (
            format!("CREATE UNIQUE INDEX {name} ON {table} ({columns})"),
            format!("{head} USING INDEX {name}"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_key_is_built_as_an_index_first() {
        let start = "ALTER TABLE ONLY public.t\n    ADD CONSTRAINT";
        assert_eq!(
            index_then_key(&format!("{start} k PRIMARY KEY (a, \"b c\");\n")),
            Some((
                "CREATE UNIQUE INDEX k ON public.t (a, \"b c\")".to_owned(),
                format!("{start} k PRIMARY KEY USING INDEX k")
            ))
        );
        for rest in [
            "k UNIQUE (a) DEFERRABLE;",
            "k UNIQUE (a) INCLUDE (b);",
            "k UNIQUE NULLS NOT DISTINCT (a);",
            "k PRIMARY KEY (a, during WITHOUT OVERLAPS);",
            "k PRIMARY KEY (a);\n\nALTER TABLE public.t CLUSTER ON k;",
            "k EXCLUDE USING gist (a WITH &&);",
            "\"k UNIQUE (a\" UNIQUE (a);",
        ] {
            assert_eq!(index_then_key(&format!("{start} {rest}")), None, "{rest}");
        }
    }
}
