#[typert::error]
#[derive(Debug, thiserror::Error)]
enum ShopError {
    #[error("no")]
    #[typert(status = 200)]
    Success,
    #[error("no")]
    #[typert(status = "402")]
    Quoted,
    #[error("no")]
    #[typert(status = 402, status = 403)]
    Twice,
    #[error(transparent)]
    #[typert(flatten, status = 402)]
    Denied(typert::Denied),
}

fn main() {}
