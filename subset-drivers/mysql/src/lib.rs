//! The MySQL and MariaDB driver of subset.
