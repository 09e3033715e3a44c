//! The plugins through their public API.

mod jsonl;
mod store_suite;
