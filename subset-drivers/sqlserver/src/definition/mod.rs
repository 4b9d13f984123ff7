//! DDL for a set of tables, written from the catalogue, since the server has no dump of its own.

mod modules;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use subset_core::{Definition, Phase, Statement};
use subset_executor::{Error, Failure, Result};

use self::modules::{Modules, Node};
use crate::{
    SQL,
    catalog::{Catalog, Groups, Id, Name, Results},
};

/// The results of `sources.sql`.
pub struct Sources {
    modules: Groups<Id, ModuleRecord>,
    identities: Groups<Id, IdentityRecord>,
}

#[derive(Deserialize)]
struct ModuleRecord {
    object_id: Id,
    definition: Option<String>,
    uses_ansi_nulls: Option<bool>,
    uses_quoted_identifier: Option<bool>,
}

#[derive(Deserialize)]
struct IdentityRecord {
    object_id: Id,
    seed: Option<String>,
    step: Option<String>,
}

impl Sources {
    pub fn new(results: &mut impl Results) -> Result<Self> {
        Ok(Self {
            modules: results.grouped(|module: &ModuleRecord| module.object_id)?,
            identities: results.grouped(|identity: &IdentityRecord| identity.object_id)?,
        })
    }
}

struct Writer<'a> {
    catalog: &'a Catalog,
    sources: &'a Sources,
    tables: &'a HashSet<Id>,
    schemas: BTreeSet<&'a str>,
    definition: Definition,
}

pub fn define(catalog: &Catalog, sources: &Sources, tables: &HashSet<Id>) -> Result<Definition> {
    let mut writer = Writer {
        catalog,
        sources,
        tables,
        schemas: BTreeSet::new(),
        definition: Definition::new(SQL),
    };
    writer.types_and_sequences();
    let modules = Modules::new(catalog, sources, tables, &mut writer.definition.left_out);
    let mut created = Vec::new();
    for (node, phase) in modules.in_order() {
        match node {
            Node::Table(table) => {
                writer.table(table)?;
                created.push(table);
            }
            Node::Module(object, sql) => writer.module(object, sql, phase),
        }
    }
    // After the modules, since a check may call a function that reads the tables.
    for table in created {
        writer.checks(table)?;
    }
    Ok(writer.finish())
}

impl<'a> Writer<'a> {
    /// Adds a statement that makes an object of a schema.
    fn create(
        &mut self,
        phase: Phase,
        object: &str,
        name: &'a Name,
        sql: String,
    ) -> &mut Statement {
        self.schemas.insert(&name.schema_name);
        self.definition.statements.push_mut(Statement::new(phase, object, name.quoted(), sql))
    }

    fn types_and_sequences(&mut self) {
        let mut types: Vec<_> =
            self.catalog.types.all().filter(|found| found.is_user_defined).collect();
        types.sort_by_key(|found| found.user_type_id);
        for found in types {
            if found.is_assembly_type || found.is_table_type {
                self.definition.left_out.push(format!("type {}", found.name.qualified()));
                continue;
            }
            let (name, base) = (found.name.quoted(), found.system.describe().0);
            let sql = format!("CREATE TYPE {name} FROM {base} {}", nullability(found.is_nullable));
            self.create(Phase::BeforeRows, "TYPE", &found.name, sql);
        }
        for sequence in &self.catalog.sequences {
            let sql = format!(
                "CREATE SEQUENCE {} AS {} START WITH {} INCREMENT BY {} MINVALUE {} MAXVALUE {} {}",
                sequence.name.quoted(),
                sequence.system.describe().0,
                sequence.start_value,
                sequence.increment_value,
                sequence.minimum_value,
                sequence.maximum_value,
                if sequence.is_cycling { "CYCLE" } else { "NO CYCLE" }
            );
            self.create(Phase::BeforeRows, "SEQUENCE", &sequence.name, sql);
        }
    }

    fn finish(mut self) -> Definition {
        let schemas = self.schemas.iter().filter(|name| **name != "dbo").map(|&name| {
            Statement::new(
                Phase::BeforeRows,
                "SCHEMA",
                name,
                format!("CREATE SCHEMA {}", SQL.quote(name)),
            )
        });
        self.definition.statements.splice(..0, schemas);
        self.definition.statements.sort_by_key(|statement| statement.phase);
        self.definition.left_out.sort();
        self.definition
    }
}

fn nullability(nullable: bool) -> &'static str {
    if nullable { "NULL" } else { "NOT NULL" }
}

/// Text that the catalogue shows only to a login with `VIEW DEFINITION`.
fn visible<'a>(text: Option<&'a str>, table: &Name) -> Result<&'a str> {
    text.ok_or_else(|| {
        Error::database(
            format!("reading the definition of {}", table.qualified()),
            Failure::Permission,
            "this login may not see it; GRANT VIEW DEFINITION, or create the target's tables first",
        )
    })
}
