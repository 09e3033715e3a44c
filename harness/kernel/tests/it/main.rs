//! The kernel through its public API, with a model that the test plays by hand.

mod calls;
mod commands;
mod following;
mod lifecycle;
mod questions;
mod rig;
mod rights;
mod runs;
mod storage;
mod turns;
mod views;
