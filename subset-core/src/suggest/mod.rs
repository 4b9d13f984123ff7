//! Guesses at what a spec should declare.
