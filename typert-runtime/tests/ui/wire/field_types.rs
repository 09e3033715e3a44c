use std::collections::BTreeMap;

struct Plain;

#[derive(serde::Serialize, serde::Deserialize)]
struct OnlySerde;

#[typert::wire(output)]
struct OnlyOutput;

#[typert::wire]
struct Fields {
    plain: Plain,
    only_serde: Vec<OnlySerde>,
    unmarked: typert::Patch<u8>,
    #[typert(patch)]
    patched: typert::Patch<Plain>,
    #[typert(as = "String")]
    stated: Plain,
}

#[typert::wire]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(tag = "kind")]
enum Variants<T> {
    Newtype(Plain),
    Named {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by_name: Option<BTreeMap<String, Plain>>,
        plain: Plain,
        other: T,
    },
}

#[typert::wire]
struct Request {
    only_output: Option<OnlyOutput>,
}

#[typert::wire]
enum Events {
    Named { plain: Plain, count: u8 },
    Pair(u8, std::time::Instant),
}

#[typert::wire]
#[derive(Clone)]
#[serde(from = "Plain", into = "Plain")]
struct Converted;

impl From<Plain> for Converted {
    fn from(_: Plain) -> Self {
        Self
    }
}

impl From<Converted> for Plain {
    fn from(_: Converted) -> Self {
        Self
    }
}

struct Users;

#[typert::service("users")]
impl Users {
    #[remote]
    fn echo(&self, fields: Fields, _variants: Variants<u8>, _converted: Converted) -> Fields {
        fields
    }
}

#[typert::wire]
struct TooLong([u8; 64]);

fn main() {}
