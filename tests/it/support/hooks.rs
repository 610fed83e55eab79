//! Playing an agent's part through `whydid hook`.

use serde_json::{Value, json};
use whydid::engine::record;

use super::{Project, Ran};

impl Project {
    /// As [`Self::with`], and no hook will start a watcher.
    pub fn unwatched(files: &[(&str, &str)]) -> Self {
        let project = Self::with(files);
        project.ok("daemon stop");
        project
    }

    /// Sends one payload, which must be taken without complaint, and returns the hook's stdout.
    #[track_caller]
    pub fn hook(&self, format: &str, payload: &Value) -> String {
        let mut hook = self.command(&format!("hook {format}"));
        let ran = Ran::from(&mut hook, payload.to_string().as_bytes()).ok();
        assert_eq!(ran.stderr, "");
        // On a busy machine a hook can meet its deadline, and leave its event for the next command.
        if self.path(".whydid/spool").read_dir().is_ok_and(|mut spool| spool.next().is_some()) {
            record::catch_up(&self.engine()).unwrap();
        }
        ran.stdout
    }

    /// One whole turn of a generic agent, which `work`s between its prompt and its reply.
    #[track_caller]
    pub fn turn(&self, agent: &str, session: &str, prompt: &str, work: impl FnOnce()) {
        let send = |event, text: &str| {
            self.hook(
                "generic",
                &json!({"event": event, "agent": agent, "session": session, "text": text}),
            )
        };
        send("prompt", prompt);
        work();
        send("reply", &format!("Done: {prompt}"));
    }
}
