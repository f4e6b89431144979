//! One entry of a suite's `cases.json`, as a launch.

use std::collections::BTreeMap;
use std::path::Path;

use lanesim::{Error, Kernel, Launch, Target, Value};
use serde::Deserialize;
use serde_json::Number;

use crate::fill::Fill;
use crate::judge::Expect;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub group: String,
    pub family: Option<String>,
    kernel: String,
    entry: String,
    grid: [u32; 3],
    block: Option<[u32; 3]>,
    #[serde(default)]
    shared_bytes: u32,
    target: Option<String>,
    lanes: Option<u32>,
    pub progress: Option<String>,
    #[serde(default)]
    spec: BTreeMap<String, serde_json::Value>,
    args: Vec<Arg>,
    pub expect: Vec<Expect>,
    pub measured: Option<Measured>,
    pub verdict: Option<String>,
    pub finding: Option<String>,
    pub line: Option<u32>,
}

#[derive(Deserialize)]
pub struct Measured {
    pub cycles: u64,
    pub registers: u32,
    pub lds_load_passes: u64,
    pub lds_store_passes: u64,
    pub global_load_sectors: u64,
    pub global_store_sectors: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Arg {
    Buffer { slot: String, buffer: String, count: usize, fill: Fill },
    Scalar { slot: String, scalar: String, value: Number },
    Local { slot: String, local_bytes: u32 },
}

impl Case {
    pub fn load_all(folder: &Path) -> Result<Vec<Case>, String> {
        let path = folder.join("cases.json");
        let read =
            || Ok::<_, Box<dyn std::error::Error>>(serde_json::from_str(&std::fs::read_to_string(&path)?)?);
        read().map_err(|error| format!("cannot read {}: {error}", path.display()))
    }

    /// With the registers that the hardware's assembler gave it, where they are known.
    pub fn recorded_launch(&self, folder: &Path) -> Result<Launch, Error> {
        Ok(self
            .measured
            .iter()
            .fold(self.launch(folder)?, |launch, measured| launch.registers(measured.registers)))
    }

    pub fn launch(&self, folder: &Path) -> Result<Launch, Error> {
        let kernel = Kernel::open(folder.join(&self.kernel))?;
        let mut launch =
            Launch::new(kernel).entry(&self.entry).grid(self.grid).shared_bytes(self.shared_bytes);
        launch = self.block.into_iter().fold(launch, Launch::block);
        launch = self.lanes.into_iter().fold(launch, Launch::lanes);

        launch = self.spec.iter().fold(launch, |launch, (id, value)| launch.spec(id, value));
        if let Some(name) = &self.target {
            launch = launch.target(Target::built_in(name)?);
        }
        for arg in &self.args {
            let (slot, value): (_, Value) = match arg {
                Arg::Buffer { slot, buffer, count, fill } => {
                    (slot, fill.array(buffer, *count, folder)?.into())
                }
                Arg::Scalar { slot, scalar, value } => (slot, format!("{scalar}:{value}").into()),
                Arg::Local { slot, local_bytes } => (slot, format!("local:{local_bytes}").into()),
            };
            launch = launch.arg(slot, value);
        }
        Ok(launch)
    }
}
