//! The cases of a replication. Each run is rehearsed as a dry run, which must give the same counts
//! or the same refusal, and change nothing.

mod deleting;
mod faults;
mod files;
mod merge;
mod random;
mod remapping;
mod runs;
mod settings;

use deleting::*;
use faults::*;
use files::*;
use random::*;
use remapping::*;
use runs::*;
use settings::*;

use super::{Case, cases};

pub(super) fn all() -> Vec<Case> {
    cases![
        new_rows_get_new_keys_and_children_follow,
        a_free_integer_key_is_kept,
        a_lagging_counter_gives_no_taken_key,
        other_writers_get_other_keys,
        other_keys_are_kept_and_matched,
        keys_that_are_references_are_remapped,
        self_references_and_required_cycles_are_remapped,
        a_shared_column_is_remapped_where_its_reference_is_not_set,
        undeclared_and_polymorphic_references_are_remapped,
        a_key_may_refer_to_its_own_table,
        a_key_that_leads_in_a_circle_is_refused,
        updates_write_only_rows_that_differ,
        equal_means_stored_alike,
        null_matches_null,
        predicates_choose_rows,
        columns_may_be_named_like_those_of_staging,
        a_generated_key_in_the_match_key_is_kept,
        an_ambiguous_key_is_refused,
        a_missing_parent_is_refused_or_skipped,
        a_mirror_deletes_children_first,
        restrict_by_bounds_the_deletes,
        deletes_never_cascade,
        a_delete_frees_its_unique_values,
        a_table_with_no_key_is_mirrored,
        an_empty_source_deletes_only_if_allowed,
        missing_keys_take_defaults_or_stay,
        an_outside_parent_must_be_in_the_target,
        a_parent_file_must_have_the_row_once,
        a_parent_that_is_left_out_lends_no_numbers,
        a_date_or_uuid_is_found_in_any_spelling,
        a_trigger_may_fill_a_required_column,
        a_repeated_unique_value_asks_for_a_key,
        a_copied_row_with_no_key_gets_a_free_one,
        a_copied_row_that_exists_may_be_partial,
        a_dry_run_shows_the_difference,
        a_refused_row_undoes_the_replication,
        a_stopped_replication_changes_nothing,
        a_killed_replication_can_be_repeated,
        a_database_is_not_merged_into_itself,
        many_rows_merge_in_sets,
        relationships_survive_on_random_schemas,
    ]
}
