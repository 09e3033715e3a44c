//! How a program ended.

use std::fmt;

use serde::{Deserialize, Serialize};
use signal_hook::low_level::signal_name;

/// How the program itself ended. Processes that it started may live on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code: {code}"),
            Self::Signal(signal) => match signal_name(*signal) {
                Some(name) => write!(f, "killed by signal: {name}"),
                None => write!(f, "killed by signal: {signal}"),
            },
        }
    }
}
