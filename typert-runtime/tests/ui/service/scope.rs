struct Agent;

impl typert::Lookup for Agent {
    const KEY: &str = "agent";
    type Id = String;
}

struct Todos;

#[typert::service("todos")]
impl Todos {
    #[remote_scope(Agent)]
    fn list(&self) {}
}

fn main() {}
