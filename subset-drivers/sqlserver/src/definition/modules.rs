//! Views, routines and triggers: which of them go with a set of tables, and in what order.

use std::collections::{HashMap, HashSet};

use subset_core::{Phase, Statement};

use super::{Sources, Writer};
use crate::{
    SQL,
    catalog::{Catalog, Id, Name, ObjectRecord, TableRecord},
    statements,
    words::{Word, renamed, words},
};

/// The ways to reach another server, some of which take a password.
const LINKS: [&str; 4] = ["OPENDATASOURCE", "OPENQUERY", "OPENROWSET", "sp_addlinkedsrvlogin"];

pub enum Node<'a> {
    Table(&'a TableRecord),
    Module(&'a ObjectRecord, String),
}

#[derive(Default)]
pub struct Modules<'a> {
    /// The tables first, then the modules.
    order: Vec<Id>,
    nodes: HashMap<Id, Node<'a>>,
    /// What must exist before each node is created.
    needs: HashMap<Id, Vec<Id>>,
}

/// Tables and modules by their own name in lower case.
struct Names<'a>(HashMap<String, Vec<(&'a Name, Id)>>);

impl<'a> Names<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let tables = catalog.tables.all().map(|table| (&table.name, table.object_id));
        let objects = catalog.objects.iter().map(|object| (&object.name, object.object_id));
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for (name, id) in tables.chain(objects) {
            names.entry(name.name.to_lowercase()).or_default().push((name, id));
        }
        names.values_mut().for_each(|found| found.sort_by_key(|(_, id)| *id));
        Self(names)
    }

    /// The objects that these words name: with their schema, or in a place where a table stands.
    /// A name with no schema is looked up in that of its `user`, and then in `dbo`.
    fn used_by(&self, words: &[Word], user: &Name) -> Vec<Id> {
        let used = |[before, word]: &[Word; 2]| {
            let found = self.0.get(&word.text.to_lowercase())?;
            let within = |schema: &str| {
                let mut found = found.iter();
                found.find(|(name, _)| name.schema_name.to_lowercase() == schema.to_lowercase())
            };
            if word.after_dot {
                within(&before.text)
            } else if ["FROM", "JOIN", "APPLY"].iter().any(|keyword| before.is(keyword)) {
                within(&user.schema_name).or_else(|| within("dbo"))
            } else {
                None
            }
        };
        words.array_windows().filter_map(used).map(|(_, id)| *id).collect()
    }
}

impl<'a> Modules<'a> {
    pub fn new(
        catalog: &'a Catalog,
        sources: &Sources,
        tables: &HashSet<Id>,
        left_out: &mut Vec<String>,
    ) -> Self {
        let (names, mut modules) = (Names::new(catalog), Self::default());
        let mut histories = HashSet::new();
        for table in
            catalog.copied_tables().into_iter().filter(|table| tables.contains(&table.object_id))
        {
            let id = table.object_id;
            let places = catalog.columns.of(id).iter().map(|column| (id, column.column_id));
            let needs = places
                .flat_map(|place| {
                    catalog.defaults.of(place).iter().chain(catalog.computed.of(place))
                })
                .filter_map(|expression| words(expression.definition.as_deref()?))
                .flat_map(|words| names.used_by(&words, &table.name));
            modules.add(id, Node::Table(table), needs.collect());
            histories.extend(table.history_table_id);
        }
        let parents: HashMap<_, _> =
            catalog.triggers.all().map(|trigger| (trigger.object_id, trigger.parent_id)).collect();
        let full_names: HashMap<_, _> =
            names.0.values().flatten().map(|(name, id)| (id, name)).collect();
        for object in &catalog.objects {
            let name = match parents.get(&object.object_id).and_then(|id| full_names.get(id)) {
                Some(parent) => format!("{} ON {}", object.name.quoted(), parent.quoted()),
                None => object.name.quoted(),
            };
            match module_sql(object, &name, sources) {
                Err(reason) => left_out.push(format!("{} ({reason})", object.describe())),
                Ok((sql, words)) => {
                    // Procedures and triggers look their names up only when they run.
                    let mut needs = match object.word() {
                        "PROCEDURE" | "TRIGGER" => Vec::new(),
                        _ => names.used_by(&words, &object.name),
                    };
                    needs.retain(|id| *id != object.object_id && !histories.contains(id));
                    needs.extend(parents.get(&object.object_id));
                    modules.add(object.object_id, Node::Module(object, sql), needs);
                }
            }
            if !catalog.indexes.of(object.object_id).is_empty() {
                left_out.push(format!("the indexes of {}", object.describe()));
            }
        }
        modules.drop_unmet(left_out);
        modules
    }

