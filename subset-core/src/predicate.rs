//! Checks that a user's SQL text stays inside the place where a statement puts it.
//!
//! The text is only tokenised: a parser would refuse valid SQL that it does not know, and printing
//! its tree can change the meaning. The server, which gets the text as typed, judges the rest.

use sqlparser::{
    dialect::{self, MsSqlDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect},
    tokenizer::{Location, Token, Tokenizer, Whitespace},
};

use crate::{Dialect, Error, Result, TableName};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 500;

const NO_BREAK: &str = "this has a no-break or other special space; type a plain one";

/// Words that start a clause, and so end an expression.
const CLAUSES: [&str; 8] =
    ["SELECT", "WHERE", "HAVING", "UNION", "INTERSECT", "EXCEPT", "LIMIT", "INTO"];
/// Words that cannot end an expression.
const CONNECTIVES: [&str; 7] = ["AND", "OR", "NOT", "IN", "IS", "LIKE", "BETWEEN"];
/// The only way for a T-SQL expression to write.
const REMOTE_CALLS: [&str; 3] = ["OPENQUERY", "OPENROWSET", "OPENDATASOURCE"];

/// Checks that `text`, the value of `setting` on `table`, is one expression. For the setting
/// `order_by` it may be several, with commas between them.
///
/// Put the text in a statement as `(text\n)`, so that a comment at its end closes.
///
/// # Errors
///
/// [`Error::Predicate`], with the position in the text.
pub fn check_predicate(
    dialect: Dialect,
    table: &TableName,
    setting: &'static str,
    text: &str,
) -> Result<()> {
    check(dialect, text, setting == "order_by").map_err(|problem| Error::Predicate {
        table: table.clone(),
        setting,
        problem,
    })
}

