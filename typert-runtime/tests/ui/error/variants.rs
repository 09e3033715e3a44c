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

#[typert::error]
#[derive(Debug, thiserror::Error, serde::Serialize)]
enum Logged {
    #[error("no")]
    Denied {
        #[serde(skip)]
        token: String,
    },
}

fn main() {}
