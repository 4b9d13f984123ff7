//! Babelfish speaks SQL Server's protocol but cannot set up every case. These are its limits.

use subset_core::Dialect;

use super::lab::Lab;

const LIMITS: [(&str, &str); 8] = [
    ("verify_counts_the_orphans_of_a_foreign_key", NO_ORPHANS),
    ("an_orphan_does_not_fall_to_another_tenant", NO_ORPHANS),
    ("orphans_are_reported_by_reference", NO_ORPHANS),
    ("orphans_can_be_skipped", NO_ORPHANS),
    ("names_may_hold_the_quote_characters", "Babelfish has no escape for a bracket"),
    ("keys_may_be_of_any_type", NO_COLLATED_KEYS),
    ("a_masked_key_keeps_the_joins_that_only_its_collation_makes", NO_COLLATED_KEYS),
    (
        "created_tables_have_their_constraints_indexes_and_views",
        "Babelfish renames an index each time it is created",
    ),
];

const NO_ORPHANS: &str = "Babelfish has no WITH NOCHECK";
const NO_COLLATED_KEYS: &str = "Babelfish cannot check a foreign key with its own collation";

/// Why this case cannot run, if the server is Babelfish and it cannot.
pub async fn limit(lab: &Lab, case: &str) -> Option<&'static str> {
    let (_, reason) = LIMITS.iter().find(|(name, _)| *name == case)?;
    is_server(lab).await.then_some(reason)
}

pub async fn is_server(lab: &Lab) -> bool {
    let question = "SELECT CASE WHEN @@VERSION LIKE 'Babelfish%' THEN 1 ELSE 0 END";
    lab.dialect() == Dialect::SqlServer && lab.blank().await.integers(question).await == [1]
}
