//! A hook file's syntax tree, which keeps the user's order, indentation and line endings.

use std::fmt;

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::json;

use super::command::is_ours;
use super::{Agent, Layout, Program};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct HookFile {
    agent: Agent,
    has_mark: bool,
    root: CstRootNode,
}

impl HookFile {
    pub fn parse(agent: Agent, text: &str) -> Result<Self> {
        let json = text.trim_start_matches(BYTE_ORDER_MARK);
        if !json.trim().is_empty() {
            // The tree's parser forgives much that the agents do not.
            let value: serde_json::Value = serde_json::from_str(json).context("it is not JSON")?;
            ensure!(value.is_object(), "it is not a JSON object");
        }
        let root = CstRootNode::parse(json, &ParseOptions::default())?;
        Ok(Self { agent, has_mark: json.len() < text.len(), root })
    }

    pub fn has_hooks(&self) -> bool {
        self.events().iter().any(|entries| !self.ours_in(entries).is_empty())
    }

    /// Whether it says nothing at all.
    pub fn is_empty(&self) -> bool {
        let properties = self.root.object_value().map(|top| top.properties()).unwrap_or_default();
        properties.iter().all(|property| property.decoded_name().as_deref() == Some("version"))
    }

    pub fn add_hooks(&self, program: &Program) -> Result<()> {
        let command = program.command(self.agent.name);
        let top = self.root.object_value_or_set();
        if self.agent.layout == Layout::Flat && top.get("version").is_none() {
            top.insert(0, "version", json!(1));
        }
        let hooks = top.object_value_or_create("hooks").context("\"hooks\" is not an object")?;
        for event in self.agent.events {
            let entries = hooks.array_value_or_create(event);
            let entries = entries.with_context(|| format!("\"{event}\" is not a list"))?;
            let command = command.as_str();
            match (self.ours_in(&entries).first(), self.agent.layout) {
                (Some(ours), _) if command_of(ours).as_deref() == Some(command) => {}
                (Some(ours), _) => {
                    ours.get("command").iter().for_each(|old| old.set_value(json!(command)))
                }
                (None, Layout::Flat) => drop(entries.append(json!({"command": command}))),
                (None, Layout::Grouped) => {
                    // Codex allows some events no longer than this.
                    let hook = json!({"type": "command", "command": command, "timeout": 3});
                    entries.append(json!({"hooks": [hook]}));
                }
            }
        }
        Ok(())
    }

    pub fn remove_hooks(&self) {
        let ours: Vec<_> = self.events().iter().flat_map(|entries| self.ours_in(entries)).collect();
        ours.into_iter().for_each(|hook| remove_with_emptied_parents(hook.into()));
    }

    /// The list of entries for each event.
    fn events(&self) -> Vec<CstArray> {
        let hooks = self.root.object_value().and_then(|top| top.object_value("hooks"));
        let events = hooks.map(|hooks| hooks.properties()).unwrap_or_default();
        events.iter().filter_map(|event| event.array_value()).collect()
    }

    fn ours_in(&self, entries: &CstArray) -> Vec<CstObject> {
        let hooks = objects(entries).flat_map(|entry| match entry.array_value("hooks") {
            Some(group) => objects(&group).collect(),
            None => vec![entry],
        });
        hooks
            .filter(|hook| command_of(hook).is_some_and(|c| is_ours(&c, self.agent.name)))
            .collect()
    }
}

impl fmt::Display for HookFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.has_mark { BYTE_ORDER_MARK } else { "" }, self.root)
    }
}

fn objects(list: &CstArray) -> impl Iterator<Item = CstObject> + use<> {
    list.elements().into_iter().filter_map(|element| element.as_object())
}

fn command_of(hook: &CstObject) -> Option<String> {
    hook.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

/// Removes a node, or rather the largest part of the file that holds nothing else.
fn remove_with_emptied_parents(mut node: CstNode) {
    while let Some(parent) = node.parent() {
        let is_only_child = parent.children_exclude_trivia_and_tokens().len() == 1;
        let is_top = parent.parent().is_none_or(|above| above.is_root());
        // A group is only its matcher once its list of hooks is gone.
        let is_group = parent.is_object() && parent.parent().is_some_and(|above| above.is_array());
        if is_top || !(is_only_child || is_group || parent.is_object_prop()) {
            break;
        }
        node = parent.into();
    }
    node.remove();
}
