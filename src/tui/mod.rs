//! The dashboard. One thread takes messages, lets [`Ui`] act on them, and draws; everything that
//! touches the disk runs in a job and wakes that thread when it is done.

mod appearance;
mod canvas;
mod chrome;
mod describe;
mod dialogs;
mod document;
mod input;
mod jobs;
mod keys;
mod pane;
mod project;
mod recording;
mod rich;
mod terminal;
mod theme;
mod ui;
mod views;
mod widgets;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::Event;

use self::input::Input;
use self::jobs::Waker;
use self::pane::{Context, Errand};
use self::recording::Recording;
use self::terminal::Terminal;
use self::theme::Depth;
use self::ui::Ui;
use crate::app::App;
use crate::daemon::Log;
use crate::daemon::process;
use crate::platform::{self, Signal};

const RECORDING_STOPPED: &str = "The dashboard was the watcher, so recording has stopped. `whydid daemon start` keeps it going.";

const HEAD_START: Duration = Duration::from_millis(100);

enum Message {
    Input(Event),
    Signal(Signal),
    /// The terminal's answer about its colour.
    Background {
        is_light: bool,
    },
    /// The history or the watcher is not as it was.
    Moved,
    /// A job has something to collect.
    Wake,
}

struct Dashboard {
    ui: Ui,
    input: Input,
    /// `None` while the terminal is lent to another program.
    terminal: Option<Terminal>,
    /// `None` until the first change is on the screen, and while suspended.
    recording: Option<Recording>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
}

pub fn run(app: App) -> Result<()> {
    terminal::restore_on_panic();
    let (sender, messages) = mpsc::channel();
    let (wakes, signals) = (sender.clone(), sender.clone());
    platform::on_signals(move |signal| drop(signals.send(Message::Signal(signal))))?;
    let waker = Waker::new(move || drop(wakes.send(Message::Wake)));
    let ui = Ui::new(Context::new(app, waker));

    let terminal = Terminal::enter()?;
    if ui.appearance.palette.depth > Depth::Sixteen && cfg!(unix) {
        terminal.ask_for_background()?;
    }
    let mut dashboard = Dashboard {
        ui,
        input: Input::start(sender.clone()),
        terminal: Some(terminal),
        recording: None,
        sender,
        messages,
    };
    let outcome = dashboard.serve();
    dashboard.close(*outcome.as_ref().unwrap_or(&false))?;
    outcome.map(drop)
}

impl Dashboard {
    /// Runs until the user leaves. Returns whether they asked for the daemon to take over.
    fn serve(&mut self) -> Result<bool> {
        let started = Instant::now();
        loop {
            // All that has piled up is handled before one frame is drawn.
            let first = self.messages.recv()?;
            let messages: Vec<_> = std::iter::once(first).chain(self.messages.try_iter()).collect();
            self.ui.is_the_watcher = self.recording.as_ref().is_some_and(Recording::is_here);
            for message in messages {
                match message {
                    Message::Input(Event::Resize(..)) => self.ui.errands.push(Errand::Repaint),
                    Message::Input(event) => self.ui.handle(event),
                    Message::Signal(Signal::Suspend) => self.ui.errands.push(Errand::Suspend),
                    Message::Signal(Signal::End | Signal::Interrupt) => return Ok(false),
                    Message::Background { is_light } => {
                        self.ui.appearance.palette.is_light = is_light;
                        self.ui.appearance.refresh(&self.ui.cx);
                    }
                    Message::Moved => self.ui.refresh(),
                    Message::Wake => {}
                }
            }
            self.ui.update();
            for errand in std::mem::take(&mut self.ui.errands) {
                match (errand, &mut self.terminal) {
                    (Errand::Quit { leaves_daemon }, _) => return Ok(leaves_daemon),
                    (Errand::Suspend, _) if platform::CAN_SUSPEND => self.suspend()?,
                    (Errand::Lend(work), _) => self.run_editor(work)?,
                    (Errand::Copy(text), Some(terminal)) => terminal.copy(&text)?,
                    (Errand::Repaint, Some(terminal)) => terminal.forget(),
                    _ => {}
                }
            }
            if let Some(terminal) = &mut self.terminal {
                terminal.set_mouse(self.ui.appearance.has_mouse)?;
                terminal.show(self.ui.draw(terminal.area()?))?;
            }
            // Catching up with the disk would compete with the first frames.
            let has_loaded = !self.ui.cx.waker.has_running_jobs() || started.elapsed() > HEAD_START;
            if self.recording.is_none() && has_loaded {
                self.recording =
                    Some(Recording::start(self.ui.cx.app.shared_engine(), self.sender.clone()));
            }
        }
    }

    /// Runs `lend` with the terminal as it was before the dashboard opened.
    fn lend_terminal<T>(&mut self, lend: impl FnOnce() -> T) -> io::Result<T> {
        let terminal = &mut self.terminal;
        self.input.paused(|| {
            *terminal = None;
            let result = lend();
            *terminal = Some(Terminal::enter()?);
            Ok(result)
        })
    }

    fn run_editor(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Err(error) = self.lend_terminal(work)? {
            self.ui.cx.fail(&error);
        }
        // Ctrl-C and Ctrl-Z at the editor reached this process too, and were not meant for it.
        let is_ours =
            |it: &Message| !matches!(it, Message::Signal(Signal::Interrupt | Signal::Suspend));
        let waiting: Vec<_> =
            self.messages.try_iter().filter(is_ours).chain([Message::Wake]).collect();
        waiting.into_iter().for_each(|message| drop(self.sender.send(message)));
        Ok(())
    }

    /// A stopped process must hold no lock and not be the watcher, or every hook would wait for it.
    fn suspend(&mut self) -> Result<()> {
        self.ui.cx.wait_for_tasks();
        self.ui.cx.waker.wait_for_jobs(Duration::from_secs(2));
        let engine = self.ui.cx.app.shared_engine();
        let was_here = self.recording.take().is_some_and(|recording| recording.is_here());
        process::revive(engine.location())?;
        self.lend_terminal(|| {
            if was_here && process::wish(engine.location()) != process::Wish::Running {
                writeln!(io::stderr(), "whydid is not recording while it is suspended.")?;
            }
            platform::suspend()
        })??;
        self.recording = Some(Recording::start(engine, self.sender.clone()));
        Ok(())
    }

    fn close(mut self, leaves_daemon: bool) -> Result<()> {
        self.terminal = None;
        self.ui.cx.wait_for_tasks();
        let location = self.ui.cx.app.location();
        if !self.recording.take().is_some_and(|recording| recording.is_here()) {
            return Ok(());
        }
        let farewell = if leaves_daemon || process::wish(location) == process::Wish::Running {
            process::start(location)?;
            "whydid goes on recording in the background. `whydid daemon stop` ends that."
        } else {
            Log::new(location, false).line(RECORDING_STOPPED);
            RECORDING_STOPPED
        };
        // After a hang-up there is nobody to tell.
        writeln!(io::stderr(), "{farewell}").ok();
        Ok(())
    }
}
