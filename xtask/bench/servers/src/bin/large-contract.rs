//! `large-contract 50|500 FOLDER` generates a client of that many methods, and prints the seconds
//! that it took. With `1` it is the client whose size is measured, and with `2` that client with a
//! query and `tanstack.ts`.

use std::error::Error;
use std::time::Instant;

use typert::Contract;
use typert::codegen::Generator;

include!(concat!(env!("OUT_DIR"), "/services.rs"));

struct Greeter;

#[typert::service("greeter")]
impl Greeter {
    #[remote]
    fn greet(&self, name: String) -> String {
        name
    }
}

struct Directory;

#[typert::service("directory")]
impl Directory {
    #[remote(query)]
    fn find(&self, name: String) -> String {
        name
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, methods, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the number of methods and a folder".into());
    };
    let began = Instant::now();
    let methods = methods.parse::<usize>()?;
    let contract = match methods {
        1 => Contract::new().service::<Greeter>(),
        2 => Contract::new().service::<Greeter>().service::<Directory>(),
        _ => SERVICES[..methods / 10].iter().fold(Contract::new(), |all, add| add(all)),
    };
    let generator = Generator::new(&contract, folder);
    if methods == 2 { generator.tanstack() } else { generator }.write()?;
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
