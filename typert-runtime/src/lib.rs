//! Typert.
