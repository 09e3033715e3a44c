#[typert::wire]
struct Unknown {
    #[typert(optional)]
    a: u8,
}

#[typert::wire]
struct Positional(u8, #[typert(patch)] typert::Patch<u8>);

#[typert::wire]
struct Twice {
    #[typert(as = "u8")]
    #[typert(as = "u16")]
    a: u8,
}

#[typert::wire]
struct Skipped {
    #[serde(skip)]
    #[typert(as = "u8")]
    a: u8,
}

fn main() {}
