//! Keeps out the texts that the user has had removed. Agents' transcripts still hold them, and
//! hooks and models may repeat them, so all text passes through here before it is stored.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{
    Cause, Change, Event, EventKind, Summary, TestResult, TextDigest, TranscriptCursor, Turn,
};
use crate::store::tables::FORGOTTEN_TEXTS;
use crate::store::{Key, Order, Snapshot, Table, Writer};

/// Is implemented by whatever holds text that a user, an agent or a model wrote.
pub trait Maskable {
    /// Returns every field that holds such text.
    fn text_fields(&mut self) -> Vec<&mut String>;

    /// Masks each of the texts in turn, and returns whether any was there.
    fn mask(&mut self, texts: &[TextDigest]) -> bool {
        let mut was_there = false;
        for field in self.text_fields() {
            for text in texts {
                was_there |= text.mask_in(field);
            }
        }
        was_there
    }
}

impl Maskable for String {
    fn text_fields(&mut self) -> Vec<&mut String> {
        vec![self]
    }
}

impl Maskable for Event {
    fn text_fields(&mut self) -> Vec<&mut String> {
        match &mut self.kind {
            EventKind::Prompt { text, .. } | EventKind::Reply { text: Some(text) } => vec![text],
            _ => Vec::new(),
        }
    }
}

impl Maskable for Turn {
    fn text_fields(&mut self) -> Vec<&mut String> {
        self.prompts.iter_mut().chain(&mut self.queued).chain(&mut self.reply).collect()
    }
}

impl Maskable for Change {
    fn text_fields(&mut self) -> Vec<&mut String> {
        let mut fields = Vec::from_iter(&mut self.message);
        if let Cause::Git { action, .. } = &mut self.cause {
            fields.push(action);
        }
        fields
    }
}

impl Maskable for Summary {
    fn text_fields(&mut self) -> Vec<&mut String> {
        [&mut self.summary, &mut self.reason].into_iter().chain(&mut self.decisions).collect()
    }
}

impl Maskable for TestResult {
    fn text_fields(&mut self) -> Vec<&mut String> {
        vec![&mut self.command.text]
    }
}

impl Maskable for TranscriptCursor {
    fn text_fields(&mut self) -> Vec<&mut String> {
        vec![self.reply_mut()]
    }
}

/// Returns what is known of each text that `forget --text` has removed.
pub fn forgotten_texts(snapshot: &Snapshot) -> Result<Vec<TextDigest>> {
    let rows = snapshot.rows(FORGOTTEN_TEXTS, .., Order::Ascending)?;
    rows.map(|row| row.map(|(_, text)| text)).collect()
}

/// Masks the forgotten texts in what is about to be stored.
pub(super) fn mask_forgotten<'w, W: Maskable + 'w>(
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

/// Returns the rows of a table that quote any of the texts, with those masked.
pub fn masked_rows<K: Key, V: Maskable + DeserializeOwned>(
    snapshot: &Snapshot,
    table: Table<K, V>,
    texts: &[TextDigest],
) -> Result<Vec<(K, V)>> {
    let mut masked = Vec::new();
    for row in snapshot.rows(table, .., Order::Ascending)? {
        let (key, mut value) = row?;
        if value.mask(texts) {
            masked.push((key, value));
        }
    }
    Ok(masked)
}

/// Masks the texts in every row of a table.
pub fn mask_rows<K: Key, V: Maskable + Serialize + DeserializeOwned>(
    writer: &mut Writer,
    table: Table<K, V>,
    texts: &[TextDigest],
) -> Result<()> {
    for (key, value) in masked_rows(writer.snapshot(), table, texts)? {
        writer.put(table, &key, &value)?;
    }
    Ok(())
}

/// Notes texts that are never to be stored again.
pub fn add_forgotten_texts(writer: &mut Writer, texts: &[TextDigest]) -> Result<()> {
    let count = forgotten_texts(writer.snapshot())?.len() as u64;
    for (number, text) in (count..).zip(texts) {
        writer.put(FORGOTTEN_TEXTS, &number, text)?;
    }
    Ok(())
}
