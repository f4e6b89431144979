//! RON launch files.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use lanesim_configs::ron_file::{self, Text};
use serde::Deserialize;
use serde::de::{self, Error as _};

use super::Launch;
use super::expect::{Expectations, Expected, Tolerance};
use super::sweep::{Axis, Sweep};
use super::value::{Origin, Size, Source, Spelt, Value};
use crate::error::Result;
use crate::kernel::built_in::{self, BuiltIn};
use crate::{Kernel, Target, files};

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Launch")]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    kernel: String,
    entry: Option<String>,
    language: Option<String>,
    #[serde(default)]
    define: Pairs<Text>,
    #[serde(default)]
    spec: Pairs<Text>,
    #[serde(default)]
    include: Vec<String>,

    target: Option<String>,
    lanes: Option<u32>,
    subgroup: Option<String>,
    #[serde(default)]
    set: Pairs<Text>,
    grid: Option<Axes>,
    block: Option<Axes>,
    shared_bytes: Option<Text>,
    registers: Option<u32>,
    progress: Option<String>,
    resident: Option<u32>,
    budget: Option<u64>,
    threads: Option<usize>,
    timing: Option<bool>,
    #[serde(default)]
    args: Pairs<Text>,
    #[serde(default)]
    out: Pairs<String>,
    #[serde(default)]
    expect: Pairs<Expectation>,
    #[serde(default)]
    tolerance: Tolerance,
    when: Option<String>,
    #[serde(default)]
    compare: Compare,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Compare {
    #[serde(alias = "targets")]
    target: Vec<Text>,
    lanes: Vec<Text>,
    subgroup: Vec<Text>,
    progress: Vec<Text>,
    set: Pairs<Vec<Text>>,
    define: Pairs<Vec<Text>>,
    spec: Pairs<Vec<Text>>,
    group: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, an expression in quotes, or a list of them")]
enum Axes {
    One(Text),
    Several(Vec<Text>),
}

#[derive(Deserialize)]
enum Expectation {
    Values(Vec<Text>),
    Each(Text),
    At(Pairs<Text>),
    File(String),
    SameAs(String),
}

pub(super) fn read(path: &Path) -> Result<Launch> {
    let origin = Origin { path: path.to_owned(), text: files::read_text(path)? };
    parse(origin, |name| match Path::new(&name.text).extension() {
        Some(_) => Kernel::read(&name.path()),
        None => built_in::find(&name.text).map(|built_in| built_in.kernel()),
    })
}

pub(super) fn built_in(built_in: BuiltIn) -> Result<Launch> {
    let origin = Origin { path: format!("{built_in}.ron").into(), text: built_in.launch.to_owned() };
    parse(origin, |_| Ok(built_in.kernel()))
}

fn parse(origin: Origin, find_kernel: impl Fn(&Spelt) -> Result<Kernel>) -> Result<Launch> {
    let file: File = ron_file::parse(&origin.path.to_string_lossy(), &origin.text, VERSION)?;
    let origin = Arc::new(origin);
    let field = |name| Spelt::field(&origin, name);
    let spelt = |name, text: Option<String>| text.map(|text| field(name).child(text));
    let size = |name, axes: Option<Axes>| spelt(name, axes.map(Axes::text)).map(Size);
    let target = spelt("target", file.target)
        .map(|name| Target::find(Path::new(&name.text), origin.folder()).map_err(|error| name.locate(error)));
    let kernel = field("kernel").child(file.kernel);
    let defaults = Launch::new(find_kernel(&kernel).map_err(|error| kernel.locate(error))?);
    Ok(Launch {
        entry: spelt("entry", file.entry),
        language: spelt("language", file.language),
        defines: file.define.under(&field("define"), value),
        specs: file.spec.under(&field("spec"), value),
        includes: file.include.iter().map(|folder| origin.folder().join(folder)).collect(),
        target: target.transpose()?,
        lanes: file.lanes,
        subgroup: spelt("subgroup", file.subgroup),
        sets: file.set.under(&field("set"), value),
        grid: size("grid", file.grid),
        block: size("block", file.block),
        shared_bytes: size("shared_bytes", file.shared_bytes.map(Axes::One)),
        registers: file.registers,
        progress: spelt("progress", file.progress),
        resident: file.resident,
        budget: file.budget,
        threads: file.threads.unwrap_or(defaults.threads),
        timing: file.timing.unwrap_or(defaults.timing),
        args: file.args.under(&field("args"), |slot, text| Value(Source::Spelt(value(slot, text)))),
        outs: file.out.under(&field("out"), |slot, path| slot.child(path).path()),
        expectations: Expectations {
            buffers: file.expect.under(&field("expect"), expected),
            tolerance: file.tolerance,
            ..Expectations::default()
        },
        conditions: spelt("when", file.when).into_iter().collect(),
        sweep: file.compare.sweep(&field("compare")),
        ..defaults
    })
}

fn value(key: &Spelt, Text(text): Text) -> Spelt {
    key.child(text)
}

fn expected(slot: &Spelt, expectation: Expectation) -> Expected {
    match expectation {
        Expectation::Values(values) => Expected::Values(values.into_iter().map(|Text(text)| text).collect()),
        Expectation::Each(formula) => Expected::Each(value(slot, formula)),
        Expectation::At(Pairs(elements)) => {
            Expected::At(elements.into_iter().map(|(at, Text(text))| (at, text)).collect())
        }
        Expectation::File(path) => Expected::File(slot.child(path)),
        Expectation::SameAs(path) => Expected::SameAs(slot.child(path)),
    }
}

impl Compare {
    fn sweep(self, field: &Spelt) -> Sweep {
        let values = |key: &Spelt, texts: Vec<Text>| texts.into_iter().map(|text| value(key, text)).collect();
        let fixed = [
            (Axis::Target, self.target),
            (Axis::Lanes, self.lanes),
            (Axis::Subgroup, self.subgroup),
            (Axis::Progress, self.progress),
        ];
        let mut axes = Vec::from(fixed.map(|(axis, texts)| (axis, values(field, texts))));
        let named = |axis: fn(String) -> Axis, pairs: Pairs<_>| {
            pairs.under(field, values).into_iter().map(move |(key, values)| (axis(key.text), values))
        };
        axes.extend(named(Axis::Set, self.set));
        axes.extend(named(Axis::Define, self.define));
        axes.extend(named(Axis::Spec, self.spec));
        Sweep { axes, group: self.group }
    }
}

impl Axes {
    fn text(self) -> String {
        match self {
            Axes::One(Text(text)) => text,
            Axes::Several(texts) => texts.into_iter().map(|Text(text)| text).collect::<Vec<_>>().join(", "),
        }
    }
}

/// A map that keeps its order, and refuses a key that comes twice.
struct Pairs<T>(Vec<(String, T)>);

impl<T> Pairs<T> {
    fn under<U>(self, field: &Spelt, convert: impl Fn(&Spelt, T) -> U) -> Vec<(Spelt, U)> {
        let pair = |(key, value)| {
            let key = field.child(key);
            let value = convert(&key, value);
            (key, value)
        };
        self.0.into_iter().map(pair).collect()
    }
}

impl<T> Default for Pairs<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pairs<T> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Pairs<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map, as in { \"name\": value }")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Pairs<T>, A::Error> {
                let (mut pairs, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
                while let Some(Text(key)) = map.next_key()? {
                    if !seen.insert(key.clone()) {
                        return Err(A::Error::custom(format!("`{key}` is given twice")));
                    }
                    pairs.push((key, map.next_value()?));
                }
                Ok(Pairs(pairs))
            }
        }

        deserializer.deserialize_map(Visitor(PhantomData))
    }
}
