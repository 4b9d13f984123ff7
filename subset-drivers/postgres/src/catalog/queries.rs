//! The catalogue queries. They stay flat, and are joined by the client: a new connection takes
//! longer to plan a clever query than to run these. An OID from 16384 on is a user's.

/// Schema, name, kind, root if a partition, whether inherited from, rows.
pub const RELATIONS: &str = "
    SELECT c.oid, n.nspname, c.relname, c.relkind,
           CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END,
           c.relkind = 'r' AND c.relhassubclass,
           CASE WHEN c.reltuples >= 0 OR pg_stat_get_live_tuples(c.oid) > 0
                THEN greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid)) END,
           (SELECT partattrs::text FROM pg_partitioned_table WHERE partrelid = c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
      AND n.nspname <> 'information_schema'
      AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')";

pub const COLUMNS: &str = "
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, format_type(a.atttypid, a.atttypmod),
           a.attnotnull, a.attidentity, a.attgenerated,
           CASE WHEN a.atthasdef THEN
               (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum) END,
           CASE WHEN a.attcollation NOT IN (0, 100) THEN
               (SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = a.attcollation) END
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
    WHERE a.attrelid >= 16384 AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attrelid, a.attnum";

/// An array with a separator of its own, such as `:` between geometries, is passed on as text.
pub const TYPES: &str = "
    SELECT oid, typname, typtype, typbasetype, typtypmod, typnotnull, CASE WHEN typcategory = 'A' AND typdelim = ',' THEN typelem END,
           format_type(oid, NULL), pg_get_expr(typdefaultbin, 0)
    FROM pg_type WHERE typtype IN ('d', 'e') OR oid >= 16384 AND typtype = 'b'";

pub const LABELS: &str =
    "SELECT enumtypid, enumlabel FROM pg_enum ORDER BY enumtypid, enumsortorder";

pub const DOMAIN_CHECKS: &str = "
    SELECT contypid, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contypid >= 16384 AND contype = 'c' ORDER BY conname";

/// A relation `fed (relation, attnum, sequence)` of the number columns that take their values
/// straight from a sequence: by a default, which need not own it, or by owning it. A default that
/// was written as `nextval('name'::text)` records no dependency, so its name is looked up.
pub const FED_COLUMNS: &str = r#"(
    SELECT DISTINCT ON (1, 2) relation, attnum, sequence FROM (
        SELECT adrelid, adnum, 1, coalesce(
                   (SELECT min(refobjid) FROM pg_depend
                    WHERE classid = 'pg_attrdef'::regclass AND objid = a.oid AND deptype = 'n'
                      AND refclassid = 'pg_class'::regclass),
                   (SELECT min(oid) FROM pg_class
                    WHERE relname = substring(pg_get_expr(adbin, adrelid) FROM '([^.''"]+)"?''::text')::name
                      AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = adrelid)))
        FROM pg_attrdef a WHERE ltrim(pg_get_expr(adbin, adrelid), '(') LIKE 'nextval(%'
          AND translate(split_part(pg_get_expr(adbin, adrelid), '::regclass', 2), '():, abcdefghijklmnopqrstuvwxyz', '') = ''
        UNION ALL
        SELECT refobjid, refobjsubid, 2, objid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
          AND deptype IN ('a', 'i') AND refobjsubid > 0
    ) AS links (relation, attnum, rank, sequence)
    WHERE sequence IN (SELECT seqrelid FROM pg_sequence)
      AND (SELECT typcategory FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
           WHERE attrelid = relation AND a.attnum = links.attnum) = 'N'
    ORDER BY 1, 2, rank) AS fed"#;

/// The last column lists, for a unique index on expressions or on some rows, what it reads.
pub fn indexes(version: u32) -> String {
    let nulls_collide = if version >= 15_00_00 { "indnullsnotdistinct" } else { "false" };
    format!(
        "SELECT indrelid, c.relname, indisprimary, indisunique, {nulls_collide}, indkey, indnkeyatts,
                indexprs IS NULL AND indpred IS NULL,
                CASE WHEN indisunique AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
                     THEN pg_get_indexdef(indexrelid) END,
                CASE WHEN indisunique AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
                     THEN ARRAY(SELECT DISTINCT refobjsubid FROM pg_depend
                                WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = indrelid) END
         FROM pg_index JOIN pg_class c ON c.oid = indexrelid
         WHERE indrelid >= 16384 AND indisvalid AND c.relam IN (403, 405)
           AND c.relnamespace <> 'pg_toast'::regnamespace
         ORDER BY c.relname"
    )
}

/// A foreign key whose triggers are disabled has let any row in.
///
/// One on a GiST index (783) is temporal. Its last column is a `PERIOD`, which the parent's periods
/// cover and need not equal, so only the others make the reference.
pub const CONSTRAINTS: &str = "
    SELECT conrelid, conname, contype, conkey[:width], confrelid, confkey[:width], confmatchtype = 'f',
           convalidated AND oid NOT IN (SELECT tgconstraint FROM pg_trigger WHERE tgenabled = 'D'),
           confdeltype, confupdtype, CASE WHEN contype <> 'f' THEN pg_get_constraintdef(oid) END
    FROM pg_constraint, LATERAL (SELECT cardinality(conkey)
        - (contype = 'f' AND (SELECT relam = 783 FROM pg_class WHERE oid = conindid))::int) AS key (width)
    WHERE conrelid >= 16384 AND contype IN ('f', 'c', 'x') AND conparentid = 0
    ORDER BY conname, conrelid";

/// Routines, triggers, and the indexes that are neither plain nor a rule on values.
pub const OTHER_OBJECTS: &str = "
    SELECT CASE prokind WHEN 'p' THEN 'procedure ' ELSE 'function ' END || proname FROM pg_proc
    WHERE oid >= 16384
      AND oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype IN ('e', 'i'))
    UNION ALL
    SELECT format('trigger %s on %s', tgname, tgrelid::regclass) FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL
    SELECT format('index %s on %s', c.relname, indrelid::regclass)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid >= 16384 AND indisvalid AND NOT (indisunique OR indisexclusion OR c.relispartition)
      AND c.relpersistence <> 't'
      AND (c.relam NOT IN (403, 405) OR indexprs IS NOT NULL OR indpred IS NOT NULL)";

/// Table, name, and the text of the trigger with that of its function.
pub const TRIGGERS: &str = "
    SELECT tgrelid, tgname, concat_ws(' ', pg_get_triggerdef(oid), (SELECT prosrc FROM pg_proc WHERE oid = tgfoid))
    FROM pg_trigger WHERE NOT tgisinternal ORDER BY tgname";
