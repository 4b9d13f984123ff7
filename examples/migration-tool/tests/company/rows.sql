-- Ada's team is led by Ben, whose team is led by Cy: each takes one more turn of the cycle.
PRAGMA foreign_keys = OFF;
INSERT INTO sites VALUES (1, 3), (2, 3), (3, 3);
INSERT INTO teams VALUES (1, 1, 2), (2, 1, 3), (3, 1, 3), (4, 2, 4);
INSERT INTO people VALUES (1, 'Ada', 1), (2, 'Ben', 2), (3, 'Cy', 3), (4, 'Di', 4), (5, 'Ed', 4);
