//! Dropping old changes, when the user asks.
//!
//! The oldest state that stays also becomes the first snapshot. Milestones, branch tips and the states
//! that later restores went to stay too, each as one change that merges all since the one before.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use crate::engine::recorder::Recorder;
use crate::engine::{History, Order};
use crate::model::{
    Cause, Change, ChangeId, ContentHash, Edit, Label, State, StateId, Time, TurnId,
};
use crate::store::tables;
use crate::store::tables::CURSORS;
use crate::store::tables::DROPPED_BEFORE;
use crate::store::tables::TEST_RESULTS;
use crate::store::tables::UNTOLD;

const MERGED: &str = "older changes, merged by gc";

impl History {
    /// The last state before `time` that leaves no change partly on either side.
    fn cut_before(&self, time: Time) -> Result<StateId> {
        let mut cut = StateId::FIRST;
        for state in self.all_states()? {
            match state? {
                state if state.time < time => cut = state.id,
                _ => break,
            }
        }
        for change in self.changes()? {
            let change = change?;
            if change.last_state() <= cut {
                break;
            }
            let earlier =
                self.rows(tables::STATES, ..change.first_state(), Order::Descending)?.next();
            cut = cut.min(earlier.transpose()?.map_or(StateId::FIRST, |(id, _)| id));
        }
        Ok(cut)
    }

    /// Counts the turns that changed nothing and that pruning at `time` would drop.
    pub fn idle_turns_before(&self, time: Time) -> Result<usize> {
        let mut count = 0;
        for row in self.rows(tables::TURN_ENDS, ..(time, TurnId(0)), Order::Ascending)? {
            count += usize::from(self.turn(row?.0.1)?.changes.is_empty());
        }
        Ok(count)
    }

    /// The changes that pruning at `time` would drop.
    pub fn changes_before(&self, time: Time) -> Result<Vec<Change>> {
        let end = (self.cut_before(time)?.next(), Time::default(), ChangeId::default());
        let ids = self.rows(tables::CHANGE_ORDER, ..end, Order::Ascending)?;
        let mut changes: Vec<_> = ids.map(|row| self.change(row?.0.2)).collect::<Result<_>>()?;
        changes.retain(|change| !matches!(change.cause, Cause::Init { .. }));
        // What an earlier gc left for the milestones is not worth merging again by itself.
        let is_merged = |change: &Change| change.message.as_deref() == Some(MERGED);
        let (pinned, last) = (self.pinned_states()?, changes.len().saturating_sub(1));
        let is_needed = |(index, change): (usize, &Change)| {
            is_merged(change)
                && (index == last && !pinned.is_empty() || pinned.contains(&change.last_state()))
        };
        if changes.iter().enumerate().all(is_needed) {
            changes.clear();
        }
        Ok(changes)
    }
}

