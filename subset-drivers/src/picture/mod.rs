//! Pictures of a subset: its reference graph as Mermaid or DOT and, with the feature `html`, a
//! page for a run. In each, names and predicates stay text, whatever characters they hold.

#[cfg(feature = "html")]
mod drawing;
mod graph;
#[cfg(feature = "html")]
mod layout;
#[cfg(feature = "html")]
mod page;

pub use graph::{dot, mermaid};
#[cfg(feature = "html")]
pub use page::html;
use subset_core::{Choice, Reference};

/// How the pictures show one way of choosing a table's rows.
struct Shade {
    class: &'static str,
    meaning: &'static str,
    fill: &'static str,
}

impl Shade {
    fn of(choice: Choice) -> Self {
        let (class, meaning, fill) = match choice {
            Choice::Filtered => ("filtered", "filtered", "#ffe08a"),
            Choice::Narrowed => ("narrowed", "narrowed", "#d6e6ff"),
            Choice::Needed => ("needed", "only rows needed", "#d5f2df"),
            Choice::Whole => ("whole", "whole", "#e9ebef"),
            _ => ("empty", "no rows", "#ffffff"),
        };
        Self { class, meaning, fill }
    }
}

/// The child's columns, and the rows in which they are a reference.
fn edge_label(reference: &Reference) -> String {
    let when = reference.when.as_ref().map(|when| format!(" when {when}"));
    reference.columns.join(", ") + &when.unwrap_or_default()
}
