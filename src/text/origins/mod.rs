//! Works out who wrote each line of a file, by replaying its versions from the oldest.

mod step;

use foldhash::HashMap;

pub use self::step::{KeyedLines, LineStep};
use self::step::{LineKey, Replacement};

/// Text with fewer letters and digits than this can be the same by chance. git's detection of moved
/// lines uses the same number.
const DISTINCTIVE_WEIGHT: usize = 20;
/// How many of the latest deletions of a line are tried. Without a limit, every `}` that is added
/// would cost a search of them all.
const MAX_DELETIONS_TRIED: usize = 32;

/// How sure it is that the lines a version adds are new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// An agent's edit tool wrote them.
    Written,
    /// They may have been typed, or put back by a command such as `git stash pop`.
    Unknown,
    /// git wrote them, so a distinctive passage that was here before is the same passage.
    FromGit,
    /// An undo or a restore wrote them, so all were here before.
    Returned,
}

/// A deleted line, which is remembered in case it comes back.
struct DeletedLine<Author> {
    key: LineKey,
    author: Author,
    /// The run of lines that it was deleted with, as an index into `Origins::deletion_weights`.
    deletion: usize,
}

/// The author of each line of a file that starts out empty.
pub struct Origins<Author> {
    /// The author of each line of the version that was last given.
    pub authors: Vec<Author>,
    /// Every line that was ever deleted. The lines of one deletion are consecutive.
    deleted: Vec<DeletedLine<Author>>,
    /// The indexes into `deleted` of the lines with each hash, oldest first.
    deleted_by_hash: HashMap<u64, Vec<usize>>,
    /// The total weight of the lines of each deletion.
    deletion_weights: Vec<usize>,
}

impl<Author> Default for Origins<Author> {
    fn default() -> Self {
        Self {
            authors: Vec::new(),
            deleted: Vec::new(),
            deleted_by_hash: HashMap::default(),
            deletion_weights: Vec::new(),
        }
    }
}

impl<Author: Copy + PartialEq> Origins<Author> {
    /// Returns the authors whose lines the next step replaces, or between whose lines it writes.
    pub fn disturbed_by(&self, step: &LineStep) -> impl Iterator<Item = Author> {
        step.replacements.iter().flat_map(|replacement| {
            // Blank lines and braces do not count: the diff pairs them up by chance.
            let replaced = self.authors[replacement.start..]
                .iter()
                .zip(&replacement.removed)
                .filter(|(_, key)| key.weight > 0)
                .map(|(author, _)| *author);
            replaced.chain(self.author_around(replacement))
        })
    }

    /// Returns the author of the lines on both sides of a pure insertion, if they have the same.
    fn author_around(&self, replacement: &Replacement) -> Option<Author> {
        if !replacement.removed.is_empty() {
            return None;
        }
        let above = self.authors.get(replacement.start.checked_sub(1)?)?;
        let below = self.authors.get(replacement.start)?;
        (above == below).then_some(*above)
    }

    /// Moves on to the next version, which `author` wrote. `step` must start from the version that
    /// was last given.
    pub fn advance(&mut self, step: &LineStep, author: Author, novelty: Novelty) {
        // This step's own deletions are not remembered yet, so moving a line counts as writing it,
        // as in `git blame`.
        let mut earlier_authors: Vec<_> = step
            .replacements
            .iter()
            .map(|replacement| self.earlier_authors(&replacement.added, novelty))
            .collect();

        // A command such as `git stash pop` adds only lines that were here before. So a step that
        // adds anything new was typed, and all of it is its author's.
        if novelty == Novelty::Unknown && adds_new_text(step, &earlier_authors) {
            for authors in &mut earlier_authors {
                authors.fill(None);
            }
        }

        // Going from the bottom up keeps the line numbers of the remaining replacements valid.
        for (replacement, earlier) in step.replacements.iter().zip(earlier_authors).rev() {
            let lines = replacement.start..replacement.start + replacement.removed.len();
            let new_authors = earlier.into_iter().map(|earlier| earlier.unwrap_or(author));
            let old_authors = self.authors.splice(lines, new_authors).collect();
            self.remember_deletion(&replacement.removed, old_authors);
        }
    }

    /// Remembers a run of lines that were deleted together, with the author of each.
    fn remember_deletion(&mut self, keys: &[LineKey], authors: Vec<Author>) {
        let deletion = self.deletion_weights.len();
        self.deletion_weights.push(total_weight(keys));
        for (&key, author) in keys.iter().zip(authors) {
            self.deleted_by_hash.entry(key.hash).or_default().push(self.deleted.len());
            self.deleted.push(DeletedLine { key, author, deletion });
        }
    }

