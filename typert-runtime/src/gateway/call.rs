//! What goes into the gateway, and what comes out. Every carrier speaks in these terms alone.

use serde_json::Value;

use super::OpenStream;
use crate::json::Document;
use crate::service::returns::Reply;
use crate::service::{CallError, Caller};

const MAX_OVERHEAD_WHILE_WAITING: usize = 1 << 20;

/// One request for a method.
pub(crate) struct Call {
    /// `namespace/name`.
    pub(crate) endpoint: String,
    pub(crate) arguments: Arguments,
    pub(crate) caller: Caller,
    /// Where a stream goes on. A method that does not stream ignores it.
    pub(crate) cursor: Option<String>,
    pub(crate) accepts: Accepts,
}

impl Call {
    pub(super) fn in_process(
        endpoint: &str,
        args: &Value,
        caller: Caller,
        accepts: Accepts,
    ) -> Self {
        let (endpoint, arguments) = (endpoint.to_owned(), Arguments::Text(args.to_string()));
        Self { endpoint, arguments, caller, cursor: None, accepts }
    }
}

/// The object of named arguments, as far as its carrier has read it.
#[cfg_attr(not(feature = "http"), expect(dead_code))]
pub(crate) enum Arguments {
    /// JSON, which is parsed once the guards have passed.
    Text(String),
    /// The value at this index of a message that the carrier has parsed.
    Parsed(Document<'static>, u32),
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
    Stream,
    Either,
}

/// How a call ended, or its stream if that is still to be read.
pub(crate) type Outcome = Result<Reply<Box<OpenStream>>, CallError>;
