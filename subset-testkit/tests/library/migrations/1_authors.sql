CREATE TABLE authors (id integer PRIMARY KEY, name varchar(40) NOT NULL);
