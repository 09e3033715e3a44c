//! What goes into the gateway. Every carrier speaks in these terms alone.

use futures_util::future::BoxFuture;

use crate::json::Document;
use crate::service::{CallError, Caller, Upload};

const MAX_OVERHEAD_WHILE_WAITING: usize = 1 << 20;

/// One request for a method.
pub(crate) struct CallRequest {
    /// `namespace/name`.
    pub(crate) endpoint: String,
    pub(crate) arguments: Arguments,
    pub(crate) caller: Caller,
    /// Where a stream goes on. A method that does not stream ignores it.
    pub(crate) cursor: Option<String>,
    pub(crate) accepts: Accepts,
    pub(crate) carrier: Carrier,
}

impl CallRequest {
    /// Whether it only asks which tools its caller may use.
    pub(super) fn is_listing(&self) -> bool {
        #[cfg(feature = "mcp")]
        return matches!(self.arguments, Arguments::Listing(_));
        #[cfg(not(feature = "mcp"))]
        false
    }
}

/// The object of named arguments, as far as its carrier has read it.
#[cfg_attr(not(feature = "http"), expect(dead_code))]
pub(crate) enum Arguments {
    /// JSON, which is parsed once the guards have passed.
    Text(String),
    /// The value at this index of a message that the carrier has parsed.
    Parsed(Document<'static>, u32),
    /// They come with a file, and nothing is read until the guards have passed.
    WithFile {
        /// The file's size, if the client said so.
        size: Option<u64>,
        /// Gives the JSON, and the file that is still to be read.
        open: BoxFuture<'static, Result<(String, Upload), CallError>>,
    },
    /// There are none and no method runs: the call asks which of these tools its caller may use.
    #[cfg(feature = "mcp")]
    Listing(Vec<super::Tool>),
}

impl Arguments {
    /// Leaves nothing behind, so that a request's text is not kept while its method runs.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Text(String::new()))
    }

    /// Gives up the tokens of a large message, which can take six times the memory of its text. A
    /// stranger must not hold that much while a guard waits.
    pub(super) fn shrink(&mut self) {
        if let Self::Parsed(message, index) = self
            && message.overhead() > MAX_OVERHEAD_WHILE_WAITING
        {
            *self = Self::Text(message.node(*index).text().to_owned());
        }
    }
}

/// What the caller can take for a reply.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "http"), expect(dead_code))]
pub(crate) enum Accepts {
    Value,
    ValueOrFile,
    Stream,
    Any,
    /// Anything but a download that does not state its size.
    NoUnsizedFile,
}

/// How a request came.
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "most belong to a feature")]
pub(crate) enum Carrier {
    InProcess,
    Post,
    Get,
    Batch,
    Socket,
    Mcp,
}
