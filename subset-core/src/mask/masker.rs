//! Applies one column's mask to its values.

use std::fmt;

use jiff::civil::Date;

use super::{
    ColumnMask, Mask,
    scramble::{self, SHORT_TAG_LENGTH, TAG_LENGTH, tag},
};
use crate::{
    Column, Dialect, Error, Kind, Result, Value,
    convert::admit,
    makers::{Key, LAST_DAY, day_number, numbered_day, successor, words},
};

/// Why a value cannot be masked. It never quotes the value.
type Masked<T = Value<'static>> = Result<T, &'static str>;

/// The secret on which masked values depend. Whoever has it can undo them.
#[derive(Clone)]
pub struct MaskKey(Key);

impl MaskKey {
    /// The key for a secret of any length.
    pub fn new(secret: impl AsRef<[u8]>) -> Self {
        Self(Key::new(secret.as_ref()))
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("MaskKey(hidden)")
    }
}

/// Masks the values of one column.
///
/// ```
/// use subset_core::mask::{MaskKey, Masker};
/// use subset_core::{Column, Kind, Mask, Plan, Schema, Spec, Table};
///
/// let email = Column::new("email", Kind::TEXT);
/// let schema = Schema::new().table(Table::new("users").column(email.clone()));
/// let plan = Plan::new(&schema, &Spec::new().mask("users", "email", Mask::Email))?;
/// let mask = plan.masks().of(0).next().unwrap();
/// let masker = Masker::new(mask, &MaskKey::new("a long secret"), &email, None);
/// assert!(masker.apply("jane@corp.test".into())?.to_string().ends_with("@example.com"));
/// # Ok::<(), subset_core::Error>(())
/// ```
pub struct Masker<'a> {
    rule: &'a ColumnMask,
    column: &'a Column,
    engine: Option<Dialect>,
    /// The key of this sort of mask.
    key: Key,
    /// The key of `hash`, which other masks fall back on.
    hash_key: Key,
}

impl<'a> Masker<'a> {
    /// For values that `column` of `engine` holds, and is to hold afterwards.
    pub fn new(
        rule: &'a ColumnMask,
        key: &MaskKey,
        column: &'a Column,
        engine: Option<Dialect>,
    ) -> Self {
        let (key, hash_key) = (key.0.with(rule.mask.to_string()), key.0.with("hash"));
        Self { rule, column, engine, key, hash_key }
    }

