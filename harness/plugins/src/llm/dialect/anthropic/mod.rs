//! Anthropic's Messages.

mod answer;
mod messages;
mod request;

use serde::{Deserialize, Serialize};

pub(super) use self::answer::Decoder;
pub(super) use self::request::body;

/// What is kept with a thinking block, so that it can be sent back.
#[derive(Deserialize, Serialize)]
struct Signed {
    /// The block's signature, or the `data` of a redacted one.
    signature: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    /// A checksum of the request that it answered. Newer models refuse a block if the system
    /// prompt, the tools or an earlier message have changed since, as they do in compaction.
    prefix: u32,
}
