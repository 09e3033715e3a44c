//! Where sessions are kept, and how they move from one store to another.

mod batches;
pub mod jsonl;
mod lines;
pub mod postgres;
pub mod transfer;
