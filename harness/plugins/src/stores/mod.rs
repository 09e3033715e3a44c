//! Where sessions are kept, and how they move from one store to another.

pub mod jsonl;
mod lines;
pub mod postgres;
pub mod transfer;
