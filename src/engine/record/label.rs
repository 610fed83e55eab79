//! Sorting edits into changes, and sorting them again when evidence arrives late.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::change_order;
use super::transaction::Transaction;
use crate::engine::attribution::{Evidence, ROUNDING, earliest_effect};
use crate::engine::query;
use crate::model::{Cause, Change, ChangeId, Edit, Label, State, Time};
use crate::store::{Order, tables};

/// Labels the edits of a state that is about to be added.
pub fn label_state(tx: &mut Transaction, state: &mut State) -> Result<()> {
    let (since, mut burst) = (tx.head.time, tx.head.burst);
    let earliest = state.edits.iter().map(|edit| edit.time).fold(since, Time::min);
    let turns = query::turns_active_since(tx.snapshot(), earliest - ROUNDING)?;
    let evidence = Evidence::new(&turns, since, state.unwatched_since);
    assign(tx, state, &mut burst, |edit, _| Some(evidence.owner(edit)))?;
    tx.head.burst = burst;
    Ok(())
}

/// Weighs the evidence again for every edit made since `time`.
pub fn relabel(tx: &mut Transaction, time: Time) -> Result<()> {
    let (mut ids, mut since, mut earliest) = (Vec::new(), Time::default(), time);
    for row in tx.snapshot().rows(tables::STATES, .., Order::Descending)? {
        let (id, state) = row?;
        since = state.time;
        if state.time < earliest_effect(time) || state.parent.is_none() {
            break;
        }
        ids.push(id);
        earliest = state.edits.iter().map(|edit| edit.time).fold(earliest, Time::min);
    }
    if ids.is_empty() {
        return Ok(());
    }
    let turns = query::turns_active_since(tx.snapshot(), earliest.min(since) - ROUNDING)?;
    let mut burst = None;
    for id in ids.into_iter().rev() {
        let mut state = query::get_state(tx.snapshot(), id)?;
        let evidence = Evidence::new(&turns, since, state.unwatched_since);
        let judge = |edit: &Edit, cause: Option<&Cause>| match cause? {
            Cause::Hand | Cause::Turn(_) | Cause::Candidates(_) => Some(evidence.owner(edit)),
            Cause::Git { action, .. } => Some((
                Cause::Git { action: action.clone(), turn: evidence.owner(edit).0.turn() },
                false,
            )),
            Cause::Init { .. } | Cause::Operation(_) => None,
        };
        if assign(tx, &mut state, &mut burst, judge)? {
            tx.writer.put(tables::STATES, &id, &state)?;
        }
        since = state.time;
    }
    Ok(())
}

/// Gives each observed edit to the change for the cause that `judge` finds, given its present
/// one, and keeps the changes in step. Returns whether any label moved; the caller stores the state.
pub fn assign(
    tx: &mut Transaction,
    state: &mut State,
    burst: &mut Option<ChangeId>,
    judge: impl Fn(&Edit, Option<&Cause>) -> Option<(Cause, bool)>,
) -> Result<bool> {
    let mut changes = BTreeMap::new();
    for id in state.edits.iter().filter_map(Edit::change).collect::<BTreeSet<_>>() {
        changes.insert(id, query::get_change(tx.snapshot(), id)?);
    }
    let (mut homes, mut heirs) = (HashMap::new(), BTreeMap::new());
    let mut moved = false;
    for edit in state.edits.iter_mut().filter(|edit| edit.is_observed()) {
        let present = edit.change().and_then(|id| changes.get(&id));
        let Some((cause, inferred)) = judge(edit, present.map(|change| &change.cause)) else {
            continue;
        };
        let id = match (present, homes.get(&cause)) {
            (Some(present), _) if present.cause == cause => present.id,
            (_, Some(&home)) => home,
            _ => {
                let home = home_for(tx, &cause, edit.time, burst)?;
                homes.insert(cause, home.id);
                changes.entry(home.id).or_insert(home).id
            }
        };
        heirs.extend(edit.change().filter(|&old| old != id).map(|old| (old, id)));
        let label = Some(Label { change: id, inferred });
        moved |= std::mem::replace(&mut edit.label, label) != label;
    }
    if moved {
        // Those that gain come first, so that an emptied change has an heir to leave its name to.
        let (losers, gainers): (Vec<_>, Vec<_>) =
            changes.into_values().partition(|change| heirs.contains_key(&change.id));
        for change in gainers.into_iter().chain(losers) {
            let heir = heirs.get(&change.id).copied();
            update_change(tx, change, state, heir)?;
        }
    }
    Ok(moved)
}

