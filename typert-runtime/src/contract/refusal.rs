//! Why a type or a method cannot be projected, and where it is.

use std::fmt;

/// A method or a type that cannot be projected exactly. Its text gives the path to it, such as
/// `goals/create → request.tags → key`, the cause, and a way forward.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {reason}")]
pub struct ContractError {
    path: Path,
    reason: String,
}

// `main` and `unwrap` print `Debug`, and a person reads it.
impl fmt::Debug for ContractError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The way from a method to a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Path(String);

impl Path {
    pub(crate) fn new(start: &str) -> Self {
        Self(start.to_owned())
    }

    /// A step that is no key, such as `key`, `item` or a parameter.
    pub(crate) fn step(&self, step: &str) -> Self {
        Self(format!("{} → {step}", self.0))
    }

    pub(crate) fn field(&self, name: &str) -> Self {
        Self(format!("{}.{name}", self.0))
    }

    pub(crate) fn refuse(&self, reason: impl Into<String>) -> ContractError {
        ContractError { path: self.clone(), reason: reason.into() }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
