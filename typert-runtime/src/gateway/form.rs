//! Whether a request came in a way that suits its method.

use super::{Accepts, Arguments, CallRequest, Carrier, Mounted};
use crate::service::CallError;

pub(super) fn check(mounted: &Mounted, request: &CallRequest) -> Result<(), CallError> {
    let (descriptor, upload) = (&mounted.method.descriptor, mounted.upload.as_ref());
    let CallRequest { carrier, accepts, .. } = *request;
    let has_file = matches!(request.arguments, Arguments::WithFile { .. });
    let lacks_file = !has_file && upload.is_some_and(|upload| upload.is_required);
    let needs_http = || mounted.sets_headers || descriptor.is_download() || upload.is_some();

    let (status, flaw) = if carrier == Carrier::Get && !descriptor.is_query {
        (405, "the method is no query, so it is called with POST")
    } else if carrier == Carrier::Socket && needs_http() {
        (400, "the method has reply headers or a file, so it is called over HTTP")
    } else if carrier == Carrier::Batch && needs_http() {
        (400, "the method has reply headers or a file, so it is called by itself")
    } else if carrier == Carrier::Mcp && !descriptor.is_tool {
        // Another method may have been mounted in the tool's place just now.
        (400, "the method is no tool")
    } else if mounted.is_stream() && matches!(accepts, Accepts::Value | Accepts::ValueOrFile) {
        (400, "the method streams, so it must be read as a stream")
    } else if !mounted.is_stream() && accepts == Accepts::Stream {
        (400, "the method does not stream")
    } else if descriptor.is_download() && accepts == Accepts::Value {
        (400, "the method returns a file, so it is called with `Gateway::send`")
    } else if has_file && upload.is_none() {
        (415, "the method takes no file; the content type must be application/json")
    } else if lacks_file && carrier == Carrier::InProcess {
        (415, "the method takes a file; pass one to `Gateway::send`")
    } else if lacks_file {
        (415, "the method takes a file; send it to /api/v1 as application/octet-stream")
    } else {
        return Ok(());
    };
    Err(CallError::bad_request(flaw).with_status(status))
}
