//! Text that whydid or a model wrote for the user, and the state of AI summaries.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::style::{HINT, WARNING};
use crate::ai::{self, AiStatus, Explainer, GeneratedText};
use crate::cli::Context;
use crate::cli::output::{note, warn};
use crate::config::OffBecause;
use crate::model::wording::printable;
use crate::model::{Problem, Provider};
use crate::reports;

/// Only the text goes to stdout, so that it can be piped.
pub fn print(context: &Context, told: &GeneratedText) -> Result<()> {
    told.note.iter().flat_map(|text| text.lines()).for_each(note);
    let mut out = context.output();
    match context.json {
        true => out.json(&json!({ "text": told.text, "by": told.by }))?,
        false => told.text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?,
    }
    out.finish()
}

pub fn problems(out: &mut impl Write, problems: &[Problem]) -> Result<()> {
    for Problem { what, fix } in problems {
        writeln!(out, "{WARNING}warning:{WARNING:#} {}", printable(what))?;
        writeln!(out, "    {HINT}fix:{HINT:#} {}", printable(fix))?;
    }
    Ok(())
}

pub fn problems_to_json(problems: &[Problem]) -> Value {
    problems.iter().map(|problem| json!({ "problem": problem.what, "fix": problem.fix })).collect()
}

/// Whether summaries are on, what they use, and how to turn them off.
pub fn ai_status(out: &mut impl Write, explainer: &Explainer) -> Result<()> {
    let status = ai::ai_status(explainer);
    if let Ok(status) = &status {
        writeln!(out, "{}", status.description)?;
        if status.provider != Provider::Off {
            writeln!(out, "To turn them off: whydid config ai.provider off")?;
        } else if status.off_because == Some(OffBecause::Variable) {
            writeln!(out, "To keep them off everywhere: whydid config ai.provider off")?;
        }
    }
    problems(out, &AiStatus::problems_in(status))
}

pub fn ai_usage(status: &AiStatus) -> String {
    let AiStatus { provider, usage, monthly_limit, .. } = status;
    match provider {
        Provider::Off => match status.off_because {
            None | Some(OffBecause::Variable) => "off".into(),
            Some(off) => format!("off, because {}; to turn it on, {}", off.reason(), off.remedy()),
        },
        _ => format!(
            "{provider}, with {} of {monthly_limit} requests used this month",
            usage.requests
        ),
    }
}

pub fn ai_to_json(status: Result<AiStatus>) -> Value {
    let known = status.as_ref().ok();
    json!({
        "provider": known.map(|status| status.provider),
        "off_because": known.and_then(|status| status.off_because).map(OffBecause::reason),
        "requests": known.map(|status| status.usage.requests),
        "input_tokens": known.map(|status| status.usage.input_tokens),
        "output_tokens": known.map(|status| status.usage.output_tokens),
        "monthly_limit": known.map(|status| status.monthly_limit),
        "problems": problems_to_json(&AiStatus::problems_in(status)),
    })
}

pub fn install_instructions(out: &mut impl Write, explainer: &Explainer) -> Result<()> {
    let mut names = Vec::new();
    for written in reports::install_instructions(explainer) {
        match written {
            Ok(path) => names.push(path.to_string()),
            Err(error) => warn(format_args!("{error:#}")),
        }
    }
    if !names.is_empty() {
        writeln!(out, "Told agents to run `whydid context`, in {}.", names.join(", "))?;
    }
    Ok(())
}
