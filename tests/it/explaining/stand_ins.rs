//! Stand-ins for Claude Code and Codex: sessions that make changes, and clients that summarise them.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Ran};

pub type Variables<'a> = &'a [(&'a str, &'a str)];

/// Puts a shell script on the PATH that [`command`] and `WithModel` use.
pub fn install(project: &Project, name: &str, script: &str) {
    let file = project.scratch.join("bin").join(name);
    let path = std::env::var("PATH").unwrap();
    project.write(&file, format!("#!/bin/sh\nPATH={}\n{script}\n", shell_words::quote(&path)));
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Installs a client that always answers, and keeps each request for [`requests`].
pub fn install_stand_in(project: &Project, name: &str) {
    let answer =
        json!({"summary": "Did it", "reason": "", "decisions": [], "risk": "low", "text": "Words"});
    let output = match name {
        "claude" => json!({"is_error": false, "structured_output": answer}).to_string(),
        _ => format!(
            "{}\n{}",
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": answer.to_string()}}),
            json!({"type": "turn.completed"})
        ),
    };
    let status = json!({"authMethod": "claude.ai", "apiProvider": "firstParty"});
    let script = format!(
        r#"[ "$1" = auth ] && echo '{status}' && exit
{{ echo "$@"; echo "files: [$(ls -A)]"; echo "folder: [$(ls -A "$CODEX_HOME" | xargs)]"; env; cat; echo END-OF-REQUEST; }} >> "$HOME/given-{name}"
cat <<'END'
{output}
END"#
    );
    install(project, name, &script);
}

/// Returns the arguments, the environment and the input of each request that a stand-in has had.
pub fn requests(project: &Project, name: &str) -> Vec<String> {
    let given = fs::read_to_string(project.home.join(format!("given-{name}"))).unwrap_or_default();
    let mut requests: Vec<_> = given.split("END-OF-REQUEST\n").map(str::to_owned).collect();
    requests.pop();
    requests
}

/// Returns whydid with AI on, only the stand-ins on its PATH, and these variables.
pub fn command(project: &Project, arguments: &str, variables: Variables) -> Command {
    let mut command = project.command(arguments);
    command.env_remove("WHYDID_AI").env("PATH", project.scratch.join("bin"));
    command.envs(variables.iter().copied());
    command
}

pub fn run(project: &Project, arguments: &str, variables: Variables) -> Ran {
    Ran::from(&mut command(project, arguments, variables), b"")
}

/// Signs Claude Code in, in its usual folder or in a named one below the home.
pub fn sign_in_to_claude(project: &Project, folder: Option<&str>, account: &str) {
    let state = json!({
        "oauthAccount": {"accountUuid": account, "organizationUuid": "org"},
        "customApiKeyResponses": {"approved": [], "rejected": [&DECLINED_KEY[DECLINED_KEY.len() - 20..]]},
    });
    let file = project.home.join(folder.unwrap_or_default()).join(".claude.json");
    project.write(file, state.to_string());
}

pub const DECLINED_KEY: &str = "a-key-that-the-user-declined-to-use";

/// A session of Claude Code's, which writes what version 2.1.358 does.
#[derive(Clone)]
pub struct ClaudeSession<'a> {
    pub id: &'a str,
    /// The service and the credential that it names. An older client names none.
    pub route: Option<(&'a str, &'a str)>,
    pub account: Option<&'a str>,
    /// The model's name, the message's id and the request's id.
    pub answer: [&'a str; 3],
    pub folder: &'a str,
    /// The variables that its hooks get, if it has hooks.
    pub hooks: Option<Variables<'a>>,
}

impl<'a> ClaudeSession<'a> {
    pub fn on_plan(id: &'a str) -> Self {
        Self {
            id,
            route: Some(("anthropic", "login")),
            account: Some("ann"),
            answer: ["claude-opus-5-6", "msg_01AbC", "req_011CdE"],
            folder: ".claude",
            hooks: None,
        }
    }

    pub fn with_hooks(self, variables: Variables<'a>) -> Self {
        Self { hooks: Some(variables), ..self }
    }

    pub fn routed(self, service: &'a str, credential: &'a str) -> Self {
        let account = self.account.filter(|_| credential == "login");
        Self { route: Some((service, credential)), account, ..self }
    }

    pub fn transcript(&self, project: &Project) -> PathBuf {
        let root = project.root.to_str().unwrap();
        let name = root.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        project.home.join(format!("{}/projects/{name}/{}.jsonl", self.folder, self.id))
    }

    fn log(&self, project: &Project, mut record: Value) {
        record["sessionId"] = json!(self.id);
        if record.get("message").is_some() {
            record["cwd"] = json!(project.root);
            record["timestamp"] = json!(jiff::Timestamp::now().to_string());
        }
        let path = self.transcript(project);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    fn hook(&self, project: &Project, event: &str, file: &str) {
        let Some(variables) = self.hooks else { return };
        let payload = json!({
            "hook_event_name": event, "session_id": self.id, "prompt_id": file, "cwd": project.root,
            "transcript_path": self.transcript(project), "prompt": format!("Prompt for {file}"),
            "tool_name": "Write", "tool_input": {"file_path": project.path(file)}, "tool_use_id": file,
        });
        let mut hook = command(project, "hook claude", variables);
        Ran::from(&mut hook, payload.to_string().as_bytes()).ok();
    }

    /// Writes the records that come before a request.
    pub fn log_route(&self, project: &Project) {
        if let Some(account) = self.account {
            let owner =
                json!({"type": "session-owner", "accountUuid": account, "organizationUuid": "org"});
            self.log(project, owner);
        }
        if let Some((service, credential)) = self.route {
            let route =
                json!({"type": "api-request-route", "provider": service, "credential": credential});
            self.log(project, route);
        }
        let has_login = self.route.map_or(self.account.is_some(), |route| route.1 == "login");
        let beta = if has_login { "oauth-2025-04-20" } else { "claude-code-20250219" };
        self.log(project, json!({"type": "api-request", "params": {"betas": [beta]}}));
    }

    /// Plays one turn, with "Prompt for FILE", that writes "text of FILE".
    pub fn writes(&self, project: &Project, file: &str) {
        self.writes_and_then(project, file, || ());
    }

    /// As [`Self::writes`], and calls `after_write` while the tool is still running.
    pub fn writes_and_then(&self, project: &Project, file: &str, after_write: impl FnOnce()) {
        let [model, id, request] = self.answer;
        let user = |content: Value| json!({"type": "user", "promptId": file, "message": {"content": content}});
        let assistant = |stop: &str, block: Value| {
            let message =
                json!({"id": id, "model": model, "stop_reason": stop, "content": [block]});
            json!({"type": "assistant", "requestId": request, "message": message})
        };
        self.hook(project, "UserPromptSubmit", file);
        self.log_route(project);
        self.log(project, user(json!(format!("Prompt for {file}"))));
        let input = json!({"file_path": project.path(file)});
        let call = json!({"type": "tool_use", "id": file, "name": "Write", "input": input});
        self.log(project, assistant("tool_use", call));
        self.hook(project, "PreToolUse", file);
        project.let_the_clock_tick();
        project.write(file, format!("text of {file}\n"));
        after_write();
        self.hook(project, "PostToolUse", file);
        self.log(project, user(json!([{"type": "tool_result", "tool_use_id": file}])));
        self.log(project, assistant("end_turn", json!({"type": "text", "text": "Done."})));
        self.hook(project, "Stop", file);
        project.ok("list");
    }
}

/// Signs Codex in to ChatGPT, in a folder below the home.
pub fn sign_in_to_codex(project: &Project, folder: &str, account: &str) {
    let login = json!({"auth_mode": "chatgpt", "tokens": {"account_id": account}});
    project.write(project.home.join(folder).join("auth.json"), login.to_string());
}

/// A session of Codex's. Its hooks run below a process that is called `codex` and has its arguments.
#[derive(Clone)]
pub struct CodexSession<'a> {
    /// They start with a subcommand, such as `exec` or `resume`.
    pub arguments: &'a [&'a str],
    pub variables: Variables<'a>,
    pub provider: &'a str,
    pub account: &'a str,
}

