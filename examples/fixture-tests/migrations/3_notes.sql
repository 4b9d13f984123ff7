-- No foreign key guards customer_id, so only the fixture's spec knows that it is a reference.
CREATE TABLE notes (id INTEGER NOT NULL PRIMARY KEY, customer_id INTEGER NOT NULL, body VARCHAR(200) NOT NULL);
