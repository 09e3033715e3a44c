struct Goals;

#[typert::service("goals")]
impl Goals {
    #[remote]
    fn no_receiver() {}

    #[remote]
    fn exclusive(&mut self) {}

    #[remote]
    fn generic<T>(&self, _value: T) {}

    #[remote]
    unsafe fn unchecked(&self) {}

    #[remote]
    fn borrowed(&self, _names: Vec<&str>) {}

    #[remote]
    fn lending(&self) -> &str {
        ""
    }

    #[remote]
    fn destructured(&self, (_x, _y): (u8, u8)) {}

    #[remote]
    fn one_name_twice(&self, _id: u8, id: u8) -> u8 {
        id
    }

    #[remote]
    fn unnamed_result(&self) -> impl Iterator<Item = u8> {
        0..1
    }
}

// The methods are still there, so their callers add no error.
fn _caller() {
    Goals.borrowed(vec!["a"]);
}

fn main() {}
