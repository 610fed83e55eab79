//! Checks that the tables agree with each other.

use std::collections::BTreeSet;
use std::fmt::Display;

use anyhow::{Result, ensure};

use super::state_rows;
use crate::engine::query::{self, OrderKey};
use crate::model::{Change, Edit, ErrorReport, State, StateId, Tree, Turn};
use crate::store::{Order, Snapshot, tables};

/// Holds what a check of the tables found.
#[derive(Default)]
pub(super) struct Findings {
    /// A sentence for each problem.
    pub problems: Vec<String>,
    /// A fix for each problem in a row that can be derived from others.
    pub fixes: Vec<Fix>,
}

/// Says how to put one derived row right.
pub(super) enum Fix {
    /// Add this key to the index of each file's states.
    IndexEdit((u64, StateId)),
    /// Add a change to the list.
    ListChange(OrderKey),
    /// Remove a stray row from the list.
    UnlistChange(OrderKey),
    /// Store this encoded tree as a state's manifest.
    RewriteManifest(StateId, Vec<u8>),
}

impl Findings {
    /// Returns the value of a result, or notes its error as a problem with `subject`.
    fn check<T>(&mut self, subject: impl Display, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.problems.push(format!("{subject}: {}", ErrorReport::of(&error)));
                None
            }
        }
    }

    fn add_fixable(&mut self, problem: String, fix: Fix) {
        self.problems.push(problem);
        self.fixes.push(fix);
    }
}

/// Checks the links between states, names, changes and turns. A row that cannot be read is a
/// finding, and not an error.
pub(super) fn check_consistency(snapshot: &Snapshot) -> Result<Findings> {
    let mut findings = Findings::default();
    let states = check_states(snapshot, &mut findings)?;
    findings.check("the first snapshot", ensure_states_exist(&states, &[StateId::FIRST]));
    check_refs(snapshot, &states, &mut findings)?;
    check_changes(snapshot, &states, &mut findings)?;
    check_change_order(snapshot, &mut findings)?;
    check_turns(snapshot, &mut findings)?;
    Ok(findings)
}

/// Checks every state, newest first, and returns the ids of those that can be read.
fn check_states(snapshot: &Snapshot, findings: &mut Findings) -> Result<BTreeSet<StateId>> {
    // This is the tree at the state being checked. It is wound back from the present, and becomes
    // `None` as soon as anything casts doubt on it.
    let mut tree = findings.check("the present", checked_current_tree(snapshot));
    let mut ids = BTreeSet::new();
    for row in snapshot.rows(tables::STATES, .., Order::Descending)? {
        let Some((id, state)) = findings.check("a state", row) else {
            tree = None;
            continue;
        };
        ids.insert(id);
        let result = check_state(snapshot, &state, tree.as_ref(), findings);
        findings.check(id, result);
        tree = tree.and_then(|tree| findings.check(id, tree_before(tree, &state)));
    }
    Ok(ids)
}

/// Returns the current tree, if it agrees with the head.
fn checked_current_tree(snapshot: &Snapshot) -> Result<Tree> {
    let head = query::get_head(snapshot)?;
    let tree = query::current_tree(snapshot)?;
    query::get_state(snapshot, head.state)?;
    ensure!(head.files == tree.len() as u64, "it has {} files, not {}", tree.len(), head.files);
    Ok(tree)
}

/// Checks one state, given the tree at it if that is known. Problems that can be fixed go to
/// `findings`, and the first other one is the error.
fn check_state(
    snapshot: &Snapshot,
    state: &State,
    tree: Option<&Tree>,
    findings: &mut Findings,
) -> Result<()> {
    let id = state.id;
    for key in state_rows::file_state_keys(state) {
        if snapshot.get(tables::FILE_STATES, &key)?.is_none() {
            let problem = format!("{id}: an edit is missing from its file's index");
            findings.add_fixable(problem, Fix::IndexEdit(key));
        }
    }
    if let Some(hash) = snapshot.get(tables::MANIFESTS, &id)?
        && let Some(tree) = tree
        && !query::read_manifest(snapshot, hash).is_ok_and(|manifest| manifest == *tree)
    {
        let fix = Fix::RewriteManifest(id, postcard::to_stdvec(tree)?);
        findings.add_fixable(format!("{id}: its list of files is damaged"), fix);
    }
    if let Some(parent) = state.parent {
        ensure!(
            parent < id && query::get_state(snapshot, parent).is_ok(),
            "its parent {parent} is missing"
        );
    }
    let owners: BTreeSet<_> = state.edits.iter().filter_map(Edit::change).collect();
    for owner in owners {
        let change = snapshot.get(tables::CHANGES, &owner)?;
        ensure!(
            change.is_some_and(|change| change.states.binary_search(&id).is_ok()),
            "it has edits of {owner}, which is missing or does not know of them"
        );
    }
    Ok(())
}