/// The change that an edit with this cause joins, or a new one.
fn home_for(
    tx: &mut Transaction,
    cause: &Cause,
    time: Time,
    burst: &mut Option<ChangeId>,
) -> Result<Change> {
    let options = match cause.turns().first() {
        Some(&turn) => query::get_turn(tx.snapshot(), turn)?.changes,
        None => burst.iter().copied().collect(),
    };
    let quiet = tx.settings.config.quiet_period();
    for id in options.into_iter().rev() {
        let change =
            tx.snapshot().get(tables::CHANGES, &id)?.filter(|change| change.cause == *cause);
        if let Some(change) =
            change.filter(|change| !cause.turns().is_empty() || time.since(change.time) < quiet)
        {
            return Ok(change);
        }
    }
    let change = new_change(tx, cause.clone());
    if cause.turns().is_empty() {
        *burst = Some(change.id);
    }
    Ok(change)
}

/// Not stored until it has an edit.
pub fn new_change(tx: &mut Transaction, cause: Cause) -> Change {
    let id = tx.head.next_change;
    tx.head.next_change.0 += 1;
    Change {
        id,
        cause,
        states: Vec::new(),
        time: Time::default(),
        message: None,
        undos: Vec::new(),
    }
}

/// Brings a change in step with the labels in `state`.
fn update_change(
    tx: &mut Transaction,
    old: Change,
    state: &State,
    heir: Option<ChangeId>,
) -> Result<()> {
    let last_edit = |state: &State| {
        state.edits.iter().filter(|edit| edit.change() == Some(old.id)).map(|edit| edit.time).max()
    };
    let mut change = old.clone();
    match (change.states.binary_search(&state.id), last_edit(state)) {
        (Err(index), Some(_)) => change.states.insert(index, state.id),
        (Ok(index), None) => drop(change.states.remove(index)),
        _ => {}
    }
    let time = match change.states.last() {
        None => return dissolve(tx, &old, heir),
        Some(&last) if last == state.id => last_edit(state),
        Some(&last) if last == old.last_state() => None,
        Some(&last) => last_edit(&query::get_state(tx.snapshot(), last)?),
    };
    change.time = time.unwrap_or(change.time);
    put_change(tx, Some(&old).filter(|old| !old.states.is_empty()), &change)
}

/// Removes a change that has lost all its edits. Its id and its name live on in its heir.
fn dissolve(tx: &mut Transaction, change: &Change, heir: Option<ChangeId>) -> Result<()> {
    change_order::set_listed(&mut tx.writer, change.order_key(), false)?;
    tx.writer.remove(tables::CHANGES, &change.id);
    link_turns(tx, change, |changes| changes.retain(|&id| id != change.id))?;
    let Some(heir) = heir else { return Ok(()) };
    tx.writer.put(tables::FORWARDS, &change.id, &heir)?;
    let mut heir = query::get_change(tx.snapshot(), heir)?;
    heir.message = heir.message.or(change.message.clone());
    heir.undos.extend(&change.undos);
    tx.writer.put(tables::CHANGES, &heir.id, &heir)
}

/// Stores a change in place of `old`, or as a new one.
pub fn put_change(tx: &mut Transaction, old: Option<&Change>, change: &Change) -> Result<()> {
    match old {
        Some(old) => change_order::set_listed(&mut tx.writer, old.order_key(), false)?,
        None => link_turns(tx, change, |changes| changes.push(change.id))?,
    }
    change_order::set_listed(&mut tx.writer, change.order_key(), true)?;
    tx.writer.put(tables::CHANGES, &change.id, change)
}

fn link_turns(
    tx: &mut Transaction,
    change: &Change,
    update: impl Fn(&mut Vec<ChangeId>),
) -> Result<()> {
    for id in change.cause.turns() {
        let mut turn = query::get_turn(tx.snapshot(), *id)?;
        update(&mut turn.changes);
        tx.writer.put(tables::TURNS, id, &turn)?;
    }
    Ok(())
}
