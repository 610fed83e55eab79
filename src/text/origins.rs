//! Who wrote each line of a file, worked out by replaying its versions from the oldest.

use std::hash::BuildHasher;
use std::ops::Range;

use bstr::ByteSlice;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};
use gix_imara_diff::{Algorithm, Diff, Hunk, IndentHeuristic, IndentLevel, Token};

use super::count_lines;

/// Fewer letters and digits than this can be the same by chance. git's move detection agrees.
const TELLING_WEIGHT: usize = 20;
/// Only the latest removals of a line are tried, or every `}` would cost a search of them all.
const GRAVES_TRIED: usize = 32;

/// How sure it is that the lines a version adds are new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// An agent's edit tool wrote them.
    Written,
    /// They may have been typed, or put back by a command such as `git stash pop`.
    Unknown,
    /// git wrote them: any telling passage that was here before is the same passage.
    FromGit,
    /// An undo or a restore wrote them, so all were here before.
    Returned,
}

/// A removed line, kept in case it comes back.
struct Grave<Author> {
    key: LineKey,
    author: Author,
    /// Which removal it went with, as an index into `Origins::burial_weights`.
    burial: usize,
}

/// A line without its whitespace.
#[derive(Clone, Copy)]
struct LineKey {
    hash: u64,
    /// Its letters and digits.
    weight: usize,
    indent: IndentLevel,
}

/// A version of a file, as its lines.
#[derive(Default)]
pub struct KeyedLines {
    text: Vec<u8>,
    lines: Vec<LineKey>,
}

impl KeyedLines {
    /// Moves on to `text`. Only the lines between the first and the last that differ are read.
    pub fn step_to(&mut self, text: Vec<u8>) -> LineStep {
        let (head, tail) = differing_part(&self.text, &text);
        let first = count_lines(&text[..head]);
        let last = self.lines.len() - count_lines(&text[text.len() - tail..]);
        let (old, mut squeezed) = (self.lines.clone(), Vec::new());
        let changed = text[head..text.len() - tail].lines_with_terminator();
        self.lines.splice(first..last, changed.map(|line| LineKey::of(line, &mut squeezed)));
        self.text = text;
        LineStep::between(&old, &self.lines)
    }
}

/// How many bytes of whole lines are the same at the start, and then at the end.
pub fn differing_part(old: &[u8], new: &[u8]) -> (usize, usize) {
    super::diff::shared_ends::<64>(old, new, 0)
}

impl LineKey {
    fn of(line: &[u8], squeezed: &mut Vec<u8>) -> Self {
        squeezed.clear();
        squeezed.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
        Self {
            hash: FixedState::default().hash_one(&squeezed),
            weight: squeezed.iter().filter(|b| b.is_ascii_alphanumeric() || !b.is_ascii()).count(),
            indent: IndentLevel::for_ascii_line(line.iter().copied(), 8),
        }
    }
}

/// What one version changed, apart from whitespace. Steps do not depend on each other, so they can
/// be worked out in parallel.
pub struct LineStep(Vec<Replacement>);

struct Replacement {
    at: usize,
    removed: Vec<LineKey>,
    added: Vec<LineKey>,
}

impl LineStep {
    /// This is gitoxide's port of git's own diff. Any other pairs up blank lines differently, and so
    /// disagrees with `git blame` on some lines in every hundred.
    fn between(old: &[LineKey], new: &[LineKey]) -> Self {
        let (mut tokens, mut indents) = (HashMap::with_capacity(old.len()), Vec::new());
        let mut token = |line: &LineKey| {
            *tokens.entry(line.hash).or_insert_with(|| {
                indents.push(line.indent);
                Token(indents.len() as u32 - 1)
            })
        };
        let before: Vec<_> = old.iter().map(&mut token).collect();
        let after: Vec<_> = new.iter().map(&mut token).collect();
        let mut diff = Diff::default();
        diff.compute_with(Algorithm::Myers, &before, &after, indents.len() as u32);
        diff.postprocess_with(
            &before,
            &after,
            IndentHeuristic::new(|Token(at)| indents[at as usize]),
        );
        let lines = |all: &[LineKey], part: Range<u32>| {
            all[part.start as usize..part.end as usize].to_vec()
        };
        let replacement = |Hunk { before, after }| Replacement {
            at: before.start as usize,
            removed: lines(old, before),
            added: lines(new, after),
        };
        Self(diff.hunks().map(replacement).collect())
    }

    /// How many lines it adds, and how many it removes.
    pub fn counts(&self) -> (usize, usize) {
        let count = |side: fn(&Replacement) -> usize| self.0.iter().map(side).sum();
        (count(|part| part.added.len()), count(|part| part.removed.len()))
    }
}

/// The author of each line of a file that starts out empty.
pub struct Origins<Author> {
    pub authors: Vec<Author>,
    graves: Vec<Grave<Author>>,
    graves_by_hash: HashMap<u64, Vec<usize>>,
    burial_weights: Vec<usize>,
}

