//! Taking over the terminal, writing to it, and giving it back.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, process};

use anstyle::{AnsiColor, Effects};
use base64::prelude::{BASE64_STANDARD, Engine};
use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste,
    EnableFocusChange,
};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{
    self, Clear, ClearType, DisableLineWrap, EnableLineWrap, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{execute, queue};
use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};

/// Set while the terminal is in full-screen mode.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in full-screen mode, until this is dropped.
pub struct Terminal {
    /// The frame that the terminal shows.
    shown: Buffer,
    has_mouse: bool,
}

impl Terminal {
    pub fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        let terminal = Self { shown: Buffer::default(), has_mouse: false };
        execute!(io::stdout(), EnterAlternateScreen, Hide, DisableLineWrap)?;
        // Old Windows consoles lack it, and a paste then arrives as keys.
        execute!(io::stdout(), EnableBracketedPaste).ok();
        // Coming back to the window then draws a frame, with the ages up to date.
        execute!(io::stdout(), EnableFocusChange).ok();
        Ok(terminal)
    }

    /// Has the terminal report clicks and the wheel, unless it does already.
    pub fn capture_mouse(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.has_mouse, true) {
            return Ok(());
        }
        if cfg!(windows) {
            return execute!(io::stdout(), crossterm::event::EnableMouseCapture);
        }
        // crossterm's own command would also have every movement sent.
        execute!(io::stdout(), Print("\x1b[?1000h\x1b[?1006h"))
    }

    /// Gives the mouse back to the terminal, if it was captured.
    pub fn release_mouse(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.has_mouse) {
            execute!(io::stdout(), DisableMouseCapture)?;
        }
        Ok(())
    }

    /// Asks the terminal for its background colour. The answer arrives among the keys, or never.
    pub fn ask_for_background(&self) -> io::Result<()> {
        execute!(io::stdout(), Print("\x1b]11;?\x1b\\"))
    }

    /// Copies text with OSC 52, which reaches the clipboard of the machine that the user sits at, over
    /// SSH too.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), Print(format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))))
    }

    pub fn area(&self) -> io::Result<Rect> {
        terminal::size().map(|(width, height)| Rect::new(0, 0, width, height))
    }

    /// Makes the next frame repaint every cell.
    pub fn invalidate(&mut self) {
        self.shown = Buffer::default();
    }

    /// Sends the cells that differ from the last frame, and not a byte if none does.
    pub fn show(&mut self, frame: Buffer) -> io::Result<()> {
        let mut bytes = Vec::new();
        if self.shown.area != frame.area {
            queue!(bytes, Clear(ClearType::All))?;
            self.shown = Buffer::empty(frame.area);
        }
        write_difference(&self.shown, &frame, &mut bytes)?;
        self.shown = frame;
        let mut out = io::stdout().lock();
        out.write_all(&bytes)?;
        out.flush()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Makes a panic on any thread restore the terminal and end the process, since a dashboard with a dead
/// job would only seem to work. An undo or another write that is under way gets to finish first.
pub fn restore_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        super::jobs::wait_for_other_writers(std::time::Duration::from_secs(60));
        restore();
        report(panic);
        process::exit(101);
    }));
}

/// Undoes every mode. Safe to call twice, from any thread, and after a hang-up.
fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        terminal::disable_raw_mode().ok();
        let mut out = io::stdout();
        execute!(out, DisableMouseCapture).ok();
        execute!(out, DisableFocusChange, DisableBracketedPaste).ok();
        execute!(out, SetAttribute(Attribute::Reset), EnableLineWrap, LeaveAlternateScreen, Show)
            .ok();
    }
}

/// Writes the codes that turn one frame into the next. ratatui's own backend would write on every
/// frame, and name even the 16 colours with 256-colour codes.
fn write_difference(shown: &Buffer, frame: &Buffer, out: &mut Vec<u8>) -> io::Result<()> {
    let mut pen = anstyle::Style::new();
    let mut cursor = None;
    let mut last_style = None;
    for (x, y, cell) in shown.diff_iter(frame) {
        if cursor != Some((x, y)) {
            queue!(out, MoveTo(x, y))?;
        }
        let style = Some((cell.fg, cell.bg, cell.modifier));
        if style != last_style {
            last_style = style;
            change_pen(&mut pen, style_of(cell), out)?;
        }
        let symbol = cell.symbol();
        out.extend(symbol.as_bytes());
        // Terminals disagree on the width of emoji: placing the next cell keeps the row in line.
        let is_plain = symbol.len() == 1 || symbol.chars().count() == 1 && symbol.cell_width() == 1;
        cursor = is_plain.then_some((x + 1, y));
    }
    write!(out, "{pen:#}")
}

/// Writes the codes for a new style. Most often only the text's colour changes, which takes one.
fn change_pen(
    pen: &mut anstyle::Style,
    style: anstyle::Style,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let old = std::mem::replace(pen, style);
    if old == style {
        return Ok(());
    }
    if old.fg_color(None) != style.fg_color(None) {
        return write!(out, "{old:#}{style}");
    }
    match style.get_fg_color() {
        Some(colour) => write!(out, "{}", colour.render_fg()),
        None => out.write_all(b"\x1b[39m"),
    }
}

