//! Keys that change whenever a point's result might.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use lanesim_sim_core::host;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::plan::{Plan, Point};
use crate::launch::ingredients::Ingredient;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A point's own key, and the key of a result that also rests on the other points of its contest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Keys(pub String, pub String);

#[derive(Clone, Default)]
struct Hasher(Sha256);

impl Hasher {
    /// The length keeps one part from running into the next.
    fn add(mut self, part: impl AsRef<[u8]>) -> Self {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
        self
    }

    fn finish(self) -> String {
        self.0.finalize()[..10].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// Empty for a file that cannot be read, which the run is left to report.
fn of_file(path: &Path) -> String {
    let mut hasher = Hasher::default();
    // A pipe would be drained before the run could read it.
    let copied = path.is_file().then(|| io::copy(&mut File::open(path)?, &mut hasher.0));
    if matches!(copied, Some(Ok(_))) { hasher.finish() } else { String::new() }
}

/// Of the running program, whose timing model may differ from that of another build.
pub(super) fn build() -> String {
    std::env::current_exe().map_or_else(|_| RELEASE.into(), |path| of_file(&path))
}

impl Plan {
    pub(super) fn keys(&self) -> Vec<Keys> {
        let machine =
            |(_, target): &(String, _)| Hasher::default().add(RELEASE).add(format!("{target:?}")).finish();
        let machines: Vec<String> = self.machines.iter().map(machine).collect();
        let files: Mutex<HashMap<PathBuf, String>> = Mutex::default();
        let own = |point: &Point| {
            let start = Hasher::default().add(&machines[point.machine]).add(format!("{:?}", point.subject));
            let add = |hasher: Hasher, ingredient| match ingredient {
                Ingredient::Text(text) => hasher.add(text),
                Ingredient::Bytes(bytes) => hasher.add(&*bytes),
                Ingredient::File(path) => {
                    let mut files = files.lock().expect("no thread panics");
                    hasher.add(files.entry(path).or_insert_with_key(|path| of_file(path)))
                }
            };
            self.launch(point).ingredients().into_iter().fold(start, add).finish()
        };
        let key = |point| Keys(own(point), String::new());
        let mut keys: Vec<Keys> = match host::pool(0) {
            Some(pool) => pool.install(|| self.points.par_iter().map(key).collect()),
            None => self.points.iter().map(key).collect(),
        };
        for members in self.contests() {
            let start = Hasher::default().add(format!("{:?}", self.leeway));
            let contest = members.iter().fold(start, |hasher, &index| hasher.add(&keys[index].0));
            for index in members {
                keys[index].1 = contest.clone().add(&keys[index].0).finish();
            }
        }
        keys
    }
}
