mod domain {
    pub struct Money {
        pub cents: i64,
        pub currency: String,
    }

    pub enum Size {
        Small,
        Large,
    }
}

#[typert::wire]
#[serde(remote = "domain::Money")]
struct LacksAField {
    cents: i64,
}

#[typert::wire(output)]
#[serde(remote = "domain::Money")]
struct HasAnotherType {
    cents: u8,
    currency: String,
}

#[typert::wire]
#[serde(remote = "domain::Size")]
enum LacksAVariant {
    Small,
}

#[typert::wire]
#[serde(remote = "domain::Money")]
struct Refused {
    #[schemars(rename = "amount")]
    cents: i64,
    currency: String,
}

#[typert::wire]
struct Order {
    #[serde(with = "Refused")]
    price: domain::Money,
}

#[typert::wire(output)]
#[serde(remote = "domain::Money")]
struct WritesTooFew {
    cents: i64,
}

#[typert::wire]
struct Offer {
    #[serde(with = "LacksAField")]
    price: Option<domain::Money>,
}

fn main() {}