impl<Author> Default for Origins<Author> {
    fn default() -> Self {
        Self {
            authors: Vec::new(),
            graves: Vec::new(),
            graves_by_hash: HashMap::default(),
            burial_weights: Vec::new(),
        }
    }
}

impl<Author: Copy + PartialEq> Origins<Author> {
    /// The authors whose lines the next step replaces, or between whose lines it writes.
    pub fn disturbed_by(&self, step: &LineStep) -> impl Iterator<Item = Author> {
        step.0.iter().flat_map(|Replacement { at, removed, .. }| {
            let around = at.checked_sub(1).and_then(|above| self.authors.get(above..=*at));
            let split = around.filter(|pair| removed.is_empty() && pair[0] == pair[1]);
            // Blank lines and braces pass between authors by the luck of the diff.
            let lost = self.authors[*at..].iter().zip(removed).filter(|(_, key)| key.weight > 0);
            lost.map(|(author, _)| *author).chain(split.map(|pair| pair[0]))
        })
    }

    /// Moves on to the next version. `step` must start from the version last given.
    pub fn advance(&mut self, step: &LineStep, author: Author, novelty: Novelty) {
        // Lines are buried last, so that moving them counts as writing them, as in `git blame`.
        let mut found: Vec<_> =
            step.0.iter().map(|part| self.returning(&part.added, novelty)).collect();
        let keys = step.0.iter().flat_map(|part| &part.added);
        let is_new = |(key, found): (&LineKey, &Option<Author>)| key.weight > 0 && found.is_none();
        // A command that puts work back puts back nothing else.
        if novelty == Novelty::Unknown && keys.zip(found.iter().flatten()).any(is_new) {
            found.iter_mut().for_each(|authors| authors.fill(None));
        }
        for (part, authors) in step.0.iter().zip(found).rev() {
            let authors = authors.into_iter().map(|found| found.unwrap_or(author));
            let gone = self.authors.splice(part.at..part.at + part.removed.len(), authors);
            let gone: Vec<Author> = gone.collect();
            self.bury(&part.removed, gone);
        }
    }

    fn bury(&mut self, keys: &[LineKey], authors: Vec<Author>) {
        let burial = self.burial_weights.len();
        self.burial_weights.push(weight(keys));
        for (&key, author) in keys.iter().zip(authors) {
            self.graves_by_hash.entry(key.hash).or_default().push(self.graves.len());
            self.graves.push(Grave { key, author, burial });
        }
    }

    /// For each added line, its author if it has been here before.
    fn returning(&self, added: &[LineKey], novelty: Novelty) -> Vec<Option<Author>> {
        let mut authors = Vec::with_capacity(added.len());
        let added_weight = weight(added);
        while novelty != Novelty::Written && authors.len() < added.len() {
            let rest = &added[authors.len()..];
            let found = self.longest_buried(rest);
            let Some(first) = found.first() else {
                authors.push(None);
                continue;
            };
            let matched = weight(&rest[..found.len()]);
            let is_whole_burial = matched > 0 && matched == self.burial_weights[first.burial];
            let is_telling = matched >= TELLING_WEIGHT;
            let came_back = match novelty {
                Novelty::Returned => true,
                Novelty::FromGit if is_telling => true,
                _ => is_whole_burial && (is_telling || matched == added_weight),
            };
            authors.extend(found.iter().map(|grave| came_back.then_some(grave.author)));
        }
        authors.resize(added.len(), None);
        authors
    }

    /// The longest run of lines, removed together, with which `keys` starts. The latest wins a tie.
    fn longest_buried(&self, keys: &[LineKey]) -> &[Grave<Author>] {
        let starts = self.graves_by_hash.get(&keys[0].hash).map_or(&[][..], Vec::as_slice);
        let run = |&start: &usize| {
            let graves = &self.graves[start..];
            let pairs = graves.iter().zip(keys);
            let same =
                pairs.take_while(|(g, key)| g.key.hash == key.hash && g.burial == graves[0].burial);
            &graves[..same.count()]
        };
        let latest = &starts[starts.len().saturating_sub(GRAVES_TRIED)..];
        latest.iter().map(run).max_by_key(|run| run.len()).unwrap_or_default()
    }
}

fn weight(keys: &[LineKey]) -> usize {
    keys.iter().map(|key| key.weight).sum()
}

#[cfg(test)]
mod tests {
    use super::Novelty::*;
    use super::*;

    /// Each version's author is its place in the list.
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
            let mut text = || (0..random.usize(..9)).map(|_| pieces[random.usize(..8)]).collect();
            let texts: [String; 4] = std::array::from_fn(|_| text());
            let novelties = [Written, Unknown, FromGit, Returned];
            let versions: Vec<_> = texts.iter().map(String::as_str).zip(novelties).collect();
            assert_eq!(blame(&versions).len(), count_lines(texts[3].as_bytes()), "{texts:?}");
        }
    }
}
