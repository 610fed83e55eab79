//! The user's pager. It may stay open for hours, while an open snapshot makes the history's file grow
//! with every commit. So a command hands over all its text at once, and waits only when it has ended.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

struct Open {
    feeder: JoinHandle<()>,
    /// Lines for stderr, which would be lost behind the pager.
    held: Vec<String>,
}

static OPEN: Mutex<Option<Open>> = Mutex::new(None);

fn open() -> MutexGuard<'static, Option<Open>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Never blocks. Dropping it ends the pager's input.
pub struct Feed(Sender<Vec<u8>>);

impl Write for Feed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` if there is no pager that starts.
pub fn start() -> Option<Feed> {
    let setting = ["WHYDID_PAGER", "PAGER"].into_iter().find_map(|name| std::env::var(name).ok());
    let words = shell_words::split(setting.as_deref().unwrap_or("less")).ok()?;
    let mut command = Command::new(words.first()?);
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    let mut pager = command.args(&words[1..]).stdin(Stdio::piped()).spawn().ok()?;
    let (sender, text) = channel::<Vec<u8>>();
    let feeder = std::thread::spawn(move || {
        // The user may quit before the end.
        let _ = pager
            .stdin
            .take()
            .map(|mut input| text.into_iter().try_for_each(|part| input.write_all(&part)));
        let _ = pager.wait();
    });
    *open() = Some(Open { feeder, held: Vec::new() });
    Some(Feed(sender))
}

/// Writes a line to stderr, now or once the pager has ended.
pub fn say(line: String) {
    match open().as_mut() {
        Some(pager) => pager.held.push(line),
        None => drop(writeln!(anstream::stderr(), "{line}")),
    }
}

pub fn wait() {
    let Some(Open { feeder, held }) = open().take() else { return };
    let _ = feeder.join();
    held.into_iter().for_each(say);
}
