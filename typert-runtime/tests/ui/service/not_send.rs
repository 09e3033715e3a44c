struct Goals;

#[typert::service("goals")]
impl Goals {
    #[remote]
    async fn count(&self) -> u32 {
        let count = std::rc::Rc::new(1);
        std::future::ready(()).await;
        *count
    }
}

fn main() {}
