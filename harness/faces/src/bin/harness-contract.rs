//! The generator's command line for the harness: `cargo xtask gen-client` runs it.

fn main() -> std::process::ExitCode {
    harness_faces::generator().main()
}
