//! The HTTP status of each error code, for the plain routes and for `openapi.json`.

/// The codes that any call may fail with, each with its status and its meaning.
pub(crate) const GATEWAY_ERRORS: [(&str, u16, &str); 12] = [
    ("bad-request", 400, "The request is no call."),
    ("arguments-invalid", 400, "An argument is missing or unknown."),
    ("input-invalid", 400, "An argument does not fit its schema."),
    ("unauthorized", 401, "A guard does not know who is calling."),
    ("forbidden", 403, "A guard does not allow this caller."),
    ("lookup-not-found", 404, "An id names no object."),
    ("method-unavailable", 404, "The method is not mounted."),
    ("too-many-calls", 429, "The server is full; try again."),
    ("internal", 500, "The server failed; its log has the cause."),
    ("result-invalid", 500, "The method's result breaks its contract."),
    ("cancelled", 503, "The service stopped during the call."),
    ("service-unavailable", 503, "The service has stopped."),
];

/// A method's own code has no annotation, so its words decide.
pub(crate) fn of(code: &str) -> u16 {
    match GATEWAY_ERRORS.iter().find(|error| error.0 == code) {
        Some(&(_, status, _)) => status,
        None if code.ends_with("not-found") => 404,
        None if code.split('-').any(|word| word == "invalid") => 422,
        None => 409,
    }
}