fn style_of(cell: &Cell) -> anstyle::Style {
    let effects = [
        (Modifier::BOLD, Effects::BOLD),
        (Modifier::DIM, Effects::DIMMED),
        (Modifier::ITALIC, Effects::ITALIC),
        (Modifier::UNDERLINED, Effects::UNDERLINE),
        (Modifier::REVERSED, Effects::INVERT),
        (Modifier::CROSSED_OUT, Effects::STRIKETHROUGH),
    ];
    let set = effects.into_iter().filter(|(modifier, _)| cell.modifier.contains(*modifier));
    let plain = anstyle::Style::new().fg_color(colour_of(cell.fg)).bg_color(colour_of(cell.bg));
    set.fold(plain, |style, (_, effect)| style | effect)
}

fn colour_of(colour: Color) -> Option<anstyle::Color> {
    let named = match colour {
        Color::Reset => return None,
        Color::Rgb(r, g, b) => return Some((r, g, b).into()),
        Color::Indexed(index) => return Some(index.into()),
        Color::Black => AnsiColor::Black,
        Color::Red => AnsiColor::Red,
        Color::Green => AnsiColor::Green,
        Color::Yellow => AnsiColor::Yellow,
        Color::Blue => AnsiColor::Blue,
        Color::Magenta => AnsiColor::Magenta,
        Color::Cyan => AnsiColor::Cyan,
        Color::Gray => AnsiColor::White,
        Color::DarkGray => AnsiColor::BrightBlack,
        Color::LightRed => AnsiColor::BrightRed,
        Color::LightGreen => AnsiColor::BrightGreen,
        Color::LightYellow => AnsiColor::BrightYellow,
        Color::LightBlue => AnsiColor::BrightBlue,
        Color::LightMagenta => AnsiColor::BrightMagenta,
        Color::LightCyan => AnsiColor::BrightCyan,
        Color::White => AnsiColor::BrightWhite,
    };
    Some(named.into())
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;

    /// The test runs itself again on a pseudo-terminal, and that run panics.
    #[cfg(unix)]
    #[test]
    fn a_panic_in_a_job_restores_the_terminal_before_it_is_reported() {
        if std::env::var_os("WHYDID_TEST_PANIC").is_some() {
            restore_on_panic();
            let _terminal = Terminal::enter().unwrap();
            std::thread::spawn(|| panic!("on purpose")).join().ok();
        }
        let pty = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let mut again = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
        again.args(["--nocapture", "a_panic_in_a_job"]);
        again.env("WHYDID_TEST_PANIC", "1");
        let mut child = { pty.slave }.spawn_command(again).unwrap();
        let mut sent = Vec::new();
        // Reading ends with an error once the other side has closed.
        io::copy(&mut pty.master.try_clone_reader().unwrap(), &mut sent).ok();
        assert_eq!(child.wait().unwrap().exit_code(), 101);
        let sent = String::from_utf8_lossy(&sent);
        let (_, after) = sent.split_once("\x1b[?1049l").unwrap();
        assert!(after.contains("on purpose\r\n"), "{sent:?}");
    }

    /// The test runs itself again, and in that run a thread panics in the middle of another's write.
    #[test]
    fn a_panic_waits_for_a_write_that_is_under_way() {
        use crate::tui::jobs::uninterrupted;
        if let Some(file) = std::env::var_os("WHYDID_TEST_WRITE") {
            restore_on_panic();
            let bystander = uninterrupted(|| {
                let bystander = std::thread::spawn(|| panic!("on purpose"));
                // Each sync gives the panic time to end the process.
                for _ in 0..200 {
                    std::fs::File::create(&file).unwrap().sync_all().unwrap();
                }
                std::fs::write(&file, "whole").unwrap();
                bystander
            });
            bystander.join().ok();
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut again = process::Command::new(std::env::current_exe().unwrap());
        again.arg("a_panic_waits").env("WHYDID_TEST_WRITE", file.path()).env("RUST_BACKTRACE", "0");
        assert_eq!(again.output().unwrap().status.code(), Some(101));
        assert_eq!(std::fs::read_to_string(file.path()).unwrap(), "whole");
    }

    #[test]
    fn only_changed_cells_are_sent() {
        let shown = Buffer::with_lines(["one two"]);
        let difference = |frame: &Buffer| {
            let mut bytes = Vec::new();
            write_difference(&shown, frame, &mut bytes).unwrap();
            String::from_utf8(bytes).unwrap()
        };
        assert_eq!(difference(&shown), "");
        let mut frame = shown.clone();
        frame.set_string(5, 0, "en", Style::new().red());
        assert_eq!(difference(&frame), "\x1b[1;6H\x1b[31men\x1b[0m");
    }
}
