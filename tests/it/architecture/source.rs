//! Parses the crate's source, and works out which file each name in it refers to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// A module's or an item's path, by its segments.
pub type Segments = Vec<String>;

/// One name that a `use` declaration brings in.
pub struct Import {
    pub path: Segments,
    /// The name that it gets here, or `*`.
    pub name: String,
    pub is_reexport: bool,
}

/// What one file declares and names, its tests aside.
#[derive(Default)]
pub struct Module {
    /// The file's path below `src/`.
    pub file: String,
    pub items: BTreeSet<String>,
    pub imports: Vec<Import>,
    /// Every path in its code, in macros too.
    pub paths: BTreeSet<Segments>,
    /// The type of each `impl` block, with the name of its trait if it has one.
    pub impls: Vec<(Segments, Option<String>)>,
    pub strings: Vec<String>,
}

/// What a path leads to: an item of a module, or the module itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub module: Segments,
    pub item: Option<String>,
}

/// Every module of the crate, by its path.
#[derive(Default)]
pub struct Source(pub BTreeMap<Segments, Module>);

impl Source {
    /// Parses the crate's own source.
    pub fn of_crate() -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        Self::parse(&|file| fs::read_to_string(src.join(file)).ok())
    }

    /// Parses `lib.rs` and the modules below it. `read` is given a path below `src/`.
    pub fn parse(read: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut source = Self::default();
        let mut waiting = vec![(Segments::new(), "lib".to_owned())];
        while let Some((path, stem)) = waiting.pop() {
            let (file, text) = [format!("{stem}.rs"), format!("{stem}/mod.rs")]
                .into_iter()
                .find_map(|file| read(&file).map(|text| (file, text)))
                .unwrap_or_else(|| panic!("there is no file for the module {stem}"));
            let mut module = Module { file, ..Module::default() };
            for item in syn::parse_file(&text).unwrap().items {
                match item {
                    Item::Mod(child) if child.attrs.iter().any(is_test_only) => {}
                    Item::Mod(child) if child.content.is_none() => {
                        let stem = [&path[..], &[file_stem(&child)]].concat().join("/");
                        waiting.push(([&path[..], &[child.ident.to_string()]].concat(), stem));
                    }
                    item => module.add(&item),
                }
            }
            source.0.insert(path, module);
        }
        source
    }

    /// Returns what each path and import of a module leads to. Re-exports are not among them.
    pub fn targets_of(&self, path: &Segments) -> Vec<Target> {
        let module = &self.0[path];
        let imports = module.imports.iter().filter(|import| !import.is_reexport);
        let paths = imports.map(|import| &import.path).chain(&module.paths);
        paths.filter_map(|named| self.resolve(path, named)).collect()
    }

    /// Follows a path, through any re-exports, from a module. A path that leaves the crate gives `None`.
    pub fn resolve(&self, from: &Segments, path: &[String]) -> Option<Target> {
        self.resolve_avoiding(from, path, &mut Vec::new())
    }

    /// `pending` holds the look-ups under way, which a glob or a name like its module would repeat.
    fn resolve_avoiding(
        &self,
        from: &Segments,
        path: &[String],
        pending: &mut Vec<(Segments, String)>,
    ) -> Option<Target> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" | "*" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => {
                    let target = self.look_up(&module, segment, &path[index + 1..], pending)?;
                    if target.item.is_some() {
                        return Some(target);
                    }
                    module = target.module;
                }
            }
        }
        Some(Target { module, item: None })
    }

    /// Finds what a name means in a module. With more of the path in `rest`, it cannot be a function.
    fn look_up(
        &self,
        path: &Segments,
        name: &str,
        rest: &[String],
        pending: &mut Vec<(Segments, String)>,
    ) -> Option<Target> {
        let module = self.0.get(path)?;
        let is_type = name.starts_with(char::is_uppercase);
        if module.items.contains(name) && (is_type || rest.is_empty()) {
            return Some(Target { module: path.clone(), item: Some(name.to_owned()) });
        }
        let key = (path.clone(), name.to_owned());
        if pending.contains(&key) {
            return None;
        }
        pending.push(key);
        let named = module.imports.iter().filter(|import| import.name == name);
        let globs = module.imports.iter().filter(|import| import.name == "*" && import.is_reexport);
        let target = named.chain(globs).find_map(|import| {
            let mut imported = import.path.clone();
            if import.name == "*" {
                imported.push(name.to_owned());
            }
            self.resolve_avoiding(path, &imported, pending)
        });
        pending.pop();
        target
    }
}

