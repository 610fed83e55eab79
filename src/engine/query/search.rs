//! Finding changes by what was said, what they touched, and who made them when.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;

pub use crate::text::Needle;

use super::{changes, files, lineage, summaries, turns};
use crate::model::{Cause, Change, ChangeId, ContentHash, Entry, ProjectPath, Risk, Time, Turn};
use crate::store::tables::{self, SUMMARIES};
use crate::store::{self, Order, Snapshot};
use crate::text;

/// When only a few are wanted, this many of the newest changes are tried before the tables are swept.
const TRIED_FIRST: usize = 200;

/// Code is not searched in larger files.
const LARGEST_SEARCHED: u64 = 16 << 20;

/// A change passes if it meets every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// In a prompt, reply, message, summary or path, or at the start of the id.
    pub text: Option<Needle>,
    /// In a line that it added or removed.
    pub code: Option<Needle>,
    /// An agent's name, or `you` for hand edits.
    pub agent: Option<String>,
    /// A session's whole id.
    pub session: Option<String>,
    /// Files and folders, of which it must touch one.
    pub files: Vec<ProjectPath>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub risks: Vec<Risk>,
    pub among: Option<HashSet<ChangeId>>,
}

/// A line that a change added or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeMatch {
    pub path: ProjectPath,
    pub is_added: bool,
    pub text: Vec<u8>,
}

struct Search<'h> {
    snapshot: &'h Snapshot,
    filter: &'h Filter,
    /// Once the tables have been swept: all that may pass, and perhaps more.
    candidates: Option<HashSet<ChangeId>>,
    traces: HashMap<ContentHash, u64>,
}

/// The changes that pass, newest first, each with its number. `wanted` is about how many the
/// caller will take, and affects only the speed.
pub fn find_changes<'h>(
    snapshot: &'h Snapshot,
    filter: &'h Filter,
    wanted: usize,
) -> Result<impl Iterator<Item = Result<(usize, Change)>>> {
    let mut search = Search { snapshot, filter, candidates: None, traces: HashMap::default() };
    let sweep_at = 1 + if wanted <= TRIED_FIRST { TRIED_FIRST } else { 0 };
    let order = (1..).zip(snapshot.rows(tables::CHANGE_ORDER, .., Order::Descending)?);
    let mut step = move |number, row: Result<_>| {
        let ((_, time, id), ()) = row?;
        if number == sweep_at {
            search.sweep()?;
        }
        Ok(search.passing(id, time)?.map(|change| (number, change)))
    };
    Ok(order.filter_map(move |(number, row)| step(number, row).transpose()))
}

/// The lines for which a change passes the filter's `code`.
pub fn code_matches(
    snapshot: &Snapshot,
    change: &Change,
    filter: &Filter,
) -> Result<Vec<CodeMatch>> {
    let Some(needle) = &filter.code else { return Ok(Vec::new()) };
    let matching = |entry: Option<Entry>| {
        let bytes = entry.map(|entry| searchable(snapshot, entry)).transpose()?.unwrap_or_default();
        anyhow::Ok(bstr::concat(needle.lines_in(&bytes).flat_map(|line| [line, b"\n"])))
    };
    let mut found = Vec::new();
    for file in files::change_files(snapshot, change)?
        .iter()
        .filter(|file| file.path.is_picked_by(&filter.files))
    {
        for run in &file.runs {
            let (old, new) = (matching(run.before)?, matching(run.after)?);
            found.extend(text::diff(&old, &new, 0).iter().flat_map(|hunk| &hunk.lines).map(
                |line| CodeMatch {
                    path: file.path.clone(),
                    is_added: line.kind == text::LineKind::Added,
                    text: line.text.trim_ascii_end().to_owned(),
                },
            ));
        }
    }
    Ok(found)
}

/// The numbers of these changes, in one pass.
pub fn numbers_of(
    snapshot: &Snapshot,
    ids: impl Iterator<Item = ChangeId>,
) -> Result<HashMap<ChangeId, usize>> {
    let (wanted, mut numbers) = (ids.collect::<HashSet<_>>(), HashMap::default());
    for (number, id) in (1..).zip(changes::change_ids(snapshot)?) {
        if numbers.len() == wanted.len() {
            break;
        }
        numbers.extend(wanted.get(&id?).map(|&id| (id, number)));
    }
    Ok(numbers)
}

