CREATE SCHEMA "Odd.Schema";
CREATE EXTENSION btree_gist;
CREATE COLLATION bytewise FROM "C";
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 1000) NOT VALID;
CREATE SEQUENCE unowned;
CREATE SEQUENCE invoices;
CREATE SEQUENCE late_bound;

CREATE TABLE "Odd.Schema"."a ""b""; --" (
    id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT -1) PRIMARY KEY,
    "select" text COLLATE bytewise UNIQUE DEFERRABLE,
    number text DEFAULT 'INV-' || nextval('invoices'),
    old int DEFAULT nextval('late_bound'::text),
    during tsrange, EXCLUDE USING gist (old WITH =, during WITH &&)
) WITH (fillfactor = 70);
CREATE TABLE owners (id positive PRIMARY KEY DEFAULT nextval('unowned'), name text);
CREATE UNIQUE INDEX one_name ON owners (lower(name)) WHERE id > 1;
ALTER TABLE owners CLUSTER ON owners_pkey;
CREATE STATISTICS owner_names ON id, name FROM owners;
CREATE TABLE heirs (since date) INHERITS (owners);

CREATE TABLE events (id serial, year int, owner int, PRIMARY KEY (id, year)) PARTITION BY RANGE (year);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (0) TO (2000);
CREATE TABLE events_new PARTITION OF events DEFAULT PARTITION BY HASH (id);
CREATE TABLE events_new_0 PARTITION OF events_new FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE INDEX ON events (owner);
ALTER TABLE events_old ADD FOREIGN KEY (owner) REFERENCES owners;
CREATE TABLE notes (event int, year int, owner int, FOREIGN KEY (event, year) REFERENCES events ON DELETE CASCADE);
ALTER TABLE notes ADD CONSTRAINT unproven FOREIGN KEY (owner) REFERENCES owners NOT VALID;

INSERT INTO "Odd.Schema"."a ""b""; --" ("select") VALUES ('x'), ('y');
INSERT INTO owners (name) VALUES ('Ann'), ('Bob');
INSERT INTO heirs (name) VALUES ('Cy');
INSERT INTO events (year, owner) VALUES (1999, 1), (1999, 2), (2001, 1), (2001, 2);
INSERT INTO notes VALUES (1, 1999, 1), (1, 1999, 1), (4, 2001, 2);

CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $body$
BEGIN
--
-- Name: fake; Type: TABLE; Schema: public; Owner: -
--
NEW.name := upper(NEW.name) || $$;
\connect other
$$; RETURN NEW;
END $body$;
CREATE TRIGGER shout BEFORE INSERT ON owners FOR EACH ROW EXECUTE FUNCTION shout();
CREATE RULE ignore_notes AS ON INSERT TO notes DO INSTEAD NOTHING;
CREATE VIEW by_key AS SELECT id, name FROM owners GROUP BY id;
CREATE MATERIALIZED VIEW tally AS SELECT count(*) AS owners FROM by_key;
CREATE INDEX ON tally (owners);
CREATE MATERIALIZED VIEW never AS SELECT 1 AS one WITH NO DATA;
ALTER TABLE owners ENABLE ROW LEVEL SECURITY;
CREATE POLICY named ON owners USING (name = current_user);
COMMENT ON TABLE owners IS E'one;\n-- two \\ ''three''';
COMMENT ON COLUMN owners.name IS 'name';
COMMENT ON INDEX one_name IS 'index';
COMMENT ON CONSTRAINT unproven ON notes IS 'constraint';
COMMENT ON VIEW by_key IS 'view';
