//! How a change looks in the list.

use anyhow::Result;

use super::feed::Item;
use crate::engine::History;
use crate::model::{Cause, Change, ProjectPath, Time};
use crate::text::{self, counted};
use crate::tui::describe;
use crate::tui::document::line_counts;
use crate::tui::rich::{Rich, one_line, rich, tail};
use crate::tui::theme::Role;

/// Lines are not counted in changes to more files than this.
const MOST_COUNTED_FILES: usize = 100;

/// How big a change is. That takes a diff, so it is filled in after the row has been shown.
#[derive(Clone, Default)]
pub struct Size {
    files: usize,
    first_file: Option<ProjectPath>,
    lines: (usize, usize),
}

impl Size {
    pub fn of(history: &History, changes: &[Change]) -> Result<Self> {
        if let [Change { cause: Cause::Init { files }, .. }] = changes {
            return Ok(Self { files: *files as usize, ..Self::default() });
        }
        let files = history.files_of_all(changes)?;
        let mut lines = (0, 0);
        for run in
            files.iter().filter(|_| files.len() <= MOST_COUNTED_FILES).flat_map(|file| &file.runs)
        {
            let (old, new) = (history.bytes_of(run.before)?, history.bytes_of(run.after)?);
            if !text::is_binary(&old) && !text::is_binary(&new) {
                let (added, removed) = text::line_counts(&old, &new);
                lines = (lines.0 + added, lines.1 + removed);
            }
        }
        Ok(Self {
            files: files.len(),
            first_file: files.first().map(|file| file.path.clone()),
            lines,
        })
    }

    fn files(&self, width: usize) -> Rich {
        match &self.first_file {
            Some(path) if self.files == 1 => rich(Role::Dim, tail(&path.name().to_string(), width)),
            _ => rich(Role::Dim, counted(self.files, "file")),
        }
    }
}

/// What all the rows in view share.
pub struct Columns {
    pub number: usize,
    pub author: usize,
    pub height: u16,
    pub now: Time,
}

impl Columns {
    pub fn fitting(items: &[Item], height: u16, now: Time) -> Self {
        let number = items.last().map_or(1, |item| item.number.max(1).ilog10() as usize + 1);
        let author = items.iter().map(|item| describe::author(&item.row).width()).max();
        Self { number, author: author.unwrap_or(0).min(8), height, now }
    }

    pub fn lines(
        &self,
        item: &Item,
        size: Option<&Size>,
        is_marked: bool,
        width: usize,
    ) -> Vec<Rich> {
        let row = &item.row;
        let lead = rich(Role::Warning, if is_marked { '●' } else { ' ' })
            .and(Role::Dim, format!("{:>1$} ", item.number, self.number))
            .and(Role::Dim, format!("{:>3} ", describe::age(row.change.time, self.now)))
            .then(describe::author(row).fit(self.author))
            .and(Role::Text, ' ');
        let title = match item.folded.len() {
            0 => describe::title(row),
            edits => rich(Role::Dim, format!("▸ {edits} hand edits")),
        };
        let (indent, room) = (lead.width(), width.saturating_sub(lead.width() + 1));
        let badges = describe::standing(row);
        let reply = rich(Role::Dim, one_line(row.reply().unwrap_or_default()));
        let (files, lines) =
            size.map(|it| (it.files(18), line_counts(it.lines))).unwrap_or_default();
        if self.height == 1 {
            let left = Rich::join([title, reply], " · ");
            return vec![lead.then(left.spread(Rich::join([badges, files, lines], " "), room))];
        }
        let size = Rich::join([files, lines], " ");
        let below = reply.spread(size, room);
        vec![lead.then(title.spread(badges, room)), Rich::default().fit(indent).then(below)]
    }
}
