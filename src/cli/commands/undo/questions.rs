//! What `undo` asks on a terminal.

use std::io::Write;

use anyhow::Result;

use crate::cli::ask;
use crate::cli::output::{Output, warn};
use crate::cli::render::diff::Versions;
use crate::cli::render::style::STRONG;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::engine::rewind::{self, Choice, Overlap, UndoRequest};
use crate::platform;

pub fn settle(out: &mut Output, overlap: &Overlap) -> Result<Choice> {
    let choices = overlap.choices();
    let mut offers: Vec<_> =
        choices.iter().map(|choice| (choice.name(), choice.meaning())).collect();
    offers.extend(overlap.draft.as_ref().map(|_| Choice::EDIT));
    for (name, meaning) in &offers {
        writeln!(out, "  {STRONG}{name:8}{STRONG:#} {meaning}")?;
    }
    out.flush()?;
    let names: Vec<_> =
        std::iter::once("quit").chain(offers.iter().map(|(name, _)| *name)).collect();
    let mut draft = overlap.draft.clone().unwrap_or_default();
    loop {
        let answer = ask::choose("What now?", &names)?;
        if let Some(choice) = choices.iter().find(|choice| choice.name() == answer) {
            return Ok(choice.clone());
        } else if answer == "quit" {
            return Err(ask::declined());
        }
        // An unfinished edit is what the editor shows next time.
        let edited =
            platform::edit_copy(&overlap.path, &draft).inspect(|text| draft.clone_from(text));
        match edited.and_then(|text| overlap.edited(text)) {
            Ok(choice) => return Ok(choice),
            Err(error) => warn(format_args!("{error:#}")),
        }
    }
}

/// Narrows the request to the hunks that the user picks.
pub fn pick_hunks(out: &mut Output, engine: &Engine, request: &mut UndoRequest) -> Result<()> {
    let files = rewind::plan_undo(&engine.snapshot()?, request)?.files;
    request.only.clear();
    request.except.clear();
    'files: for file in &files {
        let (mut number, mut for_the_rest) = (0, None);
        for run in &file.runs {
            let snapshot = engine.snapshot()?;
            let versions = Versions::read(&file.path, (run.before, run.after), |entry| {
                query::entry_bytes(&snapshot, entry)
            })?;
            drop(snapshot);
            let count = run.hunk_count(&versions.old, &versions.new);
            for hunk in 0..count {
                let answer = match for_the_rest {
                    Some(answer) => answer,
                    None => {
                        versions.write_part(out, (count > 1).then_some(hunk))?;
                        out.flush()?;
                        let options =
                            ["no", "yes", "all of this file", "skip this file", "done", "quit"];
                        ask::choose("Undo this hunk?", &options)?
                    }
                };
                match answer {
                    "quit" => return Err(ask::declined()),
                    "done" => break 'files,
                    "yes" | "all of this file" => {
                        request.hunks.entry(file.path.clone()).or_default().push(number)
                    }
                    _ => {}
                }
                for_the_rest = answer.ends_with("this file").then_some(answer);
                number += 1;
            }
        }
    }
    if request.hunks.is_empty() { Err(ask::declined()) } else { Ok(writeln!(out)?) }
}
