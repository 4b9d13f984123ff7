//! Inserts the chosen rows parents first, then fills in the references that had to wait.

use rusqlite::{Connection, params_from_iter, types::ToSqlOutput};
use subset_core::{HeldBack, Output, Plan, Selection, TableName};

use crate::{Result, SQL};

pub struct Loader<'a> {
    pub plan: &'a Plan,
    pub selection: Selection<'a>,
    pub source: &'a Connection,
    pub target: &'a Connection,
}

impl Loader<'_> {
    /// Returns the number of rows inserted.
    pub fn load(&self) -> Result<usize> {
        let order = self.plan.load_order()?;
        let mut inserted = 0;
        for group in &order.groups {
            if group.cyclic {
                // No order suits a cycle of NOT NULL references. SQLite now checks at the commit.
                self.target.pragma_update(None, "defer_foreign_keys", true)?;
            }
            for table in &group.tables {
                let held = order.held_back.iter().find(|held| held.table == *table);
                inserted += self.insert(table, held.map_or(&[], |held| &held.columns))?;
            }
        }
        order.held_back.iter().try_for_each(|held| self.fill(held))?;
        Ok(inserted)
    }

    fn insert(&self, table: &TableName, held_back: &[String]) -> Result<usize> {
        let position = self.position(table)?;
        let columns = self.plan.schema().tables[position].columns.iter();
        let columns: Vec<_> = columns.filter(|column| column.is_writable()).collect();
        let outputs = columns.iter().map(|column| match held_back.contains(&column.name) {
            true => Output::Expression(column, "NULL"),
            false => Output::Column(column),
        });
        let insert = format!(
            "INSERT INTO {} ({}) VALUES ({})",
            SQL.quote_table(table),
            SQL.quote_list(columns.iter().map(|column| &column.name)),
            vec!["?"; columns.len()].join(", ")
        );
        self.transfer(position, &outputs.collect::<Vec<_>>(), &insert)
    }

    fn fill(&self, held: &HeldBack) -> Result<()> {
        let position = self.position(&held.table)?;
        let table = &self.plan.schema().tables[position];
        let mut outputs = Vec::new();
        for name in held.columns.iter().chain(&held.key) {
            outputs.push(Output::Column(table.find(name)?));
        }
        let equations = |names: &[String]| -> Vec<_> {
            names.iter().map(|name| format!("{} = ?", SQL.quote(name))).collect()
        };
        let update = format!(
            "UPDATE {} SET {} WHERE {}",
            SQL.quote_table(&held.table),
            equations(&held.columns).join(", "),
            equations(&held.key).join(" AND ")
        );
        self.transfer(position, &outputs, &update).map(drop)
    }

    /// Runs `write` once for each of a table's chosen rows, with the outputs as its parameters.
    fn transfer(&self, table: usize, outputs: &[Output<'_>], write: &str) -> Result<usize> {
        let (mut write, mut written) = (self.target.prepare(write)?, 0);
        for select in self.selection.statements(table, outputs) {
            let mut select = self.source.prepare(&select)?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let cells = (0..outputs.len()).map(|position| row.get_ref_unwrap(position));
                written += write.execute(params_from_iter(cells.map(ToSqlOutput::Borrowed)))?;
            }
        }
        Ok(written)
    }

    fn position(&self, name: &TableName) -> Result<usize> {
        let position = self.plan.schema().tables.iter().position(|table| table.name == *name);
        Ok(position.ok_or("the load order names a table that the plan lacks")?)
    }
}
