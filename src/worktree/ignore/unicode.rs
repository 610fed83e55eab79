//! Making a pattern match a name in whichever Unicode form the filesystem stores it.

use unicode_normalization::UnicodeNormalization;

/// Returns a pattern with its accents composed (NFC) and decomposed (NFD), or nothing if it is ASCII.
pub(super) fn normalized_forms(pattern: &str) -> Vec<String> {
    if pattern.is_ascii() {
        return Vec::new();
    }
    vec![pattern.nfc().collect(), pattern.nfd().collect()]
}
