//! The kind that each column has in the other engine, and its collation.
//!
//! Columns that foreign keys join form a family with one kind, since MySQL and SQL Server accept a
//! foreign key only between columns of one type.

use std::collections::{HashMap, HashSet};

use petgraph::unionfind::UnionFind;

use super::Work;
use crate::{Column, Dialect, Enforcement, Kind, Table, convert::has_type};

/// Types of one engine whose values are bytes.
const BINARY_TYPES: [&str; 12] = [
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
    "geomcollection",
    "geography",
    "hierarchyid",
    "vector",
];

/// MySQL's collation that compares bytes, trailing spaces included.
pub(super) const MYSQL_EXACT: &str = "utf8mb4_0900_bin";

/// What the columns of one family have in common.
struct Family {
    kind: Kind,
    counted: bool,
    ignores_case: bool,
    ignores_trailing_spaces: bool,
    /// The most characters or bytes that the keys over these columns leave room for.
    room: Option<u32>,
}

impl Work {
    pub(super) fn choose_kinds(&mut self) {
        let (from, to) = (self.from, self.to);
        let tables = &self.schema.tables;
        let columns: Vec<(&Table, &Column)> = tables
            .iter()
            .flat_map(|table| table.columns.iter().map(move |column| (table, column)))
            .collect();
        let numbers: HashMap<_, usize> =
            columns.iter().map(|(table, column)| (&table.name, &column.name)).zip(0..).collect();

        let mut joined = UnionFind::new(columns.len());
        let mut is_child = vec![false; columns.len()];
        let declared = self
            .schema
            .references
            .iter()
            .filter(|reference| reference.enforcement != Enforcement::Undeclared);
        for reference in declared.filter(|_| to != Dialect::Sqlite) {
            for (child, parent) in reference.columns.iter().zip(&reference.parent_columns) {
                let ends = (
                    numbers.get(&(&reference.child, child)),
                    numbers.get(&(&reference.parent, parent)),
                );
                if let (Some(&child), Some(&parent)) = ends {
                    joined.union(child, parent);
                    is_child[child] = true;
                }
            }
        }

        // Parents come first, so that theirs is the kind that the family keeps.
        let mut order: Vec<usize> = (0..columns.len()).collect();
        order.sort_by_key(|&number| is_child[number]);
        let mut families: HashMap<usize, Family> = HashMap::new();
        for number in order {
            let (table, column) = columns[number];
            let kind = portable(column, from, to);
            let family = families.entry(joined.find(number)).or_insert_with(|| Family {
                kind: kind.clone(),
                counted: false,
                ignores_case: ignores_case(column),
                ignores_trailing_spaces: ignores_trailing_spaces(column, from),
                room: None,
            });
            family.kind = wider(&family.kind, &kind);
            family.counted |= column.generation.is_counter();
            family.room = family.room.into_iter().chain(room_in_keys(table, column, to)).min();
        }

        let columns = self.schema.tables.iter_mut().flat_map(|table| &mut table.columns);
        for (number, column) in columns.enumerate() {
            let family = &families[&joined.find(number)];
            column.kind = native(family, to);
            let is_text = matches!(column.kind, Kind::Text { .. } | Kind::Enum { .. });
            // Keys that differ only in case must stay distinct, and keys equal but for case equal.
            let exact = !family.ignores_case
                && (family.room.is_some() || !matches!(column.kind, Kind::Text { .. }));
            column.collation = match to {
                Dialect::Sqlite if family.ignores_case => Some("NOCASE"),
                Dialect::MySql if exact && family.ignores_trailing_spaces => Some("utf8mb4_bin"),
                Dialect::MySql if exact => Some(MYSQL_EXACT),
                Dialect::SqlServer if exact => Some("Latin1_General_100_BIN2"),
                _ => None,
            }
            .filter(|_| is_text)
            .map(str::to_owned);
        }
        if to == Dialect::MySql {
            let references = self.schema.references.iter();
            let children: HashSet<_> = references
                .filter(|reference| reference.enforcement != Enforcement::Undeclared)
                .flat_map(|it| it.columns.iter().map(|column| (&it.child, column)))
                .collect();
            for table in &mut self.schema.tables {
                let is_keyed = |column: &Column| {
                    children.contains(&(&table.name, &column.name))
                        || table.unique_keys().any(|key| key.contains(&column.name))
                };
                let keyed: Vec<_> = table.columns.iter().map(is_keyed).collect();
                fit_mysql_row(&mut table.columns, &keyed);
            }
        }
    }
}

fn ignores_case(column: &Column) -> bool {
    let collation = column.collation.as_deref().unwrap_or_default().to_lowercase();
    collation.split('_').any(|part| matches!(part, "ci" | "nocase"))
        || column.type_name.as_deref().is_some_and(|name| name.ends_with("citext"))
}

