fn custom<S: serde::Serializer>(_: &u8, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str("")
}

#[typert::wire]
struct Fields {
    #[serde(alias = "custom")]
    aliased: u8,
    #[serde(serialize_with = "custom")]
    custom: u8,
}

#[typert::wire]
#[serde(tag = "kind")]
enum Variants {
    #[serde(serialize_with = "custom")]
    Custom(u8),
    #[serde(other)]
    Other,
}

#[typert::wire]
#[serde(tag = "kind")]
struct Tagged {}

#[typert::wire]
struct Tuple(u8, #[serde(default)] u8);

#[typert::wire]
#[serde(deny_unknown_fields)]
struct Denying {
    #[serde(flatten)]
    fields: Fields,
}

#[typert::wire]
#[serde(untagged)]
enum Untagged {
    #[serde(alias = "Old")]
    New(u8),
}

#[typert::wire]
#[serde(tag = "kind")]
enum Clashing {
    Box { kind: u8 },
}

#[typert::wire]
#[serde(try_from = "String")]
struct NeverRead {
    #[serde(alias = "old")]
    new: u8,
}

#[typert::wire]
#[serde(into = "String")]
struct NeverWritten {
    #[serde(skip_serializing)]
    secret: u8,
}

#[typert::wire]
struct NeverSent {
    #[serde(skip_deserializing, alias = "old")]
    new: u8,
}

fn main() {}
