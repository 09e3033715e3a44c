#[typert::wire]
struct Foreign {
    timeout: std::time::Duration,
}

#[typert::wire]
struct Unmarked {
    due: typert::Patch<u8>,
}

fn main() {}
