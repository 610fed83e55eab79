//! How a change looks in the list.

use crate::app::history::ChangeInfo;
use crate::app::history::changed_files::ChangeSize;
use crate::app::history::page::PageRow;
use crate::model::{Risk, Time};
use crate::tui::describe;
use crate::tui::document::counts_label;
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;

/// The colours of the graph's lanes, from the left.
const LANE_ROLES: [Role; 5] = [Role::Accent, Role::Good, Role::Id, Role::Agent, Role::Person];

const WIDEST_AUTHOR: usize = 8;

const WIDEST_FILE_NAME: usize = 18;

/// Holds what all the rows in view share.
pub struct Columns {
    number_width: usize,
    author_width: usize,
    graph_width: usize,
    /// How many screen lines a row has: one or two.
    row_height: u16,
    now: Time,
}

/// Holds what the list knows of a row, apart from its change.
pub struct RowState<'a> {
    /// The change's size, once that has been read.
    pub size: Option<&'a ChangeSize>,
    pub is_marked: bool,
}

impl Columns {
    /// Returns columns that are wide enough for all of `rows`.
    pub fn fitting(rows: &[PageRow], row_height: u16, now: Time) -> Self {
        let authors = rows.iter().map(|row| describe::author(&row.info).width());
        let graphs = rows.iter().filter_map(|row| Some(row.node.as_ref()?.graph.chars().count()));
        Self {
            number_width: rows.last().map_or(1, |row| row.number.max(1).ilog10() as usize + 1),
            author_width: authors.max().unwrap_or(0).min(WIDEST_AUTHOR),
            graph_width: graphs.max().unwrap_or(0),
            row_height,
            now,
        }
    }

    /// Returns a row's screen lines.
    pub fn lines(&self, row: &PageRow, state: RowState, width: usize) -> Vec<Rich> {
        let change = &row.info;
        let lead = rich(Role::Warning, if state.is_marked { '✓' } else { ' ' })
            .then(self.lanes(row.node.as_ref().map_or("", |node| &node.graph)))
            .and(Role::Dim, format!("{:>1$} ", row.number, self.number_width))
            .and(Role::Dim, format!("{:>3} ", describe::age(change.time, self.now)))
            .then(describe::author(change).fit(self.author_width))
            .and(Role::Text, ' ');
        let indent = lead.width();
        let room = width.saturating_sub(indent + 1);
        let title = Rich::join([labels(row), title(row)], " ");
        let (reply, size) = self.reply_and_size(change, state.size);
        if self.row_height == 1 {
            let right = Rich::join([badges(change), size], " ");
            return vec![lead.then(Rich::join([title, reply], " · ").spread(right, room))];
        }
        let rails = self.lanes(row.node.as_ref().map_or("", |node| &node.rails));
        let second_lead = rich(Role::Text, ' ').then(rails).fit(indent);
        vec![
            lead.then(title.spread(badges(change), room)),
            second_lead.then(reply.spread(size, room)),
        ]
    }

    /// Returns a change's reply and its size. On a row of two lines, a change with no reply shows its
    /// first paths in that place.
    fn reply_and_size(&self, change: &ChangeInfo, size: Option<&ChangeSize>) -> (Rich, Rich) {
        let mut reply = rich(Role::Dim, one_line(change.reply.as_deref().unwrap_or_default()));
        let Some(size) = size else { return (reply, Rich::default()) };
        let mut files = describe::files_label(size, WIDEST_FILE_NAME);
        if reply.is_empty() && self.row_height > 1 {
            reply = Rich::join(size.first_paths.iter().map(|path| rich(Role::Dim, path)), ", ");
            if size.file_count == 1 {
                files = Rich::default();
            }
        }
        (reply, Rich::join([files, counts_label(size.lines)], " "))
    }

    /// Colours a line of the graph, in which a lane is two columns wide.
    fn lanes(&self, graph: &str) -> Rich {
        let mut line = Rich::default();
        for (column, sign) in graph.chars().enumerate() {
            line = line.and(LANE_ROLES[column / 2 % LANE_ROLES.len()], sign);
        }
        line.fit(self.graph_width)
    }
}

fn title(row: &PageRow) -> Rich {
    if row.is_fold() {
        rich(Role::Dim, format!("▸ {} hand edits", row.changes.len()))
    } else {
        describe::change_title(&row.info)
    }
}

/// Returns the branches that end at a row, whether a restore left it behind, and its milestones.
fn labels(row: &PageRow) -> Rich {
    let mut labels = Vec::new();
    if let Some(node) = &row.node {
        labels.extend(node.tip_of.iter().map(|branch| rich(Role::Heading, format!("[{branch}]"))));
        if node.is_abandoned {
            labels.push(rich(Role::Dim, "[left behind]"));
        }
    }
    labels.extend(row.milestones.iter().map(|label| describe::milestone(label)));
    Rich::join(labels, " ")
}

/// Returns a change's status, its risk if that is notable, and how the tests ended on it.
fn badges(change: &ChangeInfo) -> Rich {
    let mut badges = vec![describe::status_badge(change)];
    if change.risk() >= Risk::Medium {
        badges.push(describe::risk(change.risk()));
    }
    if let Some(test) = &change.test {
        badges.push(describe::test_badge(test));
    }
    Rich::join(badges, " ")
}