    /// Returns, for each added line, its earlier author if it is a deleted line that has come back.
    fn earlier_authors(&self, added: &[LineKey], novelty: Novelty) -> Vec<Option<Author>> {
        if novelty == Novelty::Written {
            return vec![None; added.len()];
        }
        let added_weight = total_weight(added);
        let mut authors = Vec::with_capacity(added.len());
        while authors.len() < added.len() {
            let rest = &added[authors.len()..];
            let run = self.longest_deleted_run(rest);
            let Some(first) = run.first() else {
                authors.push(None);
                continue;
            };
            let weight = total_weight(&rest[..run.len()]);
            let is_whole_deletion = weight > 0 && weight == self.deletion_weights[first.deletion];
            let is_distinctive = weight >= DISTINCTIVE_WEIGHT;
            let came_back = match novelty {
                Novelty::Returned => true,
                Novelty::FromGit if is_distinctive => true,
                _ => is_whole_deletion && (is_distinctive || weight == added_weight),
            };
            for line in run {
                authors.push(came_back.then_some(line.author));
            }
        }
        authors
    }

    /// Returns the longest run of lines that were deleted together and with which `keys` starts.
    /// The latest wins a tie.
    fn longest_deleted_run(&self, keys: &[LineKey]) -> &[DeletedLine<Author>] {
        let Some(starts) = self.deleted_by_hash.get(&keys[0].hash) else { return &[] };
        let latest = &starts[starts.len().saturating_sub(MAX_DELETIONS_TRIED)..];
        latest
            .iter()
            .map(|&start| self.matching_run(start, keys))
            .max_by_key(|run| run.len())
            .unwrap_or_default()
    }

    /// Returns the deleted lines from `start` on, as far as they match `keys` within one deletion.
    fn matching_run(&self, start: usize, keys: &[LineKey]) -> &[DeletedLine<Author>] {
        let lines = &self.deleted[start..];
        let deletion = lines[0].deletion;
        let length = lines
            .iter()
            .zip(keys)
            .take_while(|(line, key)| line.key.hash == key.hash && line.deletion == deletion)
            .count();
        &lines[..length]
    }
}

/// Returns whether a step adds a line that has letters or digits, and no earlier author.
fn adds_new_text<Author>(step: &LineStep, earlier_authors: &[Vec<Option<Author>>]) -> bool {
    step.replacements
        .iter()
        .flat_map(|replacement| &replacement.added)
        .zip(earlier_authors.iter().flatten())
        .any(|(key, earlier)| key.weight > 0 && earlier.is_none())
}

fn total_weight(keys: &[LineKey]) -> usize {
    keys.iter().map(|key| key.weight).sum()
}

#[cfg(test)]
mod tests {
    use super::Novelty::*;
    use super::*;
    use crate::text::lines::count_lines;

    /// Returns the author of each line of the last version. An author is a version's index.
    fn blame(versions: &[(&str, Novelty)]) -> Vec<usize> {
        let mut origins = Origins::default();
        let mut version = KeyedLines::default();
        for (author, &(new, novelty)) in versions.iter().enumerate() {
            origins.advance(&version.step_to(new.into()), author, novelty);
        }
        origins.authors
    }

    #[test]
    fn indentation_and_line_ends_change_no_author() {
        let wrapped = "if x {\r\n\ta( 1 )\r\n\tb\r\n}";
        assert_eq!(blame(&[("a(1)\nb", Written), (wrapped, Written)]), [1, 0, 0, 1]);
    }

    #[test]
    fn lines_that_an_undo_brings_back_keep_their_authors() {
        let start = [("a\n", Written), ("a\nb\n", Written), ("a\nb\n}\n", Written)];
        let rest = [("a\n", Written), ("z\na\n", Written), ("z\na\nb\n}\n", Returned)];
        assert_eq!(blame(&[start, rest].concat()), [4, 0, 1, 2]);
    }

    #[test]
    fn a_passage_put_back_whole_is_old_unless_an_edit_tool_wrote_it() {
        let with = |novelty| {
            let start = [("a\n", Written), ("a\nretry(3)\n", Written), ("a\n", Unknown)];
            blame(&[&start[..], &[("z\na\n", Written), ("z\na\nretry(3)\n", novelty)]].concat())
        };
        assert_eq!((with(Unknown), with(Written)), (vec![3, 0, 1], vec![3, 0, 4]));
    }

    #[test]
    fn a_common_line_that_was_once_removed_is_new() {
        for novelty in [Unknown, FromGit] {
            let versions = [("a\nreturn\n}\n", Written), ("a\n", Written), ("a\nb\n}\n", novelty)];
            assert_eq!(blame(&versions), [0, 2, 2]);
        }
    }

    #[test]
    fn there_is_one_author_for_every_line_of_any_text() {
        let mut random = fastrand::Rng::with_seed(6);
        let long = "a long and very telling line\n".repeat(5);
        let pieces = ["a\n", " a\n", "b\r\n", "\r", "\n", " ", "c", &long];
        for _ in 0..300 {
            let texts: [String; 4] = std::array::from_fn(|_| {
                (0..random.usize(..9)).map(|_| pieces[random.usize(..8)]).collect()
            });
            let novelties = [Written, Unknown, FromGit, Returned];
            let versions: Vec<_> = texts.iter().map(String::as_str).zip(novelties).collect();
            assert_eq!(blame(&versions).len(), count_lines(texts[3].as_bytes()), "{texts:?}");
        }
    }
}
