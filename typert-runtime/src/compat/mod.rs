//! Says whether a client that was built on one contract breaks on a server built on another.
//!
//! ```
//! use typert::Contract;
//! use typert::compat::{Snapshot, compare};
//!
//! struct Old;
//! #[typert::service("notes")]
//! impl Old {
//!     #[remote]
//!     fn pin(&self, place: u32) {}
//! }
//!
//! struct New;
//! #[typert::service("notes")]
//! impl New {
//!     #[remote]
//!     fn pin(&self, place: u8) {}
//! }
//!
//! let old = Snapshot::of(&Contract::new().service::<Old>())?;
//! let new = Snapshot::of(&Contract::new().service::<New>())?;
//! assert_eq!(compare(&old, &new)[0].path, "args.place");
//! assert!(compare(&new, &old).is_empty());
//! # Ok::<(), typert::compat::Error>(())
//! ```
//!
//! It compares shapes, not names. Arguments may widen and results may narrow, and what cannot be
//! proved safe counts as breaking.

mod from_schema;
mod method;
mod needs;
mod proof;
mod rules;
mod shape;
mod snapshot;
mod text;
mod unions;

use std::fmt;

use self::proof::Proof;
use self::rules::{Rules, Sender};
pub use self::snapshot::{Error, Snapshot};

/// One way in which an old client can break.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The method, such as `goals/create`.
    pub endpoint: String,
    /// The place in it, such as `args.request.tags → item`. Empty for the method as a whole.
    pub path: String,
    /// What changed there.
    pub reason: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { endpoint, path, reason } = self;
        let arrow = if path.is_empty() { "" } else { " → " };
        write!(formatter, "{endpoint}{arrow}{path}: {reason}")
    }
}

/// How a client built on `old` can break on a server built on `new`, in the order of the endpoints.
pub fn compare(old: &Snapshot, new: &Snapshot) -> Vec<Finding> {
    let mut requests = Proof::new(Rules::new(Sender::OldClient, old, new));
    let mut responses = Proof::new(Rules::new(Sender::NewServer, old, new));
    let mut findings = Vec::new();
    for (endpoint, was) in &old.methods {
        let found = match new.methods.get(endpoint) {
            Some(now) => method::compare(was, now, &mut requests, &mut responses),
            None => vec![(String::new(), "the method was removed".to_owned())],
        };
        let finding = |(path, reason)| Finding { endpoint: endpoint.clone(), path, reason };
        findings.extend(found.into_iter().map(finding));
    }
    findings
}
