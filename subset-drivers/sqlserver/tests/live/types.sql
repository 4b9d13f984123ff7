-- The ends of each type's range. Fractions stop at six digits, which is all that Babelfish keeps.
CREATE TYPE phone FROM varchar(20)
GO
CREATE TABLE numbers (
    id int IDENTITY(10, 5) CONSTRAINT pk_numbers PRIMARY KEY,
    flag bit NULL, tiny tinyint NULL, small smallint NULL, big bigint NULL,
    wide decimal(38,10) NULL, narrow numeric(5,2) NULL, cash money NULL, change smallmoney NULL,
    single real NULL, precise float NULL,
    doubled AS CAST(small AS int) * 2, version rowversion
);
CREATE TABLE moments (
    id uniqueidentifier NOT NULL CONSTRAINT pk_moments PRIMARY KEY DEFAULT NEWID(),
    day date NULL, clock time(6) NULL, old datetime NULL, rough smalldatetime NULL,
    stamp datetime2(6) NULL, instant datetimeoffset(6) NULL
);
CREATE TABLE texts (
    id int NOT NULL CONSTRAINT pk_texts PRIMARY KEY,
    padded char(4) NULL, latin varchar(10) COLLATE Latin1_General_CS_AS NULL DEFAULT 'unset',
    wide_padded nchar(4) NULL, wide nvarchar(4000) NULL, long_latin varchar(max) NULL,
    long_wide nvarchar(max) NULL, old_latin text NULL, old_wide ntext NULL, document xml NULL,
    number phone NULL, fixed binary(3) NULL, bytes varbinary(max) NULL, picture image NULL
);
CREATE TABLE variants (id int NOT NULL CONSTRAINT pk_variants PRIMARY KEY, held sql_variant NULL);
GO
INSERT numbers (flag, tiny, small, big, wide, narrow, cash, change, single, precise) VALUES
    (1, 255, 32767, 9223372036854775807, 9999999999999999999999999999.9999999999, 999.99, 922337203685477.5807, 214748.3647, 3.4e38, 1.7976931348623157e308);
INSERT numbers (flag, tiny, small, big, wide, narrow, cash, change, single, precise) VALUES
    (0, 0, -32768, -9223372036854775808, -0.0000000001, -0.01, -922337203685477.5807, -214748.3648, 0.1, 0.30000000000000004);
INSERT numbers (flag) VALUES (NULL);
INSERT moments VALUES ('00112233-4455-6677-8899-aabbccddeeff', '0001-01-01', '00:00:00', '1753-01-01T00:00:00.003', '1900-01-01T00:00:00', '0001-01-01T00:00:00', '2024-01-01T00:00:00.5+05:45');
INSERT moments VALUES ('ffffffff-ffff-ffff-ffff-ffffffffffff', '9999-12-31', '23:59:59.999999', '9999-12-31T23:59:59.997', '2079-06-06T23:59:00', '9999-12-31T23:59:59.999999', '2023-12-31T23:59:59.999999-00:30');
INSERT moments (day) VALUES (NULL);
INSERT texts VALUES (1, 'a', N'é€ ', N'漢', N'😀 ''\ ', N'é', N'漢', 'old', N'漢', N'<a b="1">é</a>', '555', 0x010203, 0x00ff, 0x00);
INSERT texts VALUES (2, '', '', N'', N'', '', N'', '', N'', NULL, '', 0x000000, 0x, 0x);
INSERT texts (id, latin) VALUES (3, NULL);
-- Past the size of a value that the bulk protocol is given, and exactly at it.
INSERT texts (id, wide, long_wide, bytes) VALUES
    (4, N'', REPLICATE(CAST(N'漢x' AS nvarchar(max)), 300000), CAST(REPLICATE(CAST('ab' AS varchar(max)), 300000) AS varbinary(max))),
    (5, NULL, REPLICATE(CAST(N'x' AS nvarchar(max)), 4000), CAST(REPLICATE(CAST('a' AS varchar(max)), 8000) AS varbinary(max)));
INSERT variants VALUES (1, CAST(7 AS smallint));
INSERT variants VALUES (2, CAST(N'a:b' AS nvarchar(3)));
INSERT variants VALUES (3, CAST(-1.50 AS numeric(5,2)));
INSERT variants VALUES (4, CAST('2024-02-29' AS date));
INSERT variants VALUES (5, NULL);