/// Returns the stem of a module's file. Of several that `#[cfg_attr(.., path = ..)]` offers, it is the first.
fn file_stem(module: &syn::ItemMod) -> String {
    let lists = module.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    for list in lists {
        if let Some((_, file)) = list.tokens.to_string().split_once("path = \"") {
            return file.trim_end_matches(".rs\"").to_owned();
        }
    }
    module.ident.to_string()
}

fn is_test_only(attribute: &syn::Attribute) -> bool {
    let Ok(list) = attribute.meta.require_list() else { return false };
    list.path.is_ident("cfg") && list.tokens.to_string().contains("test")
}

fn segments_of(path: &syn::Path) -> Segments {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

impl Module {
    fn add(&mut self, item: &Item) {
        let name = match item {
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.items.extend(name.map(ToString::to_string));
        if let Item::Macro(item) = item {
            self.add_declared_in_macro(item.mac.tokens.clone());
        }
        self.visit_item(item);
    }

    /// Takes each `NAME:` in a macro, such as the list of tables, for a constant that it declares.
    fn add_declared_in_macro(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            match (token, tokens.get(index + 1)) {
                (TokenTree::Group(group), _) => self.add_declared_in_macro(group.stream()),
                (TokenTree::Ident(name), Some(TokenTree::Punct(next))) if next.as_char() == ':' => {
                    let name = name.to_string();
                    if name == name.to_uppercase() {
                        self.items.insert(name);
                    }
                }
                _ => {}
            }
        }
    }

    fn add_import(&mut self, tree: &UseTree, mut path: Segments, visibility: &syn::Visibility) {
        let name = match tree {
            UseTree::Path(tree) => {
                path.push(tree.ident.to_string());
                return self.add_import(&tree.tree, path, visibility);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_import(tree, path.clone(), visibility);
                }
                return;
            }
            UseTree::Glob(_) => "*".to_owned(),
            UseTree::Name(tree) if tree.ident == "self" => path.last().unwrap().clone(),
            UseTree::Name(tree) => {
                path.push(tree.ident.to_string());
                tree.ident.to_string()
            }
            UseTree::Rename(tree) => {
                path.push(tree.ident.to_string());
                tree.rename.to_string()
            }
        };
        let is_reexport = !matches!(visibility, syn::Visibility::Inherited);
        self.imports.push(Import { path, name, is_reexport });
    }

    /// Collects the paths and strings in a macro's arguments, which the parser leaves as tokens.
    fn add_macro_tokens(&mut self, tokens: TokenStream) {
        let mut path = Segments::new();
        let mut colons = 0;
        for token in tokens {
            if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':') {
                colons += 1;
                continue;
            }
            if colons != 2 && !path.is_empty() {
                self.add_path(std::mem::take(&mut path));
            }
            colons = 0;
            match token {
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => self.add_macro_tokens(group.stream()),
                TokenTree::Literal(literal) => self.visit_lit(&syn::Lit::new(literal)),
                TokenTree::Punct(_) => {}
            }
        }
        self.add_path(path);
    }

    /// Keeps a path of several segments. A single name is local, or is among the imports.
    fn add_path(&mut self, path: Segments) {
        if path.len() > 1 {
            self.paths.insert(path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_import(&item.tree, Segments::new(), &item.vis);
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let syn::Type::Path(target) = &*item.self_ty {
            let of_trait = item.trait_.as_ref().and_then(|(_, path, _)| segments_of(path).pop());
            self.impls.push((segments_of(&target.path), of_trait));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(segments_of(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add_macro_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_lit_str(&mut self, text: &syn::LitStr) {
        self.strings.push(text.value());
    }

    /// Skips `pub(in path)`, which grants access and uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    /// Skips doc comments, but not the messages in `#[error(...)]`.
    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        if let Ok(list) = attribute.meta.require_list() {
            self.add_macro_tokens(list.tokens.clone());
        }
    }
}