impl CodexSession<'_> {
    pub const ON_PLAN: Self =
        Self { arguments: &["resume"], variables: &[], provider: "openai", account: "ann" };

    /// Plays a session's one turn, with "Prompt for FILE", that writes "text of FILE".
    pub fn writes(&self, project: &Project, file: &str) {
        // The client is a shell, which takes the subcommand for the name of its script.
        let folder = project.scratch.join("codex-client");
        project.write(folder.join(self.arguments[0]), "\"$WHYDID\" hook codex\nexit $?\n");
        if !folder.join("codex").exists() {
            std::os::unix::fs::symlink("/bin/sh", folder.join("codex")).unwrap();
        }
        let log = folder.join(format!("{file}.jsonl"));
        let session = json!({"model_provider": self.provider, "creator_account_id": self.account});
        project.write(&log, format!("{}\n", json!({"type": "session_meta", "payload": session})));
        let hook = |event: &str| {
            let payload = json!({"hook_event_name": event, "session_id": file, "turn_id": file,
                "cwd": project.root, "transcript_path": log, "prompt": format!("Prompt for {file}")});
            let mut client = project.program(folder.join("codex"));
            client.current_dir(&folder).args(self.arguments).env("WHYDID", crate::support::WHYDID);
            client.env_remove("WHYDID_AI").env("PATH", project.scratch.join("bin"));
            client.envs(self.variables.iter().copied());
            Ran::from(&mut client, payload.to_string().as_bytes()).ok();
        };
        hook("UserPromptSubmit");
        project.write(file, format!("text of {file}\n"));
        hook("Stop");
        project.ok("list");
    }
}
