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
    target: Option<String>,
    lanes: Option<u32>,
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
    let spelt = |text: String| Spelt { text, origin: Some(origin.clone()) };
    let value = |Text(text)| spelt(text);
    let size = |axes| match axes {
        Axes::One(text) => Size(value(text)),
        Axes::Several(texts) => {
            Size(spelt(texts.into_iter().map(|Text(text)| text).collect::<Vec<_>>().join(",")))
        }
    };
    let expected = |expectation| match expectation {
        Expectation::Values(values) => Expected::Values(values.into_iter().map(value).collect()),
        Expectation::Each(formula) => Expected::Each(value(formula)),
        Expectation::At(elements) => Expected::At(elements.spelt(&origin, value)),
        Expectation::File(path) => Expected::File(spelt(path)),
        Expectation::SameAs(path) => Expected::SameAs(spelt(path)),
    };
    let target = file
        .target
        .map(spelt)
        .map(|name| Target::find(Path::new(&name.text), origin.folder()).map_err(|error| name.locate(error)));
    let kernel = spelt(file.kernel);
    let defaults = Launch::new(find_kernel(&kernel).map_err(|error| kernel.locate(error))?);
    Ok(Launch {
        entry: file.entry.map(spelt),
        language: file.language.map(spelt),
        defines: file.define.spelt(&origin, value),
        specs: file.spec.spelt(&origin, value),
        target: target.transpose()?,
        lanes: file.lanes,
        sets: file.set.spelt(&origin, value),
        grid: file.grid.map(size),
        block: file.block.map(size),
        shared_bytes: file.shared_bytes.map(|bytes| Size(value(bytes))),
        registers: file.registers,
        progress: file.progress.map(spelt),
        resident: file.resident,
        budget: file.budget,
        threads: file.threads.unwrap_or(defaults.threads),
        timing: file.timing.unwrap_or(defaults.timing),
        args: file.args.spelt(&origin, |text| Value(Source::Spelt(value(text)))),
        outs: file.out.spelt(&origin, |path| spelt(path).path()),
        expectations: Expectations {
            buffers: file.expect.spelt(&origin, expected),
            tolerance: file.tolerance,
            ..Expectations::default()
        },
        ..defaults
    })
}

/// A map that keeps its order, and refuses a key that comes twice.
struct Pairs<T>(Vec<(String, T)>);

impl<T> Pairs<T> {
    fn spelt<U>(self, origin: &Arc<Origin>, convert: impl Fn(T) -> U) -> Vec<(Spelt, U)> {
        let pair = |(text, value)| (Spelt { text, origin: Some(origin.clone()) }, convert(value));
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
