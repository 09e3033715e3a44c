use typert::{Caller, Denied, FromCaller};

#[typert::wire]
struct Admin {
    id: u32,
}

impl FromCaller for Admin {
    async fn from_caller(_: &Caller) -> Result<Self, Denied> {
        Ok(Admin { id: 0 })
    }
}

struct Vault;

#[typert::service("vault")]
impl Vault {
    #[remote]
    fn open(&self, _by: Admin) {}
}

fn main() {}
