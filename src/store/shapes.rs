//! Holds every stored type to the shape that it has in this format's snapshot.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_reflection::{ContainerFormat, Format, Named, Tracer, TracerConfig, VariantFormat};

use super::format;
use super::key::Key;
use super::pack::{Coding, Header};
use super::table::{Cell, Table};
use super::tables::{self, Visitor};
use crate::model::{
    Cause, EventSource, FileKind, Operation, ProjectPath, Risk, ScanEntry, SkipReason, Slot, Tree,
    WriteScope,
};

/// The shape of each table, cell and type, by a name such as `table states` or `type State`.
type Shapes = BTreeMap<String, String>;

/// Collects shapes, by tracing how each type is deserialised.
struct ShapeCollector {
    tracer: Tracer,
    shapes: Shapes,
}

impl ShapeCollector {
    fn new() -> Self {
        Self { tracer: Tracer::new(TracerConfig::default()), shapes: Shapes::new() }
    }

    /// Returns the shape of `V`, and remembers those of the types in it.
    fn trace<V: DeserializeOwned>(&mut self) -> String {
        let (format, _samples) = self.tracer.trace_simple_type::<V>().unwrap();
        describe(&format)
    }

    /// Returns the shapes with those of all the types that were met, each named after `heading`.
    fn finish(mut self, heading: &str) -> Shapes {
        let types = self.tracer.registry().expect("trace each new enum by itself, in `shapes`");
        for (name, shape) in types {
            let shape = match shape {
                ContainerFormat::UnitStruct => "()".into(),
                ContainerFormat::NewTypeStruct(inner) => describe_tuple(&[*inner]),
                ContainerFormat::TupleStruct(parts) => describe_tuple(&parts),
                ContainerFormat::Struct(named) => describe_fields(&named),
                ContainerFormat::Enum(variants) => {
                    variants.values().map(describe_variant).collect::<Vec<_>>().join(" | ")
                }
            };
            self.shapes.insert(format!("{heading} {name}"), shape);
        }
        self.shapes
    }
}

impl Visitor for ShapeCollector {
    fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>) {
        let value = if table.name == tables::CURSORS.name {
            // A tracer knows a generic type by its name alone, and cursors hold another `WriteScope`.
            let mut separate = ShapeCollector::new();
            separate.trace::<WriteScope<PathBuf>>();
            let value = separate.trace::<V>();
            self.shapes.extend(separate.finish("cursor type"));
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

/// Returns the shape of everything that is stored.
fn shapes() -> Shapes {
    let mut collector = ShapeCollector::new();
    // Only an enum that is traced by itself shows all its variants. Those inside others come first.
    collector.trace::<FileKind>();
    collector.trace::<SkipReason>();
    collector.trace::<Slot>();
    collector.trace::<ScanEntry>();
    collector.trace::<Operation>();
    collector.trace::<Cause>();
    collector.trace::<EventSource>();
    collector.trace::<Risk>();
    collector.trace::<Coding>();
    collector.trace::<WriteScope<ProjectPath>>();
    tables::visit_all(&mut collector);
    let header = collector.trace::<Header>();
    collector.shapes.insert("pack header".into(), header);
    let manifest = collector.trace::<Tree>();
    collector.shapes.insert("pack manifest".into(), manifest);
    collector.finish("type")
}

/// Writes a shape as the snapshot has it.
fn describe(format: &Format) -> String {
    match format {
        Format::TypeName(name) => name.clone(),
        Format::Option(inner) => format!("Option<{}>", describe(inner)),
        Format::Seq(inner) => format!("[{}]", describe(inner)),
        Format::Map { key, value } => format!("[{} => {}]", describe(key), describe(value)),
        Format::Tuple(parts) => describe_tuple(parts),
        Format::TupleArray { content, size } => format!("[{}; {size}]", describe(content)),
        plain => format!("{plain:?}").to_lowercase(),
    }
}

fn describe_tuple(parts: &[Format]) -> String {
    format!("({})", parts.iter().map(describe).collect::<Vec<_>>().join(", "))
}

fn describe_fields(named: &[Named<Format>]) -> String {
    let fields = named.iter().map(|field| format!("{}: {}", field.name, describe(&field.value)));
    format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
}

fn describe_variant(Named { name, value }: &Named<VariantFormat>) -> String {
    match value {
        VariantFormat::NewType(inner) => format!("{name}({})", describe(inner)),
        VariantFormat::Tuple(parts) => format!("{name}{}", describe_tuple(parts)),
        VariantFormat::Struct(named) => format!("{name} {}", describe_fields(named)),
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
        snapshot.lines().filter_map(|line| line.split_once(" = ")).collect();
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
