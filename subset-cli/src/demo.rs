//! `subset demo`: a first subset, with nothing to set up.

use std::{fs, path::Path};

use subset_drivers::{CopyOptions, Mode, Spec, sqlite::Sqlite, verification::verify};

use crate::{failure::Failure, interrupt::Interrupt, output, secrets, text};

const FILTER: (&str, &str) = ("customers", "city = 'Lisbon'");

pub async fn run(kept: Option<&Path>, interrupt: &Interrupt) -> Result<(), Failure> {
    let cannot_make = |error| Failure::Run(format!("cannot make the demo's folder: {error}"));
    let temporary;
    let folder = match kept {
        Some(folder) => folder,
        None => {
            temporary = tempfile::tempdir().map_err(cannot_make)?;
            temporary.path()
        }
    };
    fs::create_dir_all(folder).map_err(cannot_make)?;
    let (shop, slice) =
        (new_database(&folder.join("shop.db"))?, new_database(&folder.join("lisbon.db"))?);
    shop.execute_script(include_str!("demo.sql")).await?;

    let (table, predicate) = FILTER;
    let spec = Spec::new().mode(Mode::Related).filter(table, predicate);
    let whole = subset_drivers::count(&shop, &Spec::new(), &CopyOptions::new()).await?;
    let options = CopyOptions::new().cancel_on(interrupt.requested());
    let report = subset_drivers::copy(&shop, &slice, &spec, &options).await?;
    let found = verify(&slice, &spec).await?;

    let counts: Vec<_> = whole.tables.iter().zip(&report.tables).collect();
    let counts = text::Columns::new(&counts)
        .text("table", |(all, _)| all.table.to_string())
        .numbers("shop.db", |(all, _)| all.rows)
        .numbers("lisbon.db", |(_, chosen)| chosen.rows)
        .text("why", |(_, chosen)| chosen.reason.split(';').next().unwrap_or_default().to_owned())
        .fitted();
    let ending = match kept {
        Some(folder) => format!("Both databases are in {}.", secrets::shown(folder)),
        None => "`subset demo FOLDER` keeps both databases, to try other commands on.".to_owned(),
    };
    output::print(&format!(
        "shop.db is a small shop with a cycle: each order points at its customer, and\n\
         each customer at a favourite order. This takes Lisbon's customers, all that is\n\
         theirs, and what that needs:\n\n\
         $ subset copy --from sqlite:shop.db --to sqlite:lisbon.db \\\n      \
         --mode related --where \"{table}: {predicate}\"\n\n\
         {counts}\n\
         $ subset verify sqlite:lisbon.db\n\n\
         {}\n{ending}\n",
        text::verification(&found)
    ))
}

fn new_database(path: &Path) -> Result<Sqlite, Failure> {
    if path.exists() {
        return Err(Failure::Usage(format!(
            "{} exists already; name another folder",
            secrets::shown(path)
        )));
    }
    Ok(Sqlite::new(path))
}
