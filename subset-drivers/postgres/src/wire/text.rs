//! The text format of `COPY`: a line for each row, tabs between fields, and backslash escapes.

use std::{borrow::Cow, io::Write};

use subset_core::{Column, Kind, Rows, Value};

/// The fields of one line, without its line break. `None` is NULL.
pub fn fields(line: &str) -> impl Iterator<Item = Option<Cow<'_, str>>> {
    let escaped = memchr::memchr(b'\\', line.as_bytes()).is_some();
    let mut start = 0;
    memchr::memchr_iter(b'\t', line.as_bytes()).chain([line.len()]).map(move |end| {
        let field = &line[start..end];
        start = end + 1;
        match field {
            _ if !escaped => Some(field.into()),
            r"\N" => None,
            _ => Some(unescape(field)),
        }
    })
}

fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains('\\') {
        return field.into();
    }
    let (mut plain, mut rest) = (String::with_capacity(field.len()), field);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let mut characters = after.chars();
        plain.extend(characters.next().map(|character| match character {
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            other => other,
        }));
        rest = characters.as_str();
    }
    (plain + rest).into()
}

/// Appends the row in `line`. `None` if it is not UTF-8 with a field for each column.
pub fn decode(line: &[u8], columns: &[Column], rows: &mut Rows) -> Option<()> {
    let mut fields = fields(std::str::from_utf8(line).ok()?.strip_suffix('\n')?);
    for column in columns {
        match fields.next()? {
            None => rows.push(Value::Null),
            Some(text) => {
                rows.push(typed(&text, &column.kind).unwrap_or(Value::Text(Cow::Borrowed(&text))))
            }
        }
    }
    (columns.is_empty() || fields.next().is_none()).then_some(())
}

/// `None` where the server's text is already the value.
fn typed(text: &str, kind: &Kind) -> Option<Value<'static>> {
    Some(match kind {
        Kind::Boolean => Value::Bool(matches!(text, "t" | "1")),
        Kind::Integer { .. } => Value::Int(text.parse().ok()?),
        Kind::Float { bits: 32 } => Value::Float(text.parse::<f32>().ok()?.into()),
        Kind::Float { .. } => Value::Float(text.parse().ok()?),
        Kind::Binary { .. } => hex::decode(text.strip_prefix(r"\x")?).ok()?.into(),
        Kind::Instant { .. } => in_utc(text)?.into(),
        _ => return None,
    })
}

/// The session keeps the user's time zone, so instants arrive with any offset.
fn in_utc(text: &str) -> Option<String> {
    if text.ends_with("+00") {
        return Some([text, ":00"].concat());
    }
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let offset = jiff::SignedDuration::from_secs(pieces.to_numeric_offset()?.seconds().into());
    let utc = pieces.date().to_datetime(pieces.time()?).checked_sub(offset).ok()?;
    (utc.year() > 0).then(|| format!("{} {}+00:00", utc.date(), utc.time()))
}

pub fn encode(rows: &Rows) -> Vec<u8> {
    let mut lines = Vec::with_capacity(rows.len() * rows.columns().len() * 12);
    for row in rows.iter() {
        for value in row {
            match value {
                Value::Null => lines.extend_from_slice(br"\N"),
                Value::Int(number) => {
                    lines.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
                }
                Value::Text(text) => escape(text.as_bytes(), &mut lines),
                Value::Bytes(_) => drop(write!(lines, "\\{value}")),
                Value::Bool(_) | Value::Float(_) => drop(write!(lines, "{value}")),
            }
            lines.push(b'\t');
        }
        lines.pop();
        lines.push(b'\n');
    }
    lines
}

fn escape(mut text: &[u8], lines: &mut Vec<u8>) {
    while let Some(at) = text.iter().position(|byte| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r'))
    {
        lines.extend_from_slice(&text[..at]);
        lines.extend_from_slice(match text[at] {
            b'\t' => br"\t",
            b'\n' => br"\n",
            b'\r' => br"\r",
            _ => br"\\",
        });
        text = &text[at + 1..];
    }
    lines.extend_from_slice(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_values_survive_a_line() {
        let kinds = [Kind::TEXT, Kind::TEXT, Kind::TEXT, Kind::Binary { length: None }];
        let columns = kinds.map(|kind| Column::new("c", kind));
        let values = [r"\N".into(), Value::Null, "a\t\r\n\\.é".into(), vec![0, 92].into()];
        let (mut sent, mut received) = (Rows::new(columns.clone()), Rows::new(columns.clone()));
        sent.extend(values.clone());
        decode(&encode(&sent), &columns, &mut received).unwrap();
        assert_eq!(received.row(0).collect::<Vec<_>>(), values);
    }

    #[test]
    fn instants_become_utc_unless_beyond_the_common_spelling() {
        for (text, utc) in [
            ("2024-01-01 03:00:00.25+05:30", Some("2023-12-31 21:30:00.25+00:00")),
            ("1890-01-01 00:53:28+00:53:28", Some("1890-01-01 00:00:00+00:00")),
            ("9999-12-31 18:59:59-05", Some("9999-12-31 23:59:59+00:00")),
            ("0044-03-15 12:00:00+00 BC", None),
            ("infinity", None),
        ] {
            assert_eq!(in_utc(text).as_deref(), utc);
        }
    }
}
