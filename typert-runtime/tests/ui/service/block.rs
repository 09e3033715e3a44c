#[typert::service("a")]
struct NoImpl;

struct Empty;

#[typert::service("b")]
impl Empty {
    fn ping(&self) {}
}

trait Ping {
    fn ping(&self);
}

#[typert::service("c")]
impl Ping for NoImpl {
    #[remote]
    fn ping(&self) {}
}

fn main() {}
