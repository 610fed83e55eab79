//! Walks the list of changes, and tests each against a filter.

use anyhow::Result;

use super::code;
use super::filter::ChangeFilter;
use super::sweep::{self, Sweep};
use crate::engine::query::{changes, files, summaries, turns};
use crate::model::{Cause, Change, ChangeId, Entry, Risk, Summary, Time, Turn};
use crate::store::{Order, Snapshot, tables};
use crate::text::Needle;

/// When only a few results are wanted, this many of the newest changes are tested one by one before
/// the tables are swept.
const TESTED_BEFORE_SWEEP: usize = 200;

/// A shorter text is not taken for the start of an id.
const MIN_ID_PREFIX: usize = 3;

/// Returns the changes that pass a filter, newest first, each with its number. `wanted` is about how
/// many the caller will take, and affects only the speed.
pub fn find_changes<'a>(
    snapshot: &'a Snapshot,
    filter: &'a ChangeFilter,
    wanted: usize,
) -> Result<impl Iterator<Item = Result<(usize, Change)>>> {
    let sweep_at = if wanted <= TESTED_BEFORE_SWEEP { TESTED_BEFORE_SWEEP + 1 } else { 1 };
    let mut search = Search { snapshot, filter, sweep_at, sweep: None };
    let rows = snapshot.rows(tables::CHANGE_ORDER, .., Order::Descending)?;
    Ok((1..).zip(rows).filter_map(move |(number, row)| {
        row.and_then(|((_, time, id), ())| search.visit(number, id, time)).transpose()
    }))
}

struct Search<'a> {
    snapshot: &'a Snapshot,
    filter: &'a ChangeFilter,
    /// The number of the change at which the tables are swept.
    sweep_at: usize,
    /// What the sweep found, once it has run and if it could narrow the search.
    sweep: Option<Sweep>,
}

impl Search<'_> {
    /// Returns the next change in the list with its number, if it passes the filter.
    fn visit(
        &mut self,
        number: usize,
        id: ChangeId,
        time: Time,
    ) -> Result<Option<(usize, Change)>> {
        if number == self.sweep_at {
            self.sweep = sweep::sweep(self.snapshot, self.filter)?;
        }
        if !self.may_pass(id, time)? {
            return Ok(None);
        }
        let change = changes::get_change(self.snapshot, id)?;
        let passes = self.is_by_author(&change)?
            && self.touches_files(&change)?
            && (self.text_starts_id(id) || self.mentions_text(&change)?)
            && self.touches_code(&change)?;
        Ok(passes.then_some((number, change)))
    }

    /// Tests the conditions for which the change itself need not be read.
    fn may_pass(&self, id: ChangeId, time: Time) -> Result<bool> {
        let filter = self.filter;
        let is_candidate = self.sweep.as_ref().is_none_or(|sweep| sweep.candidates.contains(&id));
        Ok((is_candidate || self.text_starts_id(id))
            && filter.among.as_ref().is_none_or(|among| among.contains(&id))
            && filter.since.is_none_or(|since| time >= since)
            && filter.until.is_none_or(|until| time < until)
            && self.has_wanted_risk(id)?)
    }

    fn text_starts_id(&self, id: ChangeId) -> bool {
        let Some(needle) = &self.filter.text else { return false };
        needle.text().len() >= MIN_ID_PREFIX && id.to_ascii().starts_with(needle.text().as_bytes())
    }

    fn has_wanted_risk(&self, id: ChangeId) -> Result<bool> {
        if self.filter.risks.is_empty() {
            return Ok(true);
        }
        let summary = summaries::get_summary(self.snapshot, id)?;
        Ok(self.filter.risks.contains(&Risk::of(summary.as_ref())))
    }

    /// Tests the filter's `agent` and `session`.
    fn is_by_author(&self, change: &Change) -> Result<bool> {
        let ChangeFilter { agent, session, .. } = self.filter;
        if agent.is_none() && session.is_none() {
            return Ok(true);
        }
        if self.filter.wants_hand_edits() && session.is_none() {
            return Ok(change.cause == Cause::Hand);
        }
        Ok(turns::get_turns(self.snapshot, change.cause.turns())?.iter().any(|turn| {
            agent.as_ref().is_none_or(|agent| agent.eq_ignore_ascii_case(&turn.agent))
                && session.as_ref().is_none_or(|session| turn.session == *session)
        }))
    }

    /// Tests the filter's `files`.
    fn touches_files(&self, change: &Change) -> Result<bool> {
        let picks = &self.filter.files;
        if picks.is_empty() {
            return Ok(true);
        }
        let files = files::change_files(self.snapshot, change)?;
        Ok(files.iter().any(|file| file.path.is_picked_by(picks)))
    }

    /// Tests the filter's `text` against all but the change's id.
    fn mentions_text(&self, change: &Change) -> Result<bool> {
        let Some(needle) = &self.filter.text else { return Ok(true) };
        match &change.cause {
            // The first snapshot holds every path, so a match would say nothing.
            Cause::Init { .. } => return Ok(false),
            Cause::Git { action, .. } if needle.is_in(action) => return Ok(true),
            _ => {}
        }
        if change.message.as_ref().is_some_and(|message| needle.is_in(message)) {
            return Ok(true);
        }
        let turns = turns::get_turns(self.snapshot, change.cause.turns())?;
        if turns.iter().any(|turn| is_in_turn(needle, turn)) {
            return Ok(true);
        }
        let summary = summaries::get_summary(self.snapshot, change.id)?;
        if summary.is_some_and(|summary| is_in_summary(needle, &summary)) {
            return Ok(true);
        }
        let files = files::change_files(self.snapshot, change)?;
        Ok(files.iter().any(|file| needle.is_in(file.path.as_bytes())))
    }

    /// Tests the filter's `code`.
    fn touches_code(&self, change: &Change) -> Result<bool> {
        let Some(needle) = &self.filter.code else { return Ok(true) };
        let files = files::change_files(self.snapshot, change)?;
        let picked = files.iter().filter(|file| file.path.is_picked_by(&self.filter.files));
        for run in picked.flat_map(|file| &file.runs) {
            if self.match_digest(needle, run.before)? != self.match_digest(needle, run.after)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the digest of a version's lines that hold the needle, which is 0 if there are none.
    fn match_digest(&self, needle: &Needle, entry: Option<Entry>) -> Result<u64> {
        let Some(entry) = entry else { return Ok(0) };
        if let Some(sweep) = &self.sweep
            && let Some(digest) = sweep.match_digests.get(&entry.hash)
        {
            return Ok(*digest);
        }
        Ok(needle.matching_lines_digest(&code::searchable_text(self.snapshot, entry)?))
    }
}

fn is_in_turn(needle: &Needle, turn: &Turn) -> bool {
    turn.prompts.iter().chain(&turn.reply).any(|text| needle.is_in(text))
}

fn is_in_summary(needle: &Needle, summary: &Summary) -> bool {
    needle.is_in(&summary.summary)
        || needle.is_in(&summary.reason)
        || summary.decisions.iter().any(|decision| needle.is_in(decision))
}
