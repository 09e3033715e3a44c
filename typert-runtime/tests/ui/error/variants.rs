#[typert::error]
#[derive(Debug, thiserror::Error)]
enum GoalError {
    #[error("no")]
    Forbidden,
    #[error("no")]
    BadUrl,
    #[error("no")]
    BadURL,
    #[error("no")]
    #[typert(hidden)]
    Optioned,
    #[error("no")]
    #[typert(flatten)]
    NothingToFlatten,
    #[error("no")]
    #[typert(internal)]
    #[typert(public)]
    Both(#[source] std::io::Error),
}

fn main() {}
