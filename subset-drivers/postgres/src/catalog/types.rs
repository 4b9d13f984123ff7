//! The kind of each PostgreSQL type.

use std::collections::HashMap;

use subset_core::Kind;
use tokio_postgres::types::{self, Type};

use crate::connection::Record;

/// Modifiers of lengths and precisions are stored with this added.
const MODIFIER_OFFSET: i32 = 4;

/// The types that are not built in.
pub struct Types<'a> {
    types: HashMap<u32, &'a Record>,
    labels: HashMap<u32, Vec<String>>,
    checks: &'a [Record],
}

impl<'a> Types<'a> {
    pub fn new(types: &'a [Record], label_rows: &[Record], checks: &'a [Record]) -> Self {
        let mut labels = HashMap::<_, Vec<_>>::new();
        for row in label_rows {
            labels.entry(row.number(0)).or_default().push(row.text(1).to_owned());
        }
        Self { types: types.iter().map(|row| (row.number(0), row)).collect(), labels, checks }
    }

    /// Whether it is a domain that refuses NULL.
    pub fn refuses_null(&self, oid: u32) -> bool {
        self.types.get(&oid).is_some_and(|row| row.flag(5) || self.refuses_null(row.number(3)))
    }

    /// The full name of `citext`, if it is that or a domain over it.
    pub fn citext(&self, oid: u32) -> Option<&str> {
        let row = self.types.get(&oid)?;
        if row.text(1) == "citext" { row.get(7) } else { self.citext(row.number(3)) }
    }

    /// The default of a domain.
    pub fn default(&self, oid: u32) -> Option<&str> {
        self.types.get(&oid)?.get(8)
    }

    /// The checks of a domain, and of those that it is based on.
    pub fn checks(&self, oid: u32) -> Vec<String> {
        let Some(row) = self.types.get(&oid) else { return Vec::new() };
        let own = self.checks.iter().filter(|check| check.number::<u32>(0) == oid);
        own.map(|check| check.text(1).to_owned()).chain(self.checks(row.number(3))).collect()
    }

    pub fn kind(&self, oid: u32, modifier: i32) -> Kind {
        let array = |element| Kind::Array { element: Box::new(self.kind(element, modifier)) };
        if let Some(built_in) = Type::from_oid(oid) {
            return match built_in.kind() {
                // The vectors and arrays of boxes do not use the usual syntax.
                types::Kind::Array(element)
                    if built_in.name().starts_with('_') && *element != Type::BOX =>
                {
                    array(element.oid())
                }
                _ => scalar(&built_in, modifier),
            };
        }
        let Some(row) = self.types.get(&oid) else { return Kind::Other };
        match row.text(2) {
            "d" => self.kind(row.number(3), row.number(4)),
            "e" => Kind::Enum { labels: self.labels.get(&oid).cloned().unwrap_or_default() },
            _ if row.get(6).is_some() => array(row.number(6)),
            _ if row.text(1) == "citext" => Kind::TEXT,
            _ => Kind::Other,
        }
    }
}

fn scalar(built_in: &Type, modifier: i32) -> Kind {
    let size = (modifier >= MODIFIER_OFFSET).then(|| modifier - MODIFIER_OFFSET);
    let precision = u8::try_from(modifier).unwrap_or(6);
    match *built_in {
        Type::BOOL => Kind::Boolean,
        Type::INT2 => Kind::Integer { bits: 16, unsigned: false },
        Type::INT4 => Kind::INTEGER,
        Type::INT8 => Kind::BIGINT,
        Type::NUMERIC => Kind::Decimal {
            precision: size.map(|size| (size >> 16) as u16),
            // The scale is a signed number of 11 bits.
            scale: size.map(|size| (((size & 0x7ff) ^ 0x400) - 0x400) as i16),
        },
        Type::FLOAT4 => Kind::Float { bits: 32 },
        Type::FLOAT8 => Kind::Float { bits: 64 },
        Type::TEXT | Type::NAME => Kind::TEXT,
        Type::VARCHAR | Type::BPCHAR => Kind::Text { length: size.map(i32::unsigned_abs) },
        Type::BYTEA => Kind::Binary { length: None },
        Type::DATE => Kind::Date,
        Type::TIME => Kind::Time { precision },
        Type::TIMESTAMP => Kind::Timestamp { precision },
        Type::TIMESTAMPTZ => Kind::Instant { precision },
        Type::UUID => Kind::Uuid,
        Type::JSON | Type::JSONB => Kind::Json,
        _ => Kind::Other,
    }
}
