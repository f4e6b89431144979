//! The checker: an observer of the one executor that holds a kernel to the rules of its language.
//!
//! It runs the kernel as it was imported, before any pass has given undefined things a meaning.

mod barriers;
mod blocks;
mod collectives;
mod mapping;
mod races;
mod rulebook;
mod undefined;

use barriers::Barriers;
use collectives::Collective;
use lanesim_configs::Reconvergence;
use lanesim_isa::{
    AluOp, BarrierAction, Diagnostic, Fence, Flags, LaneKind, Language, Order, Scope, Site, Transfer,
};
pub use mapping::Mapping;
use races::{Party, Races};
use rustc_hash::FxHashMap;
use undefined::{Reader, Undefined};

use crate::exec::{Active, Event, Machine, Mask, Meeting, Observer, Touch, Watcher, Who};
use crate::finding::Findings;
use crate::memory::{GlobalMemory, Layout};
use crate::program::{Code, Op, Operand, Pc, Program, Reg};
use crate::schedule::Hangs;
use crate::trace::{self, Recording, Tracer};
use crate::{Breach, End, Finding, Launch, Occupancy, Rule, Settings};

/// After this share of its budget, any loop of a workgroup may be a wait, even one without atomics.
const PATIENCE: u64 = 64;

/// What a check found. The launch's buffers hold its outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub end: End,
    /// In the order of their lines.
    pub findings: Vec<Finding>,
}

/// Runs a launch without timing, and finds the rules that it breaks.
///
/// The target gives only the width and how many workgroups are resident.
pub fn check(launch: &Launch, settings: &Settings, mapping: Mapping) -> Result<Checked, Diagnostic> {
    check_traced(launch, settings, mapping, None)
}

/// As [`check`], with a trace that marks every undefined lane.
pub fn check_traced(
    launch: &Launch,
    settings: &Settings,
    mapping: Mapping,
    recording: Option<&mut Recording>,
) -> Result<Checked, Diagnostic> {
    let settings = &Settings { timing: false, ..*settings };
    crate::simulate::validate(launch, settings)?;
    let (target, shape) = (launch.target, launch.shape());
    let layout = &Layout::new(launch)?;
    let variables = layout.initial_variables(launch);
    let machine = Machine {
        program: &Program::decode(launch.kernel, shape, mapping, layout, None),
        layout,
        global: &GlobalMemory::new(launch.arguments, &variables),
        reconvergence: match launch.kernel.language {
            Language::Ptx => Reconvergence::Independent,
            _ => Reconvergence::Lockstep,
        },
        level: settings.simd.0,
        budget: settings.budget,
        patience: settings.budget / PATIENCE,
    };
    // A workgroup that is too large for this target breaks no rule of its language.
    let occupancy = Occupancy::of(target, shape.subgroups(), launch.registers, layout.shared_bytes());
    let capacity =
        u64::from(occupancy.map_or(1, |fit| fit.workgroups_per_core)) * u64::from(target.cores.count);
    let mut checker = Checker::new(machine)?;
    let tracer = Tracer::start(recording, launch, machine, lanesim_traces::RunKind::Checked)?;
    let end = trace::run_untimed(tracer, machine, settings, (capacity, Hangs::Proved), &mut checker);
    Ok(Checked { end, findings: without_echoes(checker.verdicts.findings.into_vec()) })
}

/// Drops the reads of unwritten memory that only came early because they race with the write.
fn without_echoes(mut findings: Vec<Finding>) -> Vec<Finding> {
    let raced = findings.iter().filter_map(|finding| match &finding.breach {
        Breach::Race(race) => {
            Some([finding.place.site, race.earlier.site].map(|site| (site, race.location.name.clone())))
        }
        _ => None,
    });
    let raced: Vec<(Site, String)> = raced.flatten().collect();
    findings.retain(|finding| {
        !matches!(&finding.breach, Breach::Undefined { origin, unwritten: Some(location), .. }
            if raced.contains(&(origin.site, location.name.clone())))
    });
    findings
}

/// Takes the findings of the workgroup that is running. Threads are numbered within it.
struct Verdicts<'m> {
    machine: Machine<'m>,
    who: Who,
    findings: Findings,
    /// The threads that have broken a rule since a tracer last asked.
    culprits: Mask,
}

impl Verdicts<'_> {
    fn reader(&self, op: &Op, thread: usize) -> Reader {
        Reader { site: op.site, thread, lanes: self.who.shape.lanes }
    }

    fn finding(&self, site: Site, threads: &Mask, rule: Rule, breach: Breach) -> Finding {
        let place = self.who.place(site, threads.first().unwrap_or(0));
        let lanes = threads.warp(place.subgroup as usize, self.who.shape.lanes as usize);
        Finding { place, lanes, rule, breach, count: threads.count().into() }
    }

    fn report(&mut self, site: Site, threads: &Mask, rule: Rule, breach: Breach) {
        let finding = self.finding(site, threads, rule, breach);
        self.culprits |= threads;
        self.findings.record(finding);
    }
}

/// All that is known of one workgroup.
struct Group {
    undefined: Undefined,
    races: races::Local,
    barriers: Barriers,
}

