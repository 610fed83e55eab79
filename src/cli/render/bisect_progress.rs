//! A bisect as it runs: a line for each run on stderr, or as JSON.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde_json::json;

use super::json;
use super::style::{ADDED, DIM, ID, REMOVED, WARNING};
use crate::bisect::{Progress, Purpose, Request, Run, Setup, Step, Verdict};
use crate::cli::output::{Output, note, width};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::wording::{counted, one_line};

pub struct Display<'a> {
    engine: &'a Engine,
    request: &'a Request,
    json: Option<&'a mut Output>,
    verbose: bool,
    /// Whether the run under way has a line of its own, to be written over.
    is_live: bool,
    /// What the running test last printed has no line end yet.
    is_mid_line: bool,
    failure: Result<()>,
}

impl<'a> Display<'a> {
    pub fn new(
        engine: &'a Engine,
        request: &'a Request,
        json: Option<&'a mut Output>,
        verbose: bool,
    ) -> Self {
        let is_dumb = std::env::var_os("TERM").is_none_or(|term| term == "dumb");
        let is_live =
            io::stderr().is_terminal() && io::stdout().is_terminal() && !is_dumb && !verbose;
        Self { engine, request, json, verbose, is_live, is_mid_line: false, failure: Ok(()) }
    }

    /// Cancels the bisect once nobody can be told how it goes.
    pub fn show(&mut self, progress: Progress) {
        if let Err(error) = self.try_show(progress) {
            self.failure = Err(error);
            self.request.test.cancel.cancel();
        }
    }

    pub fn finish(self) -> Result<()> {
        self.clear_line();
        self.failure
    }

    fn try_show(&mut self, progress: Progress) -> Result<()> {
        match progress {
            Progress::Preparing(setup) => self.announce(&setup),
            Progress::Started(step) if self.is_live => {
                let (number, suspects) = (step.number, counted(step.suspects, "change"));
                let line = format!(
                    "{number:>3}  running: {suspects} in range, about {} to go",
                    counted(step.runs_left + 1, "run")
                );
                let _ = write!(
                    anstream::stderr(),
                    "{DIM}{}{DIM:#}",
                    line.chars().take(width() - 1).collect::<String>()
                );
            }
            Progress::Output(text) if self.verbose && !text.is_empty() => {
                self.is_mid_line = !text.ends_with('\n');
                let _ = io::stderr().write_all(text.as_bytes());
            }
            Progress::Started(_) | Progress::Output(_) => {}
            Progress::Finished(run) => {
                self.clear_line();
                if std::mem::take(&mut self.is_mid_line) {
                    let _ = writeln!(io::stderr());
                }
                match &mut self.json {
                    Some(out) => out.json(&to_json(&run)).and_then(|()| Ok(out.flush()?))?,
                    None => self.write_run(&run)?,
                }
            }
        }
        Ok(())
    }

    fn clear_line(&self) {
        if self.is_live {
            let clear = crossterm::terminal::Clear(crossterm::terminal::ClearType::CurrentLine);
            let _ = crossterm::execute!(io::stderr(), crossterm::cursor::MoveToColumn(0), clear);
        }
    }

    fn announce(&self, setup: &Setup) {
        let command = &self.request.test.command;
        let place = if command.folder.is_root() {
            String::new()
        } else {
            format!(" in {}", command.folder)
        };
        note(format_args!(
            "Searching {} with `{}`{place}, in a scratch copy.",
            counted(setup.changes, "change"),
            command.text
        ));
        for (what, paths) in [
            ("Today's copy in every state", &self.request.with),
            ("Today's dependencies", &setup.installed),
            ("Ignored files that the tests will see", &setup.copied),
            ("Left out, as build output or too large (--with brings one in)", &setup.left_out),
        ] {
            if !paths.is_empty() {
                note(format_args!(
                    "{what}: {}",
                    paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
                ));
            }
        }
        note(setup.protection.notice());
    }

    fn write_run(&self, Run { step, verdict, ran, denied }: &Run) -> Result<()> {
        let style = match verdict {
            Verdict::Pass => ADDED,
            Verdict::Fail => REMOVED,
            Verdict::Skip => WARNING,
        };
        let what = match step.purpose {
            _ if ran.status.is_none() => "timed out".into(),
            _ if ran.could_not_start() => "the command could not start".into(),
            _ if *verdict == Verdict::Skip && !denied.is_empty() => "a write was denied".into(),
            Purpose::TellApart => "with some overlapping changes undone".into(),
            Purpose::Narrow => "with part of the change undone".into(),
            Purpose::TryUndo => "today's files, with the undo".into(),
            _ => {
                let snapshot = self.engine.snapshot()?;
                query::change_title(&snapshot, &query::get_change(&snapshot, step.point.change)?)?
            }
        };
        let (Step { number, purpose, point, .. }, seconds) = (step, ran.took.as_secs_f64());
        let line = format!(
            "{number:>3}  {style}{}{style:#}  {DIM}{seconds:>5.1} s  {:10}{DIM:#}  {ID}{}{ID:#}  {}\n",
            verdict.label(),
            purpose.label(),
            point.change,
            one_line(&what, width().saturating_sub(42).max(16))
        );
        Ok(anstream::stderr().write_all(line.as_bytes())?)
    }
}

fn to_json(Run { step, verdict, ran, .. }: &Run) -> serde_json::Value {
    json!({
        "run": step.number,
        "purpose": step.purpose.label(),
        "change": step.point.change.to_string(),
        "state": step.point.state.to_string(),
        "result": verdict.label(),
        "status": ran.status,
        "seconds": ran.took.as_secs_f64(),
        "good": json::id(step.good.map(|good| good.change)),
        "bad": step.bad.change.to_string(),
        "suspects": step.suspects,
        "runs_left": step.runs_left,
    })
}
