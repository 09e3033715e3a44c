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
mod needs;
mod proof;
mod rules;
mod shape;
mod snapshot;
mod text;
mod unions;

use std::fmt;

use self::needs::Pair;
use self::proof::Proof;
use self::rules::{Rules, Sender};
use self::snapshot::{Delivery, Method};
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
            Some(now) => compare_method(was, now, &mut requests, &mut responses),
            None => vec![(String::new(), "the method was removed".to_owned())],
        };
        let finding = |(path, reason)| Finding { endpoint: endpoint.clone(), path, reason };
        findings.extend(found.into_iter().map(finding));
    }
    findings
}

/// Each path with its reason.
fn compare_method<'a>(
    was: &'a Method,
    now: &'a Method,
    requests: &mut Proof<'a>,
    responses: &mut Proof<'a>,
) -> Vec<(String, String)> {
    let mut found = requests.faults("args", Pair::new(&was.args, &now.args));
    let mut results = responses.faults("result", Pair::new(&now.result, &was.result));
    if let Some(reason) = delivery_fault(was.delivery, now.delivery) {
        results.insert(0, ("result".to_owned(), reason.to_owned()));
    }
    found.extend(results);
    for (code, details) in &now.errors {
        let path = format!("error {code}");
        match was.errors.get(code) {
            Some(known) => {
                found.extend(responses.faults(&(path + " → details"), Pair::new(details, known)));
            }
            None => found.push((path, "the old client does not know this code".to_owned())),
        }
    }
    found
}

fn delivery_fault(was: Delivery, now: Delivery) -> Option<&'static str> {
    use Delivery::{Resumable, Stream, Value, Void};
    match (was, now) {
        (Value | Void, Stream | Resumable) => Some("the call became a stream"),
        (Stream | Resumable, Value | Void) => Some("the stream became a call"),
        (Resumable, Stream) => Some("the stream no longer resumes from a cursor"),
        // Though both schemas may allow `null`, the old client would get `undefined`.
        (Value, Void) => Some("the reply no longer has a value"),
        _ => None,
    }
}
