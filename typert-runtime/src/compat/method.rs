//! What changed in one method.

use super::needs::Pair;
use super::proof::Proof;
use super::snapshot::{Delivery, Method, Upload};
use crate::contract::codes::Code;

/// Each path with its reason.
pub(super) fn compare<'a>(
    was: &'a Method,
    now: &'a Method,
    requests: &mut Proof<'a>,
    responses: &mut Proof<'a>,
) -> Vec<(String, String)> {
    let mut found = Vec::new();
    found.extend(transport_faults(was, now).map(|reason| (String::new(), reason.to_owned())));
    found.extend(caller_faults(was, now).map(|reason| ("callers".to_owned(), reason)));
    found.extend(upload_fault(was.upload, now.upload).map(|reason| ("upload".to_owned(), reason)));
    found.extend(requests.faults("args", Pair::new(&was.args, &now.args)));
    found.extend(delivery_fault(was.delivery, now.delivery).map(|it| ("result".into(), it.into())));
    // A file has no schema.
    if !matches!((was.delivery, now.delivery), (Delivery::Download, _) | (_, Delivery::Download)) {
        found.extend(responses.faults("result", Pair::new(&now.result, &was.result)));
    }
    for (code, error) in &now.errors {
        let path = format!("error {code}");
        let Some(known) = was.errors.get(code) else {
            // Every client knows the gateway's codes.
            if Code::named(code).is_none() {
                found.push((path, "the old client does not know this code".to_owned()));
            }
            continue;
        };
        if known.status != error.status {
            let reason = format!("its status was {}, and is now {}", known.status, error.status);
            found.push((path.clone(), reason));
        }
        let details = Pair::new(&error.details, &known.details);
        found.extend(responses.faults(&(path + " → details"), details));
    }
    found
}

fn transport_faults(was: &Method, now: &Method) -> impl Iterator<Item = &'static str> {
    let has_file = |it: &Method| it.upload.is_some() || matches!(it.delivery, Delivery::Download);
    let needs_http = |it: &Method| it.sets_headers || has_file(it);
    let gained_http = !needs_http(was) && (now.sets_headers || now.upload.is_some());
    let faults = [
        (
            was.is_query && !now.is_query,
            "it is no longer a query, but the old client sends it by GET and may repeat it",
        ),
        (gained_http, "it now needs HTTP, but the old client may send it on a socket"),
    ];
    faults.into_iter().filter_map(|(applies, reason)| applies.then_some(reason))
}

/// Losing one breaks no client, but may let in those who were kept out.
fn caller_faults<'a>(was: &'a Method, now: &'a Method) -> impl Iterator<Item = String> + 'a {
    let fault = |name: &String, change, effect| match name.starts_with("Option<") {
        // It refuses nobody.
        true => format!("it {change} `{name}`, so its answers may differ by caller"),
        false => format!("it {change} `{name}`, so it may {effect}"),
    };
    let lost = was.callers.difference(&now.callers);
    let gained = now.callers.difference(&was.callers);
    lost.map(move |name| fault(name, "lost", "admit callers that it refused"))
        .chain(gained.map(move |name| fault(name, "gained", "refuse callers that it admitted")))
}

fn upload_fault(was: Option<Upload>, now: Option<Upload>) -> Option<String> {
    match (was, now) {
        (Some(_), None) => {
            Some("the old client may send a file, but the new server takes none".into())
        }
        (None | Some(Upload { required: false, .. }), Some(Upload { required: true, .. })) => {
            Some("the old client may send no file, but the new server needs one".into())
        }
        (Some(was), Some(now)) if now.max_bytes < was.max_bytes => Some(format!(
            "the old client may send {} bytes, but the new server takes {}",
            was.max_bytes, now.max_bytes
        )),
        _ => None,
    }
}

fn delivery_fault(was: Delivery, now: Delivery) -> Option<&'static str> {
    use Delivery::{Download, Resumable, Stream, Value, Void};
    match (was, now) {
        (Download, Download) => None,
        (Download, _) => Some("the result is no longer a file"),
        (_, Download) => Some("the result became a file"),
        (Value | Void, Stream | Resumable) => Some("the call became a stream"),
        (Stream | Resumable, Value | Void) => Some("the stream became a call"),
        (Resumable, Stream) => Some("the stream no longer resumes from a cursor"),
        // Though both schemas may allow `null`, the old client would get `undefined`.
        (Value, Void) => Some("the reply no longer has a value"),
        _ => None,
    }
}
