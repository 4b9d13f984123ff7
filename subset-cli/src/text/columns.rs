//! Cells lined up in columns.

use std::fmt;

use console::{Term, measure_text_width, truncate_str};

use super::number;

/// A table that is built a column at a time, from one item for each row.
pub struct Columns<'a, T> {
    items: &'a [T],
    /// Each column's cells, padded to one width, with its heading first.
    columns: Vec<Vec<String>>,
    /// The width at which lines are cut short.
    width: Option<usize>,
}

impl<'a, T> Columns<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        Self { items, columns: Vec::new(), width: None }
    }

    /// On a terminal, cuts the last column short rather than let lines wrap, if some of it still shows.
    pub fn fitted(mut self) -> Self {
        let others = self.columns.iter().rev().skip(1);
        let least = others.map(|column| measure_text_width(&column[0]) + 2).sum::<usize>() + 20;
        self.width = Term::stdout().size_checked().map(|(_, width)| usize::from(width).max(least));
        self
    }

    /// Adds a column of text, unless every cell is empty.
    pub fn text(self, heading: &str, cell: impl Fn(&T) -> String) -> Self {
        self.add(heading, cell, |cell, padding| cell + &padding)
    }

    /// Adds a column of numbers.
    pub fn numbers(self, heading: &str, count: impl Fn(&T) -> u64) -> Self {
        self.add(heading, |item| number(count(item)), |cell, padding| padding + &cell)
    }

    /// Adds a column of numbers with its zeros left blank, unless all are zero.
    pub fn rare_numbers(self, heading: &str, count: impl Fn(&T) -> u64) -> Self {
        let cell =
            |item: &T| Some(count(item)).filter(|&count| count > 0).map(number).unwrap_or_default();
        self.add(heading, cell, |cell, padding| padding + &cell)
    }

    fn add(
        mut self,
        heading: &str,
        cell: impl Fn(&T) -> String,
        pad: fn(String, String) -> String,
    ) -> Self {
        let mut cells = vec![heading.to_owned()];
        cells.extend(self.items.iter().map(|item| cell(item).replace(['\n', '\r', '\t'], " ")));
        if cells[1..].iter().any(|cell| !cell.is_empty()) {
            let width = cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
            let padded = cells.into_iter().map(|cell| {
                let padding = " ".repeat(width - measure_text_width(&cell));
                pad(cell, padding)
            });
            self.columns.push(padded.collect());
        }
        self
    }
}

/// A table whose headings are all empty has no line for them.
impl<T> fmt::Display for Columns<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in 0..=self.items.len() {
            let cells: Vec<_> = self.columns.iter().map(|column| column[row].as_str()).collect();
            match cells.join("  ").trim_end() {
                "" => {}
                line => writeln!(
                    formatter,
                    "{}",
                    truncate_str(line, self.width.unwrap_or(usize::MAX), "…")
                )?,
            }
        }
        Ok(())
    }
}
