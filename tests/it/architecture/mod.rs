//! Holds the source to the rules of `docs/architecture.md`.

mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use self::source::{Segments, Source};

static SOURCE: LazyLock<Source> = LazyLock::new(Source::of_crate);

const MANUAL: &str = include_str!("../../../docs/architecture.md");

/// The layers that each layer may use, by their directories below `src/`.
type Layers = BTreeMap<String, Vec<String>>;

/// Returns the rows of the table whose header starts with `first_heading`, each as its cells.
fn table_rows<'m>(manual: &'m str, first_heading: &str) -> Vec<Vec<&'m str>> {
    let header = format!("| {first_heading} |");
    let lines = manual.lines().skip_while(|line| !line.starts_with(&header)).skip(2);
    let rows = lines.take_while(|line| line.starts_with('|'));
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

/// Returns the names between backticks in a cell.
fn names_in(cell: &str) -> Vec<String> {
    cell.split('`').skip(1).step_by(2).map(|name| name.trim_end_matches('/').to_owned()).collect()
}

/// Reads the table of modules. In its last column, "down to `x`" means the rows from the top to that one.
fn layers_in(manual: &str) -> Layers {
    let mut above: Vec<String> = Vec::new();
    let mut layers = Layers::new();
    for row in table_rows(manual, "`src/`") {
        let may_use = row[row.len() - 1];
        let mut allowed = names_in(may_use);
        if may_use.starts_with("those above") {
            allowed.clone_from(&above);
        } else if may_use.starts_with("down to") {
            let last = above.iter().position(|layer| *layer == allowed[0]).unwrap();
            allowed.extend_from_slice(&above[..last]);
        }
        for layer in names_in(row[0]) {
            layers.insert(layer.clone(), allowed.clone());
            above.push(layer);
        }
    }
    layers
}

fn layer_of<'l>(layers: &'l Layers, path: &[String]) -> Option<&'l String> {
    let path = format!("{}/", path.join("/"));
    layers.keys().find(|layer| path.starts_with(&format!("{layer}/")))
}

/// Returns the absolute form of a path that starts with `crate` or `super`.
fn absolute(from: &Segments, path: &[String]) -> Option<Segments> {
    if path[0] == "crate" {
        return Some(path[1..].to_vec());
    }
    let levels = path.iter().take_while(|segment| *segment == "super").count();
    (levels > 0).then(|| [&from[..from.len() - levels], &path[levels..]].concat())
}

/// Returns each path that names a layer which its file may not use. A path counts as it is written, so a
/// front end may use what `app` re-exports.
fn layering_faults(source: &Source, layers: &Layers) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, module) in &source.0 {
        let imports = module.imports.iter().map(|import| &import.path);
        let named: Vec<_> =
            imports.chain(&module.paths).filter_map(|named| absolute(path, named)).collect();
        let Some(own) = layer_of(layers, path) else {
            if !named.is_empty() || !module.items.is_empty() {
                faults.push(format!("{} is in no layer", module.file));
            }
            continue;
        };
        for named in named {
            let is_allowed = layer_of(layers, &named)
                .is_some_and(|layer| layer == own || layers[own].contains(layer));
            if !is_allowed {
                faults.push(format!("{} uses {}", module.file, named.join("::")));
            }
        }
    }
    faults
}

/// Returns each group of files that import one another in a circle.
fn import_cycles(source: &Source) -> BTreeSet<Vec<&str>> {
    let mut imports: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (path, module) in &source.0 {
        let items = source.targets_of(path).into_iter().filter(|target| target.item.is_some());
        let files = items.map(|target| source.0[&target.module].file.as_str());
        imports.insert(&module.file, files.filter(|file| *file != module.file).collect());
    }
    let mut reachable = BTreeMap::new();
    for (file, direct) in &imports {
        let mut seen = BTreeSet::new();
        let mut waiting = Vec::from_iter(direct);
        while let Some(next) = waiting.pop() {
            if seen.insert(*next) {
                waiting.extend(&imports[next]);
            }
        }
        reachable.insert(*file, seen);
    }
    let mut cycles = BTreeSet::new();
    for (file, reached) in &reachable {
        if reached.contains(file) {
            let members = reached.iter().filter(|other| reachable[*other].contains(file));
            cycles.insert(members.copied().collect());
        }
    }
    cycles
}

/// Returns each `impl` block of methods that stands away from its type, and each `Deref`.
fn impl_faults(source: &Source) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, module) in &source.0 {
        for (target, of_trait) in &module.impls {
            let is_elsewhere =
                source.resolve(path, target).is_some_and(|home| home.module != *path);
            match of_trait.as_deref() {
                None if is_elsewhere => {
                    faults.push(format!("{} has methods of {}", module.file, target.join("::")));
                }
                Some("Deref") => faults.push(format!("{} has a Deref", module.file)),
                _ => {}
            }
        }
    }
    faults
}

