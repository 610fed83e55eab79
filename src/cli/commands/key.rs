//! `whydid key`: stores an API key, or shows where each comes from.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::Result;
use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal;

use crate::app::key;
use crate::cli::{Context, ask};
use crate::model::Provider;

/// The most bytes that are read from a pipe.
const INPUT_LIMIT: u64 = 1 << 16;

/// Store an API key, or show where each comes from
///
/// The key is read from stdin, so that it stays out of your shell's history. It goes in the OS
/// keychain, or in an owner-only file where there is none. ANTHROPIC_API_KEY and OPENAI_API_KEY win
/// over a stored key.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid key anthropic\n  whydid key openai --remove")]
pub struct Args {
    /// Whose key to store [default: only show where each key is]
    provider: Option<Service>,
    /// Forget the stored key
    #[arg(long, requires = "provider")]
    remove: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Service {
    Anthropic,
    Openai,
}

impl From<Service> for Provider {
    fn from(service: Service) -> Self {
        match service {
            Service::Anthropic => Self::Anthropic,
            Service::Openai => Self::Openai,
        }
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let user = &context.user;
        let views = match self.provider.map(Provider::from) {
            None => key::list(user)?,
            Some(provider) if self.remove => vec![key::remove(user, provider)?],
            Some(provider) => vec![key::store(user, provider, &read_key(provider)?)?],
        };
        let mut out = context.output();
        for view in views {
            if context.json {
                out.json(&view)?;
            } else if let Some(place) = &view.place {
                writeln!(out, "{}: the key is in {place}", view.provider)?;
            } else {
                writeln!(out, "{}: no key", view.provider)?;
            }
        }
        out.finish()
    }
}

/// Reads a key from stdin. On a terminal it asks for one, and does not show what is typed.
fn read_key(provider: Provider) -> Result<String> {
    if !io::stdin().is_terminal() {
        let mut key = String::new();
        io::stdin().take(INPUT_LIMIT).read_to_string(&mut key)?;
        return Ok(key);
    }
    terminal::enable_raw_mode()?;
    // An error must wait until the terminal is back to normal.
    let typed = ask_in_raw_mode(provider);
    terminal::disable_raw_mode()?;
    writeln!(io::stderr())?;
    typed?.ok_or_else(ask::declined)
}

/// Asks for a key, and reads it up to Enter. Returns `None` if the user cancels.
fn ask_in_raw_mode(provider: Provider) -> io::Result<Option<String>> {
    write!(io::stderr(), "API key for {provider} (not shown): ")?;
    let mut typed = String::new();
    loop {
        let Some(press) = event::read()?.as_key_press_event() else { continue };
        let has_control = press.modifiers == KeyModifiers::CONTROL;
        match press.code {
            KeyCode::Enter => return Ok(Some(typed)),
            KeyCode::Char('j') if has_control => return Ok(Some(typed)),
            KeyCode::Esc => return Ok(None),
            KeyCode::Char('c' | 'd') if has_control => return Ok(None),
            KeyCode::Backspace => {
                typed.pop();
            }
            KeyCode::Char(character) if !has_control => typed.push(character),
            _ => {}
        }
    }
}
