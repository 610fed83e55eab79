//! A text that the user wants forgotten, and the forms in which it may have been stored.

use anyhow::{Result, bail};

use crate::model::{Error, ErrorKind, Hint, LONGEST_TEXT, MASK};

/// The length of the shortest text that can be forgotten. A shorter one would be found inside
/// ordinary words.
const MIN_TEXT_BYTES: usize = 4;

/// A text that is fit to be forgotten.
pub struct SecretText(String);

impl SecretText {
    /// Takes a text without the byte order mark and whitespace that a shell or an editor may have
    /// added around it. It fails for a text that cannot be masked.
    pub fn new(text: &str) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidInput, message);
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.len() < MIN_TEXT_BYTES {
            bail!(invalid(format!(
                "the text has fewer than {MIN_TEXT_BYTES} characters, \
                 so it would be masked inside other words"
            )));
        }
        if text.len() > LONGEST_TEXT {
            let kib = LONGEST_TEXT >> 10;
            bail!(
                invalid(format!("the text is longer than any stored prompt, at over {kib} KiB"))
                    .hint(Hint::advice("give only the secret"))
            );
        }
        if MASK.contains(text) {
            bail!(invalid(format!("the text is part of the mask, {MASK}")));
        }
        Ok(Self(text.to_owned()))
    }

    /// Returns the text as the user gave it.
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the text as it may have been pasted: with either line end, or inside a JSON string.
    /// The longest comes first, since it may hold another.
    pub(super) fn spellings(&self) -> Vec<String> {
        let with_lf = self.0.replace("\r\n", "\n");
        let with_crlf = with_lf.replace('\n', "\r\n");
        let quoted = serde_json::Value::from(with_lf.as_str()).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        let mut spellings = vec![in_json, with_crlf, self.0.clone(), with_lf];
        spellings.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        spellings.dedup();
        spellings
    }
}
