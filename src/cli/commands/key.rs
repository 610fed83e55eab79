use std::io::{self, IsTerminal, Read, Write};

use anyhow::Result;
use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal;
use serde_json::json;

use crate::cli::{Context, ask};
use crate::config::{self, UserEnv};
use crate::model::Provider;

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

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let (outside, mut out) = (UserEnv::of_this_process(context.user.clone()), context.output());
        let chosen = self.provider.map(|service| match service {
            Service::Anthropic => Provider::Anthropic,
            Service::Openai => Provider::Openai,
        });
        for provider in chosen.map_or(vec![Provider::Anthropic, Provider::Openai], |one| vec![one])
        {
            let place = match chosen {
                Some(_) if self.remove => config::remove_key(&outside, provider)
                    .and_then(|_| config::key_place(&outside, provider))?,
                Some(_) => Some(config::set_key(&outside, provider, &read_secret(provider)?)?),
                None => config::key_place(&outside, provider)?,
            };
            match (place.map(|place| place.to_string()), context.json) {
                (place, true) => out.json(&json!({ "provider": provider, "place": place }))?,
                (Some(place), false) => writeln!(out, "{provider}: the key is in {place}")?,
                (None, false) => writeln!(out, "{provider}: no key")?,
            }
        }
        out.finish()
    }
}

fn read_secret(provider: Provider) -> Result<String> {
    let mut secret = String::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(1 << 16).read_to_string(&mut secret)?;
        return Ok(secret);
    }
    terminal::enable_raw_mode()?;
    let mut read = || loop {
        let Some(key) = event::read()?.as_key_press_event() else { continue };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return io::Result::Ok(true),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Ok(false),
            (KeyCode::Backspace, _) => drop(secret.pop()),
            (KeyCode::Char(letter), false) => secret.push(letter),
            _ => {}
        }
    };
    let is_entered =
        write!(io::stderr(), "API key for {provider} (not shown): ").and_then(|()| read());
    terminal::disable_raw_mode()?;
    writeln!(io::stderr())?;
    if is_entered? { Ok(secret) } else { Err(ask::declined()) }
}
