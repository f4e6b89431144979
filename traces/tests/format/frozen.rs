//! Files that version 1 wrote. They are never recorded again, so a change that breaks them needs a new version.

use lanesim_traces::{Goal, Marks, RunKind, Source, Way, first_lanes};

use crate::{read, sample};

#[test]
fn a_dpp_reduction_of_0_to_63_still_reads() {
    let trace = read(sample("sum-vega64")).unwrap();
    let header = &trace.header;
    assert_eq!(
        (&*header.kernel, &*header.machine.name, header.lanes(), header.kind),
        ("sum", "vega64", 64, RunKind::Timed)
    );
    assert!(header.files[0].text.contains("let s = reduce_add(x)"));

    let exchange =
        |from, way| trace.next_in_warp(0, from, way, &Goal::Marked(Marks::CROSS_LANE)).unwrap().unwrap();
    let first = trace.state(exchange(None, Way::Forward)).unwrap();
    assert_eq!(first.operands[0].bits, Vec::from_iter(0..64));
    assert_eq!((first.route[17], first.results[0].bits[17]), (Source::Lane { lane: 16, operand: 0 }, 33));
    let last = trace.state(exchange(None, Way::Back)).unwrap();
    assert_eq!(last.results[0].bits, [(0..64).sum(); 64]);
    assert_eq!(last.results[0].gathered.as_ref().unwrap()[5], first_lanes(64));
}

#[test]
fn a_column_of_the_lds_still_takes_four_passes() {
    let trace = read(sample("columns-32")).unwrap();
    let at = trace.next_in_warp(0, None, Way::Forward, &Goal::Marked(Marks::CONFLICT)).unwrap().unwrap();
    let passes = trace.state(at).unwrap().accesses[0].passes(32, false);
    // Lanes 0, 4, 8 and 12 want words 0, 32, 64 and 96.
    assert_eq!(
        Vec::from_iter(passes.iter().map(|pass| pass[0])),
        [0, 4, 8, 12].map(|lane| Some((8 * lane, 1 << lane)))
    );
    assert_eq!(trace.totals().loads.lds_conflicts, 3 * 8);
}

#[test]
fn a_check_still_has_its_findings() {
    let ending = read(sample("race-32")).unwrap().ending.unwrap();
    let findings = ending.findings.iter().map(|finding| (&*finding.kind, finding.related.len()));
    assert_eq!(Vec::from_iter(findings), [("data-race", 1), ("undefined-value", 1)]);
}
