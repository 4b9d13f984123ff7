//! The HTML report: one page with no script, which fetches nothing.
//!
//! maud escapes every name, predicate and message, so each stays text.

use std::{cmp::Reverse, collections::HashMap};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use num_format::{Locale, ToFormattedString};
use subset_core::Choice;
use subset_executor::{ReferenceReport, Report, TableReport};

use super::{Shade, drawing, edge_label};

/// The ways of choosing a table's rows, in the order in which the page lists them.
pub(super) const CHOICES: [Choice; 5] =
    [Choice::Filtered, Choice::Narrowed, Choice::Needed, Choice::Whole, Choice::Empty];

/// A group of more tables than this starts folded.
const LISTED_IN_FULL: usize = 40;

/// Above this many entries, a list of remarks is folded after the first few.
const REMARKS_SHOWN: usize = 3;

/// A page for a run or a dry run, under `title`: the graph with counts, and each table's reason,
/// references, time and SQL. For the SQL and all counts, run with
/// [`CopyOptions::explain`](crate::CopyOptions::explain).
pub fn html(report: &Report, title: &str) -> String {
    let page = Page::new(report);
    let heading = if report.dry_run { "Subset: dry run" } else { "Subset" };
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (heading) " – " (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header { h1 { (heading) } p.route { (title) } }
                (page.totals())
                (drawing::section(&page))
                div #advice { (remarks("Worth a look", &report.advice)) }
                (remarks("Not carried over", &report.left_out))
                (page.tables())
            }
        }
    };
    markup.into_string()
}

/// A reference between two tables of the report, by their positions.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub(super) child: usize,
    pub(super) parent: usize,
    pub(super) report: &'a ReferenceReport,
}

pub(super) struct Page<'a> {
    pub(super) report: &'a Report,
    /// For each table, the references of which it is the child, the parent or both.
    pub(super) links: Vec<Vec<Link<'a>>>,
    /// Whether schemas must be shown to tell where a table is.
    pub(super) several_schemas: bool,
    most_rows: u64,
}

impl<'a> Page<'a> {
    fn new(report: &'a Report) -> Self {
        let tables = &report.tables;
        let positions: HashMap<_, _> = tables.iter().map(|entry| &entry.table).zip(0..).collect();
        let mut links = vec![Vec::new(); tables.len()];
        for report in &report.references {
            let ends =
                (positions.get(&report.reference.child), positions.get(&report.reference.parent));
            let (Some(&child), Some(&parent)) = ends else { continue };
            links[child].push(Link { child, parent, report });
            if parent != child {
                links[parent].push(Link { child, parent, report });
            }
        }
        let several_schemas =
            tables.windows(2).any(|pair| pair[0].table.schema != pair[1].table.schema);
        let most_rows = tables.iter().map(|table| table.rows).max().unwrap_or(0);
        Self { report, links, several_schemas, most_rows }
    }

    fn totals(&self) -> Markup {
        let Report { tables, references, .. } = self.report;
        let sum = |count: fn(&TableReport) -> u64| tables.iter().map(count).sum::<u64>();
        let unusual = [
            (references.iter().map(|entry| entry.nulled).sum(), "references set to NULL"),
            (sum(|table| table.skipped), "rows skipped"),
            (sum(|table| table.existing), "rows there already"),
            (sum(|table| table.differing), "of those differed"),
        ];
        html! {
            ul.totals {
                li { b { (number(self.report.rows())) } @if self.report.dry_run { "rows would be copied" } @else { "rows copied" } }
                li { b { (number(sum(|table| table.rows.min(1)))) " of " (number(tables.len() as u64)) } "tables have rows" }
                @for (count, label) in unusual {
                    @if count > 0 { li.unusual { b { (number(count)) } (label) } }
                }
                li { b { (duration(self.report.seconds)) } "in all" }
                @if let count @ 1.. = self.report.advice.len() as u64 {
                    li { b { (counted(count, "thing")) } a href="#advice" { "worth a look" } }
                }
            }
        }
    }

    fn tables(&self) -> Markup {
        html! {
            section {
                h2 { "Tables" }
                p.hint { "The largest of each group come first. Open a table for its references and SQL." }
                div.line.headings {
                    span { "table" } span.number { "rows" } span {}
                    span.number { @if !self.report.dry_run { "time" } } span { "why" }
                }
                @for choice in CHOICES { (self.group(choice)) }
            }
        }
    }

