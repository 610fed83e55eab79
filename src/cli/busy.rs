//! A sign of life on the terminal while something takes long.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// Runs `work`, which must print nothing. From its first second on, stderr says what it is `doing`
/// and for how long.
pub fn busy<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut seconds = 0;
            let mut width = 0;
            while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                seconds += 1;
                let line = format!("{doing}… {seconds} s");
                width = line.chars().count();
                let _ = write!(io::stderr(), "{line}\r");
            }
            if width > 0 {
                let _ = write!(io::stderr(), "{:width$}\r", "");
            }
        });
        work()
    })
}
