//! Keeping out the words that the user has had removed. Agents' transcripts still hold them, and
//! hooks and models may repeat them, so all words pass through here before they are stored.

use anyhow::Result;

use crate::engine::query;
use crate::model::{
    Cause, Change, Event, EventKind, Summary, TestResult, TextDigest, Time, TranscriptCursor, Turn,
};
use crate::store::tables::{DROPPED_BEFORE, FORGOTTEN_TEXTS};
use crate::store::{Order, Snapshot, Writer};

/// Something that holds words of a user, an agent or a model.
pub trait Worded {
    fn words(&mut self) -> Vec<&mut String>;

    /// Masks each of the texts in turn, and returns whether any was there.
    fn mask(&mut self, texts: &[TextDigest]) -> bool {
        let mut was_there = false;
        for words in self.words() {
            for text in texts {
                was_there |= text.mask_in(words);
            }
        }
        was_there
    }
}

impl Worded for String {
    fn words(&mut self) -> Vec<&mut String> {
        vec![self]
    }
}

impl Worded for Event {
    fn words(&mut self) -> Vec<&mut String> {
        match &mut self.kind {
            EventKind::Prompt { text, .. } | EventKind::Reply { text: Some(text) } => vec![text],
            _ => Vec::new(),
        }
    }
}

impl Worded for Turn {
    fn words(&mut self) -> Vec<&mut String> {
        self.prompts.iter_mut().chain(&mut self.queued).chain(&mut self.reply).collect()
    }
}

impl Worded for Change {
    fn words(&mut self) -> Vec<&mut String> {
        let mut words = Vec::from_iter(&mut self.message);
        if let Cause::Git { action, .. } = &mut self.cause {
            words.push(action);
        }
        words
    }
}

impl Worded for Summary {
    fn words(&mut self) -> Vec<&mut String> {
        [&mut self.summary, &mut self.reason].into_iter().chain(&mut self.decisions).collect()
    }
}

impl Worded for TestResult {
    fn words(&mut self) -> Vec<&mut String> {
        vec![&mut self.command.text]
    }
}

impl Worded for TranscriptCursor {
    fn words(&mut self) -> Vec<&mut String> {
        vec![self.reply_mut()]
    }
}

/// Returns what is known of each text that `forget --text` has removed.
pub fn forgotten_texts(snapshot: &Snapshot) -> Result<Vec<TextDigest>> {
    snapshot.rows(FORGOTTEN_TEXTS, .., Order::Ascending)?.map(|row| Ok(row?.1)).collect()
}

/// Masks the forgotten texts in what is about to be stored.
pub fn mask_forgotten<'w, W: Worded + 'w>(
    snapshot: &Snapshot,
    items: impl IntoIterator<Item = &'w mut W>,
) -> Result<()> {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        let texts = forgotten_texts(snapshot)?;
        for item in items {
            item.mask(&texts);
        }
    }
    Ok(())
}

/// Takes the turns that `gc` has dropped out of what was just read from a transcript, and masks
/// the cursor. A forked or rewritten transcript tells of old turns again.
pub fn sift_transcript(
    snapshot: &Snapshot,
    cursor: &mut TranscriptCursor,
    events: &mut Vec<Event>,
) -> Result<()> {
    // A cut in the future was made by a wrong clock, and must not swallow today's prompts.
    let cut = snapshot.cell(DROPPED_BEFORE)?.filter(|cut| *cut <= Time::now());
    if let Some(cut) = cut {
        events.retain(|event| event.time >= cut);
        // The cursor's reply is that of a dropped turn, unless it is new or a recent turn has it.
        let is_reply = |event: &Event| matches!(event.kind, EventKind::Reply { text: Some(_) });
        if !events.iter().any(is_reply) && !is_recent_reply(snapshot, cursor.reply_mut(), cut)? {
            cursor.reply_mut().clear();
        }
    }
    mask_forgotten(snapshot, [cursor])
}

/// Returns whether a turn that was active in the last hour, and since `time`, has this reply.
fn is_recent_reply(snapshot: &Snapshot, reply: &str, time: Time) -> Result<bool> {
    const RECENT: std::time::Duration = std::time::Duration::from_secs(3600);
    if reply.is_empty() {
        return Ok(false);
    }
    let turns = query::turns_active_since(snapshot, time.max(Time::now() - RECENT))?;
    Ok(turns.iter().any(|turn| turn.reply.as_deref() == Some(reply)))
}

/// Notes texts that are never to be stored again.
pub fn add_forgotten_texts(writer: &mut Writer, texts: &[TextDigest]) -> Result<()> {
    let count = forgotten_texts(writer.snapshot())?.len() as u64;
    for (number, text) in (count..).zip(texts) {
        writer.put(FORGOTTEN_TEXTS, &number, text)?;
    }
    Ok(())
}
