//! Styles by meaning, read from `themes/` and fitted to the colours that the terminal has.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::model::UserDirs;

pub const AUTOMATIC: &str = "auto";

const SIXTEEN_COLOURS: &str = "ansi";

const BUILT_IN: [(&str, &str); 4] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    (SIXTEEN_COLOURS, include_str!("../../themes/ansi.toml")),
];

/// The keys of a theme file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Text,
    Strong,
    Dim,
    Struck,
    Accent,
    Key,
    Heading,
    Border,
    Focus,
    Tab,
    Selected,
    Match,
    Good,
    Warning,
    Bad,
    Id,
    Agent,
    Person,
    File,
    Hunk,
    Gutter,
    AddedLine,
    AddedWord,
    RemovedLine,
    RemovedWord,
    Keyword,
    String,
    Comment,
    Constant,
    Function,
    Type,
    Property,
}

const ROLES: usize = Role::Property as usize + 1;

/// How many colours the terminal has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    True,
}

/// What is known of the terminal's colours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Palette {
    pub depth: Depth,
    pub is_light: bool,
}

impl Palette {
    pub fn from_environment() -> Self {
        let variable = |name| env::var(name).unwrap_or_default();
        let term = variable("TERM");
        let depth = if !variable("NO_COLOR").is_empty() || term.starts_with("vt") {
            Depth::None
        } else if matches!(&*variable("COLORTERM"), "truecolor" | "24bit")
            || term.ends_with("direct")
            || cfg!(windows)
        {
            Depth::True
        } else if ["256", "kitty", "ghostty", "alacritty", "foot", "wezterm"]
            .iter()
            .any(|sign| term.contains(sign))
        {
            Depth::Indexed
        } else {
            Depth::Sixteen
        };
        let is_light = matches!(variable("COLORFGBG").rsplit(';').next(), Some("7" | "15"));
        Self { depth, is_light }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Theme([Style; ROLES]);

impl Index<Role> for Theme {
    type Output = Style;

    fn index(&self, role: Role) -> &Style {
        &self.0[role as usize]
    }
}

impl Theme {
    /// Returns the built-in theme of that name, or else the one that suits the terminal.
    pub fn built_in(name: &str, palette: Palette) -> Self {
        let find = |name| BUILT_IN.iter().find(|(known, _)| *known == name);
        let mut theme = Self::default();
        if let Some((_, text)) = find(resolve(name, palette)).or(find(resolve(AUTOMATIC, palette)))
        {
            // A test reads every built-in theme.
            theme.overlay(text, palette.depth).ok();
        }
        theme
    }

    /// Lays the user's `dir/NAME.toml`, which lists only what it changes, over the built-in theme.
    pub fn load(name: &str, palette: Palette, dir: &Path) -> Result<Self> {
        // The name may come from a cloned project's config.
        ensure!(
            !name.contains(['/', '\\', ':']),
            "the theme \"{name}\" must be a name, not a path"
        );
        let name = resolve(name, palette);
        let mut theme = Self::built_in(name, palette);
        let file = dir.join(format!("{name}.toml"));
        let is_built_in = BUILT_IN.iter().any(|(known, _)| *known == name);
        match fs::read_to_string(&file) {
            Err(error) if is_built_in && error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error.into()),
            Ok(text) => theme.overlay(&text, palette.depth),
        }
        .with_context(|| format!("cannot use the theme {}", file.display()))?;
        Ok(theme)
    }

    /// Returns the names of the built-in themes, then the user's own in `dir`.
    pub fn names(dir: &Path) -> Vec<String> {
        let mut names = vec![AUTOMATIC.to_owned()];
        names.extend(BUILT_IN.map(|(name, _)| name.to_owned()));
        let files = fs::read_dir(dir).into_iter().flatten().flatten();
        let mut own: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()))
            .filter(|name| !names.contains(name))
            .collect();
        own.sort();
        [names, own].concat()
    }

    fn overlay(&mut self, text: &str, depth: Depth) -> Result<()> {
        for (role, words) in toml::from_str::<BTreeMap<Role, String>>(text)? {
            self.0[role as usize] = parse_style(&words, depth)?;
        }
        Ok(())
    }
}

/// Returns the directory of the user's own themes.
pub fn themes_dir(user: &UserDirs) -> PathBuf {
    user.config.join("themes")
}

/// Returns the theme to use for a chosen name on this terminal.
fn resolve(name: &str, palette: Palette) -> &str {
    match name {
        _ if palette.depth <= Depth::Sixteen => SIXTEEN_COLOURS,
        AUTOMATIC if palette.is_light => "light",
        AUTOMATIC => "dark",
        chosen => chosen,
    }
}

