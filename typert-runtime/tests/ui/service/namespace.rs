struct Unnamed;

#[typert::service]
impl Unnamed {
    #[remote]
    fn ping(&self) {}
}

struct Slashed;

#[typert::service("a/b")]
impl Slashed {
    #[remote]
    fn ping(&self) {}
}

fn main() {}
