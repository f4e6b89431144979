//! The `lanesim` command.

fn main() -> std::process::ExitCode {
    lanesim::cli::main()
}
