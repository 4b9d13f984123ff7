//! The facts that SQLite keeps only in the text of a `CREATE` statement.
//!
//! SQLite accepts more than any parser of another origin, so this works on tokens and parentheses.

use std::fmt;

use sqlparser::{
    dialect::SQLiteDialect,
    tokenizer::{Location, Token, TokenWithSpan, Tokenizer},
};

/// A token, or a parenthesised list.
struct Piece {
    /// The token as it was written, or nothing for a list, after the space and comments before it.
    text: String,
    node: Node,
}

enum Node {
    Token(Token),
    /// Comma-separated items, and the white space before the closing parenthesis.
    List(Vec<Clause>, String),
}

/// A run of pieces: a whole statement, or one item of a list.
#[derive(Default)]
pub(crate) struct Clause(Vec<Piece>);

impl Clause {
    /// Empty if the text cannot be split into tokens.
    pub(crate) fn parse(sql: &str) -> Self {
        let tokens = Tokenizer::new(&SQLiteDialect {}, sql).tokenize_with_location();
        // Printing a token can change it (0x1F comes out as a blob), so its own text is kept.
        let mut characters = sql.chars();
        let mut location = Location::new(1, 1);
        let mut open: Vec<(Self, String, Vec<Self>)> = Vec::new();
        let (mut current, mut space) = (Self::default(), String::new());
        for TokenWithSpan { token, span } in tokens.unwrap_or_default() {
            let mut written = String::new();
            while location < span.end
                && let Some(character) = characters.next()
            {
                written.push(character);
                location = match character {
                    '\n' => Location::new(location.line + 1, 1),
                    _ => Location::new(location.line, location.column + 1),
                };
            }
            if let Token::Whitespace(_) = token {
                space += &written;
                continue;
            }
            let space = std::mem::take(&mut space);
            if token == Token::LParen {
                open.push((std::mem::take(&mut current), space, Vec::new()));
            } else if let (Token::Comma, Some((_, _, items))) = (&token, open.last_mut()) {
                items.push(std::mem::take(&mut current));
            } else if let Some((outer, before, mut items)) = open.pop_if(|_| token == Token::RParen)
            {
                items.push(std::mem::replace(&mut current, outer));
                current.0.push(Piece { text: before, node: Node::List(items, space) });
            } else {
                current.0.push(Piece { text: space + &written, node: Node::Token(token) });
            }
        }
        current
    }

    /// The items of the first list: a table's columns and constraints, or a module's arguments.
    pub(crate) fn items(&self) -> &[Self] {
        self.0.iter().find_map(Piece::list).unwrap_or_default()
    }

    /// The name that follows `keyword`, outside any parentheses.
    pub(crate) fn name_after(&self, keyword: &str) -> Option<String> {
        self.0.windows(2).find(|pair| pair[0].is(keyword))?[1].name()
    }

    /// The expressions in parentheses that follow `keyword`, each with its constraint's name.
    pub(crate) fn expressions_after(
        &self,
        keyword: &str,
    ) -> impl Iterator<Item = (Option<String>, &Self)> {
        (1..self.0.len()).filter(move |&at| self.0[at - 1].is(keyword)).filter_map(|at| {
            let named = at >= 3 && self.0[at - 3].is("CONSTRAINT");
            let name = named.then(|| self.0[at - 2].name()).flatten();
            Some((name, self.0[at].list()?.first()?))
        })
    }

    /// Whether `keyword` occurs outside any parentheses.
    pub(crate) fn has(&self, keyword: &str) -> bool {
        self.0.iter().any(|piece| piece.is(keyword))
    }

    /// The value of a module's argument `name = value`.
    pub(crate) fn option(&self, name: &str) -> Option<String> {
        self.items().iter().find_map(|item| match &item.0[..] {
            [key, Piece { node: Node::Token(Token::Eq), .. }, value @ ..] if key.is(name) => {
                Some(value.first().and_then(Piece::name).unwrap_or_default())
            }
            _ => None,
        })
    }

    /// Whether an identifier, at any depth, is `name`.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.0.iter().any(|piece| match &piece.node {
            Node::List(items, _) => items.iter().any(|item| item.mentions(name)),
            Node::Token(Token::Word(_)) => {
                piece.name().is_some_and(|found| found.eq_ignore_ascii_case(name))
            }
            Node::Token(_) => false,
        })
    }

    /// Takes the foreign keys to unwanted parents out of a `CREATE TABLE`, and returns those parents.
    pub(crate) fn remove_references(&mut self, unwanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut removed = Vec::new();
        for piece in &mut self.0 {
            let Node::List(items, _) = &mut piece.node else { continue };
            for item in items.iter_mut() {
                for at in (1..item.0.len()).rev() {
                    let parent = item.0.get(at).filter(|_| item.0[at - 1].is("REFERENCES"));
                    if let Some(parent) = parent.and_then(Piece::name).filter(|name| unwanted(name))
                    {
                        item.0.drain(item.reference_around(at - 1));
                        removed.push(parent);
                    }
                }
            }
            items.retain(|item| !item.0.is_empty());
        }
        removed
    }

    /// The extent of the foreign key whose `REFERENCES` is at `at`.
    fn reference_around(&self, at: usize) -> std::ops::Range<usize> {
        let is = |at: usize, keyword| self.0.get(at).is_some_and(|piece| piece.is(keyword));
        let mut start = if at >= 3 && is(at - 3, "FOREIGN") { at - 3 } else { at };
        if start >= 2 && is(start - 2, "CONSTRAINT") {
            start -= 2;
        }
        let mut end = at + 2;
        end += usize::from(self.0.get(end).and_then(Piece::list).is_some());
        loop {
            end += if is(end, "ON") {
                3 + usize::from(is(end + 2, "SET") || is(end + 2, "NO"))
            } else if is(end, "MATCH") || is(end, "INITIALLY") {
                2
            } else if is(end, "DEFERRABLE") || is(end, "NOT") && is(end + 1, "DEFERRABLE") {
                1
            } else {
                return start..end.min(self.0.len());
            };
        }
    }
}

impl Piece {
    fn is(&self, keyword: &str) -> bool {
        matches!(&self.node, Node::Token(Token::Word(word))
            if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
    }

    fn list(&self) -> Option<&[Clause]> {
        match &self.node {
            Node::List(items, _) => Some(items),
            Node::Token(_) => None,
        }
    }

    /// The identifier, unquoted. SQLite takes a string for one too.
    fn name(&self) -> Option<String> {
        match &self.node {
            Node::Token(Token::Word(word)) => Some(word.value.clone()),
            Node::Token(Token::SingleQuotedString(text)) => Some(text.clone()),
            _ => None,
        }
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|Piece { text, node }| match node {
            Node::Token(_) => formatter.write_str(text),
            Node::List(items, end) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(formatter, "{text}({}{end})", items.join(","))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_unwanted_references_go() {
        let mut table = Clause::parse(
            "CREATE TABLE t (a DEFAULT 0x1F REFERENCES \"go\"\"ne\" (id) ON DELETE SET NULL NOT NULL, -- é, (\n\
             b DEFAULT 'it''s' REFERENCES kept, c DEFAULT x'1f', CONSTRAINT c FOREIGN KEY (b) REFERENCES [go\"ne] NOT DEFERRABLE)",
        );
        assert_eq!(table.remove_references(|parent| parent != "kept"), ["go\"ne", "go\"ne"]);
        assert_eq!(
            table.to_string(),
            "CREATE TABLE t (a DEFAULT 0x1F NOT NULL, -- é, (\nb DEFAULT 'it''s' REFERENCES kept, c DEFAULT x'1f')"
        );
    }
}
