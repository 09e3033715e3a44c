//! The carrier for calls from Rust, as in a test.

use std::future::ready;

use serde_json::Value;

use super::{Accepts, Arguments, CallRequest, Carrier, Gateway, Items, Outcome};
use crate::service::returns::Output;
use crate::service::{CallError, Caller, Upload};

impl Gateway {
    /// Calls a method in process, with every check that a remote call gets. `args` is the object of
    /// named arguments. Dropping the future fires the method's [`Signal`](crate::Signal).
    ///
    /// # Errors
    /// What a client would get.
    pub async fn call(
        &self,
        endpoint: &str,
        args: Value,
        caller: Caller,
    ) -> Result<Value, CallError> {
        let request =
            CallRequest::in_process(endpoint, args.to_string(), None, caller, Accepts::Value);
        match self.dispatch(request).await?.output {
            Output::Value(json) => serde_json::from_slice(&json).map_err(CallError::internal),
            Output::Void | Output::Stream(_) | Output::Download(_) => Ok(Value::Null),
        }
    }

    /// As [`call`](Self::call), with a file for a method that takes one. The whole reply comes
    /// back, with its headers and its download.
    ///
    /// # Errors
    /// What a client would get.
    pub async fn send(
        &self,
        endpoint: &str,
        args: Value,
        file: Option<Upload>,
        caller: Caller,
    ) -> Outcome {
        let args = args.to_string();
        self.dispatch(CallRequest::in_process(endpoint, args, file, caller, Accepts::ValueOrFile))
            .await
    }

    /// As [`call`](Self::call), for a method that streams. With the `cursor` of an
    /// [`Item`](super::Item), it goes on after that item.
    ///
    /// # Errors
    /// What a client would get before the stream opens.
    pub async fn stream(
        &self,
        endpoint: &str,
        args: Value,
        cursor: Option<&str>,
        caller: Caller,
    ) -> Result<Items, CallError> {
        let mut request =
            CallRequest::in_process(endpoint, args.to_string(), None, caller, Accepts::Stream);
        request.cursor = cursor.map(str::to_owned);
        match self.dispatch(request).await?.output {
            Output::Stream(stream) => Ok(Items::new(stream)),
            _ => Err(CallError::foreign_reply()),
        }
    }
}

impl CallRequest {
    /// `args` is the object of named arguments, as JSON.
    pub(crate) fn in_process(
        endpoint: &str,
        args: String,
        file: Option<Upload>,
        caller: Caller,
        accepts: Accepts,
    ) -> Self {
        let arguments = match file {
            Some(file) => {
                Arguments::WithFile { size: file.size(), open: Box::pin(ready(Ok((args, file)))) }
            }
            None => Arguments::Text(args),
        };
        let (endpoint, carrier) = (endpoint.to_owned(), Carrier::InProcess);
        Self { endpoint, arguments, caller, cursor: None, accepts, carrier }
    }
}
