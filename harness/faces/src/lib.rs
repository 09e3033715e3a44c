//! The faces of the harness, which translate between a peer and the kernel.

mod acp;
mod exit;
mod headless;
mod jsonrpc;
pub mod stdio;

pub use exit::{Exit, Status};
pub use headless::progress::printable;

/// Adds the faces to a catalog.
pub fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<acp::Acp>();
    catalog.add::<headless::Headless>();
    catalog.add::<jsonrpc::JsonRpc>();
}
