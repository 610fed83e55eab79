//! How a change looks in the list.

use super::feed::Item;
use crate::engine::query::TimelineRow;
use crate::model::{Risk, Time};
use crate::tui::describe::{self, Size};
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;

const LANES: [Role; 5] = [Role::Accent, Role::Good, Role::Id, Role::Agent, Role::Person];

/// What all the rows in view share.
pub struct Columns {
    number: usize,
    author: usize,
    graph: usize,
    height: u16,
    now: Time,
}

impl Columns {
    pub fn fitting(items: &[Item], height: u16, now: Time) -> Self {
        let number = items.last().map_or(1, |item| item.number.max(1).ilog10() as usize + 1);
        let author =
            items.iter().map(|item| describe::author(&item.row.clone().into()).width()).max();
        let graph =
            items.iter().filter_map(|item| Some(item.lanes.as_ref()?.graph.chars().count())).max();
        Self { number, author: author.unwrap_or(0).min(8), graph: graph.unwrap_or(0), height, now }
    }

    pub fn lines(
        &self,
        item: &Item,
        size: Option<&Size>,
        is_marked: bool,
        width: usize,
    ) -> Vec<Rich> {
        let row = &item.row;
        let graph = |part: fn(&TimelineRow) -> &str| {
            coloured(item.lanes.as_ref().map_or("", part)).fit(self.graph)
        };
        let lead = rich(Role::Warning, if is_marked { '✓' } else { ' ' })
            .then(graph(|lanes| &lanes.graph))
            .and(Role::Dim, format!("{:>1$} ", item.number, self.number))
            .and(Role::Dim, format!("{:>3} ", describe::age(row.change.time, self.now)))
            .then(describe::author(&row.clone().into()).fit(self.author))
            .and(Role::Text, ' ');
        let (indent, room) = (lead.width(), width.saturating_sub(lead.width() + 1));
        let title = match item.folded.len() {
            0 => describe::title(row),
            edits => rich(Role::Dim, format!("▸ {edits} hand edits")),
        };
        let title = Rich::join([names(item), title], " ");
        let reply = rich(Role::Dim, one_line(row.reply().unwrap_or_default()));
        let (reply, files) = match size {
            Some(size) if reply.is_empty() && self.height > 1 => (size.paths(), size.count()),
            _ => (reply, size.map(|size| size.files(18)).unwrap_or_default()),
        };
        let size = Rich::join([files, size.map(Size::lines).unwrap_or_default()], " ");
        if self.height == 1 {
            let right = Rich::join([badges(item), size], " ");
            return vec![lead.then(Rich::join([title, reply], " · ").spread(right, room))];
        }
        let below = rich(Role::Text, ' ').then(graph(|lanes| &lanes.rails)).fit(indent);
        vec![lead.then(title.spread(badges(item), room)), below.then(reply.spread(size, room))]
    }
}

/// A lane is two columns wide.
fn coloured(graph: &str) -> Rich {
    let signs = graph.chars().enumerate();
    signs.fold(Rich::default(), |line, (column, sign)| {
        line.and(LANES[column / 2 % LANES.len()], sign)
    })
}

/// The lines of work that end at it, and its milestones.
fn names(item: &Item) -> Rich {
    let tips = item
        .lanes
        .iter()
        .flat_map(|lanes| &lanes.tip_of)
        .map(|line| rich(Role::Heading, format!("[{line}]")));
    let abandoned = item
        .lanes
        .iter()
        .filter(|lanes| lanes.is_abandoned)
        .map(|_| rich(Role::Dim, "[left behind]"));
    let milestones = item.milestones.iter().map(|label| describe::milestone(label));
    Rich::join(tips.chain(abandoned).chain(milestones), " ")
}

fn badges(item: &Item) -> Rich {
    let risk = Some(Risk::of(item.row.summary.as_ref()))
        .filter(|risk| *risk >= Risk::Medium)
        .map(describe::risk);
    let badges = [
        Some(describe::status_badge(&item.row.clone().into())),
        risk,
        item.row.test.as_ref().map(describe::test),
    ];
    Rich::join(badges.into_iter().flatten(), " ")
}
