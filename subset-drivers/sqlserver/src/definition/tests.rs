//! The schema and the DDL of a made-up catalogue, which has what Babelfish cannot hold.
//!
//! `catalog.json` has the results of `catalog.sql` and then those of `sources.sql`.

use serde::de::DeserializeOwned;
use subset_core::{Enforcement, Generation};

use super::*;

impl Results for std::vec::IntoIter<serde_json::Value> {
    fn next<T: DeserializeOwned>(&mut self) -> Result<Vec<T>> {
        Ok(serde_json::from_value(Iterator::next(self).unwrap()).unwrap())
    }
}

fn read(json: &str) -> (Catalog, Sources) {
    let mut results = serde_json::from_str::<Vec<serde_json::Value>>(json).unwrap().into_iter();
    (Catalog::new(&mut results).unwrap(), Sources::new(&mut results).unwrap())
}

const CATALOG: &str = include_str!("catalog.json");

#[test]
fn every_feature_of_a_table_is_written_or_reported() {
    let (catalog, sources) = read(CATALOG);
    let definition = define(&catalog, &sources, &HashSet::from([1, 3])).unwrap();
    let statements =
        definition.statements.iter().map(|made| format!("-- {:?}\n{}\nGO\n", made.phase, made.sql));
    let left_out = definition.left_out.iter().map(|entry| format!("-- Left out: {entry}\n"));
    let script: String = statements.chain(left_out).collect();
    assert!(!script.contains("hunter2"));
    insta::assert_snapshot!("definition", script);
}

#[test]
fn hidden_text_is_an_error_and_not_a_table_without_its_default() {
    let (catalog, sources) = read(&CATALOG.replace("\"(NEXT VALUE FOR [line_ids])\"", "null"));
    let error = define(&catalog, &sources, &HashSet::from([3])).unwrap_err();
    assert!(error.to_string().contains("GRANT VIEW DEFINITION"), "{error}");
}

#[test]
fn the_schema_says_what_the_server_fills_and_checks() {
    let schema = read(CATALOG).0.schema(None);
    let names: Vec<_> = schema.tables.iter().map(|table| table.name.to_string()).collect();
    assert_eq!(names, ["dbo.lines", "dbo.logs", "sales.order]s"]);
    let [lines, _, orders] = &schema.tables[..] else { unreachable!() };

    let written = orders.columns.iter().filter(|column| column.is_writable());
    let written: Vec<_> = written.map(|column| column.type_name.as_deref().unwrap()).collect();
    assert_eq!(written, ["int", "varchar(20)", "nvarchar(10)"]);
    assert_eq!(lines.columns[0].generation, Generation::Counter);
    assert_eq!(lines.columns[0].sequence.as_deref(), Some("[dbo].[line_ids]"));

    assert!(matches!(&orders.indexes[..], [index] if index.unique && !index.nulls_collide));
    assert!(matches!(&lines.indexes[..], [index] if index.nulls_collide));
    assert_eq!(orders.checks[0].columns, ["code", "phone"]);
    assert_eq!(lines.checks[0].columns, ["price"]);
    assert_eq!(schema.references[1].enforcement, Enforcement::Untrusted);
}
