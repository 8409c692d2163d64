//! Collects a command's output in bounded memory.

use std::collections::VecDeque;

/// How much is kept of the output's start, and again of its end.
const MAX_KEPT_BYTES: usize = 512 << 10;

/// The start and the end of a command's output.
#[derive(Default)]
pub struct OutputLog {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped_bytes: usize,
}

impl OutputLog {
    pub fn add(&mut self, bytes: &[u8]) {
        let room_at_start = MAX_KEPT_BYTES - self.start.len();
        let (for_start, for_end) = bytes.split_at(bytes.len().min(room_at_start));
        self.start.extend(for_start);
        self.end.extend(for_end);
        let excess = self.end.len().saturating_sub(MAX_KEPT_BYTES);
        self.end.drain(..excess);
        self.dropped_bytes += excess;
    }

    /// The kept output, with a note in place of what was dropped.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = self.start;
        if self.dropped_bytes > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.dropped_bytes).bytes());
        }
        bytes.extend(self.end);
        bytes
    }
}
