//! Prints a bisect as it runs: a line for each run, on stderr or as JSON.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use crossterm::cursor::MoveToColumn;
use crossterm::terminal::{Clear, ClearType};

use super::style::{ADDED, DIM, ID, REMOVED, WARNING};
use crate::app::bisect::{
    BisectProgress, BisectRequest, BisectRun, Purpose, RunVerdict, RunView, Setup, Step,
};
use crate::app::{App, rewind};
use crate::cli::output::{Output, note, width};
use crate::model::wording::{counted, one_line};

/// A run's line takes this many columns before its description.
const RUN_COLUMNS: usize = 42;

/// Says whether what the tests print is passed on as it comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TestOutput {
    Shown,
    Hidden,
}

/// Prints the progress of one bisect.
pub struct ProgressPrinter<'a> {
    app: &'a App,
    request: &'a BisectRequest,
    /// Where each run goes as JSON, instead of as text to stderr.
    json_out: Option<&'a mut Output>,
    test_output: TestOutput,
    /// Whether the run under way has a status line, which its result overwrites.
    has_status_line: bool,
    /// Whether what the running test last printed has no line end yet.
    is_mid_line: bool,
    /// The latest failure to print.
    printed: Result<()>,
}

impl<'a> ProgressPrinter<'a> {
    pub fn new(
        app: &'a App,
        request: &'a BisectRequest,
        json_out: Option<&'a mut Output>,
        test_output: TestOutput,
    ) -> Self {
        let is_dumb = std::env::var_os("TERM").is_none_or(|term| term == "dumb");
        let is_terminal = io::stderr().is_terminal() && io::stdout().is_terminal();
        Self {
            app,
            request,
            json_out,
            test_output,
            has_status_line: is_terminal && !is_dumb && test_output == TestOutput::Hidden,
            is_mid_line: false,
            printed: Ok(()),
        }
    }

    /// Prints one piece of progress. If that fails, nobody can follow the bisect, so it is cancelled.
    pub fn print(&mut self, progress: BisectProgress) {
        match progress {
            BisectProgress::Preparing(setup) => self.print_setup(&setup),
            BisectProgress::Started(step) => self.print_status_line(&step),
            BisectProgress::Output(text) => self.print_test_output(&text),
            BisectProgress::Finished(run) => {
                if let Err(error) = self.print_run(&run) {
                    self.printed = Err(error);
                    self.request.test.cancel.cancel();
                }
            }
        }
    }

    /// Clears the status line, and fails if any run could not be printed.
    pub fn finish(self) -> Result<()> {
        self.clear_status_line();
        self.printed
    }

    fn print_setup(&self, setup: &Setup) {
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
        for (label, paths) in [
            ("Today's copy in every state", &self.request.with),
            ("Today's dependencies", &setup.installed),
            ("Ignored files that the tests will see", &setup.copied),
            ("Left out, as build output or too large (--with brings one in)", &setup.left_out),
        ] {
            if !paths.is_empty() {
                let names: Vec<_> = paths.iter().map(ToString::to_string).collect();
                note(format_args!("{label}: {}", names.join(", ")));
            }
        }
        note(setup.protection.notice());
    }

    fn print_status_line(&self, step: &Step) {
        if !self.has_status_line {
            return;
        }
        let line = format!(
            "{:>3}  running: {} in range, about {} to go",
            step.number,
            counted(step.suspects, "change"),
            counted(step.runs_left + 1, "run")
        );
        let line: String = line.chars().take(width() - 1).collect();
        let _ = write!(anstream::stderr(), "{DIM}{line}{DIM:#}");
    }

    fn clear_status_line(&self) {
        if self.has_status_line {
            let _ =
                crossterm::execute!(io::stderr(), MoveToColumn(0), Clear(ClearType::CurrentLine));
        }
    }

    fn print_test_output(&mut self, text: &str) {
        if self.test_output == TestOutput::Shown && !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }

    fn print_run(&mut self, run: &BisectRun) -> Result<()> {
        self.clear_status_line();
        if self.is_mid_line {
            self.is_mid_line = false;
            let _ = writeln!(io::stderr());
        }
        if let Some(out) = &mut self.json_out {
            out.json(&RunView::of(run))?;
            return Ok(out.flush()?);
        }
        let style = match run.verdict {
            RunVerdict::Pass => ADDED,
            RunVerdict::Fail => REMOVED,
            RunVerdict::Skip => WARNING,
        };
        let line = format!(
            "{:>3}  {style}{}{style:#}  {DIM}{:>5.1} s  {:10}{DIM:#}  {ID}{}{ID:#}  {}\n",
            run.step.number,
            run.verdict.label(),
            run.result.took.as_secs_f64(),
            run.step.purpose.label(),
            run.step.point.change,
            one_line(&self.describe(run)?, width().saturating_sub(RUN_COLUMNS).max(16))
        );
        Ok(anstream::stderr().write_all(line.as_bytes())?)
    }

    /// Returns why a run gave no verdict, or else what it tested.
    fn describe(&self, run: &BisectRun) -> Result<String> {
        let description = if run.result.status.is_none() {
            "timed out"
        } else if run.result.could_not_start() {
            "the command could not start"
        } else if run.verdict == RunVerdict::Skip && !run.denied.is_empty() {
            "a write was denied"
        } else {
            match run.step.purpose {
                Purpose::TellApart => "with some overlapping changes undone",
                Purpose::Narrow => "with part of the change undone",
                Purpose::TryUndo => "today's files, with the undo",
                _ => return Ok(rewind::describe_change(self.app, run.step.point.change)?.title),
            }
        };
        Ok(description.to_owned())
    }
}
