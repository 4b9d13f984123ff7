//! Cells from the wire as the project's values, and as records of the driver's own queries.

use std::fmt::{Display, Write};

use jiff::{
    SignedDuration,
    civil::{Date, DateTime, Time, date},
};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use subset_core::{Column, Kind, Rows, Value};
use subset_executor::{Error, Failure, Result};
use tiberius::{ColumnData, Row, error::Error as ClientError, numeric::Numeric, time};

const YEAR_1: Date = date(1, 1, 1);
const YEAR_1900: Date = date(1900, 1, 1);

/// tiberius reads `money` as a float, which keeps four exact places only below this.
const EXACT_MONEY: f64 = 1e11;

pub fn unexpected(problem: impl Display) -> Error {
    Error::database("reading the server's answer", Failure::Other, problem)
}

pub fn records<T: DeserializeOwned>(rows: Vec<Row>) -> Result<Vec<T>> {
    let field = |(column, cell): (&tiberius::Column, &ColumnData<'static>)| {
        let json = match value(cell, &Kind::Any, &mut String::new()) {
            Some(Value::Bool(flag)) => flag.into(),
            Some(Value::Int(number)) => number.into(),
            Some(Value::Null) | None => Json::Null,
            Some(other) => other.to_string().into(),
        };
        (column.name().to_owned(), json)
    };
    rows.into_iter()
        .map(|row| serde_json::from_value(row.cells().map(field).collect()).map_err(unexpected))
        .collect()
}

/// Appends a row. `text` is scratch space.
pub fn row(
    row: Row,
    columns: &[Column],
    text: &mut String,
    rows: &mut Rows,
) -> tiberius::Result<()> {
    let fail = |problem: String| ClientError::Conversion(problem.into());
    if row.len() != columns.len() {
        return Err(fail(format!("expected {} columns, got {}", columns.len(), row.len())));
    }
    for ((_, cell), column) in row.cells().zip(columns) {
        text.clear();
        rows.push(value(cell, &column.kind, text).ok_or_else(|| {
            fail(format!("{} cannot be read exactly; cast it in the query", column.name))
        })?);
    }
    Ok(())
}

fn value<'a>(cell: &'a ColumnData<'_>, kind: &Kind, text: &'a mut String) -> Option<Value<'a>> {
    let integer = |number: i64| match kind {
        Kind::Boolean => Value::Bool(number != 0),
        Kind::Decimal { .. } => number.to_string().into(),
        _ => Value::Int(number),
    };
    match cell {
        ColumnData::Bit(Some(flag)) if kind.is_exact_number() => {
            return Some(integer((*flag).into()));
        }
        ColumnData::Bit(Some(flag)) => return Some(Value::Bool(*flag)),
        ColumnData::U8(Some(number)) => return Some(integer((*number).into())),
        ColumnData::I16(Some(number)) => return Some(integer((*number).into())),
        ColumnData::I32(Some(number)) => return Some(integer((*number).into())),
        ColumnData::I64(Some(number)) => return Some(integer(*number)),
        ColumnData::F32(Some(number)) => return Some(Value::Float((*number).into())),
        ColumnData::F64(Some(money)) if matches!(kind, Kind::Decimal { .. }) => {
            (money.abs() < EXACT_MONEY).then(|| write!(text, "{money:.4}"))?
        }
        ColumnData::F64(Some(number)) => return Some(Value::Float(*number)),
        ColumnData::String(Some(string)) => return Some(string.as_ref().into()),
        ColumnData::Binary(Some(bytes)) => return Some(bytes.as_ref().into()),
        ColumnData::Numeric(Some(number)) => match i64::try_from(number.int_part()) {
            Ok(whole) if kind.is_integer() && number.dec_part() == 0 => return Some(whole.into()),
            _ => write_decimal(text, *number),
        },
        ColumnData::Xml(Some(document)) => write!(text, "{document}"),
        ColumnData::Guid(Some(uuid)) => write!(text, "{uuid}"),
        ColumnData::Date(Some(day)) => {
            write!(text, "{}", after(YEAR_1, day.days().into(), SignedDuration::ZERO)?.date())
        }
        ColumnData::Time(Some(time)) => {
            write!(text, "{}", Time::midnight().checked_add(since_midnight(*time)?).ok()?)
        }
        ColumnData::DateTime(Some(moment)) => {
            // It counts 300ths of a second, which the server shows to the nearest millisecond.
            let milliseconds = (i64::from(moment.seconds_fragments()) * 10 + 1) / 3;
            let time = SignedDuration::from_millis(milliseconds);
            write_timestamp(text, after(YEAR_1900, moment.days().into(), time)?)
        }
        ColumnData::SmallDateTime(Some(moment)) => {
            let time = SignedDuration::from_mins(moment.seconds_fragments().into());
            write_timestamp(text, after(YEAR_1900, moment.days().into(), time)?)
        }
        ColumnData::DateTime2(Some(moment)) => write_timestamp(text, shifted(*moment, 0)?),
        ColumnData::DateTimeOffset(Some(instant)) => {
            // The wire has the time in UTC.
            let offset = instant.offset();
            let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
            write_timestamp(text, shifted(instant.datetime2(), offset)?)
                .and_then(|()| write!(text, "{sign}{:02}:{:02}", minutes / 60, minutes % 60))
        }
        _ => return Some(Value::Null),
    }
    .ok()?;
    Some(text.as_str().into())
}

