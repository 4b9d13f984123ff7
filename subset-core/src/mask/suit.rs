//! Whether a mask can give a column values that it accepts.

use super::{ColumnMask, Mask};
use crate::{Dialect, Error, Kind, Result, Schema, convert::admit, schema::links::ColumnId};

pub(super) fn check(schema: &Schema, id: ColumnId, entry: &ColumnMask) -> Result<()> {
    let Some((problem, remedy)) = objection(schema, id, entry) else { return Ok(()) };
    let cause = entry.about.cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
    Err(Error::conflict(
        schema.column_name(id) + &cause,
        format!("the mask {} does not suit it: {problem}", entry.mask),
        remedy,
    ))
}

fn objection(schema: &Schema, id: ColumnId, entry: &ColumnMask) -> Option<(String, &'static str)> {
    const KEEP_APART: &str = "use a mask that keeps values apart, such as hash";
    const OTHER: &str = "choose another mask";
    let (table, column) = (&schema.tables[id.0], schema.column_at(id));
    let nulls_collide = || {
        let mut strict = table.indexes.iter().filter(|index| index.unique && index.nulls_collide);
        strict.any(|index| index.columns.contains(&column.name))
    };
    let (problem, remedy) = match &entry.mask {
        Mask::Null if !column.nullable => ("it is NOT NULL", OTHER),
        Mask::Null if nulls_collide() => ("its unique index takes only one NULL", KEEP_APART),
        Mask::Constant(_) | Mask::NoisePercent(_) | Mask::Sql(_) if entry.joined => {
            ("it is part of a reference, which would break", KEEP_APART)
        }
        Mask::Constant(_) | Mask::NoisePercent(_) if entry.distinct => {
            ("it is part of a unique key, and values would repeat", KEEP_APART)
        }
        Mask::ShiftDays(0) => ("it would move no date", "give 1 or more days"),
        Mask::NoisePercent(percent) if !(*percent > 0.0 && *percent <= 100.0) => {
            ("the percentage is out of range", "give a number above 0, up to 100")
        }
        Mask::Constant(value) => {
            let engine = schema.dialect.unwrap_or(Dialect::Sqlite);
            let misfit = admit(value.borrowed(), &Kind::Any, column, engine).err()?;
            return Some((misfit.to_string(), "give another value"));
        }
        mask if takes(mask, &column.kind, schema.dialect) => return None,
        _ => {
            let name = column.type_name.clone().unwrap_or_else(|| format!("{:?}", column.kind));
            let remedy = "choose another mask; null, constant and sql take any type";
            return Some((format!("its type is {name}"), remedy));
        }
    };
    Some((problem.to_owned(), remedy))
}

pub(super) fn takes(mask: &Mask, kind: &Kind, dialect: Option<Dialect>) -> bool {
    use Kind::{Any, Binary, Date, Decimal, Float, Instant, Integer, Text, Timestamp, Uuid};
    match (mask, kind) {
        (_, Any) | (Mask::Null | Mask::Constant(_) | Mask::Sql(_) | Mask::Custom(_), _) => true,
        // SQLite has no type for dates, and many schemas declare them as text.
        (Mask::ShiftDays(_), Text { .. }) => dialect == Some(Dialect::Sqlite),
        (Mask::ShiftDays(_), _) => matches!(kind, Date | Timestamp { .. } | Instant { .. }),
        (Mask::NoisePercent(_), _) => {
            matches!(kind, Integer { .. } | Decimal { .. } | Float { .. })
        }
        (Mask::Hash | Mask::Phone, Integer { .. } | Decimal { scale: None | Some(0), .. }) => true,
        (Mask::Hash, Uuid | Binary { .. }) => true,
        _ => matches!(kind, Text { .. }),
    }
}
