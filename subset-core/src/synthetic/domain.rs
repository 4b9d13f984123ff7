//! The values that a column may get, in an order, so that rows can be given different ones.

use jiff::civil::{Date, DateTime, Time, date};

use super::{Maker, Values, rules::Rule};
use crate::{
    Column, Dialect, Kind, Mask, Table, Value,
    convert::admit,
    makers::{self, Draws, LAST_DAY, day_number, numbered_day, words},
    mask::guess,
};

const DAY: i64 = 24 * 60;
/// Text of this length has room for a word and the number of any row.
const NUMBERED_LENGTH: usize = 12;

#[derive(Clone, Debug)]
pub(super) enum Domain {
    /// The column is left out of the insert.
    Default,
    Null,
    Listed(Vec<Value<'static>>),
    /// From `low` to `high` steps of the unit, and within `usual` where there is a choice.
    Range {
        unit: Unit,
        low: i64,
        high: i64,
        usual: (i64, i64),
    },
    Words {
        sort: Mask,
        length: usize,
    },
    Bytes {
        length: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unit {
    Number {
        scale: u32,
    },
    Day,
    /// Whole minutes suit every engine's timestamps.
    Minute,
    MinuteOfDay,
}

impl Domain {
    /// By a column's type and name. `None` if its type is not known here.
    pub fn of(table: &Table, column: &Column, engine: Dialect) -> Option<Self> {
        let name = column.name.to_lowercase();
        let type_name = column.type_name.as_deref().unwrap_or_default().to_lowercase();
        let only = |value: Value<'static>| Self::Listed(vec![value]);
        let range = |unit: Unit, usual| {
            let (low, high) = unit.limits();
            Self::Range { unit, low, high, usual }
        };
        Some(match (&column.kind, Unit::of(&column.kind)) {
            (Kind::Integer { .. }, Some(unit)) if name.ends_with("year") || type_name == "year" => {
                range(unit, (1990, 2024))
            }
            (_, Some(unit @ Unit::Number { scale })) => {
                range(unit, (10i64.pow(scale), 100 * 10i64.pow(scale)))
            }
            (_, Some(unit @ Unit::MinuteOfDay)) => range(unit, unit.limits()),
            (_, Some(unit)) => {
                // A later column gets later dates, so that an end follows its start.
                let earlier = table.columns.iter().take_while(|other| other.name != column.name);
                let place = earlier
                    .filter(|it| matches!(Unit::of(&it.kind), Some(Unit::Day | Unit::Minute)));
                let year = 2020 + place.count().min(15) as i16;
                let years = if name.contains("birth") { (1950, 2000) } else { (year, year + 1) };
                let steps = if let Unit::Day = unit { 1 } else { DAY };
                let start = |year| day_number(date(year, 1, 1)) * steps;
                range(unit, (start(years.0), start(years.1) - 1))
            }
            (Kind::Boolean, _) => Self::Listed(vec![false.into(), true.into()]),
            (Kind::Enum { labels }, _) => {
                Self::Listed(labels.iter().map(|label| label.clone().into()).collect())
            }
            (Kind::Json | Kind::Array { .. }, _) => only("{}".into()),
            (Kind::Uuid | Kind::Binary { .. }, _) => Self::Bytes { length: 16 },
            (Kind::Text { .. }, _) if type_name.starts_with("set(") => only("".into()),
            (Kind::Text { .. } | Kind::Any, _) => {
                Self::Words { sort: guess(table, column).unwrap_or(Mask::Text), length: usize::MAX }
            }
            _ if column.nullable => return None,
            _ => only(sample(&type_name, engine)?),
        })
    }

    /// As the spec gives them. The error is the problem with them.
    pub fn given(values: &Values, column: &Column, engine: Dialect) -> Result<Self, String> {
        let fit = |value: &Value<'static>| {
            admit(value.clone(), &Kind::Any, column, engine).map_err(|misfit| misfit.to_string())
        };
        let words = |sort| match column.kind {
            Kind::Text { .. } | Kind::Any => Ok(Self::Words { sort, length: usize::MAX }),
            _ => Err("the column does not hold text".to_owned()),
        };
        match values {
            Values::OneOf(values) => {
                let mut seen = std::collections::HashSet::new();
                let mut values = values.iter().map(fit).collect::<Result<Vec<_>, _>>()?;
                values.retain(|value| seen.insert(value.to_string()));
                Ok(Self::Listed(values))
            }
            Values::Between { min, max } => {
                fit(min).and(fit(max))?;
                let unit = Unit::of(&column.kind).unwrap_or(Unit::Number { scale: 0 });
                let ends = unit.measure(min).zip(unit.measure(max));
                let (min, max) = ends.ok_or("`min` and `max` take numbers, dates or times")?;
                let (low, high) = (min.ceil() as i64, max.floor() as i64);
                Ok(Self::Range { unit, low, high, usual: (low, high) })
            }
            Values::Made(Maker::Null) => fit(&Value::Null).map(|_| Self::Null),
            Values::Made(Maker::Default) => Ok(Self::Default),
            Values::Made(Maker::Email) => words(Mask::Email),
            Values::Made(Maker::Name) => words(Mask::Name),
            Values::Made(Maker::FirstName) => words(Mask::FirstName),
            Values::Made(Maker::LastName) => words(Mask::LastName),
            Values::Made(Maker::Phone) => words(Mask::Phone),
            Values::Made(Maker::Address) => words(Mask::Address),
            Values::Made(Maker::City) => words(Mask::City),
            Values::Made(Maker::Text) => words(Mask::Text),
        }
    }

    /// Keeps to so many characters or bytes.
    pub fn shorten(&mut self, most: u32) {
        if let Self::Words { length, .. } | Self::Bytes { length } = self {
            *length = (*length).min(most as usize);
        }
    }

    pub fn obey(&mut self, rule: &Rule, column: &Column, engine: Dialect) {
        match (&mut *self, rule) {
            (_, Rule::OneOf(values)) => {
                let allowed = Self::given(&Values::OneOf(values.clone()), column, engine);
                match (&mut *self, allowed) {
                    (Self::Listed(own), Ok(Self::Listed(allowed))) => {
                        own.retain(|value| allowed.contains(value));
                    }
                    (_, Ok(allowed)) => *self = allowed,
                    _ => {}
                }
            }
            (Self::Range { unit, low, .. }, Rule::Above(bound, strict)) => {
                let least = |at: f64| if *strict { at.floor() + 1.0 } else { at.ceil() } as i64;
                *low = unit.measure(bound).map_or(*low, least).max(*low);
            }
            (Self::Range { unit, high, .. }, Rule::Below(bound, strict)) => {
                let most = |at: f64| if *strict { at.ceil() - 1.0 } else { at.floor() } as i64;
                *high = unit.measure(bound).map_or(*high, most).min(*high);
            }
            _ => {}
        }
        if let Self::Range { low, high, usual, .. } = self {
            let width = usual.1 - usual.0;
            *usual = match () {
                () if *low > usual.1 => (*low, low.saturating_add(width).min(*high)),
                () if *high < usual.0 => (high.saturating_sub(width).max(*low), *high),
                () => (usual.0.max(*low), usual.1.min(*high)),
            };
        }
    }

    /// How many different values [`nth`](Self::nth) gives.
    pub fn size(&self) -> u64 {
        match *self {
            Self::Default | Self::Null => 1,
            Self::Listed(ref values) => values.len() as u64,
            Self::Range { low, high, .. } if low > high => 0,
            Self::Range { high, usual, .. } => high.abs_diff(usual.0).saturating_add(1),
            Self::Words { length: NUMBERED_LENGTH.., .. } => 10u64.pow(10),
            Self::Words { length, .. } => 26u64.pow(length as u32),
            Self::Bytes { length } => 256u64.saturating_pow(length as u32),
        }
    }

    /// A value that no other `index` gives, under any collation.
    pub fn nth(&self, index: u64, draws: &mut Draws) -> Value<'_> {
        match *self {
            Self::Default | Self::Null => Value::Null,
            Self::Listed(ref values) => values[index as usize].borrowed(),
            Self::Range { unit, usual, .. } => unit.spell(usual.0.saturating_add_unsigned(index)),
            Self::Words { ref sort, length: length @ NUMBERED_LENGTH.. } => {
                text(sort, length, draws, Some(index + 1)).into()
            }
            Self::Words { length, .. } => {
                let letter = |place| char::from(b'a' + (index / 26u64.pow(place) % 26) as u8);
                (0..length as u32).rev().map(letter).collect::<String>().into()
            }
            Self::Bytes { length } => {
                // The last seven bytes of a UUID hold no mark of its version.
                let (mut bytes, counted) = (makers::bytes(draws, length), length.min(7));
                bytes[length - counted..].copy_from_slice(&index.to_be_bytes()[8 - counted..]);
                bytes.into()
            }
        }
    }

    pub fn any(&self, draws: &mut Draws) -> Value<'_> {
        match *self {
            Self::Range { usual, .. } => {
                self.nth(draws.below(usual.1.abs_diff(usual.0).saturating_add(1)), draws)
            }
            Self::Words { ref sort, length } => text(sort, length, draws, None).into(),
            Self::Bytes { length } => makers::bytes(draws, length).into(),
            _ => self.nth(draws.below(self.size()), draws),
        }
    }
}

