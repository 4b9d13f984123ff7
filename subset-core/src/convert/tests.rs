//! Values across engines: what is admitted, in which form, and what is refused.

use Dialect::{MySql, Postgres, SqlServer, Sqlite};

use super::*;

const MONEY: Kind = Kind::Decimal { precision: Some(5), scale: Some(2) };
const NUMERIC: Kind = Kind::Decimal { precision: None, scale: None };
const DOUBLE: Kind = Kind::Float { bits: 64 };
const REAL: Kind = Kind::Float { bits: 32 };
const TIME: Kind = Kind::Time { precision: 3 };
const TIMESTAMP: Kind = Kind::Timestamp { precision: 3 };
const INSTANT: Kind = Kind::Instant { precision: 6 };
const UNSIGNED: Kind = Kind::Integer { bits: 64, unsigned: true };
const UUID: &str = "0190c5e2-7b1a-4c3d-8e9f-a0b1c2d3e4f5";

fn column(kind: Kind) -> Column {
    Column::new("c", kind)
}

fn array() -> Kind {
    Kind::Array { element: Box::new(Kind::TEXT) }
}

#[test]
fn typed_spellings_become_canonical() {
    let cases: Vec<(Value<'_>, Kind, Value<'_>)> = vec![
        (1.into(), Kind::Boolean, true.into()),
        ("FALSE".into(), Kind::Boolean, false.into()),
        (" +42 ".into(), Kind::INTEGER, 42.into()),
        ("4.20e1".into(), Kind::INTEGER, 42.into()),
        (42.0.into(), Kind::INTEGER, 42.into()),
        ("18446744073709551615".into(), UNSIGNED, "18446744073709551615".into()),
        (".5".into(), MONEY, "0.50".into()),
        ("-012.3400".into(), MONEY, "-12.34".into()),
        (4.99.into(), MONEY, "4.99".into()),
        ("1.5e-3".into(), NUMERIC, "0.0015".into()),
        ("12e2".into(), NUMERIC, "1200".into()),
        ("0e5".into(), NUMERIC, "0".into()),
        ("nan".into(), NUMERIC, "NaN".into()),
        ("0.10000000000000001".into(), DOUBLE, 0.1.into()),
        ("-Infinity".into(), DOUBLE, f64::NEG_INFINITY.into()),
        (0.1.into(), REAL, f64::from(0.1f32).into()),
        (7.into(), Kind::TEXT, "7".into()),
        ("äöü".into(), Kind::Text { length: Some(3) }, "äöü".into()),
        (r"\x00ff".into(), Kind::Binary { length: None }, vec![0, 255].into()),
        ("2024-01-31T00:00:00.000Z".into(), Kind::Date, "2024-01-31".into()),
        ("2024/01/31".into(), Kind::Date, "2024-01-31".into()),
        ("20240131".into(), Kind::Date, "2024-01-31".into()),
        ("2024-01-31".into(), TIMESTAMP, "2024-01-31 00:00:00".into()),
        ("2024-01-31t13:05:00,250".into(), TIMESTAMP, "2024-01-31 13:05:00.25".into()),
        ("2024-01-31 13:05:00 UTC".into(), INSTANT, "2024-01-31 13:05:00+00:00".into()),
        ("2024-01-01 01:05 +0230".into(), INSTANT, "2023-12-31 22:35:00+00:00".into()),
        ("0044-03-15 BC".into(), Kind::Date, "0044-03-15 BC".into()),
        ("9:05".into(), TIME, "09:05:00".into()),
        ("24:00:00".into(), TIME, "24:00:00".into()),
        ("{0190C5E27B1A4C3D8E9FA0B1C2D3E4F5}".into(), Kind::Uuid, UUID.into()),
        (r#"[["a\"b",null],[1,"NULL"]]"#.into(), array(), r#"{{"a\"b",NULL},{1,"NULL"}}"#.into()),
    ];
    for (value, kind, expected) in cases {
        assert_eq!(admit(value, &Kind::Any, &column(kind), Postgres), Ok(expected));
    }
}

#[test]
fn canonical_text_stays_borrowed() {
    for (text, kind) in [
        ("-12.50", MONEY),
        ("18446744073709551615", UNSIGNED),
        ("2024-01-31", Kind::Date),
        ("13:05:00.25", TIME),
        ("2024-01-31 13:05:00.25", TIMESTAMP),
        ("2024-01-31 13:05:00+00:00", INSTANT),
        (UUID, Kind::Uuid),
        (r#"{"a": 1.5}"#, Kind::Json),
    ] {
        for engine in [Postgres, MySql, SqlServer] {
            let admitted = admit(text.into(), &kind, &column(kind.clone()), engine);
            assert!(
                matches!(admitted, Ok(Value::Text(Cow::Borrowed(same))) if same == text),
                "{text}"
            );
        }
    }
}

#[test]
fn what_would_change_is_refused() {
    let cases: Vec<(Value<'_>, Column, Dialect, &str)> = vec![
        (Value::Null, column(Kind::TEXT), Sqlite, "NOT NULL"),
        (2.into(), column(Kind::Boolean), Postgres, "not a boolean"),
        ("1,234".into(), column(Kind::INTEGER), Sqlite, "not a number"),
        (1.5.into(), column(Kind::INTEGER), MySql, "fraction"),
        (i64::MAX.into(), column(Kind::INTEGER), Postgres, "range"),
        (f64::NAN.into(), column(Kind::INTEGER), Postgres, "not a number"),
        ("1e199999".into(), column(Kind::BIGINT), Postgres, "too large"),
        ("18446744073709551615".into(), column(UNSIGNED), Sqlite, "range"),
        (24.into(), column(Kind::INTEGER).type_name("year"), MySql, "1901"),
        ("1.005".into(), column(MONEY), Postgres, "after the point"),
        ("1000".into(), column(MONEY), MySql, "before the point"),
        ("NaN".into(), column(NUMERIC), MySql, "NaN"),
        (
            "1234567890.1234567890123".into(),
            column(NUMERIC).type_name("NUMERIC"),
            Sqlite,
            "15 digits",
        ),
        ("007".into(), column(Kind::TEXT).type_name("STRING"), Sqlite, "as a number"),
        (f64::NAN.into(), column(DOUBLE), Sqlite, "NaN"),
        (f64::INFINITY.into(), column(DOUBLE), MySql, "infinity"),
        (9_007_199_254_740_993i64.into(), column(DOUBLE), Postgres, "rounded"),
        ("1e400".into(), column(DOUBLE), Postgres, "rounded"),
        (0.123_456_789_012.into(), column(REAL), Postgres, "32-bit"),
        ("a\0b".into(), column(Kind::TEXT), Postgres, "NUL"),
        ("ab ".into(), column(Kind::Text { length: Some(2) }), Postgres, "3 characters"),
        ("😀".into(), column(Kind::Text { length: Some(1) }), SqlServer, "2 characters"),
        ("AP8=".into(), column(Kind::Binary { length: None }), Postgres, "hex"),
        ("01/02/2024".into(), column(Kind::Date), Sqlite, "valid date"),
        ("2023-02-29".into(), column(Kind::Date), MySql, "valid date"),
        ("2024-01-31 00:00:01".into(), column(Kind::Date), Postgres, "time of day"),
        ("2016-12-31 23:59:60".into(), column(TIMESTAMP), Postgres, "valid date"),
        ("2024-01-31 13:05:00.0001".into(), column(TIMESTAMP), MySql, "decimal"),
        ("2024-01-31 13:05+02:00".into(), column(TIMESTAMP), Postgres, "offset"),
        (1_706_706_300.into(), column(TIMESTAMP), Postgres, "seconds, milliseconds"),
        ("0000-00-00".into(), column(Kind::Date), Postgres, "exists in MySQL"),
        ("infinity".into(), column(INSTANT), MySql, "exists in PostgreSQL"),
        ("1969-12-31".into(), column(INSTANT), MySql, "range"),
        (
            "2024-01-31 13:05:00.001".into(),
            column(TIMESTAMP).type_name("datetime"),
            SqlServer,
            "300th",
        ),
        ("-01:00:00".into(), column(TIME), Postgres, "range"),
        ("13:05:00+02".into(), column(TIME), Postgres, "valid time"),
        ("{".into(), column(Kind::Json), Sqlite, "JSON"),
        (r#"["1e999\"", 0.12345678901234567890123]"#.into(), column(Kind::Json), MySql, "round"),
        ("pg".into(), column(Kind::Enum { labels: vec!["PG".to_owned()] }), MySql, "labels"),
    ];
    for (value, to, engine, expected) in cases {
        let refusal =
            admit(value.clone(), &Kind::Any, &to, engine).expect_err(expected).to_string();
        assert!(refusal.contains(expected), "{value:?}: {refusal}");
    }
}

#[test]
fn sqlite_takes_what_it_can_keep() {
    let cases: Vec<(Value<'_>, Kind, &str, Value<'_>)> = vec![
        ("123456789012345678.00".into(), NUMERIC, "NUMERIC", "123456789012345678".into()),
        ("0.30000000000000004".into(), NUMERIC, "NUMERIC", (0.1 + 0.2).into()),
        ("1234567890.1234567890123".into(), NUMERIC, "TEXT", "1234567890.1234567890123".into()),
        ("0000-00-00 00:00:00".into(), TIMESTAMP, "DATETIME", "0000-00-00 00:00:00".into()),
        ("-838:59:59".into(), TIME, "TIME", "-838:59:59".into()),
        (
            "2024-01-31 13:05:00.1234567-05:00".into(),
            INSTANT,
            "TIMESTAMPTZ",
            "2024-01-31 13:05:00.1234567-05:00".into(),
        ),
        ("longer".into(), Kind::Text { length: Some(1) }, "CHAR(1)", "longer".into()),
    ];
    for (value, kind, declared, expected) in cases {
        assert_eq!(
            admit(value, &kind, &column(kind.clone()).type_name(declared), Sqlite),
            Ok(expected)
        );
    }
}

#[test]
fn an_instant_goes_into_a_plain_timestamp_as_utc() {
    let admitted = admit("2024-01-31 13:05:00+02:00".into(), &INSTANT, &column(TIMESTAMP), MySql);
    assert_eq!(admitted, Ok("2024-01-31 11:05:00".into()));
}

#[test]
fn only_senseless_pairs_are_incompatible() {
    assert!(
        compatible(&Kind::Boolean, &MONEY)
            && compatible(&Kind::TEXT, &Kind::Date)
            && compatible(&array(), &Kind::TEXT)
    );
    assert!(
        !compatible(&Kind::Date, &Kind::INTEGER)
            && !compatible(&Kind::Uuid, &Kind::BIGINT)
            && !compatible(&TIME, &Kind::Date)
    );
}
