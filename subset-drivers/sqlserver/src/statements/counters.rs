//! Statements on identities and sequences.

use subset_core::{Column, TableName};

use super::text;
use crate::SQL;

/// Answers with the first of `count` values drawn from a sequence, and their step.
pub fn draw_from_sequence(sequence: &str, count: u64) -> String {
    format!(
        "DECLARE @first sql_variant, @step sql_variant, @cycles int;
EXEC sys.sp_sequence_get_range @sequence_name = {}, @range_size = {count}, @range_first_value = @first OUTPUT, @range_cycle_count = @cycles OUTPUT, @sequence_increment = @step OUTPUT;
SELECT CAST(@first AS bigint) AS next_key, CAST(@step AS bigint) AS step WHERE @cycles = 0",
        text(sequence)
    )
}

/// Locks a table until the transaction ends, and answers with its identity's next value and step.
/// An identity cannot be drawn from without an insert, so the lock is what reserves its values.
pub fn reserve_identity(table: &TableName) -> String {
    let name = SQL.quote_table(table);
    format!(
        "SELECT TOP (1) 1 AS locked FROM {name} WITH (TABLOCKX, HOLDLOCK);
SELECT CAST(IDENT_CURRENT({literal}) + CASE WHEN c.last_value IS NULL THEN 0 ELSE IDENT_INCR({literal}) END AS bigint) AS next_key, CAST(IDENT_INCR({literal}) AS bigint) AS step
FROM sys.identity_columns AS c WHERE c.object_id = OBJECT_ID({literal})",
        literal = text(&name)
    )
}

/// Moves a sequence past a column's values by drawing from it, which needs only `UPDATE` on it and,
/// unlike a restart, can never set it back. A sequence that cycles has no "past".
pub fn advance_sequence(sequence: &str, table: &TableName, column: &Column) -> String {
    format!(
        "DECLARE @current decimal(38,0), @step decimal(38,0), @distance decimal(38,0), @size bigint, @first sql_variant;
SELECT @current = CAST(s.current_value AS decimal(38,0)), @step = CAST(s.increment AS decimal(38,0))
FROM sys.sequences AS s WHERE s.object_id = OBJECT_ID({sequence}) AND s.is_cycling = 0;
SELECT @distance = CASE WHEN @step > 0 THEN MAX({column}) - @current ELSE @current - MIN({column}) END FROM {table};
IF @distance >= 0
BEGIN
    SET @size = (@distance - @distance % ABS(@step)) / ABS(@step) + 1;
    EXEC sys.sp_sequence_get_range @sequence_name = {sequence}, @range_size = @size, @range_first_value = @first OUTPUT;
END",
        sequence = text(sequence),
        table = SQL.quote_table(table),
        column = SQL.quote(&column.name)
    )
}
