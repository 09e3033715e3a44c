//! `large-contract 50|500 FOLDER` generates a client of that many methods, and prints the seconds
//! that it took. With `1` it is the client whose size is measured.

use std::error::Error;
use std::time::Instant;

use typert::Contract;

include!(concat!(env!("OUT_DIR"), "/services.rs"));

struct Greeter;

#[typert::service("greeter")]
impl Greeter {
    #[remote]
    fn greet(&self, name: String) -> String {
        name
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, methods, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the number of methods and a folder".into());
    };
    let began = Instant::now();
    let contract = match methods.parse::<usize>()? {
        1 => Contract::new().service::<Greeter>(),
        methods => SERVICES[..methods / 10].iter().fold(Contract::new(), |all, add| add(all)),
    };
    typert::codegen::write(&contract, folder)?;
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
