//! Runs a launch: checks all that it says, simulates it, and judges and saves its buffers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lanesim_configs::Target as Machine;
use lanesim_isa::{Diagnostic, Kernel, Verified};
use lanesim_lowering::{Catalog, lower_with};
use lanesim_sim_core::{self as sim, End, Progress, Registers, Settings};
use strum::VariantArray;

use super::arguments::Arguments;
use super::compile::Compiled;
use super::dispatches::{Part, Whole};
use super::expect::{Judgement, Prepared};
use super::{Launch, arguments};
use crate::data::number::Names;
use crate::data::{Layout, file};
use crate::error::{Result, choose};
use crate::finding::Scene;
use crate::kernel::slots::Slots;
use crate::kernel::sources::Sources;
use crate::text::axes;
use crate::{Array, Report};

/// A launch whose settings have all been checked, and that has yet to be simulated.
pub(super) struct Job {
    /// As imported.
    pub kernel: Verified,
    pub machine: Machine,
    pub slots: Slots,
    pub outputs: Outputs,
    arguments: Arguments,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
}

/// What becomes of the buffers, each given by its index, once the launch has finished.
pub(super) struct Outputs {
    /// The buffers that each file is to hold, with their slots.
    files: BTreeMap<PathBuf, Vec<(String, usize)>>,
    expectations: Vec<Prepared>,
}

impl Job {
    pub fn launch<'a>(&'a self, kernel: &'a Verified, registers: Registers) -> sim::Launch<'a> {
        let &Self { grid, block, shared_bytes: dynamic_shared_bytes, .. } = self;
        let (target, arguments) = (&self.machine, &self.arguments.values[..]);
        sim::Launch { kernel, target, grid, block, dynamic_shared_bytes, registers, arguments }
    }

    /// Takes the buffers out, and if the launch finished, judges them.
    pub fn results(&mut self, end: End) -> (Vec<Option<Array>>, Vec<(String, Judgement)>) {
        let buffers = std::mem::take(&mut self.arguments).into_arrays();
        let judgements = self.outputs.judge(&self.slots, &buffers, end);
        (buffers, judgements)
    }
}

impl Outputs {
    pub fn judge(&mut self, slots: &Slots, buffers: &[Option<Array>], end: End) -> Vec<(String, Judgement)> {
        let judge = |expectation: Prepared| {
            let param = expectation.param;
            (slots.label(param), expectation.judge(buffer(buffers, param)))
        };
        self.expectations.drain(..).filter(|_| end == End::Finished).map(judge).collect()
    }

    pub fn save(&self, buffers: &[Option<Array>]) -> Result<()> {
        self.files.iter().try_for_each(|(path, held)| {
            file::save(
                path,
                &Vec::from_iter(held.iter().map(|(slot, param)| (&**slot, buffer(buffers, *param)))),
            )
        })
    }
}

impl Part for Report {
    fn end(&self) -> End {
        self.outcome.end
    }

    fn has_findings(&self) -> bool {
        !self.outcome.findings.is_empty()
    }

    fn buffers(&mut self) -> (&Slots, &mut [Option<Array>]) {
        (&self.slots, &mut self.buffers)
    }
}

fn buffer(buffers: &[Option<Array>], param: usize) -> &Array {
    buffers[param].as_ref().expect("it was checked to be a buffer")
}

impl Launch {
    /// Tells `watch` how many workgroups have finished, and of how many.
    pub(crate) fn run_watched(self, watch: &(dyn Fn(u64, u64) + Sync)) -> Result<Report> {
        self.settings()?;
        let compiled = self.compile()?;
        if self.dispatches.is_empty() {
            return self.run_one(compiled, watch);
        }
        let Whole { parts, slots, buffers, judgements, outputs } =
            self.in_turn(compiled, watch, Self::run_one)?;
        let report = Report::sum(parts, slots, buffers, judgements);
        if report.outcome.end == End::Finished {
            outputs.save(&report.buffers)?;
        }
        Ok(report)
    }

