//! Workgroups that wait on each other.

use lanesim_sim_core::{End, Progress};

use crate::harness::Job;

/// Each tile adds one to the sum of the tile before it.
fn chain(tile: &str) -> Job {
    let source = format!(
        "kernel k(sums: global u32[], tickets: global u32[]) {{
            if local_id.x != 0 {{ return }}
            let tile = {tile}
            var before: u32 = 0
            while tile > 0 && before == 0 {{ before = atomic_load(sums[tile - 1], order: acquire) }}
            atomic_store(sums[tile], before + 1, order: release)
        }}"
    );
    Job::new(&source).size(40, 64).zeros(40).zeros(1)
}

fn finishes(job: &Job, progress: Progress) -> bool {
    let ran = job.clone().with(|settings| settings.progress = progress).run();
    !matches!(ran.outcome.end, End::Hung(_)) && ran.words(0).into_iter().eq(1..=40)
}

#[test]
fn look_back_finishes_under_the_models_that_promise_it() {
    let (by_id, by_ticket) = (chain("group_id.x"), chain("atomic_add(tickets[0], 1)"));
    let models = [Progress::Fair, Progress::Lobe, Progress::Obe, Progress::Unfair];
    assert_eq!(models.map(|progress| finishes(&by_id, progress)), [true, true, false, false]);
    assert_eq!(models.map(|progress| finishes(&by_ticket, progress)), [true, true, true, false]);
    assert!(finishes(&by_id.timed(), Progress::Lobe));
}

#[test]
fn a_grid_barrier_needs_every_workgroup_resident() {
    let job = Job::new(
        "kernel k(arrived: global u32[], out: global u32[]) {
            if local_id.x == 0 {
                atomic_add(arrived[0], 1)
                while atomic_load(arrived[0]) < group_count.x { }
            }
            barrier()
            out[global_id.x] = arrived[0]
        }",
    );
    let job = job.size(20, 96).zeros(1).zeros(20 * 96);
    for ran in job.clone().with(|settings| settings.resident = Some(20)).run_each_way() {
        assert_eq!(ran.words(1), [20; 20 * 96]);
    }
    for ran in job.with(|settings| settings.resident = Some(19)).run_each_way() {
        assert_eq!(ran.stuck_at(), Some(4));
    }
}

#[test]
fn a_wait_with_a_barrier_in_it_lets_other_workgroups_run() {
    let job = Job::new(
        "kernel k(flag: global u32[]) {
            if group_id.x == 1 { atomic_store(flag[0], 1); return }
            loop {
                var seen = false
                if local_id.x == 40 { seen = atomic_load(flag[0]) == 1 }
                if barrier_any(seen) { break }
            }
            flag[1] = 1
        }",
    );
    for ran in job.size(2, 64).zeros(2).run_each_way() {
        assert_eq!(ran.words(0), [1, 1]);
    }
}