/// Returns the files outside `store/` that name each table.
fn users_of_tables(source: &Source) -> BTreeMap<String, BTreeSet<&str>> {
    let mut users: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (path, module) in source.0.iter().filter(|(_, module)| !module.file.starts_with("store/")) {
        for target in source.targets_of(path) {
            if let Some(table) = target.item
                && target.module == ["store", "tables"]
            {
                users.entry(table).or_default().insert(module.file.as_str());
            }
        }
    }
    users
}

/// Returns whether a file is one of the hand-written lexers, which are one job in several files.
fn is_lexer(file: &str) -> bool {
    ["text/syntax/", "text/shape/", "text/names/"].iter().any(|dir| file.starts_with(dir))
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "see docs/architecture.md:\n{}", faults.join("\n"));
}

#[test]
fn each_module_uses_only_the_layers_that_the_table_allows() {
    let layers = layers_in(MANUAL);
    assert_eq!(layers["tui"], ["app", "model"]);
    assert_none(&layering_faults(&SOURCE, &layers));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut cycles = import_cycles(&SOURCE);
    cycles.retain(|files| !files.iter().all(|file| is_lexer(file)));
    assert_none(&cycles.iter().map(|files| files.join(", ")).collect::<Vec<_>>());
}

#[test]
fn methods_live_with_their_type_and_none_is_inherited() {
    let mut faults = impl_faults(&SOURCE);
    faults.retain(|fault| !is_lexer(fault));
    assert_none(&faults);
}

#[test]
fn a_table_is_named_only_by_its_owners() {
    let mut owners = BTreeMap::new();
    for row in table_rows(MANUAL, "Tables") {
        for table in names_in(row[0]) {
            owners.insert(table, names_in(row[1]));
        }
    }
    let users = users_of_tables(&SOURCE);
    assert!(users["STATES"].contains("engine/query/states.rs"));
    let mut faults = Vec::new();
    for (table, files) in users {
        let owners = owners.remove(&table).unwrap_or_default();
        for file in files {
            if !owners.iter().any(|owner| file.starts_with(&format!("engine/{owner}"))) {
                faults.push(format!("{file} names {table}"));
            }
        }
    }
    faults.extend(owners.into_keys().map(|table| format!("the engine does not use {table}")));
    assert_none(&faults);
}

#[test]
fn app_hands_the_front_ends_no_handle_on_the_store() {
    let handles = ["Engine", "Explainer", "Location", "Snapshot", "Store", "Transaction", "Writer"];
    let mut faults = Vec::new();
    for (path, module) in SOURCE.0.iter().filter(|(_, module)| module.file.starts_with("app/")) {
        for import in module.imports.iter().filter(|import| import.is_reexport) {
            let Some(target) = SOURCE.resolve(path, &import.path) else { continue };
            let is_from_below = !["app", "model"].contains(&target.module[0].as_str());
            if is_from_below && target.item.is_none_or(|item| handles.contains(&item.as_str())) {
                faults.push(format!("{} re-exports {}", module.file, import.path.join("::")));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_engine_is_told_the_time_and_hints_are_data() {
    let mut faults = Vec::new();
    for module in SOURCE.0.values() {
        let reads_clock =
            module.paths.iter().any(|path| path.ends_with(&["Time".into(), "now".into()]));
        // A directory that is named for the time must have a new name, whatever the clock is set to.
        let may_read_clock =
            !module.file.starts_with("engine/") || module.file == "engine/project/reset.rs";
        if reads_clock && !may_read_clock {
            faults.push(format!("{} reads the system's clock", module.file));
        }
        let has_hint = module.strings.iter().any(|text| text.contains("\nhint:"));
        if has_hint && module.file != "model/error.rs" {
            faults.push(format!("{} has a hint inside a message", module.file));
        }
    }
    assert_none(&faults);
}

#[test]
fn the_checks_find_each_fault_in_a_small_crate() {
    let files = BTreeMap::from([
        ("lib.rs", "mod low; mod high; mod stray;"),
        ("low/mod.rs", "mod a; mod b; pub use a::*; pub use b::B;"),
        ("low/a.rs", "pub struct A; fn f() { println!(\"{}\", super::b::g()); }"),
        ("low/b.rs", "use crate::low::A; pub struct B; impl A {} pub fn g() { crate::high::h() }"),
        ("high.rs", "use crate::low::B; pub fn h() {} impl Deref for C {} struct C;"),
        ("stray.rs", "fn f() {} #[cfg(test)] mod tests { use crate::high::h; }"),
    ]);
    let source = Source::parse(&|file| files.get(file).map(ToString::to_string));
    let layers =
        layers_in("| `src/` | May use |\n|-|-|\n| `low/` | nothing |\n| `high` | those above |");
    assert_eq!(
        layering_faults(&source, &layers),
        ["low/b.rs uses high::h", "stray.rs is in no layer"]
    );
    assert_eq!(import_cycles(&source), [vec!["high.rs", "low/a.rs", "low/b.rs"]].into());
    assert_eq!(impl_faults(&source), ["high.rs has a Deref", "low/b.rs has methods of A"]);
}