impl Search<'_> {
    fn passing(&self, id: ChangeId, time: Time) -> Result<Option<Change>> {
        let Self { snapshot, filter, .. } = *self;
        let is_among = |set: &Option<HashSet<_>>| set.as_ref().is_none_or(|set| set.contains(&id));
        let is_named = filter.text.as_ref().is_some_and(|needle| {
            needle.text().len() >= 3 && id.letters().starts_with(needle.text().as_bytes())
        });
        let may_pass = (is_among(&self.candidates) || is_named)
            && is_among(&filter.among)
            && filter.since.is_none_or(|since| time >= since)
            && filter.until.is_none_or(|until| time < until)
            && (filter.risks.is_empty()
                || filter
                    .risks
                    .contains(&Risk::of(summaries::get_summary(snapshot, id)?.as_ref())));
        if !may_pass {
            return Ok(None);
        }
        let change = changes::get_change(snapshot, id)?;
        let passes = self.is_by_author(&change)?
            && self.touches_files(&change)?
            && (is_named || self.mentions_text(&change)?)
            && self.touches_code(&change)?;
        Ok(passes.then_some(change))
    }

    fn turns(&self, change: &Change) -> Result<Vec<Turn>> {
        change.cause.turns().iter().map(|id| turns::get_turn(self.snapshot, *id)).collect()
    }

    fn is_by_author(&self, change: &Change) -> Result<bool> {
        let Filter { agent, session, .. } = self.filter;
        let fits = |turn: &Turn| {
            agent.as_ref().is_none_or(|agent| agent.eq_ignore_ascii_case(&turn.agent))
                && session.as_ref().is_none_or(|id| turn.session == *id)
        };
        Ok(match (agent.as_deref(), session) {
            (None, None) => true,
            (Some("you"), None) => change.cause == Cause::Hand,
            _ => self.turns(change)?.iter().any(fits),
        })
    }

    fn touches_files(&self, change: &Change) -> Result<bool> {
        let picks = &self.filter.files;
        if picks.is_empty() {
            return Ok(true);
        }
        Ok(files::change_files(self.snapshot, change)?
            .iter()
            .any(|file| file.path.is_picked_by(picks)))
    }

    fn mentions_text(&self, change: &Change) -> Result<bool> {
        let Some(needle) = &self.filter.text else { return Ok(true) };
        let said =
            |turn: &Turn| turn.prompts.iter().chain(&turn.reply).any(|text| needle.is_in(text));
        let summarised = |summary: crate::model::Summary| {
            [summary.summary, summary.reason]
                .iter()
                .chain(&summary.decisions)
                .any(|t| needle.is_in(t))
        };
        Ok(match &change.cause {
            // It holds every path, so a match would say nothing.
            Cause::Init { .. } => false,
            Cause::Git { action, .. } if needle.is_in(action) => true,
            _ => {
                change.message.as_ref().is_some_and(|message| needle.is_in(message))
                    || self.turns(change)?.iter().any(said)
                    || summaries::get_summary(self.snapshot, change.id)?.is_some_and(summarised)
                    || files::change_files(self.snapshot, change)?
                        .iter()
                        .any(|file| needle.is_in(file.path.as_bytes()))
            }
        })
    }

    fn touches_code(&self, change: &Change) -> Result<bool> {
        let Self { snapshot, filter, traces, .. } = self;
        let Some(needle) = &filter.code else { return Ok(true) };
        let trace = |entry: Option<Entry>| match entry {
            None => Ok(0),
            Some(entry) => match traces.get(&entry.hash) {
                Some(known) => Ok(*known),
                None => searchable(snapshot, entry).map(|bytes| needle.trace_in(&bytes)),
            },
        };
        let files = files::change_files(snapshot, change)?;
        let picked = files.iter().filter(|file| file.path.is_picked_by(&filter.files));
        for run in picked.flat_map(|file| &file.runs) {
            if trace(run.before)? != trace(run.after)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reading whole tables in order is many times faster than looking up each change's rows.
    fn sweep(&mut self) -> Result<()> {
        let Filter { text, code, agent, session, files, among, .. } = self.filter;
        let file = files
            .first()
            .filter(|_| files.len() == 1)
            .and_then(|path| path.as_bytes().to_str().ok());
        let agent = agent.as_deref().filter(|agent| *agent != "you");
        let word =
            [session.as_deref(), file, agent].into_iter().flatten().find(|word| !word.is_empty());
        let mut found = match (code, text, word) {
            _ if among.is_some() => return Ok(()),
            (Some(needle), ..) => self.sweep_code(needle)?,
            (_, Some(needle), _) => sweep_text(self.snapshot, needle)?,
            (_, _, Some(word)) => sweep_text(self.snapshot, &Needle::new(word)?)?,
            _ => return Ok(()),
        };
        found.extend(lineage::first_snapshot(self.snapshot)?);
        self.candidates = Some(found);
        Ok(())
    }

    /// Reads each file's versions once, oldest first, which is the order in which they decode fastest.
    fn sweep_code(&mut self, needle: &Needle) -> Result<HashSet<ChangeId>> {
        let Self { snapshot, filter, .. } = *self;
        let mut edits = BTreeMap::<ProjectPath, Vec<_>>::new();
        for row in snapshot.rows(tables::STATES, .., Order::Ascending)? {
            for edit in
                row?.1.edits.into_iter().filter(|edit| edit.path.is_picked_by(&filter.files))
            {
                if let Some(change) = edit.change() {
                    edits.entry(edit.path).or_default().push((
                        change,
                        edit.before.entry(),
                        edit.after.entry(),
                    ));
                }
            }
        }
        let trace_file = |edits: &Vec<(ChangeId, Option<Entry>, Option<Entry>)>| {
            let mut entries: Vec<_> =
                edits.iter().flat_map(|&(_, old, new)| [old, new]).flatten().collect();
            entries.dedup();
            let (needle, mut last, mut trace) = (needle.clone(), Arc::<Vec<u8>>::default(), 0);
            let traced = |entry: Entry| {
                let bytes = searchable(snapshot, entry)?;
                if needle.may_differ_in(&last, &bytes) {
                    trace = needle.trace_in(&bytes);
                }
                last = bytes;
                Ok((entry.hash, trace))
            };
            entries.into_iter().map(traced).collect::<Result<Vec<_>>>()
        };
        let traces: Vec<_> =
            edits.par_iter().map(|(_, edits)| trace_file(edits)).collect::<Result<_>>()?;
        self.traces.extend(traces.into_iter().flatten());
        let trace = |entry: Option<Entry>| entry.map_or(0, |entry| self.traces[&entry.hash]);
        let hits = edits.into_values().flatten().filter(|&(_, old, new)| trace(old) != trace(new));
        Ok(hits.map(|(change, ..)| change).collect())
    }
}

/// Nothing for a binary or a huge file.
fn searchable(snapshot: &Snapshot, entry: Entry) -> Result<Arc<Vec<u8>>> {
    let bytes = store::read_blob_unchecked(snapshot, entry.hash, LARGEST_SEARCHED)?;
    Ok(if text::is_binary(&bytes) { Arc::default() } else { bytes })
}

/// Text is stored as it is, so a row is decoded only if its raw bytes hold the needle.
fn sweep_text(snapshot: &Snapshot, needle: &Needle) -> Result<HashSet<ChangeId>> {
    let words = || {
        // A clone has its own scratch space, which threads would otherwise contend for.
        let needle = needle.clone();
        let has_it = |row: &[u8]| needle.is_in(row);
        let mut ids = Vec::new();
        snapshot.sift(tables::TURNS, has_it, |_, turn| ids.extend(turn.changes))?;
        snapshot.sift(SUMMARIES, has_it, |id, _| ids.push(id))?;
        anyhow::Ok(ids)
    };
    let names = || {
        let has_it = |row: &[u8]| needle.is_in(row);
        let mut ids = Vec::new();
        snapshot.sift(tables::CHANGES, has_it, |id, _| ids.push(id))?;
        snapshot.sift(tables::STATES, has_it, |_, state| {
            let named = state.edits.iter().filter(|edit| needle.is_in(edit.path.as_bytes()));
            ids.extend(named.filter_map(|edit| edit.change()));
        })?;
        anyhow::Ok(ids)
    };
    let (words, names) = rayon::join(words, names);
    Ok(words?.into_iter().chain(names?).collect())
}

/// Every version that an edit has shown of the files that `is_wanted` picks. Each must have `hint`
/// in its path.
pub fn versions_named(
    snapshot: &Snapshot,
    hint: &Regex,
    is_wanted: impl Fn(&ProjectPath) -> bool,
) -> Result<HashSet<Entry>> {
    let mut entries = HashSet::default();
    snapshot.sift(
        tables::STATES,
        |row| hint.is_match(row),
        |_, state| {
            let edits = state.edits.iter().filter(|edit| is_wanted(&edit.path));
            entries
                .extend(edits.flat_map(|edit| [edit.before.entry(), edit.after.entry()]).flatten());
        },
    )?;
    Ok(entries)
}
