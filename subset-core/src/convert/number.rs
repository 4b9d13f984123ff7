//! Booleans, integers, decimals and floats. Decimals are compared digit by digit, never as floats.

use std::borrow::Cow;

use super::{Admitted, Misfit, has_type, misfit};
use crate::{Column, Dialect, Kind, Value};

const NOT_A_NUMBER: &str =
    "the value is not a number such as -1234.5, with no thousands separator or unit";

/// Every decimal of this many digits returns unchanged from a 64-bit float.
const FLOAT_DIGITS: usize = 15;

/// No engine stores a number with more digits, so a larger exponent is refused and not written out.
const LARGEST_EXPONENT: u32 = 200_000;

/// A decimal number as written, taken apart.
struct Digits<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i64,
}

impl<'a> Digits<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let leading_digits =
            |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let text = text.trim_ascii();
        let (whole, rest) = leading_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
        let exponent: i32 =
            if rest.is_empty() { 0 } else { rest.strip_prefix(['e', 'E'])?.parse().ok()? };
        (whole.len() + fraction.len() > 0 && exponent.unsigned_abs() <= LARGEST_EXPONENT).then(
            || Self { negative: text.starts_with('-'), whole, fraction, exponent: exponent.into() },
        )
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes())
    }

    /// The digits from the first to the last that is not zero.
    fn significant(&self) -> impl Iterator<Item = u8> {
        self.all().skip_while(|&digit| digit == b'0').take(self.extent().0)
    }

    /// How many digits are significant, and the place of the point counted from the first of them.
    fn extent(&self) -> (usize, i64) {
        let total = self.whole.len() + self.fraction.len();
        let leading = self.all().take_while(|&digit| digit == b'0').count();
        if leading == total {
            return (0, 0);
        }
        let trailing = self.all().rev().take_while(|&digit| digit == b'0').count();
        (total - leading - trailing, self.whole.len() as i64 - leading as i64 + self.exponent)
    }

    fn same_as(&self, text: &str) -> bool {
        Digits::parse(text).is_some_and(|other| {
            self.extent() == other.extent() && self.significant().eq(other.significant())
        })
    }

    /// Whether `text`, which this was parsed from, has no padding, plus sign or exponent.
    fn is_plain(&self, text: &str) -> bool {
        let point = usize::from(!self.fraction.is_empty());
        text.len() == usize::from(self.negative) + self.whole.len() + point + self.fraction.len()
            && (self.whole.len() == 1 || self.whole.starts_with(|digit| digit != '0'))
    }

    /// The number with no exponent and with `scale` digits after the point.
    fn write(&self, scale: usize) -> String {
        let (count, point) = self.extent();
        let digits: Vec<u8> = self.significant().collect();
        let digit = |place: i64| {
            char::from(
                *usize::try_from(place).ok().and_then(|place| digits.get(place)).unwrap_or(&b'0'),
            )
        };
        let mut text = String::from(if self.negative && count > 0 { "-" } else { "" });
        text.extend(((point - 1).min(0)..point).map(digit));
        if scale > 0 {
            text.push('.');
            text.extend((point..point + scale as i64).map(digit));
        }
        text
    }

    fn to_integer(&self) -> Result<i128, Misfit> {
        let (count, point) = self.extent();
        if count as i64 > point {
            return misfit("the number has a fraction, and the column holds integers");
        }
        self.write(0).parse().or_else(|_| misfit("the number is too large for an integer column"))
    }

    /// Whether `float` gives this number back when it is printed to as many digits.
    fn survives_as(&self, float: f64) -> bool {
        match self.extent().0 {
            0 => true,
            count if count <= FLOAT_DIGITS && float.is_normal() => true,
            count => {
                self.same_as(&format!("{float:e}"))
                    || self.same_as(&format!("{float:.*e}", (count - 1).min(800)))
            }
        }
    }
}

/// Whether a 64-bit float keeps the number that `text` spells.
pub(super) fn fits_a_float(text: &str) -> bool {
    Digits::parse(text)
        .zip(text.parse().ok())
        .is_some_and(|(digits, float)| digits.survives_as(float))
}

/// The shortest digits that identify a float of the source's width.
pub(super) fn float_text(number: f64, from: &Kind) -> String {
    match from {
        _ if !number.is_finite() => Value::Float(number).to_string(),
        Kind::Float { bits: 32 } if f64::from(number as f32) == number => {
            (number as f32).to_string()
        }
        _ => number.to_string(),
    }
}