    /// The masked value. For [`Mask::Sql`], pass the result of the expression, which is only checked.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if the mask cannot take the value, or its result does not fit the column.
    /// The message quotes neither.
    pub fn apply<'v>(&self, value: Value<'v>) -> Result<Value<'v>> {
        let fail = |problem: &str| {
            let about = &self.rule.about;
            Error::conflict(
                format!("{}.{}", about.table, about.column),
                format!("the mask {} does not suit one of its values: {problem}", about.mask),
                "change the mask, or leave the row out",
            )
        };
        let masked = match &self.rule.mask {
            Mask::Sql(_) => value,
            _ if value.is_null() => return Ok(value),
            Mask::Null => Value::Null,
            Mask::Constant(constant) => constant.clone(),
            Mask::Custom(closure) => closure.0(value),
            Mask::Hash | Mask::Phone => self.hash(&value).map_err(fail)?,
            Mask::ShiftDays(days) => self.shift(&value, *days).map_err(fail)?,
            Mask::NoisePercent(percent) => self.noise(&value, *percent).map_err(fail)?,
            _ => match &value {
                Value::Text(text) => self.words(text),
                other => self.words(&other.to_string()),
            }
            .map_err(fail)?
            .into(),
        };
        let Some(engine) = self.engine else { return Ok(masked) };
        let kind = if self.rule.mask.is_keyed() { &self.column.kind } else { &Kind::Any };
        admit(masked, kind, self.column, engine).map_err(|misfit| fail(&misfit.to_string()))
    }

    fn room(&self) -> usize {
        self.rule.length.map_or(usize::MAX, |length| length as usize)
    }

    fn hash(&self, value: &Value<'_>) -> Masked {
        const FRACTION: &str = "it is not a whole number, text or binary data";
        let integer =
            |number: i64| Value::Int(scramble::integer(self.hash_key, number.into()) as i64);
        Ok(match value {
            Value::Int(number) => integer(*number),
            Value::Float(number) if *number == (*number as i64) as f64 => integer(*number as i64),
            Value::Text(text) if self.column.kind.is_exact_number() => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                if fraction.bytes().any(|digit| digit != b'0') {
                    return Err(FRACTION);
                }
                self.hash_text(whole)?.into()
            }
            Value::Text(text) => self.hash_text(text)?.into(),
            Value::Bytes(bytes) => scramble::bytes(self.hash_key, bytes).into(),
            _ => return Err(FRACTION),
        })
    }

    fn hash_text(&self, padded: &str) -> Masked<String> {
        let text = padded.trim_end_matches(' ');
        let masked = if text.is_ascii() {
            let masked = scramble::ascii(self.hash_key, text);
            // It fits wherever the real value does, and cut short it could equal another.
            if self.rule.distinct {
                return Ok(masked + &padded[text.len()..]);
            }
            masked
        } else if self.rule.distinct && self.room() < TAG_LENGTH {
            return Err(
                "text outside ASCII stays unique only in a column of 16 characters or more",
            );
        } else {
            tag(&mut self.hash_key.with("tag").with(text.to_lowercase()).draws(), text, TAG_LENGTH)
        };
        Ok(self.padded(masked, &padded[text.len()..]))
    }

    /// Spaces at the end count in some types and collations and not in others, so they are put back.
    fn padded(&self, mut masked: String, spaces: &str) -> String {
        masked.push_str(spaces);
        masked.truncate(masked.floor_char_boundary(self.room()));
        masked
    }

    fn words(&self, padded: &str) -> Masked<String> {
        let (sort, text) = (&self.rule.mask, padded.trim_end_matches(' '));
        // An address is always tagged, so that it is the same in a unique column and in any other.
        let (separator, ending) = match sort {
            Mask::Email => match words::mail_domain(self.room().saturating_sub(2 + TAG_LENGTH)) {
                Some(domain) => (".", domain),
                None => return self.short_address(padded),
            },
            _ if self.rule.distinct => (" ", ""),
            _ => ("", ""),
        };
        let reserved = if separator.is_empty() { 0 } else { 1 + TAG_LENGTH + ending.len() };
        if text.is_empty() || self.room() <= reserved {
            return self.hash_text(padded);
        }
        let mut draws = self.key.with(text.to_lowercase()).draws();
        let tag = (reserved > 0).then(|| tag(&mut draws, text, TAG_LENGTH));
        let mut masked = loop {
            let mut made = words::make(sort, &mut draws, text.len());
            words::cut(&mut made, self.room() - reserved);
            if !made.eq_ignore_ascii_case(text) {
                break made;
            }
        };
        let Some(tag) = tag else { return Ok(masked) };
        masked.extend([separator, &tag, ending]);
        Ok(self.padded(masked, &padded[text.len()..]))
    }

    /// For a column with no room for a name: as much of a tag as fits before a domain.
    fn short_address(&self, padded: &str) -> Masked<String> {
        let text = padded.trim_end_matches(' ');
        let least = if self.rule.distinct { SHORT_TAG_LENGTH } else { 4 };
        let domain = words::mail_domain(self.room().saturating_sub(least));
        let Some(domain) = domain.filter(|_| !text.is_empty()) else {
            // A hashed domain could be somebody's. A swap spoils it and keeps values apart.
            let swap = |character| match character {
                '@' => '#',
                '#' => '@',
                other => other,
            };
            return Ok(self.hash_text(padded)?.chars().map(swap).collect());
        };
        let length = TAG_LENGTH.min(self.room() - domain.len());
        let tag = tag(&mut self.key.with(text.to_lowercase()).draws(), text, length);
        Ok(self.padded(tag + domain, &padded[text.len()..]))
    }

    /// The calendar is cut into stretches, within which the days change places.
    fn shift(&self, value: &Value<'_>, days: u16) -> Masked {
        const NO_DATE: &str = "it is not a date from 0001-01-01 to 9999-12-31";
        let Value::Text(text) = value else { return Err(NO_DATE) };
        if matches!(&**text, "infinity" | "-infinity") || text.starts_with("0000-00-00") {
            return Ok(value.clone().into_owned());
        }
        let (day, time) = text.split_at_checked(10).ok_or(NO_DATE)?;
        let is_time = time.bytes().all(|it| it.is_ascii_digit() || b" T:.+-Z".contains(&it));
        let day = day.parse::<Date>().ok().filter(|day| is_time && day.year() > 0);
        let (number, stretch) = (day_number(day.ok_or(NO_DATE)?), i64::from(days) + 1);
        let start = number - number % stretch;
        let size = stretch.min(LAST_DAY + 1 - start);
        let place =
            successor(self.key.with(start.to_le_bytes()), (number - start) as u128, size as u128);
        Ok(format!("{}{time}", numbered_day(start + place as i64)).into())
    }

    fn noise(&self, value: &Value<'_>, percent: f64) -> Masked {
        const NO_NUMBER: &str = "it is not a number";
        let (real, decimals) = match value {
            Value::Int(number) => (*number as f64, Some(0)),
            Value::Float(number) => (*number, None),
            Value::Text(text) => (
                text.parse().map_err(|_| NO_NUMBER)?,
                Some(text.split_once('.').map_or(0, |(_, fraction)| fraction.len())),
            ),
            _ => return Err(NO_NUMBER),
        };
        let spell = |noisy: f64| match (&self.column.kind, decimals) {
            _ if !noisy.is_finite() => Value::Float(noisy),
            (Kind::Decimal { scale: Some(scale @ 0..), .. }, _) => {
                format!("{noisy:.*}", *scale as usize).into()
            }
            (Kind::Float { bits: 32 }, _) => Value::Float((noisy as f32).into()),
            (_, None) => Value::Float(noisy),
            _ if matches!(value, Value::Int(_)) => Value::Int(noisy.round() as i64),
            (_, Some(decimals)) => format!("{noisy:.*}", decimals.min(1000)).into(),
        };
        let unit = match (&self.column.kind, decimals) {
            (Kind::Decimal { scale: Some(scale @ 0..), .. }, _) => 0.1f64.powi((*scale).into()),
            (Kind::Float { .. }, _) | (_, None) => 0.0,
            (_, Some(decimals)) => 0.1f64.powi(decimals.min(1000) as i32),
        };
        let draw = self.key.number(real.to_bits(), 2_000_001) as f64 / 1e6 - 1.0;
        // Less than one unit would be rounded away. Zero stays, and nothing else becomes it.
        let least = if real == 0.0 { 0.0 } else { unit / real.abs() };
        let size = (draw * percent / 100.0).abs().max(least);
        let change = if 1.0 - size < least * 0.75 { size } else { size.copysign(draw) };
        let noisy = spell(real * (1.0 + change));
        let fits = |engine| admit(noisy.borrowed(), &self.column.kind, self.column, engine).is_ok();
        // Toward zero there is always room.
        Ok(if self.engine.is_none_or(fits) { noisy } else { spell(real * (1.0 - size)) })
    }
}
