//! Draws a terminal's screen as SVG.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const CELL: (f32, f32) = (8.4, 18.0);
const MARGIN: f32 = 12.0;
const SIXTEEN: [&str; 16] = [
    "#000000", "#cd3131", "#0dbc79", "#c9a400", "#2472c8", "#bc3fbc", "#11a8cd", "#e5e5e5",
    "#666666", "#f14c4c", "#23d18b", "#f5f543", "#3b8eea", "#d670d6", "#29b8db", "#ffffff",
];

/// A terminal's own text and background colours.
pub type Scheme = (&'static str, &'static str);
pub const DARK: Scheme = ("#d8dee9", "#161a22");

pub fn svg(screen: &Screen, scheme: Scheme) -> String {
    let rows = screen.size().0.get();
    let columns = screen.size().1.get();
    let width = f32::from(columns) * CELL.0;
    let height = f32::from(rows) * CELL.1;
    let mut fills = String::new();
    let mut marks = String::new();
    for row in 0..rows {
        let cells: Vec<_> =
            (0..columns).filter_map(|at| Some((at, screen.cell(row, at)?))).collect();
        let y = f32::from(row) * CELL.1;
        let same_fill = |a: &(u16, &Cell), b: &(u16, &Cell)| {
            colours(a.1, scheme).1 == colours(b.1, scheme).1 || b.1.is_wide_continuation()
        };
        for run in cells.chunk_by(same_fill) {
            let x = f32::from(run[0].0) * CELL.0;
            let fill = colours(run[0].1, scheme).1;
            if fill != scheme.1 {
                let width = run.len() as f32 * CELL.0;
                let height = CELL.1;
                let place = format!(r#"x="{x:.1}" y="{y}" width="{width:.1}" height="{height}""#);
                writeln!(fills, r#"<rect {place} fill="{fill}"/>"#).unwrap();
            }
        }
        let same_run = |a: &(u16, &Cell), b: &(u16, &Cell)| {
            let first = a.1.contents();
            let second = b.1.contents();
            let is_word = |text: &str| text.len() == 1 && text != " ";
            let is_rule = first == second && matches!(first, "─" | "━");
            (is_rule || is_word(first) && is_word(second)) && pen(a.1, scheme) == pen(b.1, scheme)
        };
        for run in cells.chunk_by(same_run) {
            marks += &mark(run, y, scheme);
        }
    }
    let width = width + 2.0 * MARGIN;
    let height = height + 2.0 * MARGIN;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0} {height}" font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14">
<rect width="100%" height="100%" rx="8" fill="{}"/>
<g transform="translate({MARGIN} {MARGIN})"><g shape-rendering="crispEdges">
{fills}</g>
{marks}</g></svg>
"#,
        scheme.1
    )
}

fn mark(run: &[(u16, &Cell)], y: f32, scheme: Scheme) -> String {
    let x = f32::from(run[0].0) * CELL.0;
    let cell = run[0].1;
    // Fonts leave gaps between the parts of a border, so those are drawn as lines.
    if let Some((path, weight)) = border(cell.contents(), run.len() as f32 * CELL.0) {
        let colour = colours(cell, scheme).0;
        let stroke = format!(r#"fill="none" stroke="{colour}" stroke-width="{weight}""#);
        return format!(r#"<path d="M{x:.1} {y}{path}" {stroke}/>"#);
    }
    let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
    if text.trim().is_empty() {
        return String::new();
    }
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x:.1}\" y=\"{}\" {}>{text}</text>\n", y + 13.5, pen(cell, scheme))
}

fn border(symbol: &str, length: f32) -> Option<(String, f32)> {
    let path = match symbol {
        "─" | "━" => &format!("m0 9h{length:.1}"),
        "│" | "┃" | "▐" => "m4.2 0v18",
        "▎" => "m2 0v18",
        "┏" => "m4.2 18v-9h4.2",
        "┓" => "m0 9h4.2v9",
        "┗" => "m4.2 0v9h4.2",
        "┛" => "m0 9h4.2v-9",
        "╭" => "m4.2 18v-5q0-4 4.2-4",
        "╮" => "m0 9q4.2 0 4.2 4v5",
        "╰" => "m4.2 0v5q0 4 4.2 4",
        "╯" => "m0 9q4.2 0 4.2-4v-5",
        _ => return None,
    };
    let weight = match symbol {
        "▐" => 4.0,
        "━" | "┃" | "┏" | "┓" | "┗" | "┛" | "▎" => 2.0,
        _ => 1.0,
    };
    Some((path.to_owned(), weight))
}

fn pen(cell: &Cell, scheme: Scheme) -> String {
    let effects = [
        (cell.bold(), r#" font-weight="bold""#),
        (cell.dim(), r#" opacity=".6""#),
        (cell.italic(), r#" font-style="italic""#),
        (cell.underline(), r#" text-decoration="underline""#),
    ];
    let effects: String = effects.iter().filter(|(is_set, _)| *is_set).map(|it| it.1).collect();
    format!(r#"fill="{}"{effects}"#, colours(cell, scheme).0)
}

fn colours(cell: &Cell, scheme: Scheme) -> (String, String) {
    let text = hex(cell.fgcolor(), scheme.0);
    let fill = hex(cell.bgcolor(), scheme.1);
    if cell.inverse() { (fill, text) } else { (text, fill) }
}

fn hex(colour: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [r, g, b] = match colour {
        Color::Default => return default.to_owned(),
        Color::Idx(index @ ..16) => return SIXTEEN[usize::from(index)].to_owned(),
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(cube) => [36, 6, 1].map(|place| level((cube - 16) / place % 6)),
        Color::Rgb(r, g, b) => [r, g, b],
    };
    format!("#{r:02x}{g:02x}{b:02x}")
}
