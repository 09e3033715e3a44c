//! When to try again, and after how long. The TypeScript client has the same rules.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::error::{Error, Kind};
use crate::contract::codes::Code;

/// The time to wait after so many failures in a row, or `None` to give up.
pub(super) type Retry = Box<dyn FnMut(u32, &Error) -> Option<Duration> + Send>;

/// From 0.1 s up to 3 s, spread out so that the clients of a restarted server do not come at once.
pub(super) fn back_off(failures: u32) -> Duration {
    let longest = 3000.min(50 << failures.min(6));
    Duration::from_millis(longest - RandomState::new().hash_one(()) % (longest / 2))
}

/// Whether trying again may help. `was_open` says that a stream has worked before.
pub(super) fn may_pass(error: &Error, was_open: bool) -> bool {
    match error {
        Error::Transport(error) => match error.kind {
            Kind::Lost => true,
            Kind::Foreign(status) => matches!(status.as_u16(), 408 | 429 | 500..),
            // A lost connection if the stream has worked, or else a wrong URL.
            Kind::Unopened(_) => was_open,
            Kind::TooLarge => false,
        },
        // What a server says while it shuts down, or while all its clients come back at once.
        Error::Gateway(error) => {
            was_open && (error.is(Code::ServiceUnavailable) || error.is(Code::TooManyCalls))
        }
        Error::Declared(never, _) => match *never {},
    }
}
