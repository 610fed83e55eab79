//! Turns a transcript's records into events, given the records before them.

use std::path::Path;

use super::record::Record;
use crate::agents::claude::identity::NAME;
use crate::agents::claude::prompt::plain_prompt;
use crate::agents::claude::tools::{scope_after_failure, write_scope};
use crate::model::{Event, EventKind, EventSource, Mentions, Time, Tool, TranscriptSession};

/// The tags that start a `user` record which holds a command's output.
const OUTPUT_TAGS: &[&str] = &["<local-command-", "<bash-stdout>", "<bash-stderr>"];

/// Updates `session` with the next record, and appends the record's events to `events`.
///
/// It first clears `events` if the record shows that they were a fork's copy of another session.
pub fn apply_record(session: &mut TranscriptSession, record: &Record, events: &mut Vec<Event>) {
    let Some(time) = record.timestamp.as_deref().and_then(Time::parse) else { return };
    let Some(session_id) = &record.session_id else { return };
    if record.forked_from.is_some() {
        return;
    }
    if ends_copied_history(session, record) {
        events.clear();
    }
    let is_end_of_turn = record.subtype.as_deref() == Some("turn_duration") && session.answered;
    let mut kinds = match record.kind.as_str() {
        "user" => apply_user_record(session, record),
        "assistant" => apply_assistant_record(session, record),
        "attachment" => Vec::from_iter(mid_turn_prompt(record)),
        "system" if is_end_of_turn => vec![EventKind::Reply { text: None }],
        _ => return,
    };
    let mut subagent = None;
    if record.is_sidechain {
        subagent = Some(record.agent_id.clone().unwrap_or_default());
        // A subagent's instructions and answer are steps within its parent's turn.
        kinds.retain(|kind| matches!(kind, EventKind::ToolStarted(_) | EventKind::ToolEnded(_)));
    }
    for kind in kinds {
        events.push(Event {
            agent: NAME.to_owned(),
            session: session_id.clone(),
            turn: session.turn.clone(),
            subagent: subagent.clone(),
            time,
            source: EventSource::Transcript,
            kind,
        });
    }
}

/// Returns whether the record is a fork's own first prompt.
///
/// A fork starts with a copy of its original's history, all under the id of its own first prompt.
/// So when that id comes with another prompt, what went before was a copy.
fn ends_copied_history(session: &TranscriptSession, record: &Record) -> bool {
    !session.past_first_turn
        && !record.is_sidechain
        && session.answered
        && record.prompt_id.is_some()
        && record.prompt_id == session.turn
        && matches!(user_input(record), Some(EventKind::Prompt { .. }))
}

/// Returns the tool results and the input in a `user` record, which may also start a turn.
fn apply_user_record(session: &mut TranscriptSession, record: &Record) -> Vec<EventKind> {
    let input = user_input(record);
    if let Some(turn) = turn_of(record, input.as_ref())
        && session.turn.as_ref() != Some(turn)
    {
        *session = TranscriptSession {
            turn: Some(turn.clone()),
            past_first_turn: session.turn.is_some(),
            ..TranscriptSession::default()
        };
    }
    let mut kinds = Vec::new();
    for result in record.message.content.blocks("tool_result") {
        let Some(id) = &result.tool_use_id else { continue };
        let Some(mut scope) = session.running.remove(id) else { continue };
        if result.is_error == Some(true) {
            scope = scope_after_failure(scope);
        }
        kinds.push(EventKind::ToolEnded(Tool {
            id: Some(id.clone()),
            reach: scope,
            lasted: None,
            mentions: Mentions::default(),
        }));
    }
    kinds.extend(input);
    kinds
}

/// Returns the id of the turn that a `user` record puts its session in, if it says.
fn turn_of<'a>(record: &'a Record, input: Option<&EventKind>) -> Option<&'a String> {
    let is_prompt = matches!(input, Some(EventKind::Prompt { .. }));
    if record.is_sidechain {
        // A background subagent stays with the turn that instructed it while later ones go by.
        if is_prompt { record.prompt_id.as_ref() } else { None }
    } else if is_prompt {
        record.prompt_id.as_ref().or(record.uuid.as_ref())
    } else {
        record.prompt_id.as_ref()
    }
}

/// Returns the tool calls and the reply in an `assistant` record.
fn apply_assistant_record(session: &mut TranscriptSession, record: &Record) -> Vec<EventKind> {
    let message = &record.message;
    let mut text = message.content.text();
    // On resuming after a failure, Claude Code makes up this answer to close the old turn.
    if text == "No response requested." {
        return Vec::new();
    }
    session.answered = true;
    if record.is_api_error_message {
        return vec![EventKind::Interrupted];
    }
    let cwd = record.cwd.as_deref().unwrap_or(Path::new(""));
    let mut kinds = Vec::new();
    for call in message.content.blocks("tool_use") {
        let scope = write_scope(&call.name, call.input.path(), cwd);
        if let Some(id) = &call.id {
            session.running.insert(id.clone(), scope.clone());
        }
        kinds.push(EventKind::ToolStarted(Tool {
            id: call.id.clone(),
            reach: scope,
            lasted: None,
            mentions: Mentions::of(call.input.command.as_str()),
        }));
    }
    if message.stop_reason.as_deref() == Some("end_turn") && !text.is_empty() {
        // Each block of one message is a record of its own.
        let (previous_id, previous_text) = &session.message;
        if message.id.is_some() && *previous_id == message.id {
            text = format!("{previous_text}\n\n{text}");
        }
        session.message = (message.id.clone(), text.clone());
        kinds.push(EventKind::Reply { text: Some(text) });
    }
    kinds
}

/// Returns the prompt or the interruption in a `user` record. Most such records have neither,
/// because Claude Code wrote them itself.
fn user_input(record: &Record) -> Option<EventKind> {
    if record.kind != "user" || record.is_meta || record.is_compact_summary {
        return None;
    }
    let content = &record.message.content;
    let text = content.text();
    if text.starts_with("[Request interrupted by user") {
        return Some(EventKind::Interrupted);
    }
    let is_built_in_command = text.starts_with("<command-name>") && record.origin.is_none();
    let is_output = OUTPUT_TAGS.iter().any(|tag| text.starts_with(tag));
    if is_built_in_command || is_output || content.has_block("tool_result") {
        return None;
    }
    let mut text = plain_prompt(&text);
    if text.is_empty() {
        if !content.has_block("image") {
            return None;
        }
        text = "[image]".to_owned();
    }
    Some(EventKind::Prompt { text, record: record.uuid.clone() })
}

/// Returns the prompt in an `attachment` record: one that was typed during a turn, and handed to
/// the model within it.
fn mid_turn_prompt(record: &Record) -> Option<EventKind> {
    if record.attachment.kind != "queued_command" {
        return None;
    }
    let text = record.attachment.prompt.text();
    if text.is_empty() || text.starts_with("<task-notification>") {
        return None;
    }
    Some(EventKind::Prompt { text: plain_prompt(&text), record: record.uuid.clone() })
}