struct Checker<'m> {
    verdicts: Verdicts<'m>,
    races: Races,
    /// For each operation, whether it needs a look even when no register is undefined.
    sources: Vec<bool>,
    running: Option<Group>,
    paused: FxHashMap<u64, Group>,
    /// The batch that makes the next access.
    batch: Who,
}

impl<'m> Checker<'m> {
    fn new(machine: Machine<'m>) -> Result<Self, Diagnostic> {
        let program = machine.program;
        let who = Who { shape: program.shape, workgroup: 0, first_thread: 0 };
        Ok(Self {
            verdicts: Verdicts { machine, who, findings: Findings::default(), culprits: Mask::EMPTY },
            races: Races::new(program)?,
            sources: program.ops.iter().map(|op| undefined::is_a_source(op, program.language)).collect(),
            running: None,
            paused: FxHashMap::default(),
            batch: who,
        })
    }
}

impl Watcher for Checker<'_> {
    fn entered(&mut self, workgroup: u64) {
        let last = std::mem::replace(&mut self.verdicts.who.workgroup, workgroup);
        if last == workgroup && self.running.is_some() {
            return;
        }
        self.paused.extend(self.running.take().map(|group| (last, group)));
        self.races.enter(workgroup);
        self.running = self.paused.remove(&workgroup).or_else(|| {
            let undefined = Undefined::new(&self.verdicts.machine);
            Some(Group { undefined, races: self.races.local(workgroup), barriers: Barriers::default() })
        });
    }

    fn undefined(&self, slot: u32) -> Mask {
        let (operand, all) = (Operand::narrow(Reg::Slot(slot)), Mask::first_threads(Mask::THREADS));
        self.running
            .as_ref()
            .map_or(Mask::EMPTY, |group| group.undefined.registers.suspects(&[operand], &all))
    }

    fn take_culprits(&mut self) -> Mask {
        std::mem::take(&mut self.verdicts.culprits)
    }

    fn left(&mut self) {
        self.running = None;
    }

    fn before(&mut self, event: &Event) {
        let (Some(group), verdicts) = (&mut self.running, &mut self.verdicts) else { return };
        let threads = || event.who.in_workgroup(event.active);
        match &event.op.code {
            Code::Alu(alu, _) if alu.op == AluOp::Move && alu.flags.contains(Flags::BALLOT) => {
                collectives::demand_uniform(
                    event,
                    rulebook::ballot(verdicts.machine.program.language).inverse,
                    verdicts,
                );
            }
            Code::Load(_) | Code::Store(_) | Code::Atomic(_) => self.batch = event.who,
            &Code::Block(direction, access) => blocks::check(event, direction, access, verdicts),
            &Code::Fence(fence) => self.races.fence(&mut group.races, &threads(), fence),
            &Code::Barrier(barrier) => {
                group.barriers.arrive(event, barrier, &group.undefined.registers, verdicts);
                if barrier.action == BarrierAction::Arrive {
                    let fence =
                        Fence { order: Order::Release, scope: Scope::Workgroup, spaces: barrier.spaces };
                    self.races.fence(&mut group.races, &threads(), fence);
                }
            }
            Code::Control(control) if control.transfer == Transfer::Exit => group.barriers.exit(event),
            code if code.is_branch() => group.barriers.branch(event.op.site),
            _ => {}
        }
        if self.sources[event.pc] || !group.undefined.registers.are_all_defined() {
            group.undefined.step(event, verdicts);
        }
    }

    fn met(&mut self, meeting: &Meeting) {
        let Some(group) = &mut self.running else { return };
        Collective { meeting, registers: &mut group.undefined.registers, verdicts: &mut self.verdicts }
            .check();
        if let LaneKind::Barrier(spaces) = meeting.kind.kind {
            let exited = meeting.members().unwrap_or(0) & meeting.launched() & !meeting.live;
            let waiters = &Mask::of_warp(meeting.who.first_thread + meeting.first, meeting.team | exited);
            let site = (meeting.op)(meeting.team.trailing_zeros() as usize).site;
            let party = Party { scope: Scope::Subgroup, spaces, site, waiters, passers: &Mask::EMPTY };
            self.races.barrier(&mut group.races, &party);
        }
    }

    fn opened(&mut self, id: usize, threads: &Mask) {
        let Some(Group { undefined, races, barriers }) = &mut self.running else { return };
        if let Some(opening) = barriers.open(id, threads, &mut undefined.registers, &mut self.verdicts) {
            let barriers::Opening { site, spaces, waiters, passers } = &opening;
            self.races.barrier(
                races,
                &Party { scope: Scope::Workgroup, spaces: *spaces, site: *site, waiters, passers },
            );
        }
    }
}

impl Observer for Checker<'_> {
    fn executed(&mut self, _: Pc, _: &Active) {}

    fn diverged(&mut self, _: Pc, _: u32) {}

    fn touched(&mut self, touch: &Touch) {
        if let Some(group) = &mut self.running {
            group.undefined.touch(self.batch, touch, &mut self.verdicts);
            self.races.touch(&mut group.races, self.batch, touch, &mut self.verdicts);
        }
    }

    fn breached(&mut self, finding: Finding) {
        self.verdicts.findings.record(finding);
    }

    fn watcher(&mut self) -> Option<&mut dyn Watcher> {
        Some(self)
    }
}
