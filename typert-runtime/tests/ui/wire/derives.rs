use serde::{Deserialize, Serialize};

/// Its derives come first.
#[derive(
    Debug,
    Serialize, // for the cache
    Deserialize,
)]
#[serde(rename_all = "camelCase")]
#[typert::wire]
struct Below {
    first_name: String,
}

#[typert::wire]
#[derive(serde_repr::Serialize_repr)]
#[repr(u8)]
enum HalfNumbered {
    One = 1,
}

#[typert::wire]
#[derive(serde_repr::Serialize_repr, serde_repr::Deserialize_repr)]
#[repr(u8)]
enum Numbered {
    #[serde(rename = "one")]
    One = 1,
}

#[typert::wire]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "Title")]
enum RefusedBySerde {
    One,
}

#[cfg_attr(all(), derive(Serialize))]
#[typert::wire(output)]
struct BelowACondition;

#[typert::wire]
#[derive(serde_repr::Serialize_repr, serde_repr::Deserialize_repr)]
#[serde(into = "String")]
#[repr(u8)]
enum NotConverted {
    One = 1,
}

fn main() {
    serde_json::to_string(&(Below { first_name: String::new() }, RefusedBySerde::One)).unwrap();
}
