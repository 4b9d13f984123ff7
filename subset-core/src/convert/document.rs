//! JSON documents and arrays.

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Admitted, misfit, number::fits_a_float, text::spell};
use crate::{Dialect, Kind, Value};

/// PostgreSQL's limit.
const MOST_DIMENSIONS: usize = 6;

pub(super) fn json<'a>(value: Value<'a>, from: &Kind, engine: Dialect) -> Admitted<'a> {
    let text = spell(value, from)?;
    if *from != Kind::Json && serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return misfit("the value is not a JSON document");
    }
    let kept = |number: &str| {
        number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() || fits_a_float(number)
    };
    if engine == Dialect::MySql && !numbers(&text).all(kept) {
        return misfit("MySQL would round a number in the JSON document; use a text column");
    }
    Ok(Value::Text(text))
}

/// The numbers in a JSON document, as written.
fn numbers(document: &str) -> impl Iterator<Item = &str> {
    let (mut in_string, mut escaped) = (false, false);
    let words = document.split(move |character| {
        let inside = in_string;
        in_string ^= character == '"' && !escaped;
        escaped = inside && character == '\\' && !escaped;
        inside || !matches!(character, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
    });
    words.filter(|word| word.contains(|character: char| character.is_ascii_digit()))
}

/// Takes PostgreSQL's own syntax, whose elements the server judges, or a JSON array.
pub(super) fn array(value: Value<'_>) -> Admitted<'_> {
    if let Value::Text(text) = &value {
        let trimmed = text.trim_ascii();
        if trimmed.starts_with(['{', '[']) && trimmed.ends_with('}') {
            return Ok(value);
        }
        if let Some(array) = array_from_json(trimmed, MOST_DIMENSIONS) {
            return Ok(array.into());
        }
    }
    misfit("the value is not an array such as [1, 2] or \"{1,2}\"")
}

fn array_from_json(text: &str, dimensions: usize) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
    let elements: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let inner = dimensions.checked_sub(1)?;
    let spelled =
        elements.iter().map(|element| element.get()).map(|element| match element.as_bytes()[0] {
            b'[' => array_from_json(element, inner),
            b'"' => serde_json::from_str::<String>(element).ok().map(|text| quoted(&text)),
            b'{' => Some(quoted(element)),
            b'n' => Some("NULL".to_owned()),
            _ => Some(element.to_owned()),
        });
    Some(format!("{{{}}}", spelled.collect::<Option<Vec<_>>>()?.join(",")))
}
