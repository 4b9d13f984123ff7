//! The settings by which one table is merged.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{is_default, strings};

/// How the replicator merges one table. The predicates are SQL in the target's dialect, and see
/// the source's row before any key is remapped.
///
/// ```
/// use subset_core::{Spec, replication::ReplicateSpec};
///
/// let text = "[replicate.albums]\nkey = ['title']\nupdate = true";
/// let built = Spec::new().replicate("albums", ReplicateSpec::new().key(["title"]).update(true));
/// assert_eq!(Spec::from_toml(text, "subset.toml")?, built);
/// # Ok::<(), subset_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReplicateSpec {
    /// The columns that match a source row to a target row. They are compared after remapping, and
    /// NULL matches NULL. The default is the primary key, unless that is renumbered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// Look for each row in the target. The default is to look if there is a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub find: Option<bool>,
    /// A row that fails this predicate counts as not found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub find_when: Option<String>,
    /// Give a found row the source's values.
    #[serde(skip_serializing_if = "is_default")]
    pub update: bool,
    /// Columns that an update leaves as they are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub update_except: Vec<String>,
    /// Update only from the rows that pass this predicate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_when: Option<String>,
    /// Insert the rows that were not found. The default is to insert them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create: Option<bool>,
    /// Insert only the rows that pass this predicate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_when: Option<String>,
    /// Delete the target's rows that the source lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub delete_missing: bool,
    /// Delete only among the rows whose values in these columns occur in the source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restrict_by: Vec<String>,
    /// Let `delete_missing` empty the table when the source has no row for it.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_empty: bool,
}

impl ReplicateSpec {
    /// The defaults: find rows by a primary key that is kept, and create the others.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the columns that match a source row to a target row.
    #[must_use]
    pub fn key(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.key = strings(columns);
        self
    }

    /// Says whether to look for each row in the target.
    #[must_use]
    pub fn find(mut self, find: bool) -> Self {
        self.find = Some(find);
        self
    }

    /// Looks only for the rows that pass `predicate`.
    #[must_use]
    pub fn find_when(mut self, predicate: impl Into<String>) -> Self {
        self.find_when = Some(predicate.into());
        self
    }

    /// Says whether a found row gets the source's values.
    #[must_use]
    pub fn update(mut self, update: bool) -> Self {
        self.update = update;
        self
    }

    /// Sets the columns that an update leaves as they are.
    #[must_use]
    pub fn update_except(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.update_except = strings(columns);
        self
    }

    /// Updates only from the rows that pass `predicate`.
    #[must_use]
    pub fn update_when(mut self, predicate: impl Into<String>) -> Self {
        self.update_when = Some(predicate.into());
        self
    }

    /// Says whether to insert the rows that were not found.
    #[must_use]
    pub fn create(mut self, create: bool) -> Self {
        self.create = Some(create);
        self
    }

    /// Inserts only the rows that pass `predicate`.
    #[must_use]
    pub fn create_when(mut self, predicate: impl Into<String>) -> Self {
        self.create_when = Some(predicate.into());
        self
    }

    /// Says whether to delete the target's rows that the source lacks.
    #[must_use]
    pub fn delete_missing(mut self, delete_missing: bool) -> Self {
        self.delete_missing = delete_missing;
        self
    }

    /// Deletes only among the rows whose values in these columns occur in the source.
    #[must_use]
    pub fn restrict_by(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.restrict_by = strings(columns);
        self
    }

    /// Says whether `delete_missing` may empty the table when the source has no row for it.
    #[must_use]
    pub fn allow_empty(mut self, allow_empty: bool) -> Self {
        self.allow_empty = allow_empty;
        self
    }
}
