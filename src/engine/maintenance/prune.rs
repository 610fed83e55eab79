//! Dropping old changes, when the user asks.
//!
//! The oldest state that stays also becomes the first snapshot. Milestones, branch tips and the states
//! that later restores went to stay too, each as one change that merges all since the one before.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::gc;
use crate::engine::query;
use crate::engine::record::{self, Transaction};
use crate::model::{
    Cause, Change, ChangeId, ContentHash, Edit, Label, State, StateId, Time, TurnId,
};
use crate::store::tables::{self, CURSORS, DROPPED_BEFORE, TEST_RESULTS, UNTOLD};
use crate::store::{self, Order, Snapshot};

const MERGED: &str = "older changes, merged by gc";

/// The last state before `time` that leaves no change partly on either side.
fn cut_before(snapshot: &Snapshot, time: Time) -> Result<StateId> {
    let mut cut = StateId::FIRST;
    for state in gc::all_states(snapshot)? {
        match state? {
            state if state.time < time => cut = state.id,
            _ => break,
        }
    }
    for change in query::all_changes(snapshot)? {
        let change = change?;
        if change.last_state() <= cut {
            break;
        }
        let earlier =
            snapshot.rows(tables::STATES, ..change.first_state(), Order::Descending)?.next();
        cut = cut.min(earlier.transpose()?.map_or(StateId::FIRST, |(id, _)| id));
    }
    Ok(cut)
}

/// Counts the turns that changed nothing and that pruning at `time` would drop.
pub fn idle_turns_before(snapshot: &Snapshot, time: Time) -> Result<usize> {
    let mut count = 0;
    for row in snapshot.rows(tables::TURN_ENDS, ..(time, TurnId(0)), Order::Ascending)? {
        count += usize::from(query::get_turn(snapshot, row?.0.1)?.changes.is_empty());
    }
    Ok(count)
}

/// The changes that pruning at `time` would drop.
pub fn changes_before(snapshot: &Snapshot, time: Time) -> Result<Vec<Change>> {
    let end = (cut_before(snapshot, time)?.next(), Time::default(), ChangeId::default());
    let ids = snapshot.rows(tables::CHANGE_ORDER, ..end, Order::Ascending)?;
    let mut changes: Vec<_> =
        ids.map(|row| query::get_change(snapshot, row?.0.2)).collect::<Result<_>>()?;
    changes.retain(|change| !matches!(change.cause, Cause::Init { .. }));
    // What an earlier gc left for the milestones is not worth merging again by itself.
    let is_merged = |change: &Change| change.message.as_deref() == Some(MERGED);
    let (pinned, last) = (gc::pinned_states(snapshot)?, changes.len().saturating_sub(1));
    let is_needed = |(index, change): (usize, &Change)| {
        is_merged(change)
            && (index == last && !pinned.is_empty() || pinned.contains(&change.last_state()))
    };
    if changes.iter().enumerate().all(is_needed) {
        changes.clear();
    }
    Ok(changes)
}

/// Returns how many changes and how many turns were dropped.
pub fn prune(tx: &mut Transaction, before: Time) -> Result<(usize, usize)> {
    gc::ensure_settled(tx.snapshot())?;
    let changes = changes_before(tx.snapshot(), before)?;
    if !changes.is_empty() {
        drop_changes(tx, &changes, cut_before(tx.snapshot(), before)?)?;
    }
    let turns = drop_mentions(tx, &changes.iter().map(|change| change.id).collect(), before)?;
    drop_stray_replies(tx)?;
    // A cut in the future was made by a wrong clock.
    let earlier_cut = tx.snapshot().cell(DROPPED_BEFORE)?.filter(|cut| *cut <= Time::now());
    tx.writer.set(DROPPED_BEFORE, &before.max(earlier_cut.unwrap_or_default()))?;
    tx.commit()?;
    Ok((changes.len(), turns))
}

/// Takes out of the transcripts' cursors each reply that no turn has any more.
fn drop_stray_replies(tx: &mut Transaction) -> Result<()> {
    let mut replies = HashSet::new();
    for row in tx.snapshot().rows(tables::TURNS, .., Order::Ascending)? {
        replies.extend(row?.1.reply.map(|reply| ContentHash::of(reply.as_bytes())));
    }
    tx.writer.drop_undecodable(CURSORS)?;
    let cursors = tx.snapshot().rows(CURSORS, .., Order::Ascending)?.collect::<Result<Vec<_>>>()?;
    for (key, mut cursor) in cursors {
        let reply = cursor.reply_mut();
        if !reply.is_empty() && !replies.contains(&ContentHash::of(reply.as_bytes())) {
            reply.clear();
            tx.writer.put(CURSORS, &key, &cursor)?;
        }
    }
    Ok(())
}

