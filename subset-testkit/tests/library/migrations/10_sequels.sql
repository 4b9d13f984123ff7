ALTER TABLE books ADD sequel_id integer;
