#[typert::error]
#[derive(Debug, thiserror::Error)]
#[error("no")]
struct NoEnum;

#[typert::error]
#[derive(Debug, thiserror::Error)]
enum Generic<T> {
    #[error("no")]
    Holds(T),
}

#[typert::error]
fn function() {}

#[typert::error(internal)]
#[derive(Debug, thiserror::Error)]
enum Optioned {}

#[typert::error]
#[derive(Debug, thiserror::Error)]
#[typert(internal)]
enum OptionOnTheWhole {}

fn main() {}
