//! Progress on stderr: a line a step, and a bar where there is a terminal and a known total.

use std::cell::RefCell;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

thread_local! {
    static SUBJECT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Prefixes this thread's steps, so that parallel work stays readable.
pub fn set_subject(subject: &str) {
    SUBJECT.set(if subject.is_empty() { String::new() } else { format!("{subject}: ") });
}

pub fn step(message: impl AsRef<str>) {
    say(&SUBJECT.with_borrow(|subject| format!("{subject}{}", message.as_ref())));
}

pub fn say(line: &str) {
    // A closed stderr must not stop the work.
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{}", crate::text::printable(line)));
}

/// Counts finished items.
pub struct Counter {
    bar: ProgressBar,
    verb: &'static str,
    last_said: std::sync::Mutex<Instant>,
}

impl Counter {
    pub fn new(verb: &'static str, total: usize) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} ({eta} left)").expect("the template is fixed");
        let bar = BARS.add(ProgressBar::new(total as u64).with_style(style).with_message(verb));
        Self { bar, verb, last_said: Instant::now().into() }
    }

    pub fn advance(&self) {
        self.bar.inc(1);
        let mut last_said = self.last_said.lock().expect("no holder panics");
        if self.bar.is_hidden() && last_said.elapsed() > Duration::from_secs(5) {
            *last_said = Instant::now();
            say(&format!("{} {} of {}", self.verb, self.bar.position(), self.bar.length().unwrap_or(0)));
        }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Writes a line of data to stdout without tearing a bar. A reader that has left ends the program.
pub fn emit(line: &str) {
    if let Err(error) = BARS.suspend(|| writeln!(std::io::stdout(), "{line}")) {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            std::process::exit(128 + libc::SIGPIPE);
        }
        say(&format!("error: cannot write the output: {error}"));
        std::process::exit(1);
    }
}
