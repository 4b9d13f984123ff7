//! What a copy did.

use subset_drivers::{ReferenceReport, Report};

use super::{Columns, counted, section};

/// Above this many tables, those with no rows are counted instead of listed.
const LISTED_IN_FULL: usize = 50;

const REMARKS_SHOWN: usize = 10;

pub fn report(report: &Report) -> String {
    summary(report, "Copied")
}

pub fn generation(report: &Report) -> String {
    summary(report, "Generated")
}

fn summary(report: &Report, verb: &str) -> String {
    let listed: Vec<_> = report
        .tables
        .iter()
        .filter(|table| report.tables.len() <= LISTED_IN_FULL || table.rows + table.skipped > 0)
        .collect();
    let mut text = Columns::new(&listed)
        .text("table", |table| table.table.to_string())
        .numbers("rows", |table| table.rows)
        .rare_numbers("skipped", |table| table.skipped)
        .rare_numbers("existing", |table| table.existing)
        .rare_numbers("differing", |table| table.differing)
        .text("why", |table| if report.dry_run { table.reason.clone() } else { String::new() })
        .fitted()
        .to_string();
    if let unlisted @ 1.. = (report.tables.len() - listed.len()) as u64 {
        text += &format!("({} with no rows)\n", counted(unlisted, "table"));
    }
    text += &references(&report.references);
    text += &section("Masked", report.masks.iter().map(ToString::to_string));
    text += &section("Not carried over", abridged(&report.left_out));
    text += &section("Worth a look", abridged(&report.advice));

    let size = format!(
        "{} of {}",
        counted(report.rows(), "row"),
        counted(report.tables.len() as u64, "table")
    );
    text + &if report.dry_run {
        format!("\nWould copy {size}. Nothing was written.\n")
    } else {
        format!("\n{verb} {size} in {:.2} s.\n", report.seconds)
    }
}

fn abridged(entries: &[String]) -> impl Iterator<Item = String> {
    let more = entries.len().saturating_sub(REMARKS_SHOWN);
    let rest = (more > 0).then(|| format!("and {more} more, which --json and --report list"));
    entries.iter().take(REMARKS_SHOWN).cloned().chain(rest)
}

/// The references that changed the subset.
fn references(references: &[ReferenceReport]) -> String {
    let counts = |entry: &ReferenceReport| {
        let (brought, kept_out) = (entry.children_brought, entry.children_kept_out);
        [entry.nulled, entry.parents_brought, brought.unwrap_or(0), kept_out.unwrap_or(0)]
    };
    let active: Vec<_> = references.iter().filter(|entry| counts(entry) != [0; 4]).collect();
    if active.is_empty() {
        return String::new();
    }
    let columns = Columns::new(&active)
        .rare_numbers("set to NULL", |entry| counts(entry)[0])
        .rare_numbers("parents brought", |entry| counts(entry)[1])
        .rare_numbers("children brought", |entry| counts(entry)[2])
        .rare_numbers("kept out", |entry| counts(entry)[3])
        .text("by reference", |entry| entry.reference.to_string());
    format!("\n{columns}")
}
