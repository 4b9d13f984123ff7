//! Plans the merge of rows into a database that has its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the replicator merges one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReplicateSpec {}
