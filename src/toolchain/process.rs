//! Starts programs on the host, logs them, and turns their failures into errors.

use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

use crate::error::full_disk;
use crate::logging;

/// A command for a program from the cache. It has no input, and ends when we do.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    kill_when_parent_dies(&mut command);
    command
}

/// Has the kernel kill the command when the thread that starts it ends, so that even a SIGKILL of ours leaves no
/// child. Call this after arranging any change of user, since such a change would undo it.
pub fn kill_when_parent_dies(command: &mut Command) {
    let parent = getpid();
    let request_signal = move || {
        let is_requested = set_parent_process_death_signal(Some(Signal::KILL)).is_ok();
        // If we died before the request, the child has another parent by now, and the signal would never come.
        if is_requested && getppid() == Some(parent) { Ok(()) } else { Err(ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec, `request_signal` only makes system calls. It allocates nothing.
    unsafe { command.pre_exec(request_signal) };
}

/// Like `Command::output`, and logs the command. Its standard output is data, so only its standard error is logged.
pub fn output_logging_stderr(command: &mut Command) -> io::Result<Output> {
    let started = Instant::now();
    let output = command.output()?;
    let ending = match output.status.code() {
        Some(code) => format!("exit {code}"),
        None => output.status.to_string(),
    };
    log_command(&command_line(command), &ending, started, &output.stderr);
    Ok(output)
}

/// The program's name and its arguments. Environment variables are left out, since they can hold secrets.
fn command_line(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = std::iter::once(program).chain(command.get_args());
    shell_words::join(words.map(|word| word.to_string_lossy()))
}

/// Logs a command that has ended, with its output unless that is binary.
pub fn log_command(command_line: &str, ending: &str, started: Instant, output: &[u8]) {
    if output.contains(&0) {
        let note = format!("[{} bytes of binary output are left out]", output.len());
        logging::command_ended(command_line, ending, started, note.as_bytes());
    } else {
        logging::command_ended(command_line, ending, started, output);
    }
}

/// An error whose message quotes what a failed program printed. If that reports a full disk, so does the error's class.
pub fn program_error(message: String) -> anyhow::Error {
    if reports_full_disk(&message) { full_disk(message) } else { anyhow::Error::msg(message) }
}

/// Whether the words of a program or a library say that a disk is full.
pub fn reports_full_disk(text: &str) -> bool {
    ["No space left on device", "Disk quota exceeded", "disk is full"].iter().any(|words| text.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::is_full_disk;

    #[test]
    fn a_logged_command_line_has_the_arguments_and_no_variables() {
        let mut git = command(Path::new("/cache/bin/git"));
        git.args(["commit", "--message", "two words"]).env("TOKEN", "secret");
        assert_eq!(command_line(&git), "git commit --message 'two words'");
    }

    #[test]
    fn a_program_that_reports_a_full_disk_gives_that_class() {
        assert!(is_full_disk(&program_error("git failed: write error: No space left on device".to_owned())));
        assert!(!is_full_disk(&program_error("git failed: bad object".to_owned())));
    }
}
