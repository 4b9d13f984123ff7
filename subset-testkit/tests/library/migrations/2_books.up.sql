CREATE TABLE books (
    id integer PRIMARY KEY,
    author_id integer NOT NULL,
    title varchar(80) NOT NULL,
    FOREIGN KEY (author_id) REFERENCES authors (id)
);