    fn run_one(mut self, compiled: Compiled, watch: &(dyn Fn(u64, u64) + Sync)) -> Result<Report> {
        let settings = self.settings()?;
        let mut job = self.job(compiled)?;
        let lowered = lower_with(&job.kernel, &Catalog::new(&job.machine), self.registers)?;
        let registers = self.registers.map_or(Registers::Estimated(lowered.registers), Registers::Given);
        let launch = job.launch(&lowered.kernel, registers);
        let (shape, finished) = (launch.shape(), AtomicU64::new(0));
        let on_finished = &|count| watch(finished.fetch_add(count, Relaxed) + count, shape.workgroups());
        on_finished(0);
        let sources = Sources::new(&lowered.kernel, &self.kernel.path);
        let mut recording =
            self.tracing.as_ref().map(|request| request.start(&launch, &sources)).transpose()?;
        let outcome = sim::simulate_traced(
            &launch,
            &Settings { on_finished, ..settings },
            recording.as_mut().map(|own| &mut own.recording),
        )?;

        let (buffers, judgements) = job.results(outcome.end);
        if outcome.end == End::Finished {
            job.outputs.save(&buffers)?;
        }
        let Job { slots, machine, .. } = job;
        let scene = Scene { slots: &slots, sources: &sources, shape, buffers: &buffers };
        let trace = recording
            .map(|recording| recording.finish(&scene, &outcome.findings, (outcome.end, settings.budget)))
            .transpose()?;
        let (budget, collectives) = (settings.budget, lowered.collectives);
        Ok(Report {
            slots,
            sources,
            machine,
            shape,
            budget,
            outcome,
            collectives,
            buffers,
            judgements,
            dispatches: Vec::new(),
            trace,
        })
    }

    /// Does all that can fail before the simulation, so that a mistake costs no waiting.
    pub(super) fn job(&mut self, Compiled { kernel, machine, constants, .. }: Compiled) -> Result<Job> {
        let (names, mut slots) = (constants.names(), Slots::of(&kernel));
        let arguments = arguments::bind(&mut slots, self.take_args(), &names)?;
        let grid = self.grid.as_ref().map_or(Ok([1; 3]), |grid| grid.axes("grid", &names))?;
        let block = self.block_for(&kernel, &names)?;
        let shared_bytes =
            self.shared_bytes.as_ref().map_or(Ok(0), |size| size.single("shared bytes", &names))?;
        let outputs = self.outputs(&slots, &arguments.layouts, &names)?;
        let kernel = arguments::with_pointees(kernel, &slots)?;
        Ok(Job { kernel, machine, slots, outputs, arguments, grid, block, shared_bytes })
    }

    pub(super) fn outputs(
        &self,
        slots: &Slots,
        layouts: &[Option<Layout>],
        names: &Names,
    ) -> Result<Outputs> {
        let find =
            |slot: &super::Spelt| slots.find_buffer(&slot.text, layouts).map_err(|error| slot.locate(error));
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (slot, path) in &self.outs {
            let held = files.entry(path.clone()).or_default();
            held.push((slot.text.clone(), find(slot)?.0));
            file::check_savable(path, held.len()).map_err(|error| slot.locate(error))?;
        }
        let mut expectations = Vec::new();
        for expectation in &self.expectations.buffers {
            let (param, layout) = find(&expectation.0)?;
            expectations.push(self.prepare(expectation, param, layout, names)?);
        }
        Ok(Outputs { files, expectations })
    }

    /// Moves the arrays out, so that none is copied, and leaves the text that expectations look at.
    pub(super) fn take_args(&mut self) -> Vec<(super::Spelt, super::Value)> {
        let spelt = self.args.iter().filter(|(_, value)| value.spelt().is_some()).cloned().collect();
        std::mem::replace(&mut self.args, spelt)
    }

    pub(crate) fn settings(&self) -> Result<Settings<'static>> {
        let counts = [
            ("registers", self.registers.map(u64::from)),
            ("resident", self.resident.map(u64::from)),
            ("budget", self.budget),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
            return Err(Diagnostic::invalid(format!("--{name} must be at least 1")));
        }
        let progress = self.progress.as_ref().map(|name| {
            choose("progress model", &name.text, Progress::VARIANTS).map_err(|error| name.locate(error))
        });
        let progress = progress.transpose()?.unwrap_or_default();
        Ok(Settings {
            timing: self.timing && progress == Progress::Lobe,
            threads: self.threads,
            progress,
            resident: self.resident,
            budget: self.budget.unwrap_or(Settings::DEFAULT_BUDGET),
            ..Settings::default()
        })
    }

    fn block_for(&self, kernel: &Kernel, names: &Names) -> Result<[u32; 3]> {
        let Some(size) = &self.block else {
            return kernel.workgroup_size.ok_or_else(|| {
                let help = format!("give it, as in --block {}", usual_block(kernel));
                Diagnostic::invalid(format!("`{}` does not fix its workgroup size", kernel.name)).help(help)
            });
        };
        match (size.axes("block", names)?, kernel.workgroup_size) {
            (given, Some(fixed)) if given != fixed => {
                let [given, fixed] = [given, fixed].map(|sizes| axes(sizes, ","));
                let message = format!("`{}` fixes its workgroup size at {fixed}, not {given}", kernel.name);
                Err(size.0.locate(Diagnostic::invalid(message).help("leave --block out")))
            }
            (given, _) => Ok(given),
        }
    }
}

/// A workgroup size to suggest for a kernel that leaves it open.
pub(crate) fn usual_block(kernel: &Kernel) -> u32 {
    kernel.max_threads.unwrap_or(u32::MAX).min(256)
}