pub(super) fn boolean<'a>(value: Value<'a>, from: &Kind, engine: Dialect) -> Admitted<'a> {
    let among = |text: &str, words: [&str; 6]| {
        words.iter().any(|word| word.eq_ignore_ascii_case(text.trim_ascii()))
    };
    match value {
        Value::Bool(_) => Ok(value),
        Value::Int(0) | Value::Float(0.0) => Ok(false.into()),
        Value::Int(1) | Value::Float(1.0) => Ok(true.into()),
        // These engines' booleans are integers, and real data has other numbers in them.
        Value::Int(_)
            if *from == Kind::Boolean && matches!(engine, Dialect::MySql | Dialect::Sqlite) =>
        {
            Ok(value)
        }
        Value::Text(text) if among(&text, ["true", "t", "yes", "y", "1", "1.0"]) => Ok(true.into()),
        Value::Text(text) if among(&text, ["false", "f", "no", "n", "0", "0.0"]) => {
            Ok(false.into())
        }
        Value::Bytes(bytes) if matches!(*bytes, [0 | 1]) => Ok((bytes[0] == 1).into()),
        _ => misfit("the value is not a boolean: true, false, 1 or 0"),
    }
}

pub(super) fn integer<'a>(
    value: Value<'a>,
    bits: u8,
    unsigned: bool,
    to: &Column,
    engine: Dialect,
) -> Admitted<'a> {
    let parse = |text: &str| match (text.parse::<i128>(), Digits::parse(text)) {
        (Ok(number), _) => Ok(number),
        (_, Some(digits)) => digits.to_integer(),
        _ => misfit(NOT_A_NUMBER),
    };
    let number = match &value {
        Value::Int(number) => i128::from(*number),
        Value::Bool(flag) => i128::from(*flag),
        Value::Float(number) if number.fract() == 0.0 => *number as i128,
        Value::Float(number) => parse(&number.to_string())?,
        Value::Text(text) => parse(text)?,
        Value::Null | Value::Bytes(_) => return misfit(NOT_A_NUMBER),
    };
    let (bits, unsigned) =
        if engine == Dialect::Sqlite { (64, false) } else { (bits.clamp(1, 64), unsigned) };
    let (least, most) = match unsigned {
        // MySQL reads 24 as the year 2024.
        _ if engine == Dialect::MySql && number != 0 && has_type(to, "year") => (1901, 2155),
        true => (0, (1i128 << bits) - 1),
        false => (-(1i128 << (bits - 1)), (1i128 << (bits - 1)) - 1),
    };
    if !(least..=most).contains(&number) {
        return misfit(format!("the number is outside the column's range, {least} to {most}"));
    }
    Ok(match (i64::try_from(number), value) {
        (Ok(small), _) => Value::Int(small),
        (_, Value::Text(text)) if text == itoa::Buffer::new().format(number) => Value::Text(text),
        _ => number.to_string().into(),
    })
}

pub(super) fn decimal<'a>(
    value: Value<'a>,
    from: &Kind,
    precision: Option<u16>,
    scale: Option<i16>,
    to: &Column,
    engine: Dialect,
) -> Admitted<'a> {
    let text: Cow<'a, str> = match value {
        // SQLite has no decimals: it holds these as they are.
        Value::Int(_) | Value::Float(_) if engine == Dialect::Sqlite => return Ok(value),
        Value::Text(text) => text,
        Value::Int(number) => number.to_string().into(),
        Value::Bool(flag) => if flag { "1" } else { "0" }.into(),
        Value::Float(number) => float_text(number, from).into(),
        Value::Null | Value::Bytes(_) => return misfit(NOT_A_NUMBER),
    };
    let Some(digits) = Digits::parse(&text) else {
        return match non_finite(&text) {
            Some(number) if engine == Dialect::Postgres => Ok(float_text(number, from).into()),
            Some(_) => misfit(format!("{engine} has no NaN or infinity among its decimals")),
            None => misfit(NOT_A_NUMBER),
        };
    };
    let (count, point) = digits.extent();
    // SQLite's own reading of a 16th and 17th digit is not exact, so it is given the float.
    if engine == Dialect::Sqlite
        && count > FLOAT_DIGITS
        && count as i64 > point
        && has_numeric_affinity(to)
        && let Some(float) =
            text.parse::<f64>().ok().filter(|float| digits.same_as(&format!("{float:e}")))
    {
        return Ok(Value::Float(float));
    }
    let needed_scale = count as i64 - point;
    let scale = scale.map(i64::from).or(precision.map(|_| 0)).filter(|_| engine != Dialect::Sqlite);
    if let Some(scale) = scale.filter(|_| count > 0) {
        if needed_scale > scale {
            return misfit(format!("the number has more than {scale} digit(s) after the point"));
        }
        let whole = precision.map_or(i64::MAX, |precision| i64::from(precision) - scale);
        if point > whole {
            return misfit(format!("the number has more than {whole} digit(s) before the point"));
        }
    }
    let scale = match scale {
        Some(scale) => scale,
        // With a point, even a whole number would pass through a float.
        None if engine == Dialect::Sqlite && point > FLOAT_DIGITS as i64 => needed_scale,
        None => digits.fraction.len() as i64 - digits.exponent,
    }
    .max(0) as usize;
    if digits.is_plain(&text) && digits.fraction.len() == scale {
        return Ok(Value::Text(text));
    }
    Ok(digits.write(scale).into())
}

