//! References that the spec declares or controls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{is_default, strings};

/// Controls the database's reference on these columns or, if it has none, declares one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReferenceSpec {
    /// The table that refers.
    pub child: String,
    /// The child's columns.
    pub columns: Vec<String>,
    /// The table that is referred to. It may be left out if the database declares the reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The parent's unique columns. The default is its primary key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parent_columns: Vec<String>,
    /// A SQL predicate on the child: the reference exists only in the rows that match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// Whether filters travel down it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follow: Follow,
    /// Set it to NULL rather than pull its parent in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nullify: bool,
    /// Bring its child rows whenever their parent is copied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bring_children: bool,
    /// Treat it as required although its columns accept NULL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    /// Whether it is an audit reference. The default goes by its columns' names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<bool>,
}

impl ReferenceSpec {
    /// The reference on these columns of `child`.
    pub fn new(
        child: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            child: child.into(),
            columns: strings(columns),
            parent: None,
            parent_columns: Vec::new(),
            when: None,
            follow: Follow::Auto,
            nullify: false,
            bring_children: false,
            required: false,
            audit: None,
        }
    }

    /// Names the parent.
    #[must_use]
    pub fn parent(mut self, parent: impl Into<String>) -> Self {
        self.parent = Some(parent.into());
        self
    }

    /// Names the parent's unique columns.
    #[must_use]
    pub fn parent_columns(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.parent_columns = strings(columns);
        self
    }

    /// Makes it exist only in the rows that match `predicate`.
    #[must_use]
    pub fn when(mut self, predicate: impl Into<String>) -> Self {
        self.when = Some(predicate.into());
        self
    }

    /// Sets whether filters travel down it.
    #[must_use]
    pub fn follow(mut self, follow: Follow) -> Self {
        self.follow = follow;
        self
    }

    /// Sets it to NULL rather than pull its parent in.
    #[must_use]
    pub fn nullify(mut self) -> Self {
        self.nullify = true;
        self
    }

    /// Brings its child rows whenever their parent is copied.
    #[must_use]
    pub fn bring_children(mut self) -> Self {
        self.bring_children = true;
        self
    }

    /// Treats it as required.
    #[must_use]
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// Says whether it is an audit reference.
    #[must_use]
    pub fn audit(mut self, audit: bool) -> Self {
        self.audit = Some(audit);
        self
    }
}

/// Whether filters travel down a reference, from parent to child.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Follow {
    /// Yes, unless it closes a cycle.
    #[default]
    Auto,
    /// No.
    Never,
    /// Yes, although it closes a cycle: a row that points at a chosen row is chosen too.
    Always,
}
