//! What is particular to MySQL and MariaDB. The conformance suite covers what every driver shares.

mod connecting;
mod faults;
mod keys;
mod schema;
mod support;
mod values;

/// Runs each case on both servers.
macro_rules! on_both_servers {
    ($($module:ident: $($case:ident),+;)+) => {
        on_both_servers!(@server mysql, "SUBSET_TEST_MYSQL", $($($module $case)+)+);
        on_both_servers!(@server mariadb, "SUBSET_TEST_MARIADB", $($($module $case)+)+);
    };
    (@server $server:ident, $variable:literal, $($module:ident $case:ident)+) => {
        mod $server {$(
            #[tokio::test]
            #[ignore = "needs the server of SUBSET_TEST_MYSQL or SUBSET_TEST_MARIADB"]
            async fn $case() {
                crate::support::run($variable, crate::$module::$case).await;
            }
        )+}
    };
}

on_both_servers! {
    connecting:
        tls_is_as_strict_as_the_url_asks,
        a_refused_connection_names_the_cause_and_no_password;
    values:
        every_type_arrives_exactly,
        text_keeps_bytes_that_unicode_would_lose,
        a_value_that_would_be_cut_is_an_error,
        an_update_leaves_automatic_timestamps_alone,
        keys_match_as_their_collation_says,
        a_statement_past_the_packet_limit_is_explained;
    schema:
        created_objects_name_neither_source_nor_definer,
        a_sequence_ends_past_the_copied_keys,
        a_role_that_may_only_read_sees_the_references,
        existing_triggers_stop_a_role_that_cannot_see_them,
        tables_without_transactions_are_created_but_not_loaded;
    faults:
        a_failed_load_removes_what_it_created,
        a_killed_load_is_removed_by_the_next_and_nothing_else,
        a_dropped_stream_stops_its_query_and_keeps_the_snapshot,
        a_write_to_a_table_without_snapshots_stops_the_run,
        replacing_rows_that_another_database_needs_fails;
    keys:
        drawn_keys_go_to_no_other_writer,
        keys_are_drawn_from_a_partitioned_table,
        keys_are_drawn_although_the_defaults_break_a_check;
}