fn non_finite(text: &str) -> Option<f64> {
    let spelled_out = !text.contains(|character: char| character.is_ascii_digit());
    text.trim_ascii().parse().ok().filter(|_| spelled_out)
}

pub(super) fn float(value: Value<'_>, bits: u8, engine: Dialect) -> Admitted<'static> {
    const ROUNDED: &str = "the number would be rounded in a floating-point column";
    let number = match value {
        Value::Float(number) => number,
        Value::Bool(flag) => u8::from(flag).into(),
        Value::Int(number) if number as f64 as i128 == i128::from(number) => number as f64,
        Value::Int(_) => return misfit(ROUNDED),
        Value::Text(text) => match (Digits::parse(&text), text.trim_ascii().parse()) {
            (Some(digits), Ok(number)) if digits.survives_as(number) => number,
            (Some(_), _) => return misfit(ROUNDED),
            (None, _) => non_finite(&text).map_or(misfit(NOT_A_NUMBER), Ok)?,
        },
        Value::Null | Value::Bytes(_) => return misfit(NOT_A_NUMBER),
    };
    if !number.is_finite() && matches!(engine, Dialect::MySql | Dialect::SqlServer) {
        return misfit(format!("{engine} cannot store NaN or infinity"));
    }
    let narrow = number as f32;
    if bits > 32 || engine == Dialect::Sqlite || number.is_nan() || f64::from(narrow) == number {
        return Ok(Value::Float(number));
    }
    // 0.1 is exact in neither width, and reads back as 0.1 from both.
    if narrow.to_string().parse() == Ok(number) {
        return Ok(Value::Float(narrow.into()));
    }
    misfit("the number would be rounded in a 32-bit floating-point column")
}

/// Refuses what SQLite would change on its way into the column: <https://sqlite.org/datatype3.html>.
pub(super) fn check_sqlite(value: &Value<'_>, to: &Column) -> Result<(), Misfit> {
    let text = match value {
        Value::Float(number) if number.is_nan() => return misfit("SQLite would store NaN as NULL"),
        Value::Text(text) => text,
        _ => return Ok(()),
    };
    let Some(digits) = Digits::parse(text) else { return Ok(()) };
    let (count, point) = digits.extent();
    let keeps_its_value =
        (count <= FLOAT_DIGITS && point.abs() < 300) || text.parse::<i64>().is_ok();
    let unharmed = match to.kind {
        Kind::Decimal { .. } | Kind::Json | Kind::Any => keeps_its_value,
        _ => text.parse::<i64>().is_ok_and(|number| itoa::Buffer::new().format(number) == text),
    };
    if unharmed || !has_numeric_affinity(to) {
        return Ok(());
    }
    misfit("SQLite would store the value as a number of at most 15 digits; declare the column TEXT")
}

fn has_numeric_affinity(column: &Column) -> bool {
    let Some(declared) = &column.type_name else {
        return column.kind.is_exact_number();
    };
    let mentions = |word: &str| {
        declared
            .as_bytes()
            .windows(word.len())
            .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    let untyped = declared.is_empty() || declared.eq_ignore_ascii_case("any");
    mentions("int") || !(untyped || ["char", "clob", "text", "blob"].into_iter().any(mentions))
}