/// Returns the tree before `state`, given the one at it. It fails if the state's edits do not lead
/// to that tree.
fn tree_before(mut tree: Tree, state: &State) -> Result<Tree> {
    for edit in &state.edits {
        let after = match edit.before.entry() {
            Some(entry) => tree.insert(edit.path.clone(), entry),
            None => tree.remove(&edit.path),
        };
        ensure!(after == edit.after.entry(), "its edit of {} does not lead to the next", edit.path);
    }
    Ok(tree)
}

/// Checks that each milestone and branch names one of the `states`.
fn check_refs(
    snapshot: &Snapshot,
    states: &BTreeSet<StateId>,
    findings: &mut Findings,
) -> Result<()> {
    for table in [tables::MILESTONES, tables::BRANCHES] {
        for row in snapshot.rows(table, .., Order::Ascending)? {
            if let Some((name, state)) = findings.check("a milestone or branch", row) {
                findings.check(name, ensure_states_exist(states, &[state]));
            }
        }
    }
    Ok(())
}

/// Checks that each change's states and turns exist, and that it is in the list.
fn check_changes(
    snapshot: &Snapshot,
    states: &BTreeSet<StateId>,
    findings: &mut Findings,
) -> Result<()> {
    for row in snapshot.rows(tables::CHANGES, .., Order::Ascending)? {
        let Some((id, change)) = findings.check("a change", row) else { continue };
        findings.check(id, ensure_states_exist(states, &change.states));
        findings.check(id, ensure_turns_exist(snapshot, &change));
        if snapshot.get(tables::CHANGE_ORDER, &change.order_key())?.is_none() {
            let problem = format!("{id}: it is missing from the list");
            findings.add_fixable(problem, Fix::ListChange(change.order_key()));
        }
    }
    Ok(())
}

/// Checks that each row of the list is the place of a change.
fn check_change_order(snapshot: &Snapshot, findings: &mut Findings) -> Result<()> {
    for row in snapshot.rows(tables::CHANGE_ORDER, .., Order::Ascending)? {
        let Some((key, ())) = findings.check("the list", row) else { continue };
        let (_, _, id) = key;
        // A change that cannot be read has been reported already, and keeps its row.
        if let Ok(change) = snapshot.get(tables::CHANGES, &id)
            && change.is_none_or(|change| change.order_key() != key)
        {
            let problem = format!("{id}: the list has a stray row for it");
            findings.add_fixable(problem, Fix::UnlistChange(key));
        }
    }
    Ok(())
}

/// Checks that each turn's changes exist.
fn check_turns(snapshot: &Snapshot, findings: &mut Findings) -> Result<()> {
    for row in snapshot.rows(tables::TURNS, .., Order::Ascending)? {
        if let Some((_, turn)) = findings.check("a turn", row) {
            findings.check("a turn", ensure_changes_exist(snapshot, &turn));
        }
    }
    Ok(())
}

fn ensure_states_exist(existing: &BTreeSet<StateId>, states: &[StateId]) -> Result<()> {
    for state in states {
        ensure!(existing.contains(state), "its state {state} is missing");
    }
    Ok(())
}

fn ensure_turns_exist(snapshot: &Snapshot, change: &Change) -> Result<()> {
    for turn in change.cause.turns() {
        query::get_turn(snapshot, *turn)?;
    }
    Ok(())
}

fn ensure_changes_exist(snapshot: &Snapshot, turn: &Turn) -> Result<()> {
    for change in &turn.changes {
        query::get_change(snapshot, *change)?;
    }
    Ok(())
}
