//! The objects in which Node.js drivers, and so DbGate's archives, hold values that are not JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use subset_core::{Column, Kind, Value};

const INTERVAL_UNITS: [&str; 7] =
    ["years", "months", "days", "hours", "minutes", "seconds", "milliseconds"];

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Buffer { data: Vec<u8> },
}

/// The binary data, interval or point that a JSON object stands for in this column, if any.
pub(super) fn value(object: &str, column: &Column) -> Option<Value<'static>> {
    if let Kind::Binary { .. } = column.kind {
        return serde_json::from_str(object).ok().map(|Tagged::Buffer { data }| data.into());
    }
    let numbers: BTreeMap<&str, &RawValue> = serde_json::from_str(object).ok()?;
    if !numbers.values().all(|number| number.get().parse::<f64>().is_ok()) {
        return None;
    }
    match column.type_name.as_deref()? {
        "point" if numbers.keys().eq(&["x", "y"]) => {
            Some(format!("({},{})", numbers["x"], numbers["y"]).into())
        }
        name if name.starts_with("interval")
            && numbers.keys().all(|unit| INTERVAL_UNITS.contains(unit)) =>
        {
            let amount =
                |unit| format!("{} {unit}", numbers.get(unit).map_or("0", |number| number.get()));
            Some(INTERVAL_UNITS.map(amount).join(" ").into())
        }
        _ => None,
    }
}