impl Recorder<'_> {
    /// Returns how many changes and how many turns were dropped.
    pub(super) fn prune(&mut self, before: Time) -> Result<(usize, usize)> {
        self.ensure_settled()?;
        let changes = self.changes_before(before)?;
        if !changes.is_empty() {
            self.drop_changes(&changes, self.cut_before(before)?)?;
        }
        let turns =
            self.drop_mentions(&changes.iter().map(|change| change.id).collect(), before)?;
        self.drop_stray_replies()?;
        // A cut in the future was made by a wrong clock.
        let earlier_cut = self.cell(DROPPED_BEFORE)?.filter(|cut| *cut <= Time::now());
        self.set(DROPPED_BEFORE, &before.max(earlier_cut.unwrap_or_default()))?;
        self.commit()?;
        Ok((changes.len(), turns))
    }

    /// Takes out of the transcripts' cursors each reply that no turn has any more.
    fn drop_stray_replies(&mut self) -> Result<()> {
        let mut replies = HashSet::new();
        for row in self.rows(tables::TURNS, .., Order::Ascending)? {
            replies.extend(row?.1.reply.map(|reply| ContentHash::of(reply.as_bytes())));
        }
        self.drop_undecodable(CURSORS)?;
        let cursors = self.rows(CURSORS, .., Order::Ascending)?.collect::<Result<Vec<_>>>()?;
        for (key, mut cursor) in cursors {
            let reply = cursor.reply_mut();
            if !reply.is_empty() && !replies.contains(&ContentHash::of(reply.as_bytes())) {
                reply.clear();
                self.put(CURSORS, &key, &cursor)?;
            }
        }
        Ok(())
    }

    /// Drops these changes, which are all that end by the state `cut`.
    fn drop_changes(&mut self, changes: &[Change], cut: StateId) -> Result<()> {
        let mut kept = self.pinned_states()?;
        kept.extend(self.grafts_after(cut)?);
        kept.retain(|state| *state < cut);
        kept.insert(cut);
        for change in changes {
            self.set_listed(change.order_key(), false)?;
            self.remove(tables::CHANGES, &change.id);
        }
        self.keep_states(&kept)?;
        self.retain(TEST_RESULTS, |(state, _), _| {
            *state > cut || kept.contains(state) && *state > StateId::FIRST
        })?;
        self.drop_gone_folders(self.state(StateId::FIRST)?.time)
    }

    /// Drops every state before the last of `kept` that is not one of them.
    fn keep_states(&mut self, kept: &BTreeSet<StateId>) -> Result<()> {
        let (Some(&oldest), Some(&cut)) = (kept.first(), kept.last()) else { return Ok(()) };
        let (tree, base) = (self.tree_at(oldest)?, self.state(oldest)?);
        let first = State { id: StateId::FIRST, parent: None, edits: Vec::new(), ..base.clone() };
        let mut rewritten = Vec::new();
        if oldest != first.id {
            rewritten.push(State { parent: Some(first.id), edits: Vec::new(), ..base });
        }
        for (&parent, &id) in kept.iter().zip(kept.iter().skip(1)) {
            let state = self.state(id)?;
            let edit = |(path, (before, after))| Edit::new(path, before, after, state.time);
            let edits = self.differences(parent, id)?.into_iter().map(edit).collect();
            rewritten.push(State { parent: Some(parent), edits, unwatched_since: None, ..state });
        }
        let mut from = first.id;
        // One at a time, so that they need not all be in memory.
        while let Some(state) = { self.states_between(from, cut)?.next().transpose()? } {
            self.remove_state(&state);
            from = state.id;
        }

        let hash = self.keep(&postcard::to_stdvec(&tree)?, None)?;
        self.put(tables::MANIFESTS, &first.id, &hash)?;
        self.put(tables::STATES, &first.id, &first)?;
        let old = self.change_at(first.id)?;
        let cause = Cause::Init { files: tree.len() as u64 };
        self.put_change(Some(&old), &Change { cause, time: first.time, ..old.clone() })?;
        for mut state in rewritten {
            if state.edits.iter().any(Edit::is_observed) {
                let (states, message) = (vec![state.id], Some(MERGED.into()));
                let change =
                    Change { states, message, time: state.time, ..self.new_change(Cause::Hand) };
                for edit in state.edits.iter_mut().filter(|edit| edit.is_observed()) {
                    edit.label = Some(Label { change: change.id, inferred: false });
                }
                self.put_change(None, &change)?;
            }
            self.replace_state(&state, &state)?;
        }
        Ok(())
    }

    /// Drops what only spoke of the changes that are `gone`, and turns that ended by `before`
    /// and have no change left. Returns how many turns that is.
    fn drop_mentions(&mut self, gone: &HashSet<ChangeId>, before: Time) -> Result<usize> {
        let forwards = self.rows(tables::FORWARDS, .., Order::Ascending)?;
        for (id, _) in forwards.collect::<Result<Vec<_>>>()? {
            if self.find_change(id)?.is_none() {
                self.remove(tables::FORWARDS, &id);
            }
        }
        self.retain(UNTOLD, |(_, id), ()| !gone.contains(id))?;
        self.drop_summaries(gone)?;

        let (mut ended, mut shortened) = (HashSet::new(), Vec::new());
        self.retain(tables::TURNS, |id, turn| {
            let left: Vec<_> =
                turn.changes.iter().copied().filter(|id| !gone.contains(id)).collect();
            if left.is_empty() && turn.active_until() < before {
                return !ended.insert(*id);
            }
            if left != turn.changes {
                shortened.push(crate::model::Turn { changes: left, ..turn.clone() });
            }
            true
        })?;
        shortened.iter().try_for_each(|turn| self.put(tables::TURNS, &turn.id, turn))?;
        self.retain(tables::TURN_ENDS, |(_, id), ()| !ended.contains(id))?;
        self.retain(tables::TURN_NAMES, |_, id| !ended.contains(id))?;
        let mut sessions = HashSet::new();
        self.retain(tables::SESSION_TURNS, |(session, _, id), ()| {
            sessions.extend((!ended.contains(id)).then_some(*session));
            !ended.contains(id)
        })?;
        self.retain(tables::SESSIONS, |key, session| {
            sessions.contains(key) || session.last_heard >= before
        })?;
        self.drop_unused_routes()?;
        Ok(ended.len())
    }
}
