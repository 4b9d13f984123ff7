CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'o''k, "fine"');
CREATE DOMAIN code AS varchar(3) NOT NULL DEFAULT 'x';
CREATE DOMAIN document AS jsonb;
CREATE TYPE pair AS (mood mood, at timestamptz, note text);
CREATE TYPE span AS RANGE (subtype = float8);

-- Types that pass between servers in binary. The two tables require each other.
CREATE TABLE common (
    id int PRIMARY KEY, other int NOT NULL,
    a smallint, b bigint, c numeric, d numeric(10, 2), e real, f double precision, g boolean,
    h text, i varchar(5), j char(4), k bytea, l date, m time(3), n timestamp, o timestamptz,
    p interval, q uuid, r json, s jsonb, t money, u inet, v bit(3), w varbit, x int[], y text[],
    z point, aa mood, ab code, ac citext, ad tstzrange, ae timetz, af document,
    doubled bigint GENERATED ALWAYS AS (id * 2) STORED
);
CREATE TABLE rare (
    id int PRIMARY KEY REFERENCES common,
    a xml, b tsvector, c tsquery, d line, e lseg, f box, g path, h polygon, i circle, j macaddr8,
    k pg_lsn, l oid, m "char", n name, o jsonpath, p pair, q pair[], r mood[], s span, t hstore,
    u box[], v json[], w regclass, x code[], y numrange, z int2vector
);
ALTER TABLE common ADD FOREIGN KEY (other) REFERENCES rare;

-- Rows
WITH first AS (
    INSERT INTO common VALUES
    (1, 2, -32768, 9223372036854775807, '123456789012345678901234567890.000000000000000000010', -0.5,
     '3.4028235e38', '4.9e-324', true, E'tab\t line\n\r \\N \\. "é" \x01', '', 'a', '\x005c0aff',
     '0044-03-15 BC', '24:00', '294276-12-31 23:59:59.999999', '1890-01-01 00:00:00.5+00',
     '-1 year 2 days -00:00:00.000001', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1, "a": "\u0000"}',
     'null', -1234.56, '::1/64', '101', '', '[-1:0][2:3]={{1,NULL},{3,4}}', '{"a,b","",NULL,"NULL"}',
     '(0.1,1e-300)', 'o''k, "fine"', 'abc', 'MiXed', '[2024-01-01 00:00+00,infinity)', '12:00+05:45', '"text"'),
    (2, 1, 0, 0, 'NaN', 'NaN', '0.1', '-0', false, '\N', 'ééééé', '', '', 'infinity', '00:00:00.001',
     '-infinity', '2024-07-01 12:00:00.000001+00', '0', NULL, '"x"', '1.10', 0, NULL, NULL, NULL, '{}', '{}',
     NULL, NULL, '', NULL, 'empty', NULL, NULL)
)
INSERT INTO rare VALUES
(1, 'text <b>é</b>', 'a:1A b', 'a & !b', '{1,2,3}', '[(0,0),(1,1)]', '(1,1),(0,0)', '[(0,0),(1,1)]',
 '((0,0),(1,1),(1,0))', '<(0,0),0.1>', '08:00:2b:01:02:03:04:05', '16/B374D848', 4294967295, 'x', 'name',
 '$.a[*] ? (@ > 1)', '(sad,"2024-01-01 00:00+00","a\\b")', ARRAY['(,,)'::pair, NULL], '{sad}', '[0.1,0.3)',
 'a=>NULL', '{(1,1),(0,0);(2,2),(1,1)}', ARRAY['{"a": 1}'::json], 'pg_class', '{abc}', '(1.50,)', '1 2'),
(2, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, '', '', NULL, '(,,)', '{}', NULL,
 'empty', '', NULL, NULL, NULL, NULL, NULL, NULL);