    fn group(&self, choice: Choice) -> Markup {
        let tables = &self.report.tables;
        let mut members: Vec<_> =
            (0..tables.len()).filter(|&position| tables[position].choice == choice).collect();
        members.sort_by_key(|&position| Reverse(tables[position].rows));
        let rows = members.iter().map(|&position| tables[position].rows).sum();
        html! {
            @if !members.is_empty() {
                details.group open[members.len() <= LISTED_IN_FULL] {
                    summary { b { (Shade::of(choice).meaning) } ": " (counted(members.len() as u64, "table")) ", " (counted(rows, "row")) }
                    @for position in members { (self.table(position)) }
                }
            }
        }
    }

    fn table(&self, position: usize) -> Markup {
        let table = &self.report.tables[position];
        let share = (table.rows as f64 / self.most_rows.max(1) as f64 * 100.0).ceil();
        let links = self.links[position].iter();
        let parents = links
            .clone()
            .filter(|link| link.child == position)
            .map(|link| (link.parent, link.report));
        let children =
            links.filter(|link| link.child != position).map(|link| (link.child, link.report));
        let unusual = [
            (table.skipped, "skipped"),
            (table.existing, "there already"),
            (table.differing, "differed"),
        ];
        html! {
            details.table.(Shade::of(table.choice).class) {
                summary.line {
                    span.name { (self.name(position)) }
                    span.number { (number(table.rows)) }
                    span.bar { i style={ "width:" (share) "%" } {} }
                    span.number.time { @if !self.report.dry_run { (duration(table.seconds)) } }
                    span.why { (table.reason) }
                }
                // A link to an element inside a closed `details` opens it.
                div.body id={ "table-" (position) } {
                    p { (table.reason) }
                    @if let Some(rows) = table.estimated_source_rows { p.hint { "The source has about " (counted(rows, "row")) "." } }
                    @for (count, label) in unusual {
                        @if count > 0 { p.unusual { (counted(count, "row")) " " (label) } }
                    }
                    (self.neighbours("Refers to", parents.collect()))
                    @if let Some(sql) = &table.sql { pre { (sql) } }
                    (self.neighbours("Referred to by", children.collect()))
                }
            }
        }
    }

    fn neighbours(&self, heading: &str, mut neighbours: Vec<(usize, &ReferenceReport)>) -> Markup {
        let tables = &self.report.tables;
        neighbours.sort_by_key(|&(other, _)| Reverse(tables[other].rows));
        html! {
            @if !neighbours.is_empty() {
                div.neighbours { table {
                    thead { tr { th { (heading) " (" (neighbours.len()) ")" } th.number { "rows" } th { "by" } th { "effect" } } }
                    @for (other, report) in neighbours {
                        tr.(Shade::of(tables[other].choice).class) {
                            td.name { a href={ "#table-" (other) } { (self.name(other)) } }
                            td.number { (number(tables[other].rows)) }
                            td.columns { (edge_label(&report.reference)) }
                            td { (effects(report).join(", ")) }
                        }
                    }
                } }
            }
        }
    }

    fn name(&self, position: usize) -> Markup {
        let table = &self.report.tables[position].table;
        html! {
            @if let Some(schema) = table.schema.as_ref().filter(|_| self.several_schemas) { small { (schema) "." } }
            (table.name)
        }
    }
}

fn remarks(heading: &str, entries: &[String]) -> Markup {
    let (shown, folded) = entries.split_at(entries.len().min(REMARKS_SHOWN));
    let list = |entries: &[String]| html! { ul { @for entry in entries { li { (entry) } } } };
    html! {
        @if !entries.is_empty() {
            section.remarks {
                h2 { (heading) }
                (list(shown))
                @if !folded.is_empty() { details { summary { (number(folded.len() as u64)) " more" } (list(folded)) } }
            }
        }
    }
}

/// What the reference did to the subset, a phrase for each thing.
pub(super) fn effects(report: &ReferenceReport) -> Vec<String> {
    let counts = [
        (report.children_brought.unwrap_or(0), "brought", "child row"),
        (report.parents_brought, "brought", "parent row"),
        (report.children_kept_out.unwrap_or(0), "kept out", "child row"),
        (report.nulled, "became NULL in", "row"),
    ];
    let phrases = counts.into_iter().filter(|(count, ..)| *count > 0);
    phrases.map(|(count, verb, noun)| format!("{verb} {}", counted(count, noun))).collect()
}

pub(super) fn number(count: u64) -> String {
    count.to_formatted_string(&Locale::en)
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.1} s") }
}