/// Whether `a` and `a ` are one key in the source, where a child may then spell it either way.
fn ignores_trailing_spaces(column: &Column, from: Option<Dialect>) -> bool {
    let collation = column.collation.as_deref().unwrap_or_default().to_lowercase();
    let type_name = column.type_name.as_deref().unwrap_or_default();
    match from {
        Some(Dialect::Postgres) => type_name.starts_with("character(") || type_name == "bpchar",
        Some(Dialect::MySql) => !collation.contains("_0900_") && !collation.contains("_nopad_"),
        Some(Dialect::SqlServer) => true,
        Some(Dialect::Sqlite) | None => collation == "rtrim",
    }
}

/// The column's kind, with text or bytes for the kinds that `to` cannot be given.
fn portable(column: &Column, from: Option<Dialect>, to: Dialect) -> Kind {
    let is_plain_label =
        |label: &String| !label.ends_with(' ') && !label.contains(['\\', '\0', '\r', '\x1a']);
    match &column.kind {
        Kind::Other
            if from != Some(Dialect::Postgres)
                && BINARY_TYPES.iter().any(|name| has_type(column, name)) =>
        {
            Kind::Binary { length: None }
        }
        // SQLite does not know the type, but schemas that came from MySQL keep its name.
        Kind::Any if has_type(column, "year") => Kind::Integer { bits: 16, unsigned: false },
        Kind::Any if to == Dialect::Sqlite => Kind::Any,
        Kind::Array { element }
            if to == Dialect::Postgres && !matches!(**element, Kind::Array { .. }) =>
        {
            Kind::Array {
                element: Box::new(portable(&Column::new("", (**element).clone()), from, to)),
            }
        }
        Kind::Enum { labels }
            if to == Dialect::MySql && !labels.is_empty() && labels.iter().all(is_plain_label) =>
        {
            column.kind.clone()
        }
        Kind::Enum { labels } if to == Dialect::SqlServer => Kind::Text {
            length: labels.iter().map(|label| label.encode_utf16().count() as u32).max(),
        },
        Kind::Other | Kind::Any | Kind::Array { .. } | Kind::Enum { .. } => Kind::TEXT,
        kind => kind.clone(),
    }
}

/// A kind that holds the values of both, or else the parent's.
fn wider(parent: &Kind, child: &Kind) -> Kind {
    let longer = |left: &Option<u32>, right: &Option<u32>| {
        left.zip(*right).map(|(left, right)| left.max(right))
    };
    match (parent, child) {
        (Kind::Integer { bits, unsigned }, Kind::Integer { bits: child_bits, .. }) => {
            Kind::Integer { bits: *bits.max(child_bits), unsigned: *unsigned }
        }
        (Kind::Text { length }, Kind::Text { length: other }) => {
            Kind::Text { length: longer(length, other) }
        }
        (Kind::Binary { length }, Kind::Binary { length: other }) => {
            Kind::Binary { length: longer(length, other) }
        }
        _ => parent.clone(),
    }
}

/// The longest that a column of the table's unique keys may be. `None` if it is in none, or if the
/// engine needs no bound.
fn room_in_keys(table: &Table, column: &Column, to: Dialect) -> Option<u32> {
    let (key_bytes, character_bytes) = match to {
        Dialect::MySql => (3072u32, 4),
        Dialect::SqlServer => (900, 2),
        _ => return None,
    };
    let rooms = table.unique_keys().filter(|key| key.contains(&column.name)).map(|key| {
        let mut lengths: Vec<u32> = (key.iter().filter_map(|name| table.get(name)))
            .map(|column| match column.kind {
                Kind::Text { length } | Kind::Binary { length } => length.unwrap_or(u32::MAX),
                Kind::Enum { .. } | Kind::Array { .. } | Kind::Json | Kind::Other | Kind::Any => {
                    u32::MAX
                }
                Kind::Uuid => 36,
                _ => 9,
            })
            .collect();
        // Short columns keep their length, and the long ones share what is left.
        lengths.sort_unstable();
        let mut left = key_bytes / character_bytes;
        for (length, sharing) in lengths.iter().zip((1..=lengths.len() as u32).rev()) {
            if *length > left / sharing {
                return (left / sharing).max(1);
            }
            left -= length;
        }
        key_bytes / character_bytes
    });
    rooms.min()
}

