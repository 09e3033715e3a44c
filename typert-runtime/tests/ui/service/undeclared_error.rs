type Outcome<T> = Result<T, String>;

struct Goals;

#[typert::service("goals")]
impl Goals {
    #[remote]
    fn count(&self) -> Outcome<u32> {
        Ok(0)
    }
}

fn main() {}