    fn add(&mut self, id: Id, node: Node<'a>, needs: Vec<Id>) {
        self.order.push(id);
        self.nodes.insert(id, node);
        self.needs.insert(id, needs);
    }

    /// Drops the modules that need something which is not created, and then those that need them.
    fn drop_unmet(&mut self, left_out: &mut Vec<String>) {
        loop {
            let before = self.nodes.len();
            for id in &self.order {
                if let Some(Node::Module(object, _)) = self.nodes.get(id)
                    && self.needs[id].iter().any(|need| !self.nodes.contains_key(need))
                {
                    left_out.push(format!(
                        "{} (it needs something that is left out)",
                        object.describe()
                    ));
                    self.nodes.remove(id);
                }
            }
            if self.nodes.len() == before {
                return;
            }
        }
    }

    /// Each node after those that it needs. What a table needs comes before the rows.
    pub fn in_order(mut self) -> Vec<(Node<'a>, Phase)> {
        let mut ordered = Vec::new();
        for root in self.order {
            let Some(node) = self.nodes.remove(&root) else { continue };
            let phase =
                if matches!(node, Node::Table(_)) { Phase::BeforeRows } else { Phase::AfterRows };
            let mut path = vec![(node, self.needs[&root].iter())];
            while let Some((_, needs)) = path.last_mut() {
                match needs.find_map(|id| Some((self.nodes.remove(id)?, self.needs[id].iter()))) {
                    Some(next) => path.push(next),
                    None => ordered.extend(path.pop().map(|(node, _)| (node, phase))),
                }
            }
        }
        ordered
    }
}

/// The statement that creates a module, and its words; or why there is none.
fn module_sql(
    object: &ObjectRecord,
    name: &str,
    sources: &Sources,
) -> Result<(String, Vec<Word>), &'static str> {
    let module = sources.modules.first(object.object_id).ok_or("it is not a T-SQL module")?;
    let text = module.definition.as_deref().ok_or("its text is encrypted or hidden")?;
    let words = words(text).ok_or("its text cannot be read")?;
    // Dynamic SQL has these words inside a string.
    let lower = text.to_lowercase();
    if words.iter().any(|word| word.dots > 2)
        || LINKS.iter().any(|link| lower.contains(&link.to_lowercase()))
    {
        return Err("it may reach another server");
    }
    let sql = renamed(text, &words, name).ok_or("its text cannot be read")?;
    let options = [
        (module.uses_ansi_nulls, "SET ANSI_NULLS OFF; "),
        (module.uses_quoted_identifier, "SET QUOTED_IDENTIFIER OFF; "),
    ];
    let options: String =
        options.iter().filter(|(on, _)| *on == Some(false)).map(|(_, set)| *set).collect();
    if options.is_empty() {
        return Ok((sql, words));
    }
    // A module keeps the options that it was created under. Inside EXEC they end with it.
    let execute = |sql: &str| format!("EXEC(N'{}')", sql.replace('\'', "''"));
    Ok((execute(&(options + &execute(&sql))), words))
}

impl<'a> Writer<'a> {
    pub(super) fn module(&mut self, object: &'a ObjectRecord, sql: String, phase: Phase) {
        let catalog = self.catalog;
        let trigger = (object.word() == "TRIGGER")
            .then(|| catalog.triggers.all().find(|trigger| trigger.object_id == object.object_id))
            .flatten();
        let table = trigger.and_then(|trigger| catalog.table_name(trigger.parent_id));
        self.create(phase, object.word(), &object.name, sql).table = table.clone();
        let Some(trigger) = trigger.filter(|trigger| trigger.is_disabled) else { return };
        let view = catalog.objects.iter().find(|view| view.object_id == trigger.parent_id);
        let sql = match (&table, view) {
            (Some(table), _) => statements::disable_trigger(table, &trigger.name),
            (None, Some(view)) => {
                format!("DISABLE TRIGGER {} ON {}", SQL.quote(&trigger.name), view.name.quoted())
            }
            (None, None) => return,
        };
        let mut statement = Statement::new(phase, "TRIGGER", object.name.quoted(), sql);
        statement.table = table;
        self.definition.statements.push(statement);
    }
}
