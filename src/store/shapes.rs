//! Holds every stored type to the shape that it has in this format's snapshot.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_reflection::{ContainerFormat, Format, Named, Tracer, TracerConfig, VariantFormat};

use super::format;
use super::key::{Cell, Key, Table};
use super::pack::{Coding, Header};
use super::tables::{self, Visitor};
use crate::model::{
    Cause, FileKind, Gap, Operation, ProjectPath, Reach, Risk, Seen, Slot, Source, Tree,
};

/// The shape of each table, cell and type, by a name such as `table states` or `type State`.
type Shapes = BTreeMap<String, String>;

struct Survey {
    tracer: Tracer,
    shapes: Shapes,
}

impl Survey {
    fn new() -> Self {
        Self { tracer: Tracer::new(TracerConfig::default()), shapes: Shapes::new() }
    }

    fn trace<V: DeserializeOwned>(&mut self) -> String {
        describe(&self.tracer.trace_simple_type::<V>().unwrap().0)
    }

    /// Returns the shapes with those of all the types that were met, each named after `heading`.
    fn finish(mut self, heading: &str) -> Shapes {
        let types = self.tracer.registry().expect("trace each new enum by itself, in `shapes`");
        for (name, shape) in types {
            let shape = match shape {
                ContainerFormat::UnitStruct => "()".into(),
                ContainerFormat::NewTypeStruct(inner) => tuple(&[*inner]),
                ContainerFormat::TupleStruct(parts) => tuple(&parts),
                ContainerFormat::Struct(named) => fields(&named),
                ContainerFormat::Enum(all) => {
                    all.values().map(variant).collect::<Vec<_>>().join(" | ")
                }
            };
            self.shapes.insert(format!("{heading} {name}"), shape);
        }
        self.shapes
    }
}

impl Visitor for Survey {
    fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>) {
        let value = if table.name == tables::CURSORS.name {
            // A tracer knows a generic type by its name alone, and cursors hold another `Reach`.
            let mut apart = Survey::new();
            apart.trace::<Reach<PathBuf>>();
            let value = apart.trace::<V>();
            self.shapes.extend(apart.finish("cursor type"));
            value
        } else {
            self.trace::<V>()
        };
        let without_modules = regex::Regex::new(r"\w+::").unwrap();
        let key = without_modules.replace_all(std::any::type_name::<K>(), "");
        let shape = format!("{key} => {value}");
        assert!(self.shapes.insert(format!("table {}", table.name), shape).is_none());
    }

    fn cell<V: Serialize + DeserializeOwned>(&mut self, cell: Cell<V>) {
        let shape = self.trace::<V>();
        assert!(self.shapes.insert(format!("cell {}", cell.name), shape).is_none());
    }
}

fn shapes() -> Shapes {
    let mut survey = Survey::new();
    // Only an enum that is traced by itself shows all its variants. Those inside others come first.
    survey.trace::<FileKind>();
    survey.trace::<Gap>();
    survey.trace::<Slot>();
    survey.trace::<Seen>();
    survey.trace::<Operation>();
    survey.trace::<Cause>();
    survey.trace::<Source>();
    survey.trace::<Risk>();
    survey.trace::<Coding>();
    survey.trace::<Reach<ProjectPath>>();
    tables::visit_all(&mut survey);
    for (name, shape) in
        [("header", survey.trace::<Header>()), ("manifest", survey.trace::<Tree>())]
    {
        survey.shapes.insert(format!("pack {name}"), shape);
    }
    survey.finish("type")
}

fn describe(format: &Format) -> String {
    match format {
        Format::TypeName(name) => name.clone(),
        Format::Option(inner) => format!("Option<{}>", describe(inner)),
        Format::Seq(inner) => format!("[{}]", describe(inner)),
        Format::Map { key, value } => format!("[{} => {}]", describe(key), describe(value)),
        Format::Tuple(parts) => tuple(parts),
        Format::TupleArray { content, size } => format!("[{}; {size}]", describe(content)),
        plain => format!("{plain:?}").to_lowercase(),
    }
}

fn tuple(parts: &[Format]) -> String {
    format!("({})", parts.iter().map(describe).collect::<Vec<_>>().join(", "))
}

fn fields(named: &[Named<Format>]) -> String {
    let fields = named.iter().map(|field| format!("{}: {}", field.name, describe(&field.value)));
    format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
}

fn variant(Named { name, value }: &Named<VariantFormat>) -> String {
    match value {
        VariantFormat::NewType(inner) => format!("{name}({})", describe(inner)),
        VariantFormat::Tuple(parts) => format!("{name}{}", tuple(parts)),
        VariantFormat::Struct(named) => format!("{name} {}", fields(named)),
        VariantFormat::Unit | VariantFormat::Variable(_) => name.clone(),
    }
}

/// No tool updates the snapshot: a line that must change means a new format, with a snapshot of its own.
#[test]
fn every_stored_type_has_the_shape_of_this_format() {
    let name = format!("snapshots/format-{}.txt", format::VERSION);
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
    let snapshot = fs::read_to_string(file).unwrap_or_default();
    let mut known: BTreeMap<_, _> =
        snapshot.lines().filter_map(|it| it.split_once(" = ")).collect();
    let mut complaints = Vec::new();
    for (item, shape) in shapes() {
        match known.remove(item.as_str()) {
            Some(was) if was == shape => {}
            Some(was) => complaints.push(format!(
                "{item} has changed, which takes a new format and a migration\n  was: {was}\n  is:  {shape}"
            )),
            None => complaints.push(format!("add this line to {name}:\n{item} = {shape}")),
        }
    }
    complaints.extend(known.keys().map(|item| format!("{item} is gone: take it out of {name}")));
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}
