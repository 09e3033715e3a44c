//! What a service author writes against, and what `#[typert::service]` expands to.

pub(crate) mod caller;
#[doc(hidden)]
pub mod cause;
mod denied;
mod download;
pub(crate) mod error;
pub(crate) mod from_caller;
mod lookup;
pub(crate) mod method;
pub(crate) mod parameter;
mod reply_headers;
pub(crate) mod resume;
pub(crate) mod returns;
mod signal;
mod state;
pub(crate) mod stream;
pub(crate) mod upload;

pub use self::caller::Caller;
pub use self::denied::Denied;
pub use self::download::Download;
pub use self::error::{CallError, Internal, WireError};
pub use self::from_caller::FromCaller;
pub use self::lookup::{Live, Lookup, LookupErrors, Scoped};
pub use self::reply_headers::ReplyHeaders;
pub use self::resume::Resume;
pub use self::signal::Signal;
pub use self::state::State;
pub use self::stream::Stream;
pub use self::upload::Upload;
use crate::contract::ContractError;
use crate::contract::model::Descriptor;
use crate::contract::projection::Projection;

/// A type with remote methods. [`#[typert::service]`](macro@crate::service) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a service",
    note = "put `#[typert::service(\"namespace\")]` on its impl block"
)]
pub trait Service: Send + Sync + 'static {
    #[doc(hidden)]
    fn methods() -> Vec<method::Method>;
}

/// The methods that a client is generated for. It needs no instance of any service.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Contract {
    descriptors: Vec<Descriptor>,
}

impl Contract {
    /// A contract with no methods.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the methods of `S`.
    pub fn service<S: Service>(mut self) -> Self {
        self.descriptors.extend(S::methods().into_iter().map(|method| method.descriptor));
        self
    }

    pub(crate) fn project(&self) -> Result<Projection, ContractError> {
        Projection::of(self.descriptors.clone())
    }
}
