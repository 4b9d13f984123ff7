//! Splits DDL into tokens that are slices of its text, so that it can be edited and nothing else moves.

/// A word, a quoted name or string, or one other character. Spaces and comments are skipped, but
/// not the content of a `/*! ... */`, which the server runs.
#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub(crate) start: usize,
    pub(crate) text: &'a str,
}

impl Token<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(crate) fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    /// The identifier that it spells, if it can be one.
    pub(crate) fn name(&self) -> Option<String> {
        match self.text.chars().next()? {
            '`' => Some(self.text.strip_prefix('`')?.strip_suffix('`')?.replace("``", "`")),
            '"' => Some(self.text.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\"")),
            first => is_word_character(first).then(|| self.text.to_owned()),
        }
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '\u{80}'..)
}

pub(crate) fn tokens(sql: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut start = 0;
    while let Some(first) = sql[start..].chars().next() {
        let rest = &sql[start..];
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let is_line_comment = first == '#'
            || rest.strip_prefix("--").is_some_and(|after| after.starts_with(char::is_whitespace));
        let (length, is_token) = match first {
            _ if first.is_ascii_whitespace() => (1, false),
            _ if is_line_comment => (through("\n"), false),
            _ if rest.starts_with("/*") && !rest.starts_with("/*!") => (through("*/"), false),
            '\'' | '"' | '`' => (quoted_length(rest.as_bytes()), true),
            _ if is_word_character(first) => {
                (rest.find(|next| !is_word_character(next)).unwrap_or(rest.len()), true)
            }
            _ => (1, true),
        };
        if is_token {
            found.push(Token { start, text: &rest[..length] });
        }
        start += length;
    }
    found
}

fn quoted_length(text: &[u8]) -> usize {
    let quote = text[0];
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        if byte == quote && text.get(at + 1) != Some(&quote) {
            return at + 1;
        }
        at += if byte == quote || byte == b'\\' && quote != b'`' { 2 } else { 1 };
    }
    text.len()
}

/// A statement around its first list in parentheses, such as the columns and keys of a table.
pub(crate) struct Listing<'a> {
    /// What comes before the opening parenthesis.
    pub(crate) head: &'a str,
    pub(crate) items: Vec<&'a str>,
    /// What follows the closing one.
    pub(crate) tail: &'a str,
}

impl<'a> Listing<'a> {
    pub(crate) fn parse(sql: &'a str) -> Option<Self> {
        let mut listing = Self { head: "", items: Vec::new(), tail: "" };
        let (mut depth, mut item_start) = (0, 0);
        for token in tokens(sql) {
            match (token.text, depth) {
                ("(", 0) => {
                    (listing.head, item_start, depth) = (&sql[..token.start], token.end(), 1)
                }
                ("(", _) => depth += 1,
                ("," | ")", 1) => {
                    listing.items.push(sql[item_start..token.start].trim());
                    item_start = token.end();
                    if token.text == ")" {
                        listing.tail = &sql[item_start..];
                        return Some(listing);
                    }
                }
                (")", _) => depth -= 1,
                _ => {}
            }
        }
        None
    }

    pub(crate) fn write(&self) -> String {
        format!("{}(\n  {}\n){}", self.head, self.items.join(",\n  "), self.tail)
    }
}

/// Where the value after `DEFAULT` lies in a column's definition, as the servers print them: with
/// no space outside its strings and parentheses.
pub(crate) fn default_span(column: &str) -> Option<std::ops::Range<usize>> {
    let tokens = tokens(column);
    let mut rest = tokens.iter().skip_while(|token| !token.is("DEFAULT")).skip(1).peekable();
    let start = rest.peek().filter(|_| tokens[0].text.starts_with('`'))?.start;
    let (mut end, mut depth) = (start, 0);
    while let Some(token) = rest.next_if(|token| depth > 0 || token.start == end) {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        end = token.end();
    }
    Some(start..end)
}

/// A string literal for a session in which a backslash escapes.
pub(crate) fn quote_string(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', "''").replace('\0', r"\0"))
}

/// The text of a string literal, as the server prints them.
pub(crate) fn unquote_string(literal: &str) -> String {
    let mut text = String::new();
    let mut characters =
        literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default().chars();
    while let Some(character) = characters.next() {
        text.extend(match character {
            '\'' => characters.next(),
            '\\' => characters.next().map(|escaped| match escaped {
                'n' => '\n',
                'r' => '\r',
                '0' => '\0',
                'Z' => '\x1a',
                other => other,
            }),
            plain => Some(plain),
        });
    }
    text
}
