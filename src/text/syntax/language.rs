use crate::model::ProjectPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Json,
    Rust,
    Go,
    /// Braces, `//` comments and nothing else that we rely on.
    CLike,
    Css,
    Yaml,
    Markdown,
    /// Every byte of a line may be data.
    Table,
    /// Unknown, so lines and their nesting are taken to matter.
    Plain,
}

impl Language {
    pub fn of(path: &ProjectPath) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().as_str() {
            "py" | "pyi" | "pyw" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" | "astro" => Self::TypeScript,
            "json" | "jsonc" | "json5" => Self::Json,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" | "java" | "cs" | "kt" | "kts"
            | "swift" | "dart" | "proto" | "zig" => Self::CLike,
            "css" | "scss" | "less" => Self::Css,
            "yml" | "yaml" => Self::Yaml,
            "md" | "markdown" | "mdx" => Self::Markdown,
            "csv" | "tsv" | "jsonl" | "patch" | "diff" | "snap" => Self::Table,
            _ => Self::Plain,
        }
    }

    /// Texts that are too large to be source code are compared by whole lines only.
    pub fn for_texts(path: &ProjectPath, texts: &[&[u8]]) -> Self {
        const LARGEST_SOURCE: usize = 4 << 20;
        if texts.iter().all(|text| text.len() <= LARGEST_SOURCE) {
            Self::of(path)
        } else {
            Self::Table
        }
    }

    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript)
    }

    /// Whether its brackets, strings and comments are known.
    pub fn is_code(self) -> bool {
        !matches!(self, Self::Yaml | Self::Markdown | Self::Table | Self::Plain)
    }

    pub fn nests_by_indentation(self) -> bool {
        matches!(self, Self::Python | Self::Yaml | Self::Plain)
    }

    /// Whether `'a'` and `"a"` are the same string.
    pub fn has_two_quotes(self) -> bool {
        self.is_script() || matches!(self, Self::Python | Self::Css | Self::Yaml)
    }
}
