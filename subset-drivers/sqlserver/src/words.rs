//! The words of the expressions and modules that the catalogue keeps as text.
//!
//! The server's own record of dependencies is for database owners only, so names are found here.

use std::ops::Range;

use sqlparser::{
    dialect::MsSqlDialect,
    tokenizer::{Location, Token, Tokenizer},
};

/// A keyword or a name, outside strings and comments.
pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// Whether a dot joins it to the word before.
    pub after_dot: bool,
    /// How many dots its name has up to here: 3 in the name of another server's table.
    pub dots: usize,
    span: Range<Location>,
}

impl Word {
    pub fn is(&self, other: &str) -> bool {
        self.text.eq_ignore_ascii_case(other) || self.text.to_lowercase() == other.to_lowercase()
    }
}

/// The words of `sql`, or `None` if it cannot be split.
pub fn words(sql: &str) -> Option<Vec<Word>> {
    let mut found = Vec::new();
    let (mut dots, mut after_dot) = (0, false);
    for token in Tokenizer::new(&MsSqlDialect {}, sql).tokenize_with_location().ok()? {
        match token.token {
            Token::Whitespace(_) => {}
            Token::Period => (dots, after_dot) = (dots + 1, true),
            Token::Word(word) => {
                dots = if after_dot { dots } else { 0 };
                let span = token.span.start..token.span.end;
                found.push(Word { text: word.value, after_dot, dots, span });
                after_dot = false;
            }
            _ => (dots, after_dot) = (0, false),
        }
    }
    Some(found)
}

/// A module's `CREATE` statement under its present, qualified name. The stored text has the name
/// that it was made with, perhaps with no schema, whatever `sp_rename` did since. A trigger's `name`
/// includes its `ON` clause.
pub fn renamed(sql: &str, words: &[Word], name: &str) -> Option<String> {
    let kinds = ["VIEW", "FUNCTION", "PROC", "PROCEDURE", "TRIGGER"];
    let kind = words.iter().position(|word| kinds.iter().any(|kind| word.is(kind)))?;
    let end_of_name = |start: usize| {
        Some(start + words.get(start + 1..)?.iter().take_while(|word| word.after_dot).count())
    };
    let mut last = end_of_name(kind + 1)?;
    if words[kind].is("TRIGGER") {
        last = end_of_name(last + 2)?;
    }
    let last = &words[last];
    let offset = |location: Location| {
        let line: usize =
            sql.split_inclusive('\n').take(location.line as usize - 1).map(str::len).sum();
        let column = sql[line..].chars().take(location.column as usize - 1);
        line + column.map(char::len_utf8).sum::<usize>()
    };
    let (comments, body) = (&sql[..offset(words[0].span.start)], &sql[offset(last.span.end)..]);
    Some(format!("{comments}CREATE {} {name}{body}", words[kind].text))
}

/// The schema and name of the sequence in a default that is `NEXT VALUE FOR` it and no more.
pub fn sequence_of(default: &str) -> Option<(Option<String>, String)> {
    let bare = default.trim_matches(['(', ')']);
    match &words(bare)?[..] {
        [next, value, _, schema @ .., name]
            if next.is("NEXT") && value.is("VALUE") && schema.len() < 2 && bare.ends_with(']') =>
        {
            Some((schema.first().map(|word| word.text.clone()), name.text.clone()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_gets_its_present_name() {
        let sql = "-- view é\r\n/* é */ create or alter view [a]]b] . old(n)AS SELECT 'view x'";
        assert_eq!(
            renamed(sql, &words(sql).unwrap(), "[s].[new]").unwrap(),
            "-- view é\r\n/* é */ CREATE view [s].[new](n)AS SELECT 'view x'"
        );
    }

    #[test]
    fn only_a_plain_draw_counts_as_a_sequence() {
        let found = sequence_of("(NEXT VALUE FOR [sales].[order ids])");
        assert_eq!(found, Some((Some("sales".into()), "order ids".into())));
        assert_eq!(sequence_of("(NEXT VALUE FOR [ids]+(1))"), None);
        assert_eq!(sequence_of("('NEXT VALUE FOR [ids]')"), None);
    }
}
