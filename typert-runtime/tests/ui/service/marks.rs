struct Goals;

#[typert::service("goals")]
impl Goals {
    #[remote(create)]
    fn unquoted(&self) {}

    #[remote("has space")]
    fn spaced(&self) {}

    #[remote]
    fn then(&self) {}

    #[remote("a")]
    #[remote("b")]
    fn marked_twice(&self) {}

    #[remote]
    fn list(&self) {}

    #[remote("list")]
    fn list_again(&self) {}

    #[remote(query, query)]
    fn asked_twice(&self) {}

    #[remote_scope]
    fn scoped_by_nothing(&self) {}
}

fn main() {}
