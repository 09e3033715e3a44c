//! The generator's command line with no contract of its own, for `check-compat OLD NEW`.

fn main() -> std::process::ExitCode {
    typert::codegen::main(&typert::Contract::new(), "generated")
}
