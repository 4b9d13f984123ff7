//! Text, binary data, UUIDs and enum labels.

use std::borrow::Cow;

use super::{Admitted, Misfit, misfit, number::float_text};
use crate::{Dialect, Kind, Value};

/// Any value as text. Binary data must be UTF-8 already.
pub(super) fn spell<'a>(value: Value<'a>, from: &Kind) -> Result<Cow<'a, str>, Misfit> {
    match value {
        Value::Text(text) => Ok(text),
        Value::Float(number) => Ok(float_text(number, from).into()),
        Value::Bytes(bytes) => String::from_utf8(bytes.into_owned())
            .map(Cow::Owned)
            .or_else(|_| misfit("the value is binary data that is not UTF-8 text")),
        other => Ok(other.to_string().into()),
    }
}

/// SQLite holds a UUID as text, and an application's queries compare its own spelling. So one stays
/// as written, unless SQLite would take it for a number.
pub(super) fn kept_spelling<'a>(
    value: &Value<'a>,
    to: &Kind,
    engine: Dialect,
) -> Option<Value<'a>> {
    let (Dialect::Sqlite, Kind::Uuid, Value::Text(text)) = (engine, to, value) else { return None };
    text.trim_ascii().parse::<f64>().is_err().then(|| value.clone())
}

pub(super) fn text<'a>(
    value: Value<'a>,
    from: &Kind,
    length: Option<u32>,
    engine: Dialect,
) -> Admitted<'a> {
    if engine == Dialect::Sqlite {
        // SQLite enforces no length, and leaves binary data as it is in any column.
        return if let Value::Bytes(_) = value {
            Ok(value)
        } else {
            spell(value, from).map(Value::Text)
        };
    }
    let text = spell(value, from)?;
    if let Some(most) = length.filter(|&most| text.len() > most as usize) {
        let count = match engine {
            Dialect::SqlServer => text.encode_utf16().count(),
            _ => text.chars().count(),
        };
        if count > most as usize {
            return misfit(format!("the text has {count} characters, and the column holds {most}"));
        }
    }
    Ok(Value::Text(text))
}

pub(super) fn binary<'a>(
    value: Value<'a>,
    from: &Kind,
    length: Option<u32>,
    engine: Dialect,
) -> Admitted<'a> {
    let spelled = |text: &str| match from {
        Kind::Uuid => uuid_bytes(text).map(Vec::from),
        Kind::Any => text.strip_prefix("\\x").and_then(|digits| hex::decode(digits).ok()),
        _ => Some(text.into()),
    };
    let bytes = match &value {
        Value::Bytes(bytes) => Some(Cow::Borrowed(&**bytes)),
        Value::Text(text) => spelled(text).map(Cow::Owned),
        _ => None,
    };
    match (bytes, length) {
        (None, _) if engine == Dialect::Sqlite => Ok(value),
        // Plain text could be meant as its own bytes, as hex or as base64.
        (None, _) => misfit(r"the value is not binary data; write it as \x and hex digits"),
        (Some(bytes), Some(most)) if bytes.len() > most as usize && engine != Dialect::Sqlite => {
            misfit(format!("the value has {} bytes, and the column holds {most}", bytes.len()))
        }
        (Some(Cow::Owned(bytes)), _) => Ok(bytes.into()),
        (Some(Cow::Borrowed(_)), _) => Ok(value),
    }
}

fn is_hyphenated(text: &str) -> bool {
    text.len() == 36 && [8, 13, 18, 23].iter().all(|&place| text.as_bytes()[place] == b'-')
}

fn uuid_bytes(text: &str) -> Option<[u8; 16]> {
    let text = text.trim_ascii();
    let text = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
    let digits = if is_hyphenated(text) { text.replace('-', "") } else { text.to_owned() };
    hex::FromHex::from_hex(digits).ok()
}

pub(super) fn uuid(value: Value<'_>) -> Admitted<'_> {
    let lower_digits =
        |text: &str| text.bytes().filter(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')).count();
    let bytes = match &value {
        Value::Text(text) if is_hyphenated(text) && lower_digits(text) == 32 => return Ok(value),
        Value::Text(text) => uuid_bytes(text),
        Value::Bytes(bytes) => (**bytes).try_into().ok(),
        _ => None,
    };
    let Some(mut text) = bytes.map(hex::encode) else { return misfit("the value is not a UUID") };
    for place in [8, 13, 18, 23] {
        text.insert(place, '-');
    }
    Ok(text.into())
}

pub(super) fn label<'a>(value: Value<'a>, from: &Kind, labels: &[String]) -> Admitted<'a> {
    let text = spell(value, from)?;
    if labels.iter().any(|label| *label == text) {
        return Ok(Value::Text(text));
    }
    let more = if labels.len() > 20 { ", ..." } else { "" };
    misfit(format!(
        "the value is none of the labels {}{more}",
        labels[..labels.len().min(20)].join(", ")
    ))
}
