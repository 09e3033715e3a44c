#[typert::wire]
fn function() {}

#[typert::wire(input)]
struct UnknownOption;

#[typert::wire]
struct JsonValue;

#[typert::wire]
struct Borrowed<'a>(&'a str);

#[typert::wire]
#[typert(name = "Other")]
struct Misplaced;

#[typert::wire]
enum Variants {
    EmptyTuple(),
    #[typert(patch)]
    Optioned,
}

#[typert::wire(output)]
struct Twice {
    a: u8,
    #[serde(rename = "a")]
    b: u8,
}

fn main() {}
