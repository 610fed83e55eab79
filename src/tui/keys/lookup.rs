//! Finds what a key does where the user is.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::{Action, Binding, Group, Scope};
use super::table::TABLE;

/// Returns the groups of keys that are in force, in the order of `scopes`.
pub fn groups(scopes: &[Scope]) -> impl Iterator<Item = &'static Group> {
    scopes.iter().flat_map(|scope| TABLE.iter().filter(move |group| group.scope == *scope))
}

pub fn bindings(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    groups(scopes).flat_map(|group| group.bindings)
}

/// Returns what the key with this name does.
pub fn lookup(scopes: &[Scope], name: &str) -> Option<Action> {
    bindings(scopes).find(|binding| binding.has_key(name)).map(|binding| binding.action)
}

/// Returns the name that the table has for a key.
pub fn name_of(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        KeyCode::Char(character) => character.to_string(),
        KeyCode::Up => "↑".to_owned(),
        KeyCode::Down => "↓".to_owned(),
        KeyCode::Left => "←".to_owned(),
        KeyCode::Right => "→".to_owned(),
        KeyCode::PageUp => "PgUp".to_owned(),
        KeyCode::PageDown => "PgDn".to_owned(),
        KeyCode::BackTab => "Tab".to_owned(),
        other => format!("{other:?}"),
    };
    match key.modifiers - KeyModifiers::SHIFT {
        KeyModifiers::CONTROL => format!("Ctrl-{name}"),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_group_binds_a_key_twice() {
        for group in TABLE {
            let mut seen = HashSet::new();
            for key in group.bindings.iter().flat_map(|binding| binding.keys.split(' ')) {
                assert!(seen.insert(key), "{key} in {}", group.title);
            }
        }
    }

    #[test]
    fn the_manual_lists_every_key() {
        let mut expected = String::from("| Where | Keys | Action |\n|---|---|---|\n");
        for group in TABLE {
            for (index, binding) in group.bindings.iter().enumerate() {
                let title = if index == 0 { group.title } else { "" };
                let keys = binding.keys.replace(' ', "` `");
                expected += &format!("| {title} | `{keys}` | {} |\n", binding.help);
            }
        }
        let manual = include_str!("../../../docs/tui.md").replace("\r\n", "\n");
        assert!(manual.contains(&expected), "put this table in docs/tui.md:\n\n{expected}");
    }
}
