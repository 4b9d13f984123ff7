-- A shop with two cycles: a customer's favourite order points back at the customer, and an
-- employee reports to another employee.
CREATE TABLE employees (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    manager_id INTEGER REFERENCES employees (id)
);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    city TEXT NOT NULL,
    favourite_order_id INTEGER REFERENCES orders (id)
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    cents INTEGER NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    seller_id INTEGER NOT NULL REFERENCES employees (id)
);
CREATE TABLE order_items (
    order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    PRIMARY KEY (order_id, product_id)
);
CREATE INDEX orders_by_customer ON orders (customer_id);

BEGIN;
CREATE TEMP TABLE numbers AS
    WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 600) SELECT n FROM up;
INSERT INTO employees SELECT n, 'Employee ' || n, nullif(n / 3, 0) FROM numbers WHERE n <= 20;
INSERT INTO products SELECT n, 'Product ' || n, 99 + n * 50 FROM numbers WHERE n <= 100;
INSERT INTO customers
    SELECT n, 'Customer ' || n, CASE n % 50 WHEN 7 THEN 'Lisbon' ELSE 'Oslo' END, NULL
    FROM numbers WHERE n <= 200;
INSERT INTO orders SELECT n, (n - 1) % 200 + 1, n % 20 + 1 FROM numbers;
INSERT INTO order_items
    SELECT orders.id, (orders.id * 7 + n * 13) % 100 + 1, n FROM orders JOIN numbers ON n <= orders.id % 3 + 1;
UPDATE customers SET favourite_order_id = id + 200;
COMMIT;
