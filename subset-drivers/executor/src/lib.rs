//! The driver traits of subset, and the runner that carries out a plan.
