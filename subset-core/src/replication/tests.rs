//! The plan and the SQL of one schema that has every sort of key, and the settings that are refused.

use super::*;
use crate::{
    Column, Dialect, Generation, Index, Kind, Reference, ReferenceSpec, Schema, Spec, Table,
    TableName,
};

fn integer(name: &str) -> Column {
    Column::new(name, Kind::INTEGER)
}

fn generated(name: &str) -> Table {
    let table = Table::new(name).column(integer("id").generation(Generation::Counter));
    table.column(Column::new("name", Kind::TEXT)).primary_key(["id"])
}

fn target() -> Schema {
    let folders = generated("folders")
        .column(integer("tenant_id"))
        .column(integer("parent_id").nullable())
        .index(Index::new("scoped", ["tenant_id", "id"]).unique());
    let files = Table::new("files")
        .column(integer("id"))
        .column(Column::new("name", Kind::TEXT).nullable())
        .column(integer("tenant_id"))
        .column(integer("folder_id").nullable())
        .column(integer("format_id").nullable())
        .column(Column::new("details", Kind::Json).nullable())
        .column(Column::new("content", Kind::Binary { length: None }).nullable())
        .column(Column::new("changed", Kind::Timestamp { precision: 0 }).nullable())
        .primary_key(["id"]);
    let previews = Table::new("previews").column(integer("file_id")).primary_key(["file_id"]);
    let scoped = |child, column| {
        Reference::new(child, ["tenant_id", column], "folders", ["tenant_id", "id"])
    };
    let likes =
        Table::new("likes").column(integer("subject_id")).column(Column::new("sort", Kind::TEXT));
    [files, folders, previews, generated("tenants"), generated("formats"), likes]
        .into_iter()
        .fold(Schema::new(), Schema::table)
        .reference(scoped("files", "folder_id"))
        .reference(scoped("folders", "parent_id"))
        .reference(Reference::new("files", ["format_id"], "formats", ["id"]))
        .reference(Reference::new("folders", ["tenant_id"], "tenants", ["id"]))
        .reference(Reference::new("previews", ["file_id"], "files", ["id"]))
}

fn plan(spec: &Spec) -> crate::Result<ReplicationPlan> {
    let mut source = target();
    source.tables.truncate(4);
    ReplicationPlan::new(&source, &target(), spec)
}

fn by<const N: usize>(key: [&str; N]) -> ReplicateSpec {
    ReplicateSpec::new().key(key)
}

fn whole_plan() -> ReplicationPlan {
    let files = by(["tenant_id", "name"]).update(true).update_except(["changed"]);
    let files = files.delete_missing(true).restrict_by(["tenant_id"]);
    let spec = Spec::new()
        .skip_violations()
        .reference(
            ReferenceSpec::new("likes", ["subject_id"]).parent("files").when("sort = 'File'"),
        )
        .replicate("tenants", by(["name"]).find_when("name <> 'demo'").create_when("id > 0"))
        .replicate("folders", by(["tenant_id", "parent_id", "name"]))
        .replicate("files", files);
    plan(&spec).unwrap()
}

#[test]
fn the_plan_says_where_each_value_comes_from() {
    let (plan, mut lines) = (whole_plan(), Vec::new());
    for group in &plan.groups {
        for (search, &table) in
            group.searches.iter().flat_map(|it| it.tables.iter().map(move |t| (it, t)))
        {
            let TableMerge { table, settings, numbered, updated, references, providers, .. } =
                &plan.tables[table];
            lines.push(format!(
                "{}: cyclic {}, in rounds {}",
                table.name, group.cyclic, search.repeats
            ));
            lines.push(format!(
                "  key {:?}, numbered {numbered:?}, updated {updated:?}",
                settings.key
            ));
            for (position, entry) in references.iter().enumerate() {
                let gives = providers.iter().filter(|(_, providers)| providers.contains(&position));
                let gives: Vec<_> = gives.map(|(column, _)| column).collect();
                let (reference, link, spared) = (&entry.reference, entry.link(), &entry.spared);
                lines.push(format!(
                    "  {reference}: link {link:?}, gives {gives:?}, spares {spared:?}"
                ));
            }
        }
    }
    insta::assert_snapshot!("plan", lines.join("\n"));
    let json = serde_json::to_string(&plan).unwrap();
    assert_eq!(serde_json::from_str::<ReplicationPlan>(&json).unwrap(), plan);
}

