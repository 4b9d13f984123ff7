//! Takes the source's database and accounts out of DDL. Left in, they would make the copy's views
//! read the source, and its triggers write to it.

use std::collections::HashSet;

use crate::{
    catalog::Object,
    lexer::{self, Token},
};

/// Words after which a name of two parts is `database.object`, and not `table.column`.
const BEFORE_OBJECT: [&str; 7] = ["FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "CALL"];

pub(super) struct Origin {
    database: String,
    /// The lower-case names of its tables, views and routines.
    names: HashSet<String>,
}

impl Origin {
    pub(super) fn new(database: String, objects: &[Object]) -> Self {
        Self { database, names: objects.iter().map(|object| object.name.to_lowercase()).collect() }
    }

    pub(super) fn detach(&self, sql: &str) -> String {
        let tokens = lexer::tokens(sql);
        let qualifiers = (0..tokens.len())
            .filter(|&at| self.is_qualifier(&tokens, at))
            .map(|at| tokens[at].start..tokens[at + 2].start);
        let mut detached = String::new();
        let mut kept_from = 0;
        for cut in definer(&tokens).into_iter().chain(qualifiers) {
            detached += &sql[kept_from..cut.start.max(kept_from)];
            kept_from = cut.end.max(kept_from);
        }
        detached + &sql[kept_from..]
    }

    fn is_qualifier(&self, tokens: &[Token<'_>], at: usize) -> bool {
        let is = |at: usize, word: &str| tokens.get(at).is_some_and(|token| token.is(word));
        let follows = |word: &str| at > 0 && is(at - 1, word);
        let Some(object) = tokens.get(at + 2).and_then(Token::name).filter(|_| is(at + 1, "."))
        else {
            return false;
        };
        let database = self.database.to_lowercase();
        if follows(".") || tokens[at].name().is_none_or(|name| name.to_lowercase() != database) {
            return false;
        }
        // A table may be named like its database, and then `shop.id` is its column.
        is(at + 3, ".")
            || is(at + 3, "(")
            || BEFORE_OBJECT.iter().any(|word| follows(word))
            || self.names.contains(&object.to_lowercase())
    }
}

/// The extent of `DEFINER=user@host ` or, for a MariaDB role, `DEFINER=role `.
fn definer(tokens: &[Token<'_>]) -> Option<std::ops::Range<usize>> {
    let at = tokens.iter().take(6).position(|token| token.is("DEFINER"))?;
    let length = if tokens.get(at + 3)?.is("@") { 5 } else { 3 };
    tokens[at + 1].is("=").then_some(tokens[at].start..tokens.get(at + length)?.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_database_and_the_definer_go_and_nothing_else() {
        let names = ["shop", "log"].map(str::to_owned).into();
        let origin = Origin { database: "shop".to_owned(), names };
        for (sql, expected) in [
            (
                "CREATE ALGORITHM=MERGE DEFINER=`a`@`%` SQL SECURITY DEFINER VIEW `shop`.`v` AS select `shop`.`shop`.`id`,`shop`.`id`,`shop`.`f`(1) from (`shop`.`shop` join `other`.`shop`)",
                "CREATE ALGORITHM=MERGE SQL SECURITY DEFINER VIEW `v` AS select `shop`.`id`,`shop`.`id`,`f`(1) from (`shop` join `other`.`shop`)",
            ),
            (
                "CREATE DEFINER=`role` TRIGGER t AFTER INSERT ON shop FOR EACH ROW -- it's\nINSERT shop.log VALUES ('shop.log')",
                "CREATE TRIGGER t AFTER INSERT ON shop FOR EACH ROW -- it's\nINSERT log VALUES ('shop.log')",
            ),
        ] {
            assert_eq!(origin.detach(sql), expected);
        }
    }
}