/// The nearest kind for which `to` has a type.
fn native(family: &Family, to: Dialect) -> Kind {
    use Dialect::*;
    let bounded = |length: Option<u32>, longest: u32| match family.room {
        Some(room) => Some(length.unwrap_or(room).clamp(1, room)),
        None => length.filter(|length| (1..=longest).contains(length)),
    };
    let digits = |precision: u8| match to {
        Postgres | MySql => precision.min(6),
        SqlServer => precision.min(7),
        Sqlite => 9,
    };
    match (family.kind.clone(), to) {
        (Kind::Integer { .. }, Sqlite) => Kind::BIGINT,
        (Kind::Integer { bits, unsigned }, MySql) => {
            let bits = [8, 16, 24, 32].into_iter().find(|width| bits <= *width).unwrap_or(64);
            Kind::Integer { bits, unsigned }
        }
        (Kind::Integer { bits, unsigned }, _) => match bits.saturating_add(unsigned.into()) {
            0..=16 => Kind::Integer { bits: 16, unsigned: false },
            17..=32 => Kind::INTEGER,
            // A counter never gets far enough to need the 64th bit.
            65.. if !family.counted => Kind::Decimal { precision: Some(20), scale: Some(0) },
            _ => Kind::BIGINT,
        },
        (Kind::Decimal { precision, scale }, _) => decimal(precision, scale, to),
        (Kind::Float { bits }, _) => {
            Kind::Float { bits: if bits <= 32 && to != Sqlite { 32 } else { 64 } }
        }
        (Kind::Text { length }, MySql) => Kind::Text { length: bounded(length, 16_000) },
        (Kind::Text { length }, SqlServer) => Kind::Text { length: bounded(length, 4000) },
        (Kind::Text { length }, _) => Kind::Text { length: bounded(length, 10_485_760) },
        (Kind::Binary { length }, MySql | SqlServer) => {
            Kind::Binary { length: bounded(length, 8000) }
        }
        (Kind::Binary { .. }, _) => Kind::Binary { length: None },
        (Kind::Time { precision }, _) => Kind::Time { precision: digits(precision) },
        // MySQL's own instants end in 2038.
        (Kind::Timestamp { precision }, _) | (Kind::Instant { precision }, MySql) => {
            Kind::Timestamp { precision: digits(precision) }
        }
        (Kind::Instant { precision }, _) => Kind::Instant { precision: digits(precision) },
        (Kind::Uuid, MySql) => Kind::Text { length: Some(36) },
        (Kind::Json, _) if to == SqlServer || family.room.is_some() => {
            Kind::Text { length: family.room }
        }
        (kind, _) => kind,
    }
}

fn decimal(precision: Option<u16>, scale: Option<i16>, to: Dialect) -> Kind {
    let (most_digits, most_scale, usual_scale) = match to {
        Dialect::MySql => (65, 30, 30),
        Dialect::SqlServer => (38, 38, 16),
        _ if precision.is_none() => return Kind::Decimal { precision: None, scale: None },
        _ => (1000, 1000, 0),
    };
    let (whole, scale) = match precision {
        Some(precision) => {
            let scale = i32::from(scale.unwrap_or(0));
            ((i32::from(precision) - scale).max(0), scale.max(0))
        }
        None => (most_digits - usual_scale, usual_scale),
    };
    // Where both do not fit, the fraction gives way first, down to the usual scale.
    let scale = scale.min(most_scale).min((most_digits - whole).max(usual_scale));
    let precision = (whole + scale).clamp(1, most_digits);
    Kind::Decimal { precision: Some(precision as u16), scale: Some(scale as i16) }
}

/// Unbounds the longest columns outside keys, until a row fits both MySQL's 65,535 bytes and the
/// 8,126 that InnoDB keeps in a page. See <https://dev.mysql.com/doc/refman/8.0/en/column-count-limit.html>.
fn fit_mysql_row(columns: &mut [Column], keyed: &[bool]) {
    for (limit, bytes) in [(65_000, row_bytes as fn(&Kind) -> u32), (7_900, page_bytes)] {
        while columns.iter().map(|column| bytes(&column.kind)).sum::<u32>() > limit {
            let movable = (columns.iter_mut().zip(keyed))
                .filter(|(column, keyed)| !**keyed && bytes(&column.kind) > OFF_PAGE_BYTES);
            match movable.map(|(column, _)| &mut column.kind).max_by_key(|kind| bytes(kind)) {
                Some(Kind::Text { length } | Kind::Binary { length }) => *length = None,
                _ => break,
            }
        }
    }
}

/// The most that a value leaves in its row if InnoDB may store it elsewhere.
const OFF_PAGE_BYTES: u32 = 41;

fn row_bytes(kind: &Kind) -> u32 {
    match kind {
        Kind::Text { length: Some(length) } => length * 4 + 2,
        Kind::Binary { length: Some(length) } => length + 2,
        Kind::Text { .. } | Kind::Binary { .. } | Kind::Json => OFF_PAGE_BYTES,
        Kind::Decimal { .. } => 32,
        _ => 9,
    }
}

/// A column of at most 255 bytes never leaves the page.
fn page_bytes(kind: &Kind) -> u32 {
    Some(row_bytes(kind)).filter(|bytes| *bytes <= 255 + 2).unwrap_or(OFF_PAGE_BYTES)
}
