//! `harness jsonrpc` under the name and calling convention of DSH's executable.

fn main() -> std::process::ExitCode {
    harness::Program::new().run_jsonrpc_agent()
}
