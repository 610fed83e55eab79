//! Drops the old turns and sessions that pruning leaves with no change.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::query;
use crate::engine::record::{self, Transaction};
use crate::model::{ChangeId, ContentHash, Time, Turn, TurnId};
use crate::store::{Order, Snapshot, Writer, tables};

/// Counts the turns that changed nothing and that pruning at `time` would drop.
pub fn idle_turns_before(snapshot: &Snapshot, time: Time) -> Result<usize> {
    let mut count = 0;
    for row in snapshot.rows(tables::TURN_ENDS, ..(time, TurnId(0)), Order::Ascending)? {
        let ((_, id), ()) = row?;
        if query::get_turn(snapshot, id)?.changes.is_empty() {
            count += 1;
        }
    }
    Ok(count)
}

/// Takes the `dropped_changes` out of every turn, and drops the turns that ended by `before` and
/// have no change left, with all that only spoke of them. It returns how many turns were dropped.
pub(super) fn prune_turns(
    tx: &mut Transaction,
    dropped_changes: &HashSet<ChangeId>,
    before: Time,
) -> Result<usize> {
    let dropped_turns = drop_turns(&mut tx.writer, dropped_changes, before)?;
    drop_sessions(&mut tx.writer, &dropped_turns, before)?;
    record::drop_unused_routes(tx)?;
    drop_stray_replies(tx)?;
    record::note_turns_dropped(tx, before)?;
    Ok(dropped_turns.len())
}

/// Rewrites or removes the turns' own rows, and returns the ids of those that it removed.
fn drop_turns(
    writer: &mut Writer,
    dropped_changes: &HashSet<ChangeId>,
    before: Time,
) -> Result<HashSet<TurnId>> {
    let mut dropped = HashSet::new();
    let mut shortened = Vec::new();
    for row in writer.snapshot().rows(tables::TURNS, .., Order::Ascending)? {
        let (id, turn) = row?;
        let mut changes = turn.changes.clone();
        changes.retain(|change| !dropped_changes.contains(change));
        if changes.is_empty() && turn.active_until() < before {
            dropped.insert(id);
        } else if changes != turn.changes {
            shortened.push(Turn { changes, ..turn });
        }
    }
    for id in &dropped {
        writer.remove(tables::TURNS, id);
    }
    for turn in shortened {
        writer.put(tables::TURNS, &turn.id, &turn)?;
    }
    writer.retain(tables::TURN_ENDS, |(_, id), ()| !dropped.contains(id))?;
    writer.retain(tables::TURN_NAMES, |_, id| !dropped.contains(id))?;
    Ok(dropped)
}

/// Takes the dropped turns out of their sessions, and drops each session that has no turn left and
/// was last heard from before `before`.
fn drop_sessions(writer: &mut Writer, dropped_turns: &HashSet<TurnId>, before: Time) -> Result<()> {
    let mut sessions_with_turns = HashSet::new();
    writer.retain(tables::SESSION_TURNS, |(session, _, turn), ()| {
        let stays = !dropped_turns.contains(turn);
        if stays {
            sessions_with_turns.insert(*session);
        }
        stays
    })?;
    writer.retain(tables::SESSIONS, |key, session| {
        sessions_with_turns.contains(key) || session.last_heard >= before
    })
}

/// Takes out of the transcripts' cursors each reply that no turn has any more.
fn drop_stray_replies(tx: &mut Transaction) -> Result<()> {
    let mut kept_replies = HashSet::new();
    for row in tx.snapshot().rows(tables::TURNS, .., Order::Ascending)? {
        let (_, turn) = row?;
        if let Some(reply) = turn.reply {
            kept_replies.insert(ContentHash::of(reply.as_bytes()));
        }
    }
    record::retain_cursor_replies(tx, |reply| {
        kept_replies.contains(&ContentHash::of(reply.as_bytes()))
    })
}
