//! What a replication did.

use subset_drivers::replication::{MergedTable, ReplicationReport};

use super::{Columns, counted, number, section};

pub fn replication(report: &ReplicationReport) -> String {
    let mut text: String = report.tables.iter().map(changes).collect();
    text += &format!(
        "\n{}",
        Columns::new(&report.tables)
            .text("table", |table| table.table.to_string())
            .numbers("matched", |table| table.counts.matched)
            .numbers("created", |table| table.counts.created)
            .numbers("updated", |table| table.counts.updated)
            .numbers("unchanged", |table| table.counts.unchanged)
            .rare_numbers("skipped", |table| table.counts.skipped)
            .rare_numbers("deleted", |table| table.counts.deleted)
            .text("found by", |table| table.key.join(", "))
    );
    if !report.violations.is_empty() {
        let violations = Columns::new(&report.violations)
            .text("reference with no parent", |entry| entry.reference.to_string())
            .rare_numbers("skipped", |entry| entry.skipped)
            .rare_numbers("set to NULL", |entry| entry.nulled);
        text += &format!("\n{violations}");
    }
    text += &section("Worth a look", &report.advice);

    let total = report.total();
    let (created, updated, deleted) =
        (counted(total.created, "row"), number(total.updated), number(total.deleted));
    text += &if report.dry_run {
        format!(
            "\nWould create {created}, update {updated} and delete {deleted}. Nothing was written.\n"
        )
    } else {
        format!(
            "\nCreated {created}, updated {updated} and deleted {deleted} in {:.2} s.\n",
            report.seconds
        )
    };
    text.trim_start().to_owned()
}

/// The rows that a dry run would write.
fn changes(table: &MergedTable) -> String {
    let shown = table.changes.len() as u64;
    let unshown = table.counts.changed().saturating_sub(shown);
    let more = (shown > 0 && unshown > 0).then(|| format!("and {} more", number(unshown)));
    section(&table.table.to_string(), table.changes.iter().map(ToString::to_string).chain(more))
}
