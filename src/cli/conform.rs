//! `lanesim conform`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use lanesim_configs::{Description, Subgroup, built_in};
use lanesim_frontend::Options;
use lanesim_isa::{Diagnostic, MAX_LANES};

use super::flags::{Pair, definition, pair};
use super::{Status, progress};
use crate::check::parse_widths;
use crate::conform::{Depth, Design, Implementation, Subject, Suite};
use crate::error::Result;
use crate::width::Demands;
use crate::{Target, files};

pub(super) const EXAMPLES: &str = "\
Examples:
  lanesim conform --target vega64
  lanesim conform --target generic --lanes 48 --junit conform.xml
  lanesim conform --impl subgroups.cl \\
      -D 'OVERLOAD=__attribute__((overloadable))'
  lanesim conform --export vectors.json --lanes 32,64";

const MAX_THREADS: usize = 1024;

#[derive(Args)]
pub(super) struct Conform {
    /// The target to test [default: h100]
    #[arg(long, value_name = "NAME|FILE", help_heading = "Target", conflicts_with = "implementation")]
    target: Option<PathBuf>,
    /// Only this policy: native, pad or split:N
    #[arg(long, value_name = "POLICY", help_heading = "Target", conflicts_with = "implementation")]
    subgroup: Option<String>,
    /// Change a target parameter
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, help_heading = "Target", conflicts_with = "implementation")]
    set: Vec<Pair>,

    /// OpenCL C that defines subgroup built-ins
    #[arg(long = "impl", value_name = "FILE.cl", help_heading = "Implementation")]
    implementation: Option<PathBuf>,
    /// Set a macro
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition, help_heading = "Implementation", requires = "implementation")]
    define: Vec<Pair>,
    /// Compile this file before it
    #[arg(long, value_name = "FILE", help_heading = "Implementation", requires = "implementation")]
    include: Vec<PathBuf>,
    /// Look for #include files here too
    #[arg(short = 'I', value_name = "DIR", help_heading = "Implementation", requires = "implementation")]
    folders: Vec<PathBuf>,
    /// The clang to use
    #[arg(long, value_name = "PATH", help_heading = "Implementation", requires = "implementation")]
    compiler: Option<PathBuf>,
    /// Give the compiler a flag
    #[arg(
        long,
        value_name = "FLAG",
        allow_hyphen_values = true,
        help_heading = "Implementation",
        requires = "implementation"
    )]
    compiler_flag: Vec<String>,

    /// The widths, as in 4,8,16 or 1..128 or all
    #[arg(long, value_name = "LIST", help_heading = "Suite")]
    lanes: Option<String>,
    /// Only tests with this in their name
    #[arg(long, value_name = "TEXT", help_heading = "Suite")]
    only: Option<String>,
    /// Every test at every width
    #[arg(long, help_heading = "Suite")]
    deep: bool,
    /// Host threads [default: all]
    #[arg(long, value_name = "N", help_heading = "Suite")]
    threads: Option<usize>,

    /// Print the report as JSON
    #[arg(long, help_heading = "Report")]
    json: bool,
    /// Also write it as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    junit: Option<PathBuf>,
    /// Run nothing, and write the test vectors as JSON
    #[arg(long, value_name = "FILE", help_heading = "Report", conflicts_with_all = ["implementation", "junit"])]
    export: Option<Option<PathBuf>>,
}

impl Conform {
    pub fn execute(&self) -> Result<(String, Status)> {
        self.junit
            .iter()
            .chain(self.export.iter().flatten())
            .try_for_each(|path| files::check_writable(path))?;
        let suite = self.suite()?;
        if let Some(path) = &self.export {
            return export(&suite, path.as_deref()).map(|text| (text, Status::Clean));
        }
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).min(MAX_THREADS)).build();
        let pool = pool.map_err(|error| {
            Diagnostic::invalid(format!("cannot start threads: {error}")).help("lower --threads")
        })?;
        let report = progress::counting("tests", |watch| pool.install(|| suite.run(watch)))?;
        if let Some(path) = &self.junit {
            files::write(path, |file| file.write_all(report.to_junit().as_bytes()))?;
        }
        Ok((if self.json { report.to_json() } else { report.render() }, report.verdict().into()))
    }

    fn suite(&self) -> Result<Suite> {
        let listed = self.lanes.as_deref().map(parse_widths).transpose()?;
        let depth = if self.deep { Depth::Deep } else { Depth::Usual };
        let (subject, machines) = match &self.implementation {
            Some(path) => {
                let usual = listed.is_none() && !self.deep;
                let widths = listed.flatten().unwrap_or_else(|| {
                    if usual { Implementation::USUAL_WIDTHS.into() } else { (1..=MAX_LANES).collect() }
                });
                let machines =
                    Design::portable(built_in("generic")?).machines(Some(widths), Some(Subgroup::Native))?;
                (
                    Subject::Implementation(Implementation::open(path, &self.include, self.options())?),
                    machines,
                )
            }
            None => {
                let mut policy = self.subgroup.as_deref().map(str::parse).transpose()?;
                let (description, mut widths) = (self.description(&listed)?, listed.clone().flatten());
                let design = if self.export.is_some() {
                    // Vectors are for one real machine, so they get no remedies and no more widths than were asked for.
                    policy = policy.or(Some(description.subgroup));
                    widths = widths.or(listed.is_none().then(|| [description.default_width].into()));
                    Design::portable(description)
                } else {
                    Design::new(description)
                };
                let machines = design.machines(widths, policy)?;
                (Subject::Target(design), machines)
            }
        };
        Ok(Suite { subject, machines, depth, only: self.only.clone() })
    }

    /// As for `run`, the default is the first built-in target that has the widths.
    fn description(&self, listed: &Option<Option<BTreeSet<u32>>>) -> Result<Description> {
        let default_for = |lanes| Demands { kernel: None, lanes, subgroup: None }.default_target();
        let mut description = match (&self.target, listed) {
            (Some(name), _) => Target::find(name, Path::new(""))?.0,
            (None, None) => default_for(None)?,
            (None, Some(Some(widths))) if widths.len() == 1 => default_for(widths.first().copied())?,
            (None, Some(_)) => built_in("generic")?,
        };
        self.set.iter().for_each(|(key, value)| description.set(key, value));
        Ok(description)
    }

    fn options(&self) -> Options {
        Options {
            defines: self.define.clone(),
            includes: self.folders.clone(),
            compiler: self.compiler.clone(),
            compiler_flags: self.compiler_flag.clone(),
            ..Options::default()
        }
    }
}

/// What to print: the vectors themselves, unless they go to a file.
fn export(suite: &Suite, path: Option<&Path>) -> Result<String> {
    let write = suite.exporter()?;
    let Some(path) = path else {
        let mut bytes = Vec::new();
        write(&mut bytes).expect("memory takes every write");
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    };
    files::write(path, |file| {
        let mut file = BufWriter::new(file);
        write(&mut file).and_then(|()| file.flush())
    })?;
    Ok(String::new())
}
