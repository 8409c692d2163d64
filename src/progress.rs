//! Progress on stderr: a line a step, and a bar where there is a terminal and a known total.

use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use tracing::span::EnteredSpan;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Starts each step with `subject` until the result is dropped, so that parallel work stays readable.
pub fn about(subject: &str) -> EnteredSpan {
    tracing::info_span!("work", subject).entered()
}

/// Tells the user what is being done now. The line also goes into the log of the case that is being forged.
pub fn step(message: impl AsRef<str>) {
    tracing::info!("{}", message.as_ref());
}

/// Writes a message to stderr as it is, without tearing a bar.
pub fn say(line: &str) {
    // A closed stderr must not stop the work.
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{}", crate::text::printable(line)));
}

/// Counts finished items: as a bar on a terminal, and elsewhere as a line every few seconds.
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

/// Writes a line of data to stdout without tearing a bar. If the reader has closed the pipe, the program ends.
pub fn emit(line: &str) {
    if let Err(error) = BARS.suspend(|| writeln!(std::io::stdout(), "{line}")) {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            std::process::exit(128 + rustix::process::Signal::PIPE.as_raw());
        }
        say(&format!("error: cannot write the output: {error}"));
        std::process::exit(1);
    }
}
