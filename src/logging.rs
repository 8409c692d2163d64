//! Sends `tracing` events to the terminal and to log files.
//!
//! An `info` event is a line of progress, which the user always sees. A `debug` event is a detail, such as a command
//! and its output, which `-v` shows. Both go into every `Log` whose span is open. A span with a `subject` field names
//! what its events are about, and one with a `stage` field adds that stage's name and elapsed time.

use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Span, Subscriber};
use tracing_subscriber::Registry;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::progress;
use crate::text::without_credentials;

/// How much of the end of a command's output is logged.
const LOGGED_OUTPUT_BYTES: usize = 8 << 10;

/// Sets up logging for the whole process.
pub fn start(is_verbose: bool) {
    let subscriber = Registry::default().with(Writer { is_verbose });
    // Only unit tests start twice, and either subscriber serves them.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Logs a command that has ended, inside a sandbox or outside.
pub fn command_ended(command: &str, ending: &str, started: Instant, output: &[u8]) {
    if !tracing::enabled!(Level::DEBUG) {
        return;
    }
    let skipped = output.len().saturating_sub(LOGGED_OUTPUT_BYTES);
    let mut text = format!("$ {command}\n  {ending}, after {:.2} s", started.elapsed().as_secs_f64());
    if skipped > 0 {
        let _ = write!(text, "\n  | [{skipped} earlier bytes are left out]");
    }
    for line in String::from_utf8_lossy(&output[skipped..]).lines() {
        let _ = write!(text, "\n  | {line}");
    }
    // Package clients print the addresses that they were given, and a private index's address can hold a password.
    tracing::debug!("{}", without_credentials(&text));
}

/// The text of all events within a span, collected for a log file.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<String>>);

impl Log {
    /// Starts collecting the events within `span`.
    pub fn of(span: &Span) -> Self {
        let log = Self::default();
        span.with_subscriber(|(id, dispatch)| {
            let stored_span = dispatch.downcast_ref::<Registry>().and_then(|registry| registry.span(id));
            if let Some(stored_span) = stored_span {
                stored_span.extensions_mut().insert(log.clone());
            }
        });
        log
    }

    pub fn text(&self) -> String {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn add_line(&self, line: &str) {
        let _ = writeln!(self.0.lock().unwrap_or_else(PoisonError::into_inner), "{line}");
    }
}

/// The fields of a span or an event that we print.
#[derive(Default)]
struct Fields {
    message: String,
    subject: Option<String>,
    stage: Option<String>,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => self.message = value.to_owned(),
            "subject" => self.subject = Some(value.to_owned()),
            "stage" => self.stage = Some(value.to_owned()),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// What we remember of each open span.
struct OpenSpan {
    fields: Fields,
    started: Instant,
}

struct Writer {
    is_verbose: bool,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Writer {
    /// Libraries' events are left out, since they can hold a request's headers.
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(OpenSpan { fields, started: Instant::now() });
        }
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let mut subject = String::new();
        let mut stage = String::new();
        let mut logs = Vec::new();
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            let extensions = span.extensions();
            logs.extend(extensions.get::<Log>().cloned());
            let Some(open) = extensions.get::<OpenSpan>() else { continue };
            if let Some(name) = &open.fields.subject {
                subject = format!("{name}: ");
            }
            if let Some(name) = &open.fields.stage {
                stage = format!("[{name} {:.1} s] ", open.started.elapsed().as_secs_f64());
            }
        }
        let line = format!("{stage}{}", fields.message);
        for log in logs {
            log.add_line(&line);
        }
        if self.is_verbose || *event.metadata().level() <= Level::INFO {
            progress::say(&format!("{subject}{line}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_holds_its_own_spans_commands_from_every_thread_and_no_password() {
        start(false);
        let span = tracing::info_span!("stage", stage = "fetch");
        let log = Log::of(&span);
        span.in_scope(|| {
            crate::parallel::map(&["one", "two"], 2, |name| {
                command_ended(name, "exit 0", Instant::now(), b"got https://me:secret@example.org/a");
            })
        });
        tracing::debug!("outside the span");
        let text = log.text();
        assert!(text.contains("s] $ one\n") && text.contains("s] $ two\n") && text.starts_with("[fetch "), "{text}");
        assert!(text.contains("example.org/a") && !text.contains("secret") && !text.contains("outside"), "{text}");
    }
}
