CREATE TABLE orders (
    id INTEGER NOT NULL PRIMARY KEY,
    customer_id INTEGER NOT NULL,
    cents INTEGER NOT NULL,
    FOREIGN KEY (customer_id) REFERENCES customers (id)
);