/// Every sort of statement: all of them for `files`, and for the others those that they add.
fn statements(dialect: Dialect) -> Vec<String> {
    let plan = whole_plan();
    let mut sql = MergeSql::new(&plan, dialect).unwrap();
    let sorts = [
        Scratch::Rows,
        Scratch::Found,
        Scratch::New,
        Scratch::Scope,
        Scratch::Doomed,
        Scratch::Link,
    ];
    for scratch in sorts.into_iter().flat_map(|sort| (0..5).map(sort)) {
        sql.created(scratch, &TableName::bare(scratch.name()));
    }
    for table in 0..plan.tables.len() {
        let shapes =
            if table == 0 { vec![vec![], vec!["details".to_owned()]] } else { vec![vec![]] };
        let with_nulls = ["parent_id", "folder_id", "format_id"].map(String::from).to_vec();
        sql.staged(table, Contents { shapes, with_nulls }).unwrap();
    }
    let [files, folders, tenants] = [0, 1, 3].map(|table| sql.table(table));
    let link = plan.links.iter().position(|link| link.table == 1).unwrap();
    let mut all: Vec<_> = tenants.apply_predicates().into_iter().map(|(_, sql)| sql).collect();
    all.extend(
        [tenants.find(0), folders.find(0), folders.find(1), files.find(0)].map(Option::unwrap),
    );
    all.extend([folders.link_found(link, 0), folders.link_pending(link)]);
    all.extend(folders.link_new(link));
    all.extend([
        files.fill_scope(),
        files.fill_doomed(),
        files.delete(),
        files.update(),
        folders.sample().1,
    ]);
    all.extend(files.inserts().into_iter().map(|(_, select)| select));
    let id = ["id".to_owned()];
    let mut queries = vec![
        files.repeated_key(),
        files.repeated_parent(&id),
        files.findings(),
        tenants.creatable(),
    ];
    queries.extend((0..3).map(|reference| files.orphans(reference, reference > 0)));
    queries.extend([
        files.highest("id"),
        files.free("id"),
        tenants.taken("id", 1, 9),
        files.count_updates(),
    ]);
    queries.extend(plan.tables[0].dependents.iter().map(|it| files.count_dependents(it)));
    queries.extend((0..3).flat_map(|reference| files.count_misled(reference)));
    queries.extend([
        files.show_row(&id, 0),
        files.show_created(20),
        files.show_updated(20),
        files.show_deleted(20),
    ]);
    all.into_iter()
        .chain(queries.into_iter().chain(files.mapping()).map(|query| query.sql))
        .collect()
}

#[test]
fn each_dialect_names_a_staging_table_once_in_a_statement() {
    for (dialect, name) in
        Dialect::ALL.into_iter().zip(["postgres", "mysql", "sqlserver", "sqlite"])
    {
        let statements = statements(dialect);
        for statement in &statements {
            let words = statement.split(|it: char| !it.is_alphanumeric() && it != '_');
            let sorts = ["rows_", "found_", "scope_", "doomed_", "link_"];
            let tables: Vec<_> =
                words.filter(|it| sorts.iter().any(|sort| it.starts_with(sort))).collect();
            assert_eq!(plan::distinct(tables.clone()), tables, "{statement}");
        }
        insta::assert_snapshot!(name, statements.join(";\n\n") + ";");
    }
}

#[test]
fn a_key_that_refers_to_itself_through_another_table_is_numbered_once() {
    let twin = Table::new("twins").column(integer("id")).primary_key(["id"]);
    let schema = Schema::new()
        .table(generated("firsts"))
        .table(twin)
        .reference(Reference::new("firsts", ["id"], "twins", ["id"]))
        .reference(Reference::new("twins", ["id"], "firsts", ["id"]));
    let plan = ReplicationPlan::new(&schema, &schema, &Spec::new()).unwrap();
    let numbered: Vec<_> = plan.tables.iter().map(|merge| merge.numbered.clone()).collect();
    assert_eq!(numbered, [vec![("id".to_owned(), Numbering::Drawn)], vec![]]);
}

#[test]
fn a_reference_that_only_the_source_declares_is_remapped() {
    let bare = Schema { references: Vec::new(), ..target() };
    let plan = ReplicationPlan::new(&target(), &bare, &Spec::new()).unwrap();
    assert!(plan.tables[1].providers.contains_key("tenant_id"));
}

#[test]
fn wrong_settings_are_refused() {
    let named = || by(["name"]);
    let cases = [
        ("tenants", ReplicateSpec::new().update(true)),
        ("tenants", ReplicateSpec::new().find(true)),
        ("tenants", named().find(false).delete_missing(true)),
        ("tenants", named().update_when("id = 1")),
        ("tenants", named().update_except(["name"])),
        ("tenants", named().create(false).create_when("id = 1")),
        ("tenants", named().restrict_by(["name"])),
        ("tenants", named().allow_empty(true)),
        ("tenants", named().delete_missing(true).restrict_by(["id"])),
        ("tenants", named().find_when("1 = 1); DELETE FROM tenants; --")),
        ("tenants", by(["nam"])),
        ("tenant", named()),
        ("formats", named()),
    ];
    let refusal = |(table, settings)| {
        let plan = plan(&Spec::new().replicate(table, settings));
        plan.and_then(|plan| MergeSql::new(&plan, Dialect::Postgres).map(drop))
            .unwrap_err()
            .to_string()
    };
    insta::assert_snapshot!("refusals", cases.map(refusal).join("\n"));
}
