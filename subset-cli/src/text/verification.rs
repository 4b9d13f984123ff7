//! What `verify` found.

use subset_drivers::verification::Verification;

use super::{counted, section};

pub fn verification(found: &Verification) -> String {
    let dangling = found.dangling.iter().map(|entry| {
        let when = entry.reference.when.as_ref().map(|when| format!(" when {when}"));
        let rows = counted(entry.rows, "row");
        format!("{}{}: {rows} with no parent", entry.reference, when.unwrap_or_default())
    });
    let lagging = found.lagging.iter().map(|entry| {
        format!(
            "{}: the next value is {}, but the column has reached {}",
            entry.counter, entry.next, entry.reached
        )
    });
    let unreadable = found.unreadable.iter().map(ToString::to_string);
    let text = section("Dangling references", dangling)
        + &section("Counters that lag their column", lagging)
        + &section(
            "Counters not checked, for lack of the right to read their sequence",
            unreadable,
        )
        + &format!(
            "\nChecked {} and {}{}.\n",
            counted(found.references_checked as u64, "reference"),
            counted(found.counters_checked as u64, "counter"),
            if found.is_sound() { ": no faults" } else { "" },
        );
    text.trim_start().to_owned()
}
