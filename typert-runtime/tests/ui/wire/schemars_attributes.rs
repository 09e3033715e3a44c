#[typert::wire]
struct Renamed {
    #[schemars(rename = "b")]
    a: u8,
}

#[typert::wire]
#[schemars(length(min = 1))]
struct LimitOnType(String);

fn main() {}
