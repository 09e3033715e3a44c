//! The generator's command line for this crate: `cargo run --bin board-contract gen-client`.

fn main() -> std::process::ExitCode {
    typert::codegen::main(&board::contract(), board::CLIENT_FOLDER)
}
