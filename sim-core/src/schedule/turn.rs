//! One workgroup's turn on a host thread.

use crate::End;
use crate::exec::{Executor, Flow, Observer, Workgroup};

/// How many rounds of a polling loop a warp gets before the next warp has a go.
const SPINS_PER_TURN: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Ended(End),
    /// It has more to do, but may be waiting for another workgroup.
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    Spinning,
    GlobalAtomic,
}

/// Runs the warps in turn, until the workgroup ends or a round has had a warp that polls in a loop.
pub fn take_turn(
    executor: &mut Executor,
    workgroup: &mut Workgroup,
    until: Until,
    observer: &mut impl Observer,
) -> Turn {
    if let Some(watcher) = observer.watcher() {
        watcher.entered(workgroup.id);
    }
    while !workgroup.is_finished() {
        let (mut advanced, mut spun) = (false, false);
        // A split adds batches, which the next round takes up.
        for index in 0..workgroup.batches.len() {
            let mut spins = 0;
            loop {
                if observer.watcher().is_none() {
                    executor.run_arithmetic(workgroup, index, observer);
                }
                let Some(pc) = workgroup.batches[index].paths.pc else { break };
                match executor.step(workgroup, index, observer) {
                    Flow::GlobalAtomic if until == Until::GlobalAtomic => return Turn::Paused,
                    Flow::Continue | Flow::GlobalAtomic => continue,
                    Flow::Spin if spins < SPINS_PER_TURN => spins += 1,
                    Flow::Spin => {
                        spun = true;
                        break;
                    }
                    flow => match executor.ending(workgroup, index, pc, flow) {
                        Some(end) => return Turn::Ended(end),
                        None => {
                            // A loop with a barrier in it halts on every round, so it polls too.
                            (advanced, spun) = (true, spun || spins > 0);
                            break;
                        }
                    },
                }
            }
        }
        workgroup.woken.clear();
        if spun && !workgroup.is_finished() {
            return Turn::Paused;
        } else if !advanced {
            executor.abandon(workgroup, observer);
        }
    }
    if let Some(watcher) = observer.watcher() {
        watcher.left();
    }
    Turn::Ended(End::Finished)
}

/// Runs a workgroup to its end, with no other beside it.
pub fn run_alone(executor: &mut Executor, workgroup: &mut Workgroup, observer: &mut impl Observer) -> End {
    loop {
        if let Turn::Ended(end) = take_turn(executor, workgroup, Until::Spinning, observer) {
            return end;
        }
    }
}
