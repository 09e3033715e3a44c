struct Search;

#[typert::service("search")]
impl Search {
    #[remote]
    fn unfinished(&self, #[schemars(range(100))] _limit: u32) {}

    #[remote]
    fn no_limit(&self, #[schemars(rename = "most")] _limit: u32) {}
}

fn main() {}
