//! A plan, as a SQL file: the statements as they are, and everything else in comments.

use subset_drivers::{RenderedPlan, Role};

pub fn plan(plan: &RenderedPlan) -> String {
    let steps = plan.steps.iter().map(|step| {
        let repeats = if step.repeats { ", repeated until the keys stop changing" } else { "" };
        statement(&format!("{}: keys of {}{repeats}", step.name, step.table), Some(&step.sql))
    });
    let tables = plan.tables.iter().map(|table| {
        let alone = table.self_contained || table.sql.is_none();
        let needs = if alone {
            ""
        } else {
            "\nThis reads keys that are fetched above, so it does not run by itself."
        };
        statement(&format!("{}: {}{needs}", table.table, table.reason), table.sql.as_deref())
    });
    let references = plan.references.iter().filter_map(|entry| {
        let role = match entry.role {
            Role::Decides => "decides which rows belong",
            Role::Narrows => "keeps out rows whose parent is not copied",
            Role::Pulls => "brings its parent rows",
            Role::Nullifies => "becomes NULL where its parent is not copied",
            _ => return None,
        };
        Some(comment(&format!("{} {role}", entry.reference)))
    });
    let order = plan.load_order.iter().zip(1..).map(|(group, number)| {
        let tables: Vec<_> = group.tables.iter().map(ToString::to_string).collect();
        let together = if tables.len() > 1 { ", together" } else { "" };
        comment(&format!("{number}. {}{together}", tables.join(", ")))
    });
    let fills = plan.fills.iter().map(|fill| {
        statement(&format!("{}({})", fill.table, fill.columns.join(", ")), Some(&fill.sql))
    });
    let sections = [
        section("Keys to fetch first", steps, "\n"),
        section("Rows of each table", tables, "\n"),
        section("References that shape the subset", references, ""),
        section(
            "Masked by a copy, though the SQL above returns their real values",
            plan.masks.iter().map(|mask| comment(&mask.to_string())),
            "",
        ),
        section("Load order", order, ""),
        section("Columns inserted as NULL, then filled in", fills, "\n"),
        section("Worth a look", plan.advice.iter().map(|advice| comment(advice)), ""),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn section(
    heading: &str,
    entries: impl Iterator<Item = String>,
    separator: &str,
) -> Option<String> {
    let body = entries.collect::<Vec<_>>().join(separator);
    (!body.is_empty()).then(|| format!("-- == {heading} ==\n\n{body}"))
}

fn statement(remark: &str, sql: Option<&str>) -> String {
    comment(remark) + &sql.map(|sql| format!("{sql};\n")).unwrap_or_default()
}

/// A line break in a name or a predicate must not end the comment.
fn comment(text: &str) -> String {
    text.split(['\n', '\r']).map(|line| format!("-- {line}\n")).collect()
}
