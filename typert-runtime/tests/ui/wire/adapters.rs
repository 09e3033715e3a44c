use serde_with::{DefaultOnError, serde_as};

#[typert::wire]
#[serde_as]
struct Adapted {
    #[serde_as(as = "DefaultOnError")]
    count: u8,
}

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(remote = "std::ops::Range<u8>")]
struct RangeDef {
    start: u8,
    end: u8,
}

#[typert::wire]
struct Described {
    #[serde(with = "RangeDef")]
    range: std::ops::Range<u8>,
}

fn main() {}
