//! Dates and times: the ISO 8601 spellings, and what each engine can hold.

use std::borrow::Cow;

use jiff::{
    SignedDuration,
    civil::{DateTime, Time, date},
    fmt::temporal::Pieces,
    tz::Offset,
};

use super::{Admitted, Misfit, has_type, misfit};
use crate::{Column, Dialect, Kind, Value};

const NOT_A_DATE: &str = "the value is not a valid date such as 2024-01-31 or 2024-01-31T13:05:00Z";
const NOT_A_TIME: &str = "the value is not a valid time such as 13:05:00";

fn is_moment(kind: &Kind) -> bool {
    matches!(kind, Kind::Date | Kind::Timestamp { .. } | Kind::Instant { .. })
}

/// Admits a value to a date, timestamp or instant column.
pub(super) fn moment<'a>(
    value: Value<'a>,
    from: &Kind,
    to: &Column,
    engine: Dialect,
) -> Admitted<'a> {
    let loose = engine == Dialect::Sqlite;
    let text = match value {
        Value::Text(text) => text,
        // Applications keep Unix times and Julian days in SQLite.
        Value::Int(_) | Value::Float(_) if loose => return Ok(value),
        Value::Int(_) | Value::Float(_) => {
            return misfit(
                "a number could count seconds, milliseconds or days; write the date as text such as 2024-01-31T13:05:00Z",
            );
        }
        _ => return misfit(NOT_A_DATE),
    };
    let Some((mut moment, offset)) = parse(&text) else {
        return match owner_of(&text) {
            Some(owner) if owner == engine || loose => Ok(Value::Text(text)),
            Some(owner) => misfit(format!("the date exists in {owner}, but not in {engine}")),
            None if loose && is_moment(from) => Ok(Value::Text(text)),
            None => misfit(NOT_A_DATE),
        };
    };
    let (is_instant, precision) = match to.kind {
        Kind::Instant { precision } => (true, precision),
        Kind::Timestamp { precision } => (false, precision),
        _ => (false, 0),
    };
    let offset = offset.unwrap_or(Offset::UTC);
    let stored_offset = match engine {
        Dialect::SqlServer | Dialect::Sqlite if is_instant && offset.seconds() % 60 == 0 => {
            Some(offset)
        }
        _ if is_instant => Some(Offset::UTC),
        _ if offset == Offset::UTC || is_moment(from) => None,
        Dialect::Sqlite => return Ok(Value::Text(text)),
        _ => {
            return misfit(
                "the value has a UTC offset, and the column has no time zone; write it in UTC or with no offset",
            );
        }
    };
    if stored_offset != Some(offset) && offset != Offset::UTC {
        let shift = SignedDuration::from_secs(offset.seconds().into());
        moment = moment.checked_sub(shift).or_else(|_| misfit(NOT_A_DATE))?;
    }
    let date_only = to.kind == Kind::Date && moment.time() == Time::midnight();
    if moment.year() < 0 {
        return misfit(NOT_A_DATE);
    }
    if !loose {
        if to.kind == Kind::Date && !date_only {
            return misfit("the value has a time of day, and the column holds only dates");
        }
        check_fraction(moment.time(), precision)?;
        check_range(moment, to, engine)?;
    }
    let mut spelling = Spelling::default();
    spelling.digits(None, moment.year().into(), 4);
    spelling.digits(Some(b'-'), moment.month().into(), 2);
    spelling.digits(Some(b'-'), moment.day().into(), 2);
    if !date_only {
        spelling.time(Some(b' '), moment.time());
    }
    if let Some(seconds) = stored_offset.map(Offset::seconds) {
        spelling.digits(Some(if seconds < 0 { b'-' } else { b'+' }), seconds.abs() / 3600, 2);
        spelling.digits(Some(b':'), seconds.abs() / 60 % 60, 2);
    }
    Ok(spelling.replace(text))
}

fn parse(text: &str) -> Option<(DateTime, Option<Offset>)> {
    let read = |text: &str| {
        let pieces = Pieces::parse(text).ok()?;
        let offset = pieces.to_numeric_offset();
        let time = pieces.time().unwrap_or(Time::midnight());
        let zone_only = offset.is_none() && pieces.time_zone_annotation().is_some();
        (!zone_only && !hides_leap_second(text, time))
            .then(|| (pieces.date().to_datetime(time), offset))
    };
    // Servers print a space before the offset, or name UTC. Slashes are clear if the year is first.
    let respellings = [(" UTC", "Z"), (" +", "+"), (" -", "-"), ("/", "-")];
    let respell = |text: String, (typed, standard): (&str, &str)| text.replace(typed, standard);
    read(text)
        .or_else(|| read(&respellings.into_iter().fold(text.trim_ascii().to_owned(), respell)))
}

/// jiff reads a 60th second as the 59th.
fn hides_leap_second(text: &str, time: Time) -> bool {
    time.second() == 59 && (text.contains(":60") || text.contains("5960"))
}

/// The engine to which a date outside the ISO calendar belongs.
fn owner_of(text: &str) -> Option<Dialect> {
    let day = text.split([' ', 'T']).next()?;
    let parts: Vec<u32> = day.split('-').map_while(|part| part.parse().ok()).collect();
    match parts[..] {
        _ if matches!(text, "infinity" | "-infinity") => Some(Dialect::Postgres),
        [year, 1..=12, 1..=31] if year > 9999 || text.ends_with(" BC") => Some(Dialect::Postgres),
        [_, 0, 0..=31] | [_, 0..=12, 0] if day.len() == 10 => Some(Dialect::MySql),
        _ => None,
    }
}