/// Words, then any number, and then an email address's domain if there is room for it.
fn text(sort: &Mask, length: usize, draws: &mut Draws, number: Option<u64>) -> String {
    let domain = words::mail_domain(length.saturating_sub(NUMBERED_LENGTH));
    let ending = match (number, domain.filter(|_| *sort == Mask::Email)) {
        (Some(number), Some(domain)) => format!(".{number}{domain}"),
        (None, Some(domain)) => format!(".{}{domain}", draws.below(10_000)),
        (Some(number), None) => format!(" {number}"),
        (None, None) => String::new(),
    };
    let filler = draws.below(24) as usize;
    let mut text = words::make(sort, draws, filler);
    words::cut(&mut text, length.saturating_sub(ending.len()));
    text + &ending
}

/// One valid value of a type that only one engine has, for a column that cannot be NULL.
fn sample(type_name: &str, engine: Dialect) -> Option<Value<'static>> {
    /// MySQL's form of the point (0, 0): a reference system of 0, and then well-known binary.
    const ORIGIN: [u8; 25] = {
        let mut bytes = [0; 25];
        (bytes[4], bytes[5]) = (1, 1);
        bytes
    };
    Some(match type_name.split([' ', '(']).next()? {
        "tsvector" => "'text'".into(),
        "inet" | "cidr" => "192.0.2.1/32".into(),
        "macaddr" => "00:00:5e:00:53:01".into(),
        "interval" => "1 day".into(),
        "money" => "1".into(),
        "xml" => "<text/>".into(),
        "geometry" | "point" if engine == Dialect::MySql => ORIGIN[..].into(),
        _ => return None,
    })
}

