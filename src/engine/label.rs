//! Sorting edits into changes, and sorting them again when evidence arrives late.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::attribute::{Evidence, ROUNDING, earliest_effect};
use super::recorder::Recorder;
use crate::model::{Cause, Change, ChangeId, Edit, Label, State, Time};
use crate::store::{Order, tables};

impl Recorder<'_> {
    /// Labels the edits of a state that is about to be added.
    pub(super) fn label(&mut self, state: &mut State) -> Result<()> {
        let (since, mut burst) = (self.head.time, self.head.burst);
        let earliest = state.edits.iter().map(|edit| edit.time).fold(since, Time::min);
        let turns = self.turns_active_since(earliest - ROUNDING)?;
        let evidence = Evidence::new(&turns, since, state.unwatched_since);
        self.assign(state, &mut burst, |edit, _| Some(evidence.owner(edit)))?;
        self.head.burst = burst;
        Ok(())
    }

    /// Weighs the evidence again for every edit made since `time`.
    pub(super) fn relabel(&mut self, time: Time) -> Result<()> {
        let (mut ids, mut since, mut earliest) = (Vec::new(), Time::default(), time);
        for row in self.rows(tables::STATES, .., Order::Descending)? {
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
        let turns = self.turns_active_since(earliest.min(since) - ROUNDING)?;
        let mut burst = None;
        for id in ids.into_iter().rev() {
            let mut state = self.state(id)?;
            let evidence = Evidence::new(&turns, since, state.unwatched_since);
            let judge = |edit: &Edit, cause: Option<&Cause>| match cause? {
                Cause::Hand | Cause::Turn(_) | Cause::Candidates(_) => Some(evidence.owner(edit)),
                Cause::Git { action, .. } => Some((
                    Cause::Git { action: action.clone(), turn: evidence.owner(edit).0.turn() },
                    false,
                )),
                Cause::Init { .. } | Cause::Operation(_) => None,
            };
            if self.assign(&mut state, &mut burst, judge)? {
                self.put(tables::STATES, &id, &state)?;
            }
            since = state.time;
        }
        Ok(())
    }

    /// Gives each observed edit to the change for the cause that `judge` finds, given its present
    /// one, and keeps the changes in step. Returns whether any label moved; the caller stores the state.
    pub(super) fn assign(
        &mut self,
        state: &mut State,
        burst: &mut Option<ChangeId>,
        judge: impl Fn(&Edit, Option<&Cause>) -> Option<(Cause, bool)>,
    ) -> Result<bool> {
        let mut changes = BTreeMap::new();
        for id in state.edits.iter().filter_map(Edit::change).collect::<BTreeSet<_>>() {
            changes.insert(id, self.change(id)?);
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
                    let home = self.home_for(&cause, edit.time, burst)?;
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
                self.update_change(change, state, heir)?;
            }
        }
        Ok(moved)
    }

    /// The change that an edit with this cause joins, or a new one.
    fn home_for(
        &mut self,
        cause: &Cause,
        time: Time,
        burst: &mut Option<ChangeId>,
    ) -> Result<Change> {
        let options = match cause.turns().first() {
            Some(&turn) => self.turn(turn)?.changes,
            None => burst.iter().copied().collect(),
        };
        let quiet = self.settings.config.quiet_period();
        for id in options.into_iter().rev() {
            let change = self.get(tables::CHANGES, &id)?.filter(|change| change.cause == *cause);
            if let Some(change) =
                change.filter(|change| !cause.turns().is_empty() || time.since(change.time) < quiet)
            {
                return Ok(change);
            }
        }
        let change = self.new_change(cause.clone());
        if cause.turns().is_empty() {
            *burst = Some(change.id);
        }
        Ok(change)
    }

    /// Not stored until it has an edit.
    pub(super) fn new_change(&mut self, cause: Cause) -> Change {
        let id = self.head.next_change;
        self.head.next_change.0 += 1;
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
    fn update_change(&mut self, old: Change, state: &State, heir: Option<ChangeId>) -> Result<()> {
        let last_edit = |state: &State| {
            state
                .edits
                .iter()
                .filter(|edit| edit.change() == Some(old.id))
                .map(|edit| edit.time)
                .max()
        };
        let mut change = old.clone();
        match (change.states.binary_search(&state.id), last_edit(state)) {
            (Err(index), Some(_)) => change.states.insert(index, state.id),
            (Ok(index), None) => drop(change.states.remove(index)),
            _ => {}
        }
        let time = match change.states.last() {
            None => return self.dissolve(&old, heir),
            Some(&last) if last == state.id => last_edit(state),
            Some(&last) if last == old.last_state() => None,
            Some(&last) => last_edit(&self.state(last)?),
        };
        change.time = time.unwrap_or(change.time);
        self.put_change(Some(&old).filter(|old| !old.states.is_empty()), &change)
    }

    /// Removes a change that has lost all its edits. Its id and its name live on in its heir.
    fn dissolve(&mut self, change: &Change, heir: Option<ChangeId>) -> Result<()> {
        self.set_listed(change.order_key(), false)?;
        self.remove(tables::CHANGES, &change.id);
        self.link_turns(change, |changes| changes.retain(|&id| id != change.id))?;
        let Some(heir) = heir else { return Ok(()) };
        self.put(tables::FORWARDS, &change.id, &heir)?;
        let mut heir = self.change(heir)?;
        heir.message = heir.message.or(change.message.clone());
        heir.undos.extend(&change.undos);
        self.put(tables::CHANGES, &heir.id, &heir)
    }

    /// Stores a change in place of `old`, or as a new one.
    pub(super) fn put_change(&mut self, old: Option<&Change>, change: &Change) -> Result<()> {
        match old {
            Some(old) => self.set_listed(old.order_key(), false)?,
            None => self.link_turns(change, |changes| changes.push(change.id))?,
        }
        self.set_listed(change.order_key(), true)?;
        self.put(tables::CHANGES, &change.id, change)
    }

    fn link_turns(&mut self, change: &Change, update: impl Fn(&mut Vec<ChangeId>)) -> Result<()> {
        for id in change.cause.turns() {
            let mut turn = self.turn(*id)?;
            update(&mut turn.changes);
            self.put(tables::TURNS, id, &turn)?;
        }
        Ok(())
    }
}
