//! How hosts that share a store tell each other of the logins that were signed out.

use async_trait::async_trait;
use harness_kernel::log::StoreError;

/// A list that every host reads. A store for many hosts contributes it; without one, sign-outs are
/// kept in the data folder.
#[async_trait]
pub trait SharedSignOuts: Send + Sync {
    /// Durably adds a login's id, which may be forgotten after `expiry_ms`, in Unix milliseconds.
    async fn add(&self, id: &str, expiry_ms: u64) -> Result<(), StoreError>;

    /// The ids that any host has added.
    async fn ids(&self) -> Result<Vec<String>, StoreError>;
}
