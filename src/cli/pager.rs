//! The user's pager. It may stay open for hours, while an open snapshot makes the history's file grow
//! with every commit. So a command hands over all its text at once, and waits only when it has ended.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

/// A pager that is running.
struct Running {
    /// The thread that writes to the pager, and waits for it to end.
    feeder: JoinHandle<()>,
    /// Lines for stderr, which would be lost behind the pager.
    held: Vec<String>,
}

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

fn running() -> MutexGuard<'static, Option<Running>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The pager's input. A write never blocks, and dropping it ends the input.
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

/// Starts the user's pager, and returns `None` if there is none that starts.
pub fn start() -> Option<Feed> {
    let setting = ["WHYDID_PAGER", "PAGER"].into_iter().find_map(|name| std::env::var(name).ok());
    let args = shell_words::split(setting.as_deref().unwrap_or("less")).ok()?;
    let mut command = Command::new(args.first()?);
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    let mut pager = command.args(&args[1..]).stdin(Stdio::piped()).spawn().ok()?;
    let (sender, text) = channel::<Vec<u8>>();
    let feeder = std::thread::spawn(move || {
        if let Some(mut input) = pager.stdin.take() {
            for part in text {
                // The user may quit before the end.
                if input.write_all(&part).is_err() {
                    break;
                }
            }
        }
        let _ = pager.wait();
    });
    *running() = Some(Running { feeder, held: Vec::new() });
    Some(Feed(sender))
}

/// Writes a line to stderr, now or once the pager has ended.
pub fn say(line: String) {
    match running().as_mut() {
        Some(pager) => pager.held.push(line),
        None => drop(writeln!(anstream::stderr(), "{line}")),
    }
}

/// Waits for the pager to end, if there is one, and then prints the lines that were held back.
pub fn wait() {
    let Some(Running { feeder, held }) = running().take() else { return };
    let _ = feeder.join();
    for line in held {
        say(line);
    }
}
