//! An agent that reports its tools, for tests to direct.

use serde_json::{Value, json};

use crate::support::Project;

/// One session of Claude Code or Codex, which report their tools.
pub struct Agent<'p> {
    project: &'p Project,
    name: &'static str,
    session: &'static str,
    turn: usize,
    tools: usize,
}

impl<'p> Agent<'p> {
    pub fn new(project: &'p Project, name: &'static str, session: &'static str) -> Self {
        Self { project, name, session, turn: 0, tools: 0 }
    }

    /// Returns the hook's stdout.
    #[track_caller]
    pub fn send(&self, event: &str, mut payload: Value) -> String {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.into();
        payload["cwd"] = json!(self.project.root);
        payload[if self.name == "codex" { "turn_id" } else { "prompt_id" }] =
            self.turn.to_string().into();
        self.project.hook(self.name, &payload)
    }

    #[track_caller]
    pub fn prompt(&mut self, text: &str) -> String {
        self.turn += 1;
        self.send("UserPromptSubmit", json!({ "prompt": text }))
    }

    #[track_caller]
    pub fn stop(&self) {
        self.send("Stop", json!({"last_assistant_message": "Done."}));
    }

    /// A call of its edit tool, for `PreToolUse` and `PostToolUse`.
    pub fn edit_call(&mut self, path: &str) -> Value {
        match self.name {
            "codex" => {
                self.call("apply_patch", json!({"command": format!("*** Update File: {path}\n")}))
            }
            _ => self.call("Write", json!({"file_path": self.project.path(path)})),
        }
    }

    pub fn shell_call(&mut self, command: &str) -> Value {
        self.call("Bash", json!({ "command": command }))
    }

    fn call(&mut self, tool: &str, input: Value) -> Value {
        self.tools += 1;
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": self.tools.to_string()})
    }

    /// Does `work` between the start and the end of a call.
    #[track_caller]
    pub fn during(&self, call: Value, work: impl FnOnce()) {
        self.send("PreToolUse", call.clone());
        work();
        self.send("PostToolUse", call);
    }

    #[track_caller]
    pub fn write(&mut self, path: &str, text: &str) {
        let call = self.edit_call(path);
        self.during(call, || self.project.write(path, text));
    }

    #[track_caller]
    pub fn shell(&mut self, work: impl FnOnce()) {
        let call = self.shell_call("make");
        self.during(call, work);
    }
}

/// A line for each change but the first snapshot, oldest first: `title | files`. `?` marks an
/// inferred file.
pub fn outline(project: &Project) -> Vec<String> {
    let name = |file: &Value| {
        format!(
            "{}{}",
            file["path"].as_str().unwrap(),
            if file["inferred"] == true { "?" } else { "" }
        )
    };
    let line = |change: &Value| {
        let files: Vec<_> = change["files"].as_array().unwrap().iter().map(name).collect();
        let title = change["title"].as_str().unwrap().replace("edit (no prompt recorded)", "hand");
        format!("{title} | {}", files.join(" "))
    };
    project.json("list --all").iter().rev().skip(1).map(line).collect()
}