/// Reads words such as `#ffffff on blue bold`.
fn parse_style(text: &str, depth: Depth) -> Result<Style> {
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        match word {
            "bold" => style.add_modifier |= Modifier::BOLD,
            "dim" => style.add_modifier |= Modifier::DIM,
            "italic" => style.add_modifier |= Modifier::ITALIC,
            "underline" => style.add_modifier |= Modifier::UNDERLINED,
            "reverse" => style.add_modifier |= Modifier::REVERSED,
            "strike" => style.add_modifier |= Modifier::CROSSED_OUT,
            "on" => match words.next() {
                Some(colour) => style.bg = parse_colour(colour, depth)?,
                None => bail!("`{text}` needs a colour after `on`"),
            },
            colour => style.fg = parse_colour(colour, depth)?,
        }
    }
    Ok(style)
}

/// Reads a colour for a terminal of this depth. `EXACT/FALLBACK` names one for lesser terminals too.
fn parse_colour(word: &str, depth: Depth) -> Result<Option<Color>> {
    let parse = |text: &str| match text {
        "default" => Ok(Color::Reset),
        _ => text.parse().map_err(|_| anyhow!("`{word}` is not a colour or an attribute")),
    };
    let (exact, fallback) = word.split_once('/').unwrap_or((word, word));
    let exact = parse(exact)?;
    let fallback = parse(fallback)?;
    Ok(match (depth, fallback) {
        (Depth::True, _) => Some(exact),
        (Depth::Indexed, Color::Rgb(r, g, b)) => Some(Color::Indexed(nearest_indexed([r, g, b]))),
        (Depth::None, _) | (Depth::Sixteen, Color::Rgb(..) | Color::Indexed(16..)) => None,
        _ => Some(fallback),
    })
}

/// Returns the closest of the 240 fixed colours: a 6x6x6 cube, then 24 greys.
fn nearest_indexed(wanted: [u8; 3]) -> u8 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let distance = |index: &u8| -> u32 {
        let colour = match index - 16 {
            cube @ ..216 => [cube / 36, cube / 6 % 6, cube % 6].map(level),
            grey => [8 + 10 * (grey - 216); 3],
        };
        colour.iter().zip(wanted).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    (16..=255).min_by_key(distance).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn palette(depth: Depth) -> Palette {
        Palette { depth, is_light: false }
    }

    #[test]
    fn every_built_in_theme_sets_every_role() {
        for (name, text) in BUILT_IN {
            Theme::default().overlay(text, Depth::True).unwrap();
            let roles: BTreeMap<Role, String> = toml::from_str(text).unwrap();
            assert_eq!(roles.len(), ROLES, "{name}");
        }
    }

    #[test]
    fn colours_fit_the_terminal() {
        let colour = |word, depth| parse_colour(word, depth).unwrap();
        assert_eq!(colour("#15301f/22", Depth::True), Some(Color::Rgb(0x15, 0x30, 0x1f)));
        assert_eq!(colour("#15301f/22", Depth::Indexed), Some(Color::Indexed(22)));
        assert_eq!(colour("#ff8700", Depth::Indexed), Some(Color::Indexed(208)));
        assert_eq!(colour("#ff8700", Depth::Sixteen), None);
        assert_eq!(colour("red", Depth::None), None);
    }

    #[test]
    fn the_selection_shows_without_colour() {
        let theme = Theme::built_in("dark", palette(Depth::None));
        assert!(theme.0.iter().all(|style| style.fg.is_none() && style.bg.is_none()));
        assert!(theme[Role::Selected].add_modifier.contains(Modifier::REVERSED));
    }

    #[test]
    fn a_users_file_overrides_only_what_it_lists_and_its_mistakes_are_named() {
        let dir = tempfile::tempdir().unwrap();
        let load = || Theme::load(AUTOMATIC, palette(Depth::True), dir.path());
        let plain = load().unwrap();
        fs::write(dir.path().join("dark.toml"), "\u{feff}id = 'red bold'\r\n").unwrap();
        let changed = load().unwrap();
        assert_eq!(changed[Role::Id], Style::new().red().bold());
        assert_eq!(changed[Role::Good], plain[Role::Good]);

        fs::write(dir.path().join("dark.toml"), "id = 'rde'").unwrap();
        let error = format!("{:#}", load().unwrap_err());
        assert!(error.contains("dark.toml") && error.contains("`rde`"), "{error}");
    }
}
