//! Deserialises a row into a caller's own type.

use serde::{
    Deserializer,
    de::{
        DeserializeOwned, Error as _, IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::Error;
use subset_core::{Column, Kind, Rows, Value};

/// A struct or a map takes the row's columns by name, and a tuple takes them in order.
pub(crate) fn deserialize<T: DeserializeOwned>(rows: &Rows, row: usize) -> Result<T, Error> {
    T::deserialize(Row { rows, row })
}

struct Row<'a> {
    rows: &'a Rows,
    row: usize,
}

impl<'a> Row<'a> {
    fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        self.rows
            .columns()
            .iter()
            .zip(self.rows.row(self.row))
            .map(|(column, value)| Cell { column, value })
    }
}

impl<'de> Deserializer<'de> for Row<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        MapDeserializer::new(self.cells().map(|cell| (cell.column.name.as_str(), cell)))
            .deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        SeqDeserializer::new(self.cells()).deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple_struct map struct enum identifier ignored_any
    }
}

struct Cell<'a> {
    column: &'a Column,
    value: Value<'a>,
}

impl Cell<'_> {
    /// The error names the column. serde's own would quote the value.
    fn visit<'de, V: Visitor<'de>>(
        self,
        visitor: V,
        visit: impl FnOnce(Value<'_>, V) -> Result<V::Value, Error>,
    ) -> Result<V::Value, Error> {
        let found = if self.value.is_null() { "NULL" } else { "a value" };
        visit(self.value, visitor).map_err(|_| {
            let wanted = std::any::type_name::<V::Value>();
            Error::custom(format_args!(
                "the column {} has {found} that cannot be read as {wanted}",
                self.column.name
            ))
        })
    }
}

fn plain<'de, V: Visitor<'de>>(value: Value<'_>, visitor: V) -> Result<V::Value, Error> {
    match value {
        Value::Null => visitor.visit_unit(),
        Value::Bool(flag) => visitor.visit_bool(flag),
        Value::Int(number) => visitor.visit_i64(number),
        Value::Float(number) => visitor.visit_f64(number),
        Value::Text(text) => visitor.visit_str(&text),
        Value::Bytes(bytes) => visitor.visit_bytes(&bytes),
    }
}

/// For numbers that are spelled as text, and for JSON documents.
fn parsed<'de, V: Visitor<'de>>(value: Value<'_>, visitor: V) -> Result<V::Value, Error> {
    match value {
        Value::Text(text) => {
            serde_json::from_str::<serde_json::Value>(&text)?.deserialize_any(visitor)
        }
        Value::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
        other => plain(other, visitor),
    }
}

macro_rules! deserialize_by {
    ($visit:ident: $($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, Error> {
            self.visit(visitor, $visit)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let visit = if self.column.kind == Kind::Json { parsed } else { plain };
        self.visit(visitor, visit)
    }

    /// MySQL keeps a boolean as a small integer.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.visit(visitor, |value, visitor| match value {
            Value::Int(number @ (0 | 1)) => visitor.visit_bool(number == 1),
            other => parsed(other, visitor),
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let is_json = self.column.kind == Kind::Json;
        self.visit(visitor, |value, visitor| match value {
            Value::Text(text) if is_json => serde_json::from_str::<serde_json::Value>(&text)?
                .deserialize_enum(name, variants, visitor),
            Value::Text(label) => visitor.visit_enum(label.into_deserializer()),
            other => plain(other, visitor),
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    deserialize_by!(plain: deserialize_str() deserialize_string() deserialize_char() deserialize_identifier()
        deserialize_bytes() deserialize_byte_buf() deserialize_unit() deserialize_unit_struct(&'static str));
    deserialize_by!(parsed: deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_u8()
        deserialize_u16() deserialize_u32() deserialize_u64() deserialize_f32() deserialize_f64() deserialize_seq()
        deserialize_map() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
        deserialize_struct(&'static str, &'static [&'static str]));
}

impl<'a> IntoDeserializer<'_, Error> for Cell<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
