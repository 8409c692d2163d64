//! The `auraforge` program. All of its code is in the library, which starts at `lib.rs`.

fn main() -> std::process::ExitCode {
    auraforge::run_command_line()
}
