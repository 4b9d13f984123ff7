CREATE TABLE plans (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE tenants (id INTEGER PRIMARY KEY, name TEXT NOT NULL, plan_id INTEGER NOT NULL REFERENCES plans);
CREATE TABLE users (id INTEGER PRIMARY KEY, tenant_id INTEGER NOT NULL REFERENCES tenants);
CREATE TABLE notes (id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users);

INSERT INTO plans VALUES (1, 'free'), (2, 'team');
INSERT INTO tenants VALUES (1, 'acme', 2), (2, 'globex', 2), (3, 'initech', 1);
INSERT INTO users VALUES (1, 1), (2, 2), (3, 1), (4, 3);
INSERT INTO notes VALUES (1, 1), (2, 2), (3, 3), (4, 3), (5, 4);
