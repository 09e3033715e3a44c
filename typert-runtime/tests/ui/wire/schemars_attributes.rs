#[typert::wire]
struct Renamed {
    #[schemars(rename = "b")]
    a: u8,
}

#[typert::wire]
#[schemars(length(min = 1))]
struct LimitOnStruct {
    a: String,
}

#[typert::wire]
struct Misspelled(#[schemars(length(most = 1))] String);

#[typert::wire]
struct Skipped {
    #[serde(skip)]
    #[schemars(range(max = 9))]
    a: u8,
}

#[typert::wire]
#[serde(try_from = "u8")]
struct ReadAsAnother {
    #[schemars(range(max = 9))]
    a: u8,
}

#[typert::wire]
#[serde(try_from = "u8", into = "u8")]
struct Converted {
    #[schemars(range(max = 9))]
    a: u8,
    #[serde(rename = "c")]
    b: u8,
}

#[typert::wire(as = "u8")]
struct Stated(#[schemars(range(max = 9))] u8);

fn main() {}
