//! The value makers that masks and generated rows share. Each is a pure function of a key.

mod key;
mod permutation;
pub(crate) mod words;

use jiff::{
    SignedDuration,
    civil::{Date, date},
};
pub(crate) use key::{Draws, Key};
pub(crate) use permutation::{LARGEST_DOMAIN, successor};

const FIRST_DAY: Date = date(1, 1, 1);
/// The number of 9999-12-31.
pub(crate) const LAST_DAY: i64 = 3_652_058;

/// Counts days from 0001-01-01.
pub(crate) fn day_number(day: Date) -> i64 {
    day.duration_since(FIRST_DAY).as_hours() / 24
}

/// The inverse of [`day_number`].
pub(crate) fn numbered_day(number: i64) -> Date {
    FIRST_DAY.saturating_add(SignedDuration::from_hours(number * 24))
}

/// Random bytes. Sixteen of them are a valid UUID of version 4.
pub(crate) fn bytes(draws: &mut Draws, length: usize) -> Vec<u8> {
    let mut bytes: Vec<_> =
        std::iter::repeat_with(|| draws.next().to_le_bytes()).flatten().take(length).collect();
    if length == 16 {
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
    }
    bytes
}
