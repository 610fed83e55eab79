//! Edits a JSON hook file as a syntax tree, which keeps the user's order, indentation and line endings.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::command::{Program, is_ours};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Describes an agent's JSON hook file, and the entries that whydid adds to it.
#[derive(Clone, Copy)]
pub struct JsonHooks {
    /// The file's path below the project's root, with `/` between the names.
    pub(in crate::agents) file: &'static str,
    pub(in crate::agents) layout: Layout,
    /// The agent's names for the events that run whydid.
    pub(in crate::agents) events: &'static [&'static str],
    /// The `timeout` of each entry. With `None` the agent's default holds.
    pub(in crate::agents) timeout: Option<Timeout>,
}

/// Says how a hook file lists the commands for an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `[{"hooks": [{"type": "command", "command": …}]}]`
    Grouped,
    /// `[{"command": …}]`, in a file with a `version`.
    Flat,
}

/// Says how long an agent lets a hook run.
#[derive(Clone, Copy)]
pub struct Timeout {
    pub limit: Duration,
    /// What `"timeout": 1` means to the agent. Some count seconds, and some milliseconds.
    pub unit: Duration,
}

impl JsonHooks {
    /// Returns the entry that runs `command`, to go in an event's list.
    fn entry(&self, command: &str) -> CstInputValue {
        let mut fields = Vec::new();
        if self.layout == Layout::Grouped {
            fields.push(("type".to_owned(), json!("command")));
        }
        fields.push(("command".to_owned(), json!(command)));
        if let Some(Timeout { limit, unit }) = self.timeout {
            let count = limit.as_millis() / unit.as_millis();
            fields.push(("timeout".to_owned(), CstInputValue::Number(count.to_string())));
        }
        let hook = CstInputValue::Object(fields);
        match self.layout {
            Layout::Grouped => json!({"hooks": [hook]}),
            Layout::Flat => hook,
        }
    }
}

/// Holds a parsed hook file. It displays as the file's text, with any edits.
pub struct HookFile {
    has_byte_order_mark: bool,
    root: CstRootNode,
}

impl HookFile {
    /// Parses a file's text, which must be empty or a JSON object.
    pub fn parse(text: &str) -> Result<Self> {
        let json = text.trim_start_matches(BYTE_ORDER_MARK);
        if !json.trim().is_empty() {
            // The tree's parser forgives much that the agents do not.
            let value: serde_json::Value = serde_json::from_str(json).context("it is not JSON")?;
            ensure!(value.is_object(), "it is not a JSON object");
        }
        let root = CstRootNode::parse(json, &ParseOptions::default())?;
        Ok(Self { has_byte_order_mark: json.len() < text.len(), root })
    }

    /// Returns whether any event runs whydid's hook for `agent`.
    pub fn has_hooks(&self, agent: &str) -> bool {
        self.event_lists().iter().any(|entries| !our_hooks(entries, agent).is_empty())
    }

    /// Returns whether the file holds nothing, or only its `version`.
    pub fn is_empty(&self) -> bool {
        let properties = self.root.object_value().map(|top| top.properties()).unwrap_or_default();
        properties.iter().all(|property| property.decoded_name().as_deref() == Some("version"))
    }

    /// Makes each of the events run `program`. A hook of whydid's that is there already keeps its
    /// place, and only its command is brought up to date.
    pub fn add_hooks(&self, agent: &str, wanted: &JsonHooks, program: &Program) -> Result<()> {
        let command = program.command(agent);
        let command = command.as_str();
        let top = self.root.object_value_or_set();
        if wanted.layout == Layout::Flat && top.get("version").is_none() {
            top.insert(0, "version", json!(1));
        }
        let hooks = top.object_value_or_create("hooks").context("\"hooks\" is not an object")?;
        for event in wanted.events {
            let entries = hooks
                .array_value_or_create(event)
                .with_context(|| format!("\"{event}\" is not a list"))?;
            let Some(existing) = our_hooks(&entries, agent).into_iter().next() else {
                entries.append(wanted.entry(command));
                continue;
            };
            if command_of(&existing).as_deref() != Some(command)
                && let Some(property) = existing.get("command")
            {
                property.set_value(json!(command));
            }
        }
        Ok(())
    }

    /// Removes whydid's hooks for `agent`, and the lists and groups that held nothing else.
    pub fn remove_hooks(&self, agent: &str) {
        for entries in self.event_lists() {
            for hook in our_hooks(&entries, agent) {
                remove_with_emptied_parents(hook.into());
            }
        }
    }

    /// Returns each event's list of entries.
    fn event_lists(&self) -> Vec<CstArray> {
        let hooks = self.root.object_value().and_then(|top| top.object_value("hooks"));
        let events = hooks.map(|hooks| hooks.properties()).unwrap_or_default();
        events.iter().filter_map(|event| event.array_value()).collect()
    }
}

impl fmt::Display for HookFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_byte_order_mark {
            f.write_str(BYTE_ORDER_MARK)?;
        }
        write!(f, "{}", self.root)
    }
}

/// Returns whydid's hooks for `agent` among an event's entries, in either layout.
fn our_hooks(entries: &CstArray, agent: &str) -> Vec<CstObject> {
    let mut hooks = Vec::new();
    for entry in objects(entries) {
        match entry.array_value("hooks") {
            Some(group) => hooks.extend(objects(&group)),
            None => hooks.push(entry),
        }
    }
    hooks.retain(|hook| command_of(hook).is_some_and(|command| is_ours(&command, agent)));
    hooks
}

fn objects(list: &CstArray) -> impl Iterator<Item = CstObject> + use<> {
    list.elements().into_iter().filter_map(|element| element.as_object())
}

fn command_of(hook: &CstObject) -> Option<String> {
    hook.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

/// Removes the largest part of the file that holds `node` and nothing else.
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
