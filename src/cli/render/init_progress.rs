//! Shows how the first snapshot is going.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::app::project::init::ScanObserver;
use crate::cli::output::note;
use crate::model::wording::{counted, size};

/// A project with this many files or bytes is called large before its snapshot begins.
const MANY_FILES: u64 = 20_000;
const MANY_BYTES: u64 = 500 << 20;

/// Keeps a count on stderr, once the snapshot has taken long enough to wonder about.
pub struct InitProgress(Mutex<Counts>);

struct Counts {
    files: usize,
    bytes: u64,
    next_line_at: Instant,
    /// Whether a count stands on the terminal's current line, and must be wiped at the end.
    is_on_screen: bool,
}

impl InitProgress {
    pub fn new() -> Self {
        let next_line_at = Instant::now() + interval();
        Self(Mutex::new(Counts { files: 0, bytes: 0, next_line_at, is_on_screen: false }))
    }
}

/// Returns the time between two counts. A log gets fewer than a terminal.
fn interval() -> Duration {
    Duration::from_millis(if io::stderr().is_terminal() { 200 } else { 5000 })
}

impl ScanObserver for InitProgress {
    fn on_totals_known(&self, files: u64, bytes: u64) {
        if files >= MANY_FILES || bytes >= MANY_BYTES {
            note(format_args!(
                "This is a large project: {}, {}. To leave folders out, press Ctrl-C and list them \
                 in .gitignore, or under \"exclude\" in .whydid/config.json.",
                counted(files as usize, "file"),
                size(bytes)
            ));
        }
    }

    fn on_file_stored(&self, bytes: u64) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        counts.files += 1;
        counts.bytes += bytes;
        if Instant::now() < counts.next_line_at {
            return;
        }
        counts.next_line_at = Instant::now() + interval();
        counts.is_on_screen = io::stderr().is_terminal();
        let line = format!("Recording: {}, {}", counted(counts.files, "file"), size(counts.bytes));
        let ending = if counts.is_on_screen { '\r' } else { '\n' };
        let _ = write!(io::stderr(), "{line:40}{ending}");
    }
}

impl Drop for InitProgress {
    fn drop(&mut self) {
        if self.0.get_mut().is_ok_and(|counts| counts.is_on_screen) {
            let _ = write!(io::stderr(), "{:40}\r", "");
        }
    }
}
