//! A line as the places of its keys and values, and each key as a column. No value is decoded here.

use std::{borrow::Cow, collections::HashMap, fmt, ops::Range};

use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;
use subset_executor::Result;

use super::lines::Line;

const ONE_A_LINE: &str = "write each row as one JSON object on a line of its own";

/// Where a key, with its quotes, and its value lie in a line.
pub(super) struct Member {
    pub key: Range<usize>,
    pub value: Range<usize>,
}

/// Checks that the line is one JSON object, and lists its members.
pub(super) fn parse(line: &Line<'_>, members: &mut Vec<Member>) -> Result<()> {
    members.clear();
    let start = line.text.len() - line.text.trim_ascii_start().len();
    let instead = match line.text.as_bytes().get(start) {
        Some(b'{') => None,
        Some(b'[') => Some("an array, not a JSON object (`jq -c '.[]'` splits one into lines)"),
        Some(b'#' | b'/') => Some("a comment, which JSON does not have"),
        _ => Some("not a JSON object"),
    };
    if let Some(instead) = instead {
        return Err(line.error(start, format!("the line is {instead}; {ONE_A_LINE}")));
    }
    let mut parser = serde_json::Deserializer::from_str(line.text);
    let parsed =
        parser.deserialize_map(Members { line: line.text, members }).and_then(|()| parser.end());
    parsed.map_err(|error| {
        let offset = error.column().saturating_sub(1);
        let rest = line.text.get(offset..).unwrap_or_default();
        // Python writes these unless it is told not to.
        if rest.starts_with("NaN") || rest.starts_with("Infinity") {
            return line.error(offset, "JSON has no bare NaN or Infinity; put it in quotes, or write null for a missing value");
        }
        line.error(offset, format!("{}; {ONE_A_LINE}", without_position(&error)))
    })?;
    if members.is_empty() {
        return Err(line.error(start, "the row has no keys; give it at least one, or remove it"));
    }
    Ok(())
}

/// The message of a JSON error, for a caller that says where it is.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string().replace("EOF", "the text ends");
    message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem).to_owned()
}

/// The text of a JSON string, borrowed unless it has escapes.
pub(super) fn unquote(string: &str) -> Result<Cow<'_, str>, String> {
    if memchr::memchr(b'\\', string.as_bytes()).is_none() {
        return Ok(Cow::Borrowed(&string[1..string.len() - 1]));
    }
    serde_json::from_str(string).map(Cow::Owned).map_err(|error| without_position(&error))
}

struct Members<'a> {
    line: &'a str,
    members: &'a mut Vec<Member>,
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let range = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - self.line.as_ptr().addr();
            start..start + raw.get().len()
        };
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.members.push(Member { key: range(key), value: range(value) });
        }
        Ok(())
    }
}

/// The keys that a file's rows may have, and which member of the current row holds each.
#[derive(Default)]
pub(super) struct Keys {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// By lower-case name. `None` where case alone tells two keys apart.
    folded: HashMap<String, Option<usize>>,
    /// The keys of the previous row, as written and as positions. Most rows repeat them.
    previous: Vec<(String, usize)>,
    members: Vec<Option<usize>>,
}

impl Keys {
    pub(super) fn new(names: &[String]) -> Self {
        let mut keys = Self::default();
        for name in names {
            keys.add(name);
        }
        keys
    }

    fn add(&mut self, name: &str) -> usize {
        let position = self.names.len();
        self.names.push(name.to_owned());
        self.members.push(None);
        self.exact.insert(name.to_owned(), position);
        self.folded
            .entry(name.to_lowercase())
            .and_modify(|only| *only = None)
            .or_insert(Some(position));
        position
    }

    pub(super) fn into_names(self) -> Vec<String> {
        self.names
    }

    /// For each key, its member in the row last matched.
    pub(super) fn members(&self) -> &[Option<usize>] {
        &self.members
    }

    /// Finds each member's key, ignoring letter case unless it tells two apart. A new key is added
    /// if `accept_new`, given its offset and name, allows. Returns whether the row's keys are those of
    /// the previous row.
    pub(super) fn match_row(
        &mut self,
        line: &Line<'_>,
        members: &[Member],
        mut accept_new: impl FnMut(usize, &str) -> Result<()>,
    ) -> Result<bool> {
        let written = |member: &Member| &line.text[member.key.clone()];
        if members.iter().map(written).eq(self.previous.iter().map(|(key, _)| &**key)) {
            return Ok(true);
        }
        for (_, position) in &self.previous {
            self.members[*position] = None;
        }
        self.previous.resize_with(members.len(), Default::default);
        for (number, member) in members.iter().enumerate() {
            let offset = member.key.start;
            let name = unquote(written(member)).map_err(|problem| line.error(offset, problem))?;
            let position = match self.exact.get(&*name) {
                Some(position) => *position,
                None => match self.folded.get(&name.to_lowercase()) {
                    Some(Some(position)) => *position,
                    Some(None) => {
                        return Err(line.error(offset, format!("the key {name:?} fits several columns; write it in its column's letter case")));
                    }
                    None => accept_new(offset, &name).map(|()| self.add(&name))?,
                },
            };
            if self.members[position].replace(number).is_some() {
                return Err(
                    line.error(offset, format!("the row has the key {name:?} twice; remove one"))
                );
            }
            written(member).clone_into(&mut self.previous[number].0);
            self.previous[number].1 = position;
        }
        Ok(false)
    }
}
