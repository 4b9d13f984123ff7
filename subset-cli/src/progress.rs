//! One line on standard error that shows how far a run is. Only a terminal gets it.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use subset_drivers::{Progress, TableName};

use crate::output;

const WAITING: &str = "{spinner} {elapsed:>3} {msg}";
const LOADING: &str = "{spinner} {elapsed:>3} {human_pos} rows, {msg}";
const LOADING_KNOWN: &str = "{spinner} {elapsed:>3} [{bar:20}] {human_pos} rows, {msg}";

/// The line. Dropping it clears it.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn start(message: &'static str) -> Self {
        let bar = ProgressBar::no_length().with_style(style(WAITING)).with_message(message);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    /// What to give the library as the listener.
    pub fn listener(&self) -> impl Fn(Progress) + Send + Sync + 'static + use<> {
        let bar = self.0.clone();
        move |event| {
            let doing = |action: &str, table: TableName| {
                bar.set_message(output::inert(&format!("{action} {table}")));
            };
            match event {
                Progress::Planning => bar.set_message("planning"),
                Progress::Choosing { table } => doing("choosing rows of", table),
                Progress::Loading { expected_rows, .. } => {
                    bar.set_style(style(expected_rows.map_or(LOADING, |_| LOADING_KNOWN)));
                    bar.set_length(expected_rows.unwrap_or(0));
                    bar.set_message("preparing the target");
                }
                Progress::Rows { table, rows } => {
                    bar.inc(rows);
                    doing("loading", table);
                }
                Progress::Finishing => {
                    bar.set_style(style(LOADING));
                    bar.set_message("building indexes and checking constraints");
                }
                _ => {}
            }
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ")
}
