//! What comes out of the gateway.

use std::fmt;
use std::sync::LazyLock;

use http::HeaderMap;
use serde_json::Value;

use super::OpenStream;
use crate::service::returns::Output;
use crate::service::{CallError, Download};

/// How a call ended.
pub type Outcome = Result<Reply, CallError>;

/// What a method that succeeded sends.
pub struct Reply {
    pub(crate) output: Output<Box<OpenStream>>,
    pub(crate) headers: Option<Box<HeaderMap>>,
}

impl Reply {
    pub(super) fn new(output: Output<Box<OpenStream>>) -> Self {
        Self { output, headers: None }
    }

    /// The result as a client gets it, which is `null` for `()`, a stream and a file.
    pub fn value(&self) -> Value {
        match &self.output {
            Output::Value(json) => serde_json::from_slice(json).unwrap_or_default(),
            Output::Void | Output::Stream(_) | Output::Download(_) => Value::Null,
        }
    }

    /// What the method put in its [`ReplyHeaders`](crate::ReplyHeaders).
    pub fn headers(&self) -> &HeaderMap {
        static NONE: LazyLock<HeaderMap> = LazyLock::new(HeaderMap::new);
        self.headers.as_deref().unwrap_or(&NONE)
    }

    /// The file, if the method returns one.
    pub fn into_download(self) -> Option<Download> {
        if let Output::Download(download) = self.output { Some(*download) } else { None }
    }
}

// The value and the headers may hold secrets.
impl fmt::Debug for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reply").finish_non_exhaustive()
    }
}
