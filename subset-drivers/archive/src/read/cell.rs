//! From a JSON value, as written, to the value that its column takes.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use subset_core::{Column, Dialect, Kind, Value, convert::admit};

use super::{node, object::unquote};
use crate::{DEEPEST_NESTING, is_too_deep, typed_as};

/// Objects that stand for what JSON cannot say. The first three are also DbGate's.
#[derive(Deserialize)]
enum Tagged<'a> {
    #[serde(rename = "$binary")]
    Binary { base64: &'a RawValue },
    #[serde(rename = "$bigint")]
    BigInt(&'a str),
    #[serde(rename = "$decimal")]
    Decimal(&'a str),
    #[serde(rename = "$float")]
    Float(&'a str),
    #[serde(rename = "$json")]
    Json(#[serde(borrow)] &'a RawValue),
}

const TAGS: [&str; 5] = ["\"$binary\"", "\"$bigint\"", "\"$decimal\"", "\"$float\"", "\"$json\""];

/// How one column's values get from a file to their destination.
pub(super) struct Conversion<'a> {
    source: &'a Column,
    pub destination: &'a Column,
    from: &'a Kind,
    /// The engine whose rules apply. `None` leaves values as they are written.
    engine: Option<Dialect>,
    /// Whether a string is a JSON string, unless it holds an object or an array.
    is_json: bool,
    /// Whether a number with a point or an exponent is a float, rather than exact digits.
    takes_floats: bool,
    /// A column of 64-bit floats, to tell whether one keeps a number.
    float: Column,
}

impl<'a> Conversion<'a> {
    /// `written_by` is the engine that the file's values came from, and `engine` the destination's.
    pub(super) fn new(
        source: &'a Column,
        destination: &'a Column,
        is_verbatim: bool,
        written_by: Option<Dialect>,
        engine: Option<Dialect>,
    ) -> Self {
        let engine = engine.or(written_by);
        let same_type = engine == written_by
            && source.kind == destination.kind
            && source.type_name == destination.type_name;
        let engine = engine.filter(|_| !(is_verbatim && same_type));
        let takes_floats = match destination.kind {
            Kind::Float { .. } | Kind::Any => true,
            Kind::Text { .. } | Kind::Json | Kind::Enum { .. } => engine.is_none(),
            _ => engine.is_none_or(|engine| engine == Dialect::Sqlite),
        };
        Self {
            source,
            destination,
            from: if is_verbatim { &source.kind } else { typed_as(&source.kind) },
            engine,
            is_json: source.kind == Kind::Json
                || (source.kind == Kind::Any && destination.kind == Kind::Json),
            takes_floats,
            float: Column::new("", Kind::Float { bits: 64 }),
        }
    }

    /// Converts a valid JSON text. Binary data is decoded into `scratch`.
    pub(super) fn convert<'v>(
        &self,
        json: &'v str,
        scratch: &'v mut Vec<u8>,
    ) -> Result<Value<'v>, String> {
        let mut from = self.from;
        let value = match json.as_bytes()[0] {
            b'n' if self.destination.nullable => return Ok(Value::Null),
            b'n' => return Err("the value is null in a NOT NULL column".to_owned()),
            b't' => Value::Bool(true),
            b'f' => Value::Bool(false),
            b'"' => self.string(json)?,
            b'{' | b'[' if is_too_deep(json) => {
                return Err(format!(
                    "the value nests deeper than {DEEPEST_NESTING} levels; write it as {{\"$json\": \"its text\"}}"
                ));
            }
            b'{' if TAGS.iter().any(|tag| json[1..].trim_ascii_start().starts_with(tag)) => {
                tagged(json, scratch)?
            }
            b'{' if matches!(self.destination.kind, Kind::Binary { .. } | Kind::Other) => {
                node::value(json, self.destination).ok_or(
                    "the column takes no JSON object; write the value as the database prints it",
                )?
            }
            b'{' | b'[' => {
                // It was parsed with its line, so it needs no second check.
                from = if self.is_json { &Kind::Json } else { from };
                json.into()
            }
            _ => self.number(json),
        };
        let Some(engine) = self.engine else { return Ok(value) };
        admit(value, from, self.destination, engine).map_err(|misfit| misfit.to_string())
    }

    fn string<'v>(&self, json: &'v str) -> Result<Value<'v>, String> {
        let text = unquote(json)?;
        let holds_a_document = || {
            text.trim_ascii_start().starts_with(['{', '['])
                && serde_json::from_str::<IgnoredAny>(&text).is_ok()
        };
        Ok(Value::Text(if self.is_json && !holds_a_document() {
            Cow::Borrowed(json)
        } else {
            text
        }))
    }

    fn number<'v>(&self, json: &'v str) -> Value<'v> {
        if let Ok(integer) = json.parse() {
            return Value::Int(integer);
        }
        if !self.takes_floats || !json.contains(['.', 'e', 'E']) {
            return json.into();
        }
        // A 32-bit float is written with the few digits that identify it in that width.
        let width =
            if matches!(self.source.kind, Kind::Float { .. }) { self.source } else { &self.float };
        admit(json.into(), &Kind::Any, width, Dialect::Postgres).unwrap_or(json.into())
    }
}

fn tagged<'v>(json: &'v str, scratch: &'v mut Vec<u8>) -> Result<Value<'v>, String> {
    const MALFORMED: &str = "the object starts with a $ key, but is not in that key's form; if it is a document, wrap it in {\"$json\": ...}";
    let is_string = |raw: &RawValue| raw.get().starts_with('"');
    Ok(match serde_json::from_str(json).or(Err(MALFORMED))? {
        Tagged::Binary { base64 } if is_string(base64) => {
            scratch.clear();
            BASE64_STANDARD
                .decode_vec(&*unquote(base64.get())?, scratch)
                .or(Err("the binary value is not valid base64"))?;
            Value::Bytes(Cow::Borrowed(scratch))
        }
        Tagged::Binary { .. } => return Err(MALFORMED.to_owned()),
        Tagged::BigInt(digits) => digits.parse().map_or(digits.into(), Value::Int),
        Tagged::Decimal(digits) => digits.into(),
        Tagged::Float(text) => Value::Float(text.parse().or(Err(MALFORMED))?),
        Tagged::Json(document) if is_string(document) => Value::Text(unquote(document.get())?),
        Tagged::Json(document) => document.get().into(),
    })
}
