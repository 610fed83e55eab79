//! What a transcript's records mean, given those before them.

use std::path::Path;

use super::record::Record;
use crate::agents::claude;
use crate::model::{Event, EventKind, Mentions, Reach, Source, Time, Tool, TranscriptSession};

impl TranscriptSession {
    pub fn follow(&mut self, record: &Record, events: &mut Vec<Event>) {
        let time = record.timestamp.as_deref().and_then(Time::parse);
        let (Some(time), Some(session), None) = (time, &record.session_id, record.forked_from)
        else {
            return;
        };
        if self.repeats_first_turn(record) {
            events.clear();
        }
        let mut kinds = match record.kind.as_str() {
            "user" => self.user(record),
            "assistant" => self.assistant(record),
            "attachment" => Vec::from_iter(absorbed_prompt(record)),
            "system" if record.subtype.as_deref() == Some("turn_duration") && self.answered => {
                vec![EventKind::Reply { text: None }]
            }
            _ => return,
        };
        if record.is_sidechain {
            // A subagent's instructions and answer are steps within its parent's turn.
            kinds
                .retain(|kind| matches!(kind, EventKind::ToolStarted(_) | EventKind::ToolEnded(_)));
        }
        events.extend(kinds.into_iter().map(|kind| Event {
            agent: claude::NAME.to_owned(),
            session: session.clone(),
            turn: self.turn.clone(),
            subagent: record.is_sidechain.then(|| record.agent_id.clone().unwrap_or_default()),
            time,
            source: Source::Transcript,
            kind,
        }));
    }

    /// A fork starts with a copy of its original's history, all under the id of its own first
    /// prompt. So when that id comes with another prompt, what went before was a copy.
    fn repeats_first_turn(&self, record: &Record) -> bool {
        !self.past_first_turn
            && !record.is_sidechain
            && self.answered
            && record.prompt_id.is_some()
            && record.prompt_id == self.turn
            && matches!(said(record), Some(EventKind::Prompt { .. }))
    }

    fn user(&mut self, record: &Record) -> Vec<EventKind> {
        let said = said(record);
        let is_prompt = matches!(said, Some(EventKind::Prompt { .. }));
        // A background subagent stays with the turn that instructed it while later ones go by.
        if is_prompt || !record.is_sidechain {
            let own_id = record.uuid.as_ref().filter(|_| is_prompt && !record.is_sidechain);
            if let Some(turn) = record.prompt_id.as_ref().or(own_id)
                && self.turn.as_ref() != Some(turn)
            {
                let past_first_turn = self.turn.is_some();
                *self = Self { turn: Some(turn.clone()), past_first_turn, ..Self::default() };
            }
        }
        let results = record.message.content.blocks("tool_result").filter_map(|result| {
            let reach = match self.running.remove(result.tool_use_id.as_ref()?)? {
                Reach::Files(_) if result.is_error == Some(true) => Reach::Files(Vec::new()),
                reach => reach,
            };
            Some(EventKind::ToolEnded(Tool {
                id: result.tool_use_id.clone(),
                reach,
                lasted: None,
                mentions: Mentions::default(),
            }))
        });
        results.chain(said).collect()
    }

    fn assistant(&mut self, record: &Record) -> Vec<EventKind> {
        // On resuming after a failure, the client makes up an answer to close the old turn.
        let message = &record.message;
        let text = message.content.text();
        if text == "No response requested." {
            return Vec::new();
        }
        self.answered = true;
        if record.is_api_error_message {
            return vec![EventKind::Interrupted];
        }
        let cwd = record.cwd.as_deref().unwrap_or(Path::new(""));
        let mut kinds = Vec::new();
        for call in message.content.blocks("tool_use") {
            let reach = claude::reach(&call.name, call.input.path(), cwd);
            self.running.extend(call.id.clone().map(|id| (id, reach.clone())));
            let mentions = Mentions::of(call.input.command.as_str());
            kinds.push(EventKind::ToolStarted(Tool {
                id: call.id.clone(),
                reach,
                lasted: None,
                mentions,
            }));
        }
        if message.stop_reason.as_deref() == Some("end_turn") && !text.is_empty() {
            let continues = message.id.is_some() && self.message.0 == message.id;
            let text = if continues { format!("{}\n\n{text}", self.message.1) } else { text };
            self.message = (message.id.clone(), text.clone());
            kinds.push(EventKind::Reply { text: Some(text) });
        }
        kinds
    }
}

/// The prompt or interruption in a `user` record, most of which the client writes itself.
fn said(record: &Record) -> Option<EventKind> {
    let content = &record.message.content;
    if record.kind != "user" || record.is_meta || record.is_compact_summary {
        return None;
    }
    let text = content.text();
    if text.starts_with("[Request interrupted by user") {
        return Some(EventKind::Interrupted);
    }
    let is_built_in_command = text.starts_with("<command-name>") && record.origin.is_none();
    let is_output = ["<local-command-", "<bash-stdout>", "<bash-stderr>"]
        .iter()
        .any(|tag| text.starts_with(tag));
    if is_built_in_command || is_output || content.blocks("tool_result").next().is_some() {
        return None;
    }
    let text = match claude::plain_prompt(&text) {
        text if text.is_empty() => content.blocks("image").next().map(|_| "[image]".to_owned())?,
        text => text,
    };
    Some(EventKind::Prompt { text, record: record.uuid.clone() })
}

/// A prompt typed during a turn and handed to the model within it.
fn absorbed_prompt(record: &Record) -> Option<EventKind> {
    let text = record.attachment.prompt.text();
    let is_typed = !text.is_empty() && !text.starts_with("<task-notification>");
    (record.attachment.kind == "queued_command" && is_typed).then(|| EventKind::Prompt {
        text: claude::plain_prompt(&text),
        record: record.uuid.clone(),
    })
}