fn check_fraction(time: Time, precision: u8) -> Result<(), Misfit> {
    if time.subsec_nanosecond() % 10i32.pow(9u32.saturating_sub(precision.into())) == 0 {
        return Ok(());
    }
    misfit(format!("the seconds have more than the {precision} decimal(s) that the column keeps"))
}

fn check_range(moment: DateTime, to: &Column, engine: Dialect) -> Result<(), Misfit> {
    let (least, most) = match engine {
        // The end of TIMESTAMP's range depends on the server, which refuses what lies beyond it.
        Dialect::MySql if matches!(to.kind, Kind::Instant { .. }) => {
            (date(1970, 1, 1).at(0, 0, 1, 0), date(2106, 2, 7).at(6, 28, 15, 999_999_999))
        }
        Dialect::MySql => return Ok(()),
        Dialect::SqlServer if has_type(to, "smalldatetime") => {
            if moment.second() != 0 {
                return misfit("smalldatetime would round the seconds away");
            }
            (date(1900, 1, 1).at(0, 0, 0, 0), date(2079, 6, 6).at(23, 59, 0, 0))
        }
        Dialect::SqlServer if has_type(to, "datetime") => {
            if !matches!(moment.millisecond() % 10, 0 | 3 | 7) {
                return misfit("datetime would round the seconds to a 300th; use datetime2");
            }
            (date(1753, 1, 1).at(0, 0, 0, 0), DateTime::MAX)
        }
        _ => (date(1, 1, 1).at(0, 0, 0, 0), DateTime::MAX),
    };
    if (least..=most).contains(&moment) {
        return Ok(());
    }
    misfit(format!("the date is outside the column's range, {} to {}", least.date(), most.date()))
}

/// Admits a value to a column of times of day.
pub(super) fn time<'a>(
    value: Value<'a>,
    from: &Kind,
    precision: u8,
    engine: Dialect,
) -> Admitted<'a> {
    let loose = engine == Dialect::Sqlite;
    let Value::Text(text) = value else {
        return if loose { Ok(value) } else { misfit(NOT_A_TIME) };
    };
    let trimmed = text.trim_ascii();
    let unsigned = trimmed.strip_prefix('-').unwrap_or(trimmed);
    // jiff would also take a date or an offset, and drop it.
    let plain = unsigned.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
    let Some((hours, rest)) = unsigned.split_once(':').filter(|_| plain) else {
        let kept = loose && matches!(from, Kind::Time { .. });
        return if kept { Ok(Value::Text(text)) } else { misfit(NOT_A_TIME) };
    };
    let within_hour = unsigned.parse::<Time>().or_else(|_| format!("00:{rest}").parse());
    let (Ok(hours), Ok(time)) = (hours.parse::<u16>(), within_hour) else {
        return misfit(NOT_A_TIME);
    };
    if hides_leap_second(unsigned, time) {
        return misfit(NOT_A_TIME);
    }
    let negative = unsigned.len() < trimmed.len();
    let in_range = match engine {
        Dialect::MySql | Dialect::Sqlite => hours <= 838,
        Dialect::Postgres if hours == 24 => !negative && time == Time::midnight(),
        _ => !negative && hours < 24,
    };
    if !in_range {
        return misfit(format!("the time is outside the range that {engine} holds"));
    }
    if !loose {
        check_fraction(time, precision)?;
    }
    let mut spelling = Spelling::default();
    spelling.digits(negative.then_some(b'-'), hours.into(), if hours > 99 { 3 } else { 2 });
    spelling.within_hour(time);
    Ok(spelling.replace(text))
}

/// A canonical spelling on the stack, so that a value that has it already costs no allocation.
struct Spelling {
    bytes: [u8; 40],
    length: usize,
}

impl Default for Spelling {
    fn default() -> Self {
        Self { bytes: [0; 40], length: 0 }
    }
}

impl Spelling {
    fn digits(&mut self, before: Option<u8>, mut number: i32, width: usize) {
        if let Some(byte) = before {
            self.bytes[self.length] = byte;
            self.length += 1;
        }
        for digit in self.bytes[self.length..][..width].iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        self.length += width;
    }

    fn time(&mut self, before: Option<u8>, time: Time) {
        self.digits(before, time.hour().into(), 2);
        self.within_hour(time);
    }

    fn within_hour(&mut self, time: Time) {
        self.digits(Some(b':'), time.minute().into(), 2);
        self.digits(Some(b':'), time.second().into(), 2);
        if time.subsec_nanosecond() != 0 {
            self.digits(Some(b'.'), time.subsec_nanosecond(), 9);
            while self.bytes[self.length - 1] == b'0' {
                self.length -= 1;
            }
        }
    }

    fn replace<'a>(&self, text: Cow<'a, str>) -> Value<'a> {
        let spelled = &self.bytes[..self.length];
        if spelled == text.as_bytes() {
            return Value::Text(text);
        }
        String::from_utf8_lossy(spelled).into_owned().into()
    }
}
