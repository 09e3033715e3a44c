#[typert::wire]
struct Unknown {
    #[typert(optional)]
    a: u8,
}

#[typert::wire]
struct Positional(u8, #[typert(patch)] typert::Patch<u8>);

#[typert::wire]
struct Conditional {
    #[cfg_attr(all(), typert(patch))]
    due: typert::Patch<u8>,
}

fn main() {}
