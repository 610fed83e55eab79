//! Runs a program on a real pseudo-terminal and reads its screen.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

const PATIENCE: Duration = Duration::from_secs(30);

/// Columns, then rows.
pub type Size = (u16, u16);

pub struct Terminal {
    pty: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    child: Box<dyn Child + Send + Sync>,
    /// All that the program has written.
    pub bytes: Vec<u8>,
    /// When the last of that came, before any time was spent on reading it.
    pub arrived: Instant,
}

fn pty_size((cols, rows): Size) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

impl Terminal {
    /// The program gets only the variables set on `command`, `PATH`, and a 256-colour `TERM`.
    pub fn start(command: &Command, size: Size) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("PATH", std::env::var_os("PATH").unwrap());
        builder.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => builder.env(name, value),
                None => builder.env_remove(name),
            }
        }
        let pair = native_pty_system().openpty(pty_size(size)).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, output) = channel();
        thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.send((Instant::now(), buffer[..length].to_vec())).is_ok()
            {}
        });
        let keyboard = pair.master.take_writer().unwrap();
        let parser = vt100::Parser::new(cells(size.1), cells(size.0), 0);
        Self {
            pty: pair.master,
            keyboard,
            output,
            parser,
            child,
            bytes: Vec::new(),
            arrived: Instant::now(),
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        let rows = self.screen().rows(0, self.screen().size().1.get());
        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, size: Size) {
        self.parser.set_size(cells(size.1), cells(size.0));
        self.pty.resize(pty_size(size)).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Takes in the next output, if any comes within `wait`.
    pub fn read(&mut self, wait: Duration) -> Result<(), RecvTimeoutError> {
        let first = self.output.recv_timeout(wait)?;
        for (arrived, bytes) in std::iter::once(first).chain(self.output.try_iter()) {
            // Some programs wait for a terminal to say what it is.
            if bytes.windows(3).any(|code| code == b"\x1b[c") {
                self.keyboard.write_all(b"\x1b[?62;22c").ok();
            }
            self.parser.process(&bytes);
            self.bytes.extend(bytes);
            self.arrived = arrived;
        }
        Ok(())
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            if let Err(error) = self.read(deadline.saturating_duration_since(Instant::now())) {
                panic!("never saw {what} ({error}):\n{}", self.text());
            }
        }
        self
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |terminal| terminal.text().contains(text))
    }

    #[track_caller]
    pub fn see_no(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the end of {text:?}"), |terminal| !terminal.text().contains(text))
    }

    /// Waits for the program to end, and takes in its last output.
    #[track_caller]
    pub fn end(&mut self) -> ExitStatus {
        loop {
            match self.read(PATIENCE) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => return self.child.wait().unwrap(),
                Err(RecvTimeoutError::Timeout) => panic!("it never ended:\n{}", self.text()),
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}