fn write_decimal(text: &mut String, number: Numeric) -> std::fmt::Result {
    match number.scale() {
        0 => write!(text, "{}", number.value()),
        _ => write!(text, "{number}"),
    }
}

fn write_timestamp(text: &mut String, moment: DateTime) -> std::fmt::Result {
    write!(text, "{} {}", moment.date(), moment.time())
}

fn since_midnight(time: time::Time) -> Option<SignedDuration> {
    let unit = 10_u64.pow(9_u32.checked_sub(time.scale().into())?);
    Some(SignedDuration::from_nanos(time.increments().checked_mul(unit)?.try_into().ok()?))
}

fn after(epoch: Date, days: i64, time: SignedDuration) -> Option<DateTime> {
    DateTime::from(epoch).checked_add(SignedDuration::from_hours(days * 24) + time).ok()
}

fn shifted(moment: time::DateTime2, minutes: i16) -> Option<DateTime> {
    let time = since_midnight(moment.time())? + SignedDuration::from_mins(minutes.into());
    after(YEAR_1, moment.date().days().into(), time)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(cell: ColumnData<'_>, kind: &Kind) -> Option<String> {
        value(&cell, kind, &mut String::new()).map(|value| value.to_string())
    }

    #[test]
    fn the_ends_of_each_range_keep_every_digit() {
        let last_tick = time::Time::new(863_999_999_999, 7);
        let last = time::DateTime2::new(time::Date::new(3_652_058), last_tick);
        for (cell, expected) in [
            (ColumnData::Date(Some(time::Date::new(0))), "0001-01-01"),
            (ColumnData::Time(Some(time::Time::new(250, 3))), "00:00:00.25"),
            (ColumnData::DateTime2(Some(last)), "9999-12-31 23:59:59.9999999"),
            (
                ColumnData::DateTimeOffset(Some(time::DateTimeOffset::new(last, -30))),
                "9999-12-31 23:29:59.9999999-00:30",
            ),
            (
                ColumnData::DateTime(Some(time::DateTime::new(-53_690, 1))),
                "1753-01-01 00:00:00.003",
            ),
            (ColumnData::DateTime(Some(time::DateTime::new(0, 299))), "1900-01-01 00:00:00.997"),
            (ColumnData::Numeric(Some(Numeric::new_with_scale(-5, 2))), "-0.05"),
            (ColumnData::Numeric(Some(Numeric::new_with_scale(7, 0))), "7"),
        ] {
            assert_eq!(spelled(cell, &Kind::Any).as_deref(), Some(expected));
        }
    }

    #[test]
    fn money_that_a_float_may_have_rounded_is_refused() {
        let money = Kind::Decimal { precision: Some(19), scale: Some(4) };
        assert_eq!(spelled(ColumnData::F64(Some(0.1)), &money).as_deref(), Some("0.1000"));
        assert_eq!(spelled(ColumnData::F64(Some(9e14)), &money), None);
    }
}
