//! Threads of one workgroup that wait on each other, under both models of reconvergence.

use lanesim_configs::Target;
use lanesim_sim_core::Breach;

use crate::harness::{Job, target};

fn lockstep() -> Target {
    target("h100", 32, &[("reconvergence", "lockstep")])
}

#[test]
fn a_lock_within_a_warp_needs_independent_scheduling() {
    let job = Job::new(
        "kernel k(cells: global u32[]) {
            while atomic_compare_exchange(cells[0], 0, 1) != 0 { }
            cells[1] += 1
            atomic_store(cells[0], 0)
        }",
    );
    let job = job.size(1, 40).zeros(2).with(|settings| settings.budget = 400_000);
    job.run_each_way().iter().for_each(|ran| assert_eq!(ran.words(0), [0, 40]));
    job.on(lockstep()).run_each_way().iter().for_each(|ran| assert_eq!(ran.stuck_at(), Some(2)));
}

#[test]
fn a_compare_and_swap_loop_still_reconverges() {
    let job = Job::new(
        "kernel k(cell: global u32[], out: global u32[]) {
            loop {
                let seen = atomic_load(cell[0])
                if atomic_compare_exchange(cell[0], seen, seen + 1) == seen { break }
            }
            out[lane] = count_ones(ballot(true))
        }",
    );
    job.zeros(1).zeros(32).run_each_way().iter().for_each(|ran| assert_eq!(ran.words(1), [32; 32]));
}

#[test]
fn warps_take_turns_even_in_lockstep() {
    let job = Job::new(
        "kernel k(out: global u32[]) {
            shared turn: u32[1]
            atomic_store(turn[0], subgroup_count - 1)
            barrier()
            while atomic_load(turn[0]) != subgroup_id { }
            if lane == 0 { out[subgroup_id] = atomic_add(out[subgroup_count], 1); atomic_sub(turn[0], 1) }
        }",
    );
    for ran in job.on(target("generic", 6, &[])).size(1, 21).zeros(5).run_each_way() {
        assert_eq!(ran.words(0), [3, 2, 1, 0, 4]);
    }
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_exit() {
    let job = Job::new(
        "kernel k(out: global u32[]) {
            if local_id.x % 3 != 0 { out[local_id.x] = barrier_count(local_id.x % 2 == 0) } else { out[local_id.x] = 1 }
        }",
    );
    let staying_and_even = (0..100).filter(|thread| thread % 3 != 0 && thread % 2 == 0).count() as u32;
    let expected: Vec<u32> =
        (0..100).map(|thread| if thread % 3 != 0 { staying_and_even } else { 1 }).collect();
    for target in [lockstep(), target("h100", 32, &[]), target("generic", 7, &[])] {
        job.clone()
            .on(target)
            .size(1, 100)
            .zeros(100)
            .run_each_way()
            .iter()
            .for_each(|ran| assert_eq!(ran.words(0), expected));
    }
}

/// Even lanes run `even` and odd lanes `odd`, each of which defines `%even` or `%odd` to store.
fn two_sides(even: &str, odd: &str) -> Job {
    let source = format!(
        "listing k {{
            language ptx
            lanes 32
            param out: global u32[]
        entry:
            %out = param out
            %thread = local_id.x
            %lane = lane
            %bit = and.u32 %lane, 1
            %is_even = eq.u32 %bit, 0
            %other = add.u32 %lane, 100
            branch %is_even, evens, odds join done
        evens:
            {even}
            jump done(%even)
        odds:
            {odd}
            jump done(%odd)
        done(%value: b32):
            %address = mad_wide.u32 %thread, 4, %out
            store.global.u32 [%address], %value
            exit
        }}"
    );
    Job::new(&source).size(1, 64).zeros(64)
}

#[test]
fn lanes_meet_by_mask_at_different_instructions() {
    let job = two_sides(
        "%even, %p = lanes.shfl.bfly.u32.members %lane, 1, 31, 0xffffffff",
        "%odd, %q = lanes.shfl.bfly.u32.members %other, 1, 31, 0xffffffff",
    );
    let expected: Vec<u32> =
        (0..64).map(|thread| thread % 32).map(|lane| (lane ^ 1) + 100 * (1 - lane % 2)).collect();
    job.run_each_way().iter().for_each(|ran| assert_eq!(ran.words(0), expected));
}

#[test]
fn members_that_exit_are_not_waited_for() {
    let job = two_sides("%even = lanes.ballot.members 1, 0xffffffff", "%odd = move.u32 7");
    job.run_each_way().iter().for_each(|ran| assert_eq!(ran.words(0), [0x5555_5555, 7].repeat(32)));
}

#[test]
fn members_at_another_kind_of_operation_never_come() {
    let job = two_sides(
        "%even = lanes.ballot.members 1, 0xffffffff",
        "%odd, %q = lanes.shfl.bfly.u32.members %other, 1, 31, 0xffffffff",
    );
    for ran in job.run_each_way() {
        assert!(matches!(ran.outcome.findings[..], [ref only] if only.breach == Breach::StuckMembers));
    }
}

#[test]
fn threads_at_different_barriers_are_a_finding() {
    let job = two_sides(
        "barrier.wait.named.shared 1, 0\n %even = move.u32 0",
        "barrier.wait.named.shared 2, 0\n %odd = move.u32 0",
    );
    for ran in job.run_each_way() {
        assert!(matches!(ran.outcome.findings[..], [ref only] if only.breach == Breach::StuckBarrier));
    }
}
