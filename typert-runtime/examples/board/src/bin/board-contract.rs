//! The generator's command line for this crate: `cargo run --bin board-contract gen-client`.

fn main() -> std::process::ExitCode {
    board::client().main()
}
