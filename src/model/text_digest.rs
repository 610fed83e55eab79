//! Recognising a text without keeping it.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What stands in place of a secret.
pub const MASK: &str = "[redacted]";

/// Enough of a text to find it again, and too little to read it back. Whoever holds one can still
/// test a guess.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextDigest {
    length: usize,
    salt: [u8; 32],
    /// The top bits of a rolling hash, so that few places need the real one.
    sketch: u16,
    hash: [u8; 32],
}

impl TextDigest {
    /// Returns the digest of a text. `salt` must be random.
    pub fn of(text: &[u8], salt: [u8; 32]) -> Self {
        let hash = blake3::keyed_hash(&salt, text).into();
        Self { length: text.len(), salt, sketch: sketch(rolling_hash(text, base(&salt))), hash }
    }

    /// Returns whether this is the digest of `text`.
    pub fn is_of(&self, text: &[u8]) -> bool {
        text.len() == self.length && blake3::keyed_hash(&self.salt, text) == self.hash
    }

    /// Returns every place at which the text stands in `haystack`, also those that overlap.
    pub fn find_in(&self, haystack: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let Some(first) = haystack.get(..self.length) else { return found };
        let base = base(&self.salt);
        let weight_of_first = base.wrapping_pow(self.length as u32);
        let mut rolling = rolling_hash(first, base);
        for start in 0..=haystack.len() - self.length {
            let end = start + self.length;
            if sketch(rolling) == self.sketch && self.is_of(&haystack[start..end]) {
                found.push(start..end);
            }
            if let Some(&next) = haystack.get(end) {
                let leaving = weight_of_first.wrapping_mul(haystack[start].into());
                rolling =
                    rolling.wrapping_sub(leaving).wrapping_add(next.into()).wrapping_mul(base);
            }
        }
        found
    }

    /// Puts the mask wherever the text stands in `words`, and returns whether it stood anywhere.
    pub fn mask_in(&self, words: &mut String) -> bool {
        let places = joined_ranges(self.find_in(words.as_bytes()));
        if places.is_empty() {
            return false;
        }
        let mut masked = Vec::with_capacity(words.len());
        let mut at = 0;
        for place in places {
            masked.extend(&words.as_bytes()[at..place.start]);
            masked.extend(MASK.as_bytes());
            at = place.end;
        }
        masked.extend(&words.as_bytes()[at..]);
        *words = String::from_utf8_lossy(&masked).into_owned();
        true
    }
}

fn base(salt: &[u8; 32]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| salt[index])) | 1
}

fn rolling_hash(bytes: &[u8], base: u64) -> u64 {
    bytes.iter().fold(0, |hash: u64, &byte| hash.wrapping_add(byte.into()).wrapping_mul(base))
}

fn sketch(rolling_hash: u64) -> u16 {
    (rolling_hash >> 48) as u16
}

/// Sorts ranges, and makes one of those that overlap or touch.
pub fn joined_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let salt = std::array::from_fn(|_| random.u8(..));
            let haystack: Vec<u8> = (0..random.usize(..60)).map(|_| random.u8(254..)).collect();
            let text: Vec<u8> = (0..random.usize(1..6)).map(|_| random.u8(254..)).collect();
            let starts = (0..haystack.len()).filter(|&start| haystack[start..].starts_with(&text));
            let expected: Vec<_> = starts.map(|start| start..start + text.len()).collect();
            assert_eq!(TextDigest::of(&text, salt).find_in(&haystack), expected);
        }
    }

    #[test]
    fn overlapping_places_get_one_mask() {
        let mut words = "é äbäbäb, äbäb".to_owned();
        assert!(TextDigest::of("äbäb".as_bytes(), [7; 32]).mask_in(&mut words));
        assert_eq!(words, format!("é {MASK}, {MASK}"));
    }
}