impl Unit {
    fn of(kind: &Kind) -> Option<Self> {
        Some(match *kind {
            Kind::Integer { .. } => Self::Number { scale: 0 },
            Kind::Decimal { scale: Some(scale), .. } => {
                Self::Number { scale: scale.clamp(0, 6) as u32 }
            }
            Kind::Decimal { .. } | Kind::Float { .. } => Self::Number { scale: 2 },
            Kind::Date => Self::Day,
            Kind::Timestamp { .. } | Kind::Instant { .. } => Self::Minute,
            Kind::Time { .. } => Self::MinuteOfDay,
            _ => return None,
        })
    }

    fn limits(self) -> (i64, i64) {
        match self {
            // A float counts exactly this far.
            Self::Number { .. } => (-1 << 53, 1 << 53),
            Self::Day => (0, LAST_DAY),
            Self::Minute => (0, LAST_DAY * DAY),
            Self::MinuteOfDay => (0, DAY - 1),
        }
    }

    /// A value in steps of this unit.
    fn measure(self, value: &Value<'_>) -> Option<f64> {
        let minutes = |time: Time| time.duration_since(Time::MIN).as_secs_f64() / 60.0;
        let text = value.to_string();
        match self {
            Self::Number { scale } => {
                let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
                format!("{number}e{scale}").parse().ok()
            }
            Self::Day => text.parse::<Date>().ok().map(|day| day_number(day) as f64),
            Self::Minute => {
                let in_utc = Column::new("", Kind::Timestamp { precision: 9 });
                let from = Kind::Instant { precision: 9 };
                let moment = admit(text.into(), &from, &in_utc, Dialect::Postgres).ok()?;
                let moment: DateTime = moment.to_string().parse().ok()?;
                Some((day_number(moment.date()) * DAY) as f64 + minutes(moment.time()))
            }
            Self::MinuteOfDay => text.parse().ok().map(minutes),
        }
    }

    fn spell(self, steps: i64) -> Value<'static> {
        let clock = || format!("{:02}:{:02}:00", steps % DAY / 60, steps % 60);
        match self {
            Self::Number { scale: 0 } => Value::Int(steps),
            Self::Number { scale } => {
                let (sign, one) = (if steps < 0 { "-" } else { "" }, 10u64.pow(scale));
                let (whole, fraction) = (steps.unsigned_abs() / one, steps.unsigned_abs() % one);
                format!("{sign}{whole}.{fraction:0width$}", width = scale as usize).into()
            }
            Self::Day => numbered_day(steps).to_string().into(),
            Self::Minute => format!("{} {}", numbered_day(steps / DAY), clock()).into(),
            Self::MinuteOfDay => clock().into(),
        }
    }
}
