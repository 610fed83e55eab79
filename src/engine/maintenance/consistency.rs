//! Checking that the tables agree with each other.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::gc::file_state_keys;
use crate::engine::query::{self, OrderKey};
use crate::engine::record;
use crate::model::{Edit, State, StateId, Tree};
use crate::store::{self, Order, Snapshot, Writer, tables};

#[derive(Default)]
pub struct Links {
    pub problems: Vec<String>,
    pub mends: Vec<Mend>,
}

/// A row that can be derived from others.
pub enum Mend {
    FileState((u64, StateId)),
    Listed(OrderKey),
    Unlisted(OrderKey),
    Manifest(StateId, Vec<u8>),
}

impl Mend {
    pub fn apply(self, writer: &mut Writer) -> Result<()> {
        match self {
            Self::FileState(key) => writer.put(tables::FILE_STATES, &key, &())?,
            Self::Listed(key) => record::set_listed(writer, key, true)?,
            Self::Unlisted(key) => record::set_listed(writer, key, false)?,
            Self::Manifest(state, bytes) => {
                let hash = store::put_blob(writer, &bytes, None)?;
                writer.put(tables::MANIFESTS, &state, &hash)?;
            }
        }
        Ok(())
    }
}

impl Links {
    fn note<T>(&mut self, subject: impl std::fmt::Display, checked: Result<T>) -> Option<T> {
        checked.map_err(|error| self.problems.push(format!("{subject}: {error:#}"))).ok()
    }

    fn mendable(&mut self, problem: String, mend: Mend) {
        self.problems.push(problem);
        self.mends.push(mend);
    }
}

pub fn check_consistency(snapshot: &Snapshot) -> Result<Links> {
    let mut links = Links::default();
    // Wound back from the present, for as long as nothing casts doubt on it.
    let mut tree = links.note("the present", checked_present(snapshot));
    let mut states = BTreeSet::new();
    for row in snapshot.rows(tables::STATES, .., Order::Descending)? {
        let Some((id, state)) = links.note("a state", row) else {
            tree = None;
            continue;
        };
        states.insert(id);
        let checked = check_state(snapshot, &state, tree.as_ref(), &mut links);
        links.note(id, checked);
        tree = tree.and_then(|tree| links.note(id, wind_back(tree, &state)));
    }
    let exists = |state: StateId| {
        ensure!(states.contains(&state), "its state {state} is missing");
        Ok(())
    };
    links.note("the first snapshot", exists(StateId::FIRST));
    for table in [tables::MILESTONES, tables::LINES] {
        for row in snapshot.rows(table, .., Order::Ascending)? {
            let Some((name, state)) = links.note("a milestone or branch", row) else {
                continue;
            };
            links.note(name, exists(state));
        }
    }
    for row in snapshot.rows(tables::CHANGES, .., Order::Ascending)? {
        let Some((id, change)) = links.note("a change", row) else { continue };
        links.note(id, change.states.iter().copied().try_for_each(exists));
        links.note(
            id,
            change
                .cause
                .turns()
                .iter()
                .try_for_each(|turn| query::get_turn(snapshot, *turn).map(drop)),
        );
        if snapshot.get(tables::CHANGE_ORDER, &change.order_key())?.is_none() {
            links.mendable(
                format!("{id}: it is missing from the list"),
                Mend::Listed(change.order_key()),
            );
        }
    }
    for row in snapshot.rows(tables::CHANGE_ORDER, .., Order::Ascending)? {
        let Some((key, ())) = links.note("the list", row) else { continue };
        if let Ok(change) = snapshot.get(tables::CHANGES, &key.2)
            && change.is_none_or(|change| change.order_key() != key)
        {
            links.mendable(
                format!("{}: the list has a stray row for it", key.2),
                Mend::Unlisted(key),
            );
        }
    }
    for row in snapshot.rows(tables::TURNS, .., Order::Ascending)? {
        let Some((_, turn)) = links.note("a turn", row) else { continue };
        links.note(
            "a turn",
            turn.changes.iter().try_for_each(|id| query::get_change(snapshot, *id).map(drop)),
        );
    }
    Ok(links)
}

fn checked_present(snapshot: &Snapshot) -> Result<Tree> {
    let (head, tree) = (query::get_head(snapshot)?, query::current_tree(snapshot)?);
    query::get_state(snapshot, head.state)?;
    ensure!(head.files == tree.len() as u64, "it has {} files, not {}", tree.len(), head.files);
    Ok(tree)
}

fn check_state(
    snapshot: &Snapshot,
    state: &State,
    tree: Option<&Tree>,
    links: &mut Links,
) -> Result<()> {
    let id = state.id;
    for key in file_state_keys(state) {
        if snapshot.get(tables::FILE_STATES, &key)?.is_none() {
            links.mendable(
                format!("{id}: an edit is missing from its file's index"),
                Mend::FileState(key),
            );
        }
    }
    if let (Some(hash), Some(tree)) = (snapshot.get(tables::MANIFESTS, &id)?, tree)
        && query::read_manifest(snapshot, hash).ok().as_ref() != Some(tree)
    {
        let mend = Mend::Manifest(id, postcard::to_stdvec(tree)?);
        links.mendable(format!("{id}: its list of files is damaged"), mend);
    }
    if let Some(parent) = state.parent {
        ensure!(
            parent < id && query::get_state(snapshot, parent).is_ok(),
            "its parent {parent} is missing"
        );
    }
    for change in state.edits.iter().filter_map(Edit::change).collect::<BTreeSet<_>>() {
        let states = snapshot.get(tables::CHANGES, &change)?.map(|change| change.states);
        ensure!(
            states.is_some_and(|states| states.binary_search(&id).is_ok()),
            "it has edits of {change}, which is missing or does not know of them"
        );
    }
    Ok(())
}

/// The tree before `state`, given the one at it.
fn wind_back(mut tree: Tree, state: &State) -> Result<Tree> {
    for edit in &state.edits {
        let found = match edit.before.entry() {
            Some(entry) => tree.insert(edit.path.clone(), entry),
            None => tree.remove(&edit.path),
        };
        ensure!(found == edit.after.entry(), "its edit of {} does not lead to the next", edit.path);
    }
    Ok(tree)
}
