//! Tells from a file's path what kind of text it holds.

use bstr::ByteSlice;
use serde::Deserialize;

use crate::model::ProjectPath;

const CODE_EXTENSIONS: &str = "astro c cc cjs clj cpp cs css cts cxx dart erl ex exs fs go gradle \
    groovy h hpp hs ino java jl js jsx kt kts lua m mjs ml mm mts nim php pl pm proto py pyi r rb \
    rs scala scss sol svelte swift ts tsx vb vue zig";

const PROSE_EXTENSIONS: &str = "adoc csv htm html ipynb log markdown md mdx org rst tsv txt";

const LABEL_EXTENSIONS: &str = "arb lock map po pot resx strings sum svg xlf xliff";

const LABEL_DIRS: &str = "i18n intl l10n lang langs locale locales translations";

/// Says what a text is written in, which decides what a word with no quotes can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TextKind {
    /// A programming language, in which such a word is a variable.
    Code,
    /// Settings or a shell script, in which it is a value.
    Config,
    /// A prompt, a reply, a document or a table, which may quote either.
    Prose,
    /// Translations and generated files, which are full of secrets' names and of checksums.
    Labels,
}

impl TextKind {
    /// Returns the kind of the file at `path`. One of no known kind is taken for a config.
    pub fn of(path: &ProjectPath) -> Self {
        let extension = path.extension().unwrap_or_default().as_bytes();
        if is_listed(LABEL_EXTENSIONS, extension)
            || path.name().contains_str("-lock.")
            || path.names().any(|name| is_listed(LABEL_DIRS, name))
        {
            Self::Labels
        } else if is_listed(CODE_EXTENSIONS, extension) {
            Self::Code
        } else if is_listed(PROSE_EXTENSIONS, extension) {
            Self::Prose
        } else {
            Self::Config
        }
    }
}

/// Returns whether `word`, in any case, is in a list of words with spaces between them.
fn is_listed(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
}
