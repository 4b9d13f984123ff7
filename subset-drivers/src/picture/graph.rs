//! A plan's reference graph as Mermaid or DOT.
//!
//! Nodes are numbered, so a name is only ever a quoted label.

use std::collections::{BTreeMap, HashMap};

use subset_core::{Choice, RenderedPlan, RenderedTable, Role};

use super::{Shade, edge_label};

/// The most characters in a line of a label. A line that is longer is cut short.
const LINE_LENGTH: usize = 100;

/// The plan as a Mermaid flowchart. Arrows run from child to parent, and are solid where they
/// choose the child's rows.
pub fn mermaid(plan: &RenderedPlan) -> String {
    let mut text = "flowchart BT\n".to_owned();
    let mut fills = BTreeMap::new();
    for (position, table) in plan.tables.iter().enumerate() {
        let Shade { class, fill, .. } = Shade::of(table.choice);
        let label = node_lines(table).map(|line| mermaid_text(&line)).join("<br>");
        text += &format!("  t{position}[\"{label}\"]:::{class}\n");
        fills.insert(class, fill);
    }
    for Edge { child, parent, label, solid } in edges(plan) {
        let arrow = if solid { "-->" } else { "-.->" };
        text += &format!("  t{child} {arrow}|\"{}\"| t{parent}\n", mermaid_text(&label));
    }
    for (class, fill) in fills {
        text += &format!("  classDef {class} fill:{fill},stroke:#8791a1,color:#1b2029\n");
    }
    text
}

/// The plan in Graphviz's DOT language, drawn as [`mermaid`] draws it.
pub fn dot(plan: &RenderedPlan) -> String {
    let mut text = "digraph subset {\n  rankdir=BT\n  \
         node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=12]\n  \
         edge [color=\"#5d6675\", fontname=Helvetica, fontsize=10]\n"
        .to_owned();
    for (position, table) in plan.tables.iter().enumerate() {
        let label = node_lines(table).map(|line| dot_text(&line)).join("\\n");
        text += &format!(
            "  t{position} [label=\"{label}\", fillcolor=\"{}\"]\n",
            Shade::of(table.choice).fill
        );
    }
    for Edge { child, parent, label, solid } in edges(plan) {
        let style = if solid { "solid" } else { "dashed" };
        text +=
            &format!("  t{child} -> t{parent} [label=\"{}\", style={style}]\n", dot_text(&label));
    }
    text + "}\n"
}

struct Edge {
    child: usize,
    parent: usize,
    label: String,
    solid: bool,
}

fn edges(plan: &RenderedPlan) -> impl Iterator<Item = Edge> {
    let positions: HashMap<_, _> = plan.tables.iter().map(|entry| &entry.table).zip(0..).collect();
    plan.references.iter().filter_map(move |entry| {
        Some(Edge {
            child: *positions.get(&entry.reference.child)?,
            parent: *positions.get(&entry.reference.parent)?,
            label: one_line(&edge_label(&entry.reference)),
            solid: matches!(entry.role, Role::Decides | Role::Narrows),
        })
    })
}

fn node_lines(table: &RenderedTable) -> [String; 2] {
    let schema = table.table.schema.as_ref().map(|schema| format!("{schema}."));
    let name = schema.unwrap_or_default() + &table.table.name;
    // A filtered table's reason starts with its filter.
    let how = if table.choice == Choice::Filtered {
        &table.reason
    } else {
        Shade::of(table.choice).meaning
    };
    [one_line(&name), one_line(how)]
}

fn one_line(text: &str) -> String {
    let mut characters =
        text.chars().map(|character| if character.is_control() { ' ' } else { character });
    let line: String = characters.by_ref().take(LINE_LENGTH).collect();
    if characters.next().is_some() { line + "…" } else { line }
}

/// Mermaid reads a label as Markdown and HTML, and looks in it for icons, formulas and even its own
/// `direction` statement. So all but plain words becomes entity codes.
fn mermaid_text(text: &str) -> String {
    let escape = |(position, character): (usize, char)| {
        let (before, after) = (&text[..position], &text[position + character.len_utf8()..]);
        let within_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let plain = match character {
            '_' => within_word,
            '.' => within_word && !before.to_lowercase().ends_with("www"),
            ' ' => !before.ends_with("direction"),
            _ => character == ',' || character.is_alphanumeric(),
        };
        match character {
            _ if plain => character.to_string(),
            // Formulas and icons are found after the codes are read, so a word joiner parts their marks.
            '$' if before.ends_with('$') => "#8288;#36;".to_owned(),
            ':' if after.starts_with("fa-") => "#58;#8288;".to_owned(),
            _ => format!("#{};", u32::from(character)),
        }
    };
    text.char_indices().map(escape).collect()
}

/// Graphviz expands backslash escapes and HTML entities even in a plain label.
fn dot_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('\\', r"\\").replace('"', "\\\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mermaid_keeps_plain_names_and_encodes_the_rest() {
        assert_eq!(mermaid_text("public.order_items, größe"), "public.order_items, größe");
        assert_eq!(mermaid_text("_a_ \"]<b>#1;"), "#95;a#95; #34;#93;#60;b#62;#35;1#59;");
        assert_eq!(mermaid_text("$$ fa:fa-x"), "#36;#8288;#36; fa#58;#8288;fa#45;x");
        assert_eq!(mermaid_text("direction TB www.a"), "direction#32;TB www#46;a");
    }

    #[test]
    fn dot_text_cannot_end_its_label() {
        assert_eq!(dot_text(r#"\N&lt;"\"#), r#"\\N&amp;lt;\"\\"#);
    }
}
