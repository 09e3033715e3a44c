#[derive(serde::Serialize, serde::Deserialize)]
struct Plain;

#[typert::wire(output)]
struct OutputOnly;

struct Agent;

struct Goals;

#[typert::service("goals")]
impl Goals {
    #[remote]
    fn takes_plain(&self, _request: Plain) {}

    #[remote]
    fn gives_plain(&self) -> Plain {
        Plain
    }

    #[remote]
    fn takes_output(&self, _request: OutputOnly) {}

    #[remote]
    fn takes_no_lookup(&self, _agent: typert::Live<Agent>) {}

    #[remote]
    fn gives_too_wide(&self) -> u128 {
        0
    }
}

fn main() {}