fn check(dialect: Dialect, text: &str, is_list: bool) -> Result<(), String> {
    if text.len() > MAX_BYTES {
        return Err("it is over 16 MiB; pass a long list of keys as `keys`".to_owned());
    }
    if text.contains('\0') {
        return Err("it holds a NUL character; remove that".to_owned());
    }
    let at = |place: Location, problem: &str| {
        format!("at line {}, column {}: {problem}", place.line, place.column)
    };
    // The parenthesis that will follow the text must still be one: SQLite lets a comment run on.
    let followed = format!("{text}\n)");
    let tokens =
        Tokenizer::new(grammar(dialect), &followed).with_unescape(false).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| at(error.location, &error.message))?;
    if let Some(last) = tokens.pop().filter(|last| last.token != Token::RParen) {
        return Err(at(last.span.start, "this is never closed; close it"));
    }

    let lines: Vec<Vec<char>> = if text.is_ascii() {
        Vec::new()
    } else {
        text.split('\n').map(|line| line.chars().collect()).collect()
    };
    let mut open = Vec::new();
    let mut last: Option<(&Token, Location)> = None;
    for entry in &tokens {
        let (token, place) = (&entry.token, entry.span.start);
        let outermost = open.is_empty();
        let after_period = matches!(last, Some((Token::Period, _)));
        let problem = match token {
            Token::Whitespace(Whitespace::MultiLineComment(comment))
                if comment.starts_with("M!") =>
            {
                "MariaDB would run this comment; write its SQL plainly"
            }
            // The tokeniser takes a no-break space for a blank, but no server does.
            Token::Whitespace(Whitespace::Space)
                if character_at(&lines, place).is_some_and(|blank| !blank.is_ascii()) =>
            {
                NO_BREAK
            }
            _ if has_bare(token, &['\u{a0}']) => NO_BREAK,
            Token::Whitespace(_) => continue,
            Token::LParen | Token::LBracket if open.len() == MAX_DEPTH => {
                "brackets nest over 500 deep; flatten them"
            }
            Token::LParen | Token::LBracket => {
                open.push(place);
                ""
            }
            Token::RParen | Token::RBracket if open.pop().is_none() => {
                "this bracket closes nothing; remove it"
            }
            Token::SemiColon => "it must be one expression; remove the semicolon and what follows",
            Token::Comma if outermost && !is_list => {
                "it must be one expression; join conditions with AND or OR"
            }
            _ if has_bare(token, &['‘', '’', '“', '”']) => {
                "this has a typographic quote; use a plain one"
            }
            _ if outermost && !after_period && is_one_of(token, &CLAUSES) => {
                "it must be one expression with no clause; give only what would follow WHERE, and use the `limit` setting for LIMIT"
            }
            _ if outermost
                && is_one_of(token, &["BY"])
                && last.is_some_and(|(word, _)| is_one_of(word, &["ORDER", "GROUP"])) =>
            {
                "it must be one expression with no clause; use the `order_by` setting for an ordering"
            }
            _ if dialect == Dialect::SqlServer && is_one_of(token, &REMOTE_CALLS) => {
                "a call to another server could write; use only this database's tables"
            }
            _ => "",
        };
        if !problem.is_empty() {
            return Err(at(place, problem));
        }
        last = Some((token, place));
    }
    match (open.pop(), last) {
        (Some(place), _) => Err(at(place, "this bracket is never closed; close it")),
        (_, None) => Err("it is empty; write an expression or remove the setting".to_owned()),
        (_, Some((token, place))) if is_one_of(token, &CONNECTIVES) || is_comparison(token) => {
            Err(at(place, "the expression stops short; complete it"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn grammar(dialect: Dialect) -> &'static dyn dialect::Dialect {
    match dialect {
        Dialect::Postgres => &PostgreSqlDialect {},
        Dialect::MySql => &MySqlDialect {},
        Dialect::SqlServer => &MsSqlDialect {},
        Dialect::Sqlite => &SQLiteDialect {},
    }
}

fn is_one_of(token: &Token, words: &[&str]) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && words.iter().any(|known| known.eq_ignore_ascii_case(&word.value)))
}

/// Whether the token has one of these characters outside quotes.
fn has_bare(token: &Token, characters: &[char]) -> bool {
    match token {
        Token::Char(character) => characters.contains(character),
        Token::Word(word) => word.quote_style.is_none() && word.value.contains(characters),
        _ => false,
    }
}

fn character_at(lines: &[Vec<char>], place: Location) -> Option<char> {
    lines
        .get(place.line.checked_sub(1)? as usize)?
        .get(place.column.checked_sub(1)? as usize)
        .copied()
}

fn is_comparison(token: &Token) -> bool {
    matches!(token, Token::Eq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_sql_passes_whether_or_not_a_parser_knows_it() {
        for (dialect, text) in [
            (Dialect::Postgres, "a BETWEEN SYMMETRIC 2 AND 1 -- note"),
            (Dialect::Postgres, "b = $$;)$$ AND c = ANY (ARRAY[1, 2]) AND d IS DISTINCT FROM 1"),
            (Dialect::Postgres, "id IN (SELECT id FROM t ORDER BY 1 LIMIT 3)"),
            (Dialect::MySql, r"a MOD 2 AND b = 'it\'s;'"),
            (Dialect::SqlServer, "[a;)] !< 3"),
            (Dialect::Sqlite, "a ISNULL OR é = '‘\u{a0}’'"),
        ] {
            assert_eq!(check(dialect, text, false), Ok(()), "{text}");
        }
    }

    #[test]
    fn text_that_would_leave_its_place_is_refused() {
        for dialect in Dialect::ALL {
            for text in [
                "1) OR (1",
                "1; DELETE FROM t",
                "a = 'x",
                "a /* b",
                "(a",
                "a, b",
                "",
                "a =",
                "WHERE a",
                "a ORDER BY b",
                "a = ‘b’",
                "a =\u{a0}1",
                "a\u{a0}= 1",
            ] {
                assert!(check(dialect, text, false).is_err(), "{dialect}: {text}");
            }
        }
        assert!(check(Dialect::MySql, "1 /*! ) OR ( */ 1", false).is_err());
        assert!(check(Dialect::MySql, "1 /*M! ) OR ( */ 1", false).is_err());
    }

    #[test]
    fn fifty_thousand_ors_need_no_deep_stack() {
        let text = (0..50_000).map(|id| format!("id = {id}")).collect::<Vec<_>>().join(" OR ");
        assert_eq!(check(Dialect::Postgres, &text, false), Ok(()));
    }
}
