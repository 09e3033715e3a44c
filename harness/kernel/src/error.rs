//! What a face can be refused.

use serde::{Deserialize, Serialize};

use crate::log::{SessionId, StoreError};
use crate::model::Failure;

/// Why the kernel refused a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store refused or failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The agent was closed. Opening its session again gives a live one.
    #[error("session `{0}` is closed")]
    Closed(SessionId),
    /// No adapter serves the provider.
    #[error("{0}")]
    NoProvider(String),
    /// The input makes no sense, and nothing was logged.
    #[error("{0}")]
    Invalid(String),
    /// A limit on waiting input was reached, and nothing was logged. A later try may succeed.
    #[error("{0}")]
    Overloaded(String),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(Self::STORAGE, error.to_string())
    }
}
