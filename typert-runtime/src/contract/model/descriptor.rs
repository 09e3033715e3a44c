//! The description of one remote method.

use std::any::TypeId;
use std::panic::Location;

use crate::contract::codes::Code;
use crate::wire::{Limit, Parser, Reading};

/// One remote method. Descriptors never cross the wire.
#[derive(Clone, Debug)]
pub(crate) struct Descriptor {
    /// `namespace/name`.
    pub(crate) endpoint: String,
    /// The first half of the endpoint.
    pub(crate) namespace: &'static str,
    /// The second half of the endpoint.
    pub(crate) name: &'static str,
    /// The name of the Rust type that serves it.
    pub(crate) service: &'static str,
    /// The doc comment of the service's impl block.
    pub(crate) service_docs: String,
    /// The method's doc comment. `#[deprecated]` adds a last line that starts with `@deprecated`.
    pub(crate) docs: String,
    /// Where the method's name stands in the source.
    pub(crate) location: Location<'static>,
    /// Whether it changes nothing, and so may be a GET.
    pub(crate) is_query: bool,
    /// Whether it is offered to agents over MCP.
    pub(crate) is_tool: bool,
    /// The parameters in order, after the id of a scoped receiver if there is one.
    pub(crate) parameters: Vec<Parameter>,
    /// What it gives back.
    pub(crate) returns: Returns,
    /// The errors that it and its lookups declare.
    pub(crate) errors: Vec<ErrorCase>,
}

/// One parameter of a method.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// Its key in `args`, if it travels; else its name in camelCase.
    pub(crate) name: String,
    /// Where its value comes from.
    pub(crate) source: Source,
    /// The type in `args`.
    pub(crate) wire: Option<Reading>,
    /// What `#[schemars(…)]` on the parameter adds to the limits of its type.
    pub(crate) limits: Vec<Limit>,
    /// Reads the argument by itself.
    pub(crate) parser: Parser,
}

/// Where a parameter's value comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// It travels as JSON.
    Json,
    /// Its id travels, and the lookup with this key finds it.
    Lookup(&'static str),
    /// Its id travels, and the lookup with this key selects `self`.
    Receiver(&'static str),
    /// The gateway passes the call's `Signal`.
    Signal,
    /// The gateway passes the `Caller`, or a `State` that it holds.
    Caller,
    /// The gateway passes the last cursor that the client saw.
    Resume,
    /// The gateway works it out from the caller.
    FromCaller(CallerType),
    /// The gateway passes the call's `ReplyHeaders`.
    ReplyHeaders,
    /// It is a file, which travels beside the JSON.
    Upload { is_required: bool },
}

/// A type that implements `FromCaller`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CallerType {
    pub(crate) name: String,
    pub(crate) id: TypeId,
}

/// What a method gives back.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Returns {
    pub(crate) kind: ResultKind,
    pub(crate) wire: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ResultKind {
    Value,
    /// `()`, so the reply has no value.
    Void,
    /// The wire type is that of one item.
    Stream,
    /// A file. The wire type is `()`.
    Download,
}

/// One declared way to fail.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct ErrorCase {
    /// The `code` on the wire.
    pub(crate) code: &'static str,
    /// Its status on the plain HTTP routes.
    pub(crate) status: u16,
    /// The variant's doc comment.
    pub(crate) docs: String,
    /// `None` for an empty object.
    pub(crate) details: Option<Reading>,
}

impl ErrorCase {
    /// One of the gateway's codes that has no details.
    pub(crate) fn of_gateway(code: Code) -> Self {
        Self {
            code: code.name(),
            status: code.status(),
            docs: code.meaning().into(),
            details: None,
        }
    }
}

impl Descriptor {
    pub(crate) fn is_stream(&self) -> bool {
        self.returns.kind == ResultKind::Stream
    }

    pub(crate) fn is_download(&self) -> bool {
        self.returns.kind == ResultKind::Download
    }

    /// Whether the method takes `ReplyHeaders`.
    pub(crate) fn sets_headers(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.source == Source::ReplyHeaders)
    }

    /// The types of its typed callers, in the order of the parameters.
    pub(crate) fn callers(&self) -> impl Iterator<Item = &CallerType> {
        self.parameters.iter().filter_map(|parameter| match &parameter.source {
            Source::FromCaller(caller) => Some(caller),
            _ => None,
        })
    }

    /// Whether the method takes a `Signal`.
    pub(crate) fn is_cancellable(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.source == Source::Signal)
    }

    /// Whether the method takes a `Resume`.
    pub(crate) fn is_resumable(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.source == Source::Resume)
    }

    /// The lookup's key and the parameter that a client's `$scope` supplies: the scoped receiver,
    /// or else the method's only lookup.
    pub(crate) fn scope(&self) -> Option<(&'static str, &Parameter)> {
        let mut lookups = Vec::new();
        for parameter in &self.parameters {
            match parameter.source {
                Source::Receiver(key) => return Some((key, parameter)),
                Source::Lookup(key) => lookups.push((key, parameter)),
                _ => {}
            }
        }
        lookups.pop().filter(|_| lookups.is_empty())
    }
}
