//! The faces, as far as they can be tested without the binary.

mod client;
mod webserver;
