//! The plugins through their public API.

mod jsonl;
mod postgres;
mod store_suite;
