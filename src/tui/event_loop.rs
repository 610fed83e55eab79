//! Takes messages, lets the `Ui` act on them, draws, and does what needs the terminal itself.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::Event;

use super::input::Input;
use super::jobs::Waker;
use super::message::Message;
use super::pane::{Context, Errand};
use super::terminal::{self, Terminal};
use super::theme::Depth;
use super::ui::Ui;
use crate::app::App;
use crate::app::system::{self, Signal};
use crate::app::watcher::embedded::{self, Successor, Supervisor};

/// The first frames have the machine to themselves for this long, before the watcher catches up.
const HEAD_START: Duration = Duration::from_millis(100);

struct EventLoop {
    ui: Ui,
    input: Input,
    /// `None` while the terminal is lent to another program.
    terminal: Option<Terminal>,
    /// `None` until the first change is on the screen, and while suspended.
    supervisor: Option<Supervisor>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
}

/// Shows the dashboard until the user leaves it.
pub fn run(app: App) -> Result<()> {
    terminal::restore_on_panic();
    let (sender, messages) = mpsc::channel();
    let signals = sender.clone();
    system::on_signals(move |signal| drop(signals.send(Message::Signal(signal))))?;
    let wakes = sender.clone();
    let waker = Waker::new(move || drop(wakes.send(Message::Wake)));
    let ui = Ui::new(Context::new(app, waker));

    let terminal = Terminal::enter()?;
    if ui.appearance.palette.depth > Depth::Sixteen && cfg!(unix) {
        terminal.ask_for_background()?;
    }
    let mut event_loop = EventLoop {
        ui,
        input: Input::start(sender.clone()),
        terminal: Some(terminal),
        supervisor: None,
        sender,
        messages,
    };
    let outcome = event_loop.run();
    event_loop.close(*outcome.as_ref().unwrap_or(&Successor::DaemonIfWanted))?;
    outcome.map(drop)
}

impl EventLoop {
    /// Runs until the user leaves, and returns what they want to record the project afterwards.
    fn run(&mut self) -> Result<Successor> {
        let started = Instant::now();
        loop {
            // All that has piled up is handled before one frame is drawn.
            let first = self.messages.recv()?;
            let messages: Vec<_> = std::iter::once(first).chain(self.messages.try_iter()).collect();
            self.ui.is_the_watcher =
                self.supervisor.as_ref().is_some_and(Supervisor::is_watching_here);
            for message in messages {
                match message {
                    Message::Input(Event::Resize(..)) => self.ui.errands.push(Errand::Repaint),
                    Message::Input(event) => self.ui.handle(event),
                    Message::Signal(Signal::Suspend) => self.ui.errands.push(Errand::Suspend),
                    Message::Signal(Signal::Terminate | Signal::Interrupt) => {
                        return Ok(Successor::DaemonIfWanted);
                    }
                    Message::Background { is_light } => {
                        self.ui.appearance.palette.is_light = is_light;
                        self.ui.appearance.refresh(&self.ui.cx);
                    }
                    Message::HistoryChanged => self.ui.refresh(),
                    Message::Wake => {}
                }
            }
            self.ui.update();
            for errand in std::mem::take(&mut self.ui.errands) {
                match (errand, &mut self.terminal) {
                    (Errand::Quit { leaves_daemon: true }, _) => return Ok(Successor::Daemon),
                    (Errand::Quit { .. }, _) => return Ok(Successor::DaemonIfWanted),
                    (Errand::Suspend, _) if system::CAN_SUSPEND => self.suspend()?,
                    (Errand::Lend(work), _) => self.run_editor(work)?,
                    (Errand::Copy(text), Some(terminal)) => terminal.copy(&text)?,
                    (Errand::Repaint, Some(terminal)) => terminal.invalidate(),
                    _ => {}
                }
            }
            if let Some(terminal) = &mut self.terminal {
                if self.ui.appearance.has_mouse {
                    terminal.capture_mouse()?;
                } else {
                    terminal.release_mouse()?;
                }
                terminal.show(self.ui.draw(terminal.area()?))?;
            }
            let has_loaded = !self.ui.cx.waker.has_running_jobs() || started.elapsed() > HEAD_START;
            if self.supervisor.is_none() && has_loaded {
                self.start_supervisor();
            }
        }
    }

    fn start_supervisor(&mut self) {
        let sender = self.sender.clone();
        let on_change = move || drop(sender.send(Message::HistoryChanged));
        self.supervisor = Some(Supervisor::start(&self.ui.cx.app, on_change));
    }

    /// Gives up the watcher's role, and returns whether this process had it.
    fn stop_supervisor(&mut self) -> bool {
        self.supervisor.take().is_some_and(|supervisor| supervisor.is_watching_here())
    }

    /// Runs `work` with the terminal as it was before the dashboard opened.
    fn lend_terminal<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        let terminal = &mut self.terminal;
        self.input.paused(|| {
            *terminal = None;
            let result = work();
            *terminal = Some(Terminal::enter()?);
            Ok(result)
        })
    }

    fn run_editor(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Err(error) = self.lend_terminal(work)? {
            self.ui.cx.fail(&error);
        }
        // Ctrl-C and Ctrl-Z at the editor reached this process too, and were not meant for it.
        let waiting: Vec<_> = self.messages.try_iter().collect();
        for message in waiting {
            if !matches!(message, Message::Signal(Signal::Interrupt | Signal::Suspend)) {
                self.sender.send(message).ok();
            }
        }
        self.sender.send(Message::Wake).ok();
        Ok(())
    }

    /// Stops this process until the shell continues it. A stopped process must hold no lock and not be
    /// the watcher, or every hook would wait for it.
    fn suspend(&mut self) -> Result<()> {
        self.ui.cx.wait_for_tasks();
        self.ui.cx.waker.wait_for_jobs(Duration::from_secs(2));
        let was_the_watcher = self.stop_supervisor();
        let has_daemon = embedded::hand_over_while_suspended(&self.ui.cx.app)?;
        self.lend_terminal(|| {
            if was_the_watcher && !has_daemon {
                writeln!(io::stderr(), "whydid is not recording while it is suspended.")?;
            }
            system::suspend()
        })??;
        self.start_supervisor();
        Ok(())
    }

    fn close(mut self, successor: Successor) -> Result<()> {
        self.terminal = None;
        self.ui.cx.wait_for_tasks();
        if self.stop_supervisor() {
            let farewell = embedded::hand_over(&self.ui.cx.app, successor)?;
            // After a hang-up there is nobody to tell.
            writeln!(io::stderr(), "{farewell}").ok();
        }
        Ok(())
    }
}
