//! Warps of many chunks, against a plain list of their steps.

use std::io::{self, Write};
use std::sync::Arc;

use lanesim_traces::{
    Activity, Ending, Flags, Goal, Header, Link, Log, Marks, Origin, Position, Register, Role, Stall, Step,
    Time, Trace, Way, Writer,
};

use crate::{read, sample};

const STEPS: u32 = 10_000;
const LANES: u128 = u32::MAX as u128;

/// Operation 0 sets slot 0, and then operation 1 makes slot 1 from that, again and again.
fn header() -> Header {
    let mut header = read(sample("columns-32")).unwrap().header;
    let mut op = header.ops.iter().find(|op| !op.free && op.results.len() == 1).unwrap().clone();
    op.results[0].halves = [Register::Slot(0), Register::Constant(0)];
    (op.role, op.operands) = (Role::Compute, Vec::new());
    let mut second = lanesim_traces::Op { operands: op.results.clone(), ..op.clone() };
    second.results[0].halves[0] = Register::Slot(1);
    (header.ops, header.slots) = (vec![op, second], 2);
    header
}

fn steps(warp: u32) -> Vec<Step> {
    let mut start = u64::from(warp);
    let step = |index: u32| {
        let stall = match index % 3 {
            0 => Stall::default(),
            _ => Stall {
                cycles: 3 + index % 11,
                activity: Activity(if index < STEPS / 2 { 2 } else { 6 }),
                cause: 1,
            },
        };
        let time = Time { start, stall, queue_cycles: index % 2, issue_cycles: 1 };
        start = time.end();
        let flags = if index % 4321 == 4320 { Flags::DIVERGED } else { Flags::empty() };
        Step { pc: index.min(1), reached: LANES, ran: LANES, time, flags, ..Step::default() }
    };
    (0..STEPS).map(step).collect()
}

fn words(seed: u32) -> Vec<u32> {
    (1..=32u32).map(|lane| (lane * lane + seed).wrapping_mul(0x9e37_79b9)).collect()
}

fn write(file: impl Write + Send + 'static) -> io::Result<u64> {
    let mut writer = Writer::new(Box::new(file), header(), 0..u64::MAX)?;
    for warp in 0..2 {
        let mut log = Log::new(32);
        log.restart(0, warp);
        for (step, index) in steps(warp).iter().zip(0..) {
            if log.is_empty() {
                log.begin(index > 0);
                [0, index.max(1) - 1]
                    .iter()
                    .filter(|_| index > 0)
                    .for_each(|&seed| log.register(&words(seed), 0));
            }
            log.result(LANES, &words(index), None);
            log.step(step, true);
            writer.time(&mut log, &step.time);
            writer.flush_if_full(&mut log);
        }
        writer.flush(&mut log);
    }
    writer.finish(&Ending::default()).map(|size| size.bytes)
}

fn trace() -> Trace {
    let file = Arc::new(tempfile::tempfile().unwrap());
    assert_eq!(write(file.clone()).unwrap(), file.metadata().unwrap().len());
    Trace::read(file).unwrap()
}

#[test]
fn any_step_is_found_by_its_number_its_cycle_or_its_mark() {
    let (trace, steps) = (trace(), steps(1));
    let at = |step: usize| Position { warp: 1, step: step as u64 };
    for (index, step) in steps.iter().enumerate().skip(1).step_by(97) {
        let state = trace.state(at(index)).unwrap();
        let wide = |seed| Vec::from_iter(words(seed).into_iter().map(u64::from));
        assert_eq!(
            (state.step, &state.operands[0].bits, &state.results[0].bits),
            (*step, &wide(0), &wide(index as u32))
        );
        assert_eq!(trace.at_cycle(1, step.time.start).unwrap(), Some(at(index)));
        assert_eq!(trace.rank(at(index)).unwrap(), index as u64 + 1);
    }
    let divergence = |from, way| trace.next(from, way, &Goal::Marked(Marks::DIVERGENCE)).unwrap().unwrap();
    assert_eq!([divergence(at(4320), Way::Forward), divergence(at(8641), Way::Back)], [at(8641), at(4320)]);
    assert_eq!(divergence(at(8641), Way::Forward), Position { warp: 0, step: 4320 });
    let origins = trace.origins(Link { at: at(9999), lane: 7, element: 0 }).unwrap();
    assert_eq!(origins, [Origin::Step(Link { at: at(0), lane: 7, element: 0 })]);
}

#[test]
fn the_timeline_is_exact_close_up_and_right_from_afar() {
    let trace = trace();
    let stretches = steps(0).into_iter().flat_map(|step| step.time.stretches());
    let cycles: Vec<_> =
        stretches.flat_map(|(activity, from, to)| (from..to).map(move |_| Some(activity))).collect();
    assert_eq!(trace.timeline(0, 20_000, 1, 5000).unwrap(), cycles[20_000..25_000]);
    let halves = trace.timeline(0, 0, cycles.len().div_ceil(4) as u64, 5).unwrap();
    assert_eq!(
        halves,
        [2, 2, 6, 6].map(|activity| Some(Activity(activity))).into_iter().chain([None]).collect::<Vec<_>>()
    );
}

#[test]
fn a_full_disk_is_an_error_at_the_end() {
    let small = io::Cursor::new(vec![0; 300_000].into_boxed_slice());
    assert_eq!(write(small).unwrap_err().kind(), io::ErrorKind::WriteZero);
}