/// Drops these changes, which are all that end by the state `cut`.
fn drop_changes(tx: &mut Transaction, changes: &[Change], cut: StateId) -> Result<()> {
    let mut kept = gc::pinned_states(tx.snapshot())?;
    kept.extend(gc::grafts_after(tx.snapshot(), cut)?);
    kept.retain(|state| *state < cut);
    kept.insert(cut);
    for change in changes {
        record::set_listed(&mut tx.writer, change.order_key(), false)?;
        tx.writer.remove(tables::CHANGES, &change.id);
    }
    keep_states(tx, &kept)?;
    tx.writer.retain(TEST_RESULTS, |(state, _), _| {
        *state > cut || kept.contains(state) && *state > StateId::FIRST
    })?;
    record::drop_gone_folders(tx, query::get_state(tx.snapshot(), StateId::FIRST)?.time)
}

/// Drops every state before the last of `kept` that is not one of them.
fn keep_states(tx: &mut Transaction, kept: &BTreeSet<StateId>) -> Result<()> {
    let (Some(&oldest), Some(&cut)) = (kept.first(), kept.last()) else { return Ok(()) };
    let (tree, base) =
        (query::tree_at(tx.snapshot(), oldest)?, query::get_state(tx.snapshot(), oldest)?);
    let first = State { id: StateId::FIRST, parent: None, edits: Vec::new(), ..base.clone() };
    let mut rewritten = Vec::new();
    if oldest != first.id {
        rewritten.push(State { parent: Some(first.id), edits: Vec::new(), ..base });
    }
    for (&parent, &id) in kept.iter().zip(kept.iter().skip(1)) {
        let state = query::get_state(tx.snapshot(), id)?;
        let edit = |(path, (before, after))| Edit::new(path, before, after, state.time);
        let edits = query::diff_states(tx.snapshot(), parent, id)?.into_iter().map(edit).collect();
        rewritten.push(State { parent: Some(parent), edits, unwatched_since: None, ..state });
    }
    let mut from = first.id;
    // One at a time, so that they need not all be in memory.
    while let Some(state) = { query::states_between(tx.snapshot(), from, cut)?.next().transpose()? }
    {
        gc::remove_state(tx, &state);
        from = state.id;
    }

    let hash = store::put_blob(&tx.writer, &postcard::to_stdvec(&tree)?, None)?;
    tx.writer.put(tables::MANIFESTS, &first.id, &hash)?;
    tx.writer.put(tables::STATES, &first.id, &first)?;
    let old = query::change_at(tx.snapshot(), first.id)?;
    let cause = Cause::Init { files: tree.len() as u64 };
    record::put_change(tx, Some(&old), &Change { cause, time: first.time, ..old.clone() })?;
    for mut state in rewritten {
        if state.edits.iter().any(Edit::is_observed) {
            let (states, message) = (vec![state.id], Some(MERGED.into()));
            let change =
                Change { states, message, time: state.time, ..record::new_change(tx, Cause::Hand) };
            for edit in state.edits.iter_mut().filter(|edit| edit.is_observed()) {
                edit.label = Some(Label { change: change.id, inferred: false });
            }
            record::put_change(tx, None, &change)?;
        }
        gc::replace_state(tx, &state, &state)?;
    }
    Ok(())
}

/// Drops what only spoke of the changes that are `gone`, and turns that ended by `before`
/// and have no change left. Returns how many turns that is.
fn drop_mentions(tx: &mut Transaction, gone: &HashSet<ChangeId>, before: Time) -> Result<usize> {
    let forwards = tx.snapshot().rows(tables::FORWARDS, .., Order::Ascending)?;
    for (id, _) in forwards.collect::<Result<Vec<_>>>()? {
        if query::find_change(tx.snapshot(), id)?.is_none() {
            tx.writer.remove(tables::FORWARDS, &id);
        }
    }
    tx.writer.retain(UNTOLD, |(_, id), ()| !gone.contains(id))?;
    record::drop_summaries(tx, gone)?;

    let (mut ended, mut shortened) = (HashSet::new(), Vec::new());
    tx.writer.retain(tables::TURNS, |id, turn| {
        let left: Vec<_> = turn.changes.iter().copied().filter(|id| !gone.contains(id)).collect();
        if left.is_empty() && turn.active_until() < before {
            return !ended.insert(*id);
        }
        if left != turn.changes {
            shortened.push(crate::model::Turn { changes: left, ..turn.clone() });
        }
        true
    })?;
    shortened.iter().try_for_each(|turn| tx.writer.put(tables::TURNS, &turn.id, turn))?;
    tx.writer.retain(tables::TURN_ENDS, |(_, id), ()| !ended.contains(id))?;
    tx.writer.retain(tables::TURN_NAMES, |_, id| !ended.contains(id))?;
    let mut sessions = HashSet::new();
    tx.writer.retain(tables::SESSION_TURNS, |(session, _, id), ()| {
        sessions.extend((!ended.contains(id)).then_some(*session));
        !ended.contains(id)
    })?;
    tx.writer.retain(tables::SESSIONS, |key, session| {
        sessions.contains(key) || session.last_heard >= before
    })?;
    record::drop_unused_routes(tx)?;
    Ok(ended.len())
}
