#[typert::error]
#[derive(Debug, thiserror::Error)]
enum SeatError {
    #[error("no")]
    Skipped {
        #[typert(skip)]
        #[schemars(range(max = 9))]
        row: u8,
    },
    #[error("no")]
    Positional(#[schemars(range(max = 9))] u8),
}

fn main() {}
