#[typert::error]
#[derive(Debug, thiserror::Error)]
enum Late {
    #[error("no")]
    TimedOut { after: std::time::Instant },
}

fn main() {}
