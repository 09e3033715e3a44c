//! DSH's envelope around one call and its reply. The arguments stay text, for the gateway to read.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use crate::CallError;
use crate::service::returns::Reply;

/// A request that is JSON. It may still be no call.
pub(super) struct Envelope<'a> {
    /// As JSON text.
    pub(super) rpc_id: &'a str,
    /// The text of the named arguments.
    pub(super) args: Result<&'a str, CallError>,
}

/// Other keys at the top are ignored.
#[derive(Deserialize)]
struct Call<'a> {
    #[serde(rename = "type")]
    _kind: Kind,
    #[serde(rename = "rpcId", borrow)]
    rpc_id: &'a RawValue,
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(borrow, deserialize_with = "object")]
    payload: Payload<'a>,
}

#[derive(Deserialize)]
#[serde(variant_identifier)]
enum Kind {
    #[serde(rename = "client-request")]
    ClientRequest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Payload<'a> {
    #[serde(borrow)]
    pub(super) args: &'a RawValue,
}

const NO_RPC_ID: &str = r#""invalid-request""#;

impl<'a> Envelope<'a> {
    /// Takes apart a call that is written as the generated client writes it, without parsing the
    /// arguments. The gateway reads them as one JSON value before any method runs, which proves the
    /// guess right; after a failure, [`parse`](Self::parse) has the last word.
    pub(super) fn guess(text: &'a str, endpoint: &str) -> Option<Self> {
        let rest = text.strip_prefix(r#"{"type":"client-request","rpcId":"#)?;
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
        let length = rest.strip_prefix('"')?.bytes().take_while(is_plain).count();
        let (rpc_id, rest) = rest.split_at_checked(length + 2).filter(|it| it.0.ends_with('"'))?;
        let rest = rest.strip_prefix(r#","method":""#)?.strip_prefix(endpoint)?;
        let args = rest.strip_prefix(r#"","payload":{"args":"#)?.strip_suffix("}}")?;
        // `}},` could be the end of `args` and `payload`, with another key of the envelope to come.
        let may_end_early = args.match_indices('}').any(|(at, _)| {
            let after = args[at + 1..].trim_ascii_start().strip_prefix('}');
            after.is_some_and(|after| after.trim_ascii_start().starts_with(','))
        });
        (args.starts_with('{') && !may_end_early).then_some(Self { rpc_id, args: Ok(args) })
    }

    /// Fails only on text that is not JSON.
    pub(super) fn parse(text: &'a str, endpoint: &str) -> serde_json::Result<Self> {
        let mut json = serde_json::Deserializer::from_str(text);
        let flaw = match object::<_, Call>(&mut json).and_then(|call| json.end().map(|()| call)) {
            Ok(call) if !is_string(call.rpc_id) => "`rpcId` must be a string".to_owned(),
            Ok(call) if call.method != endpoint => {
                "`method` must be the endpoint in the URL".into()
            }
            Ok(call) => {
                return Ok(Self { rpc_id: call.rpc_id.get(), args: Ok(call.payload.args.get()) });
            }
            // serde quotes the value that it refuses, which may be large.
            Err(flaw) => flaw.to_string().chars().take(200).collect(),
        };
        serde_json::from_str::<IgnoredAny>(text)?;
        let expected =
            r#"{"type":"client-request","rpcId":"…","method":"…","payload":{"args":{…}}}"#;
        let error = CallError::new("bad-request", format!("{flaw}; a call is {expected}"))
            .with(json!({ "issues": [{ "path": "", "message": flaw }] }));
        Ok(Self { rpc_id: rpc_id(text).unwrap_or(NO_RPC_ID), args: Err(error) })
    }
}

/// `rpc_id` is JSON text.
pub(super) fn reply(rpc_id: &str, outcome: &Result<Reply, CallError>) -> String {
    let error;
    let [key, value] = match outcome {
        Ok(Reply::Void) => ["true", ""],
        Ok(Reply::Json(value)) => [r#"true,"value":"#, value],
        Err(failure) => {
            error = json!(failure).to_string();
            [r#"false,"error":"#, &error]
        }
    };
    [r#"{"type":"server-response","rpcId":"#, rpc_id, r#","result":{"ok":"#, key, value, "}}"]
        .concat()
}

/// The JSON text of a request's id, if the request is an object and its id a string.
pub(super) fn rpc_id(text: &str) -> Option<&str> {
    let request = object::<_, Identified>(&mut serde_json::Deserializer::from_str(text)).ok()?;
    is_string(request.rpc_id).then(|| request.rpc_id.get())
}

#[derive(Deserialize)]
struct Identified<'a> {
    #[serde(rename = "rpcId", borrow)]
    rpc_id: &'a RawValue,
}

pub(super) fn is_string(json: &RawValue) -> bool {
    json.get().starts_with('"')
}

/// Reads a struct from an object alone. serde's derive would take an array too.
pub(super) fn object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    struct Object<T>(std::marker::PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(members))
        }
    }

    deserializer.deserialize_map(Object(std::marker::PhantomData))
}
