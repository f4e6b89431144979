//! When an instruction that has just run gives its result, and lets its pipe and its warp go on.

use lanesim_configs::{Pipe, Target};
use lanesim_isa::LaneKind;

use super::costs::{Cost, Manner};
use super::load_store::Issue;
use super::warp::{Wait, Warp};
use crate::Activity;
use crate::program::{Code, Op, Pc};

pub struct Issued<'a> {
    pub pc: Pc,
    pub op: &'a Op,
    pub cost: &'a Cost,
    /// The groups of lanes that it served one after another.
    pub turns: u32,
    /// It took the warp to a join.
    pub joins: bool,
}

pub struct Completion {
    pub result: Wait,
    /// Its pipe takes nothing else before this cycle.
    pub held: u64,
    /// What the warp waits for before any further instruction.
    pub resumes: Wait,
}

impl Issue<'_, '_> {
    #[inline(always)]
    pub fn complete(self, Issued { pc, op, cost, turns, joins }: Issued, warp: &mut Warp) -> Completion {
        let (target, now) = (self.shared.target, self.at.now);
        let (done, activity) = self.completes.unwrap_or((now + u64::from(cost.latency_cycles), cost.wait));
        let mut result = Wait::new(done + u64::from(self.stall_cycles + cost.payload_cycles), pc, activity);
        let mut held = now;
        if matches!(cost.pipe, Pipe::Shuffle | Pipe::Memory) {
            // A scheduler holds an instruction for the load-store unit until that can take it.
            held = self.queued_until.max(now);
            if self.completes.is_none() {
                self.unit.use_banks(now, cost.instructions);
                result.until += held - now;
            } else if activity == Activity::Lds {
                warp.banks_done = done.saturating_sub(target.lds.latency_cycles.into());
                held = held.max(warp.banks_done + u64::from(target.lds.pass_cycles));
            }
        }
        match cost.manner {
            Manner::Blocking if joins => result.until += u64::from(target.branch.join_cycles),
            Manner::Barrier => {
                let counted = self.unit.barrier_counted.max(now) + u64::from(target.barrier.warp_cycles);
                (self.unit.barrier_counted, warp.last_barrier) = (counted.max(warp.banks_done), pc);
                result = Wait::new(now + u64::from(target.barrier.latency_cycles), pc, Activity::Barrier);
            }
            Manner::Matching | Manner::Masked => {
                let (latency, busy) = in_turns(op, cost, turns, target);
                (result.until, held) = (held + latency, held.max(now + busy));
            }
            _ => {}
        }
        let blocks = matches!(cost.manner, Manner::Blocking | Manner::Barrier | Manner::Masked);
        Completion {
            result,
            held,
            resumes: if blocks || self.stall_cycles > 0 { result } else { Wait::default() },
        }
    }
}

/// The latency, and the time in its pipe, of a cross-lane instruction that serves `turns` groups of lanes.
fn in_turns(op: &Op, cost: &Cost, turns: u32, target: &Target) -> (u64, u64) {
    let (members, own) = (&target.members, cost.latency_cycles);
    let (latency, busy) = match op.code {
        _ if cost.manner == Manner::Matching && members.key_cycles > 0 => (
            target.pipes[Pipe::Special].latency_cycles + turns * members.key_cycles,
            turns * cost.pipe_cycles,
        ),
        Code::Lanes(lanes) if matches!(lanes.kind, LaneKind::Fold(_)) && members.reduce_cycles > 0 => {
            (turns * members.reduce_cycles, 2 * turns * cost.pipe_cycles)
        }
        _ => (own + turns * members.mask_cycles, turns * members.mask_cycles / 2),
    };
    (latency.into(), busy.into())
}
