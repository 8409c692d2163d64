//! The program's exit statuses. A command with several results exits with the highest.

pub const DONE: u8 = 0;
/// Something failed on our side, or a check did not pass.
pub const FAILED: u8 = 1;
/// Something that the user gave us is wrong.
pub const BAD_INPUT: u8 = 2;
/// `exec` ended its command at the time limit. The `timeout` program uses the same status.
pub const TIMED_OUT: u8 = 124;
/// `exec` and `shell` pass on their command's status, so our own failures need one that commands do not use.
pub const FAILED_TO_RUN: u8 = 125;
