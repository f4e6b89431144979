//! Cross-lane operations against cases worked by hand from the specifications.

use lanesim_isa::semantics::lanes::{
    LaneMask, evaluate, first_lanes, identity, lanes_of, shfl_source, teams,
};
use lanesim_isa::{Combine, Fold, LaneKind, Reach, ShflMode, Shuffle, Type};

/// The first result of each active lane, with `?` for an undefined one.
fn run(kind: LaneKind, ty: Type, size: u32, active: LaneMask, args: impl Fn(u64) -> [u64; 3]) -> String {
    let args: Vec<_> = (0..size.into()).map(args).map(|[a, b, c]| [a, b, c, 0]).collect();
    let mut results = vec![None; size as usize];
    evaluate(kind.of(ty), active, &args, &mut results);
    let show = |lane: usize| results[lane].map_or("?".into(), |result| result[0].to_string());
    lanes_of(active).map(show).collect::<Vec<_>>().join(" ")
}

/// In a full subgroup in which lane `l` holds `10 + l`.
fn moved(kind: LaneKind, size: u32, operand: u32) -> String {
    run(kind, Type::U32, size, first_lanes(size), |lane| [10 + lane, operand.into(), 0])
}

fn floats(kind: LaneKind, values: &[f32]) -> Vec<u64> {
    let size = values.len() as u32;
    let results =
        run(kind, Type::F32, size, first_lanes(size), |lane| [values[lane as usize].to_bits().into(), 0, 0]);
    results.split(' ').map(|result| result.parse().unwrap()).collect()
}

#[test]
fn shuffles_do_not_wrap() {
    for (mode, operand, expected) in [
        (Shuffle::Index, 5, "15 15 15 15 15 15"),
        (Shuffle::Index, 6, "? ? ? ? ? ?"),
        (Shuffle::Xor, 3, "13 12 11 10 ? ?"),
        (Shuffle::Up, 2, "? ? 10 11 12 13"),
        (Shuffle::Down, 2, "12 13 14 15 ? ?"),
        (Shuffle::Up, u32::MAX, "? ? ? ? ? ?"),
        (Shuffle::Down, u32::MAX, "? ? ? ? ? ?"),
        (Shuffle::QuadBroadcast, 2, "12 12 12 12 ? ?"),
        (Shuffle::QuadBroadcast, 4, "? ? ? ? ? ?"),
        (Shuffle::QuadSwap, 1, "11 10 13 12 15 14"),
    ] {
        assert_eq!(moved(LaneKind::Shuffle(mode), 6, operand), expected, "{mode} by {operand}");
    }
}

#[test]
fn an_inactive_source_is_undefined() {
    assert_eq!(run(LaneKind::Shuffle(Shuffle::Down), Type::U32, 4, 0b1011, |lane| [lane, 1, 0]), "1 ? ?");
}

#[test]
fn rotation_takes_the_remainder_at_any_size() {
    assert_eq!(moved(LaneKind::Rotate { cluster: None }, 6, 1), "11 12 13 14 15 10");
    assert_eq!(moved(LaneKind::Rotate { cluster: None }, 6, -1i32 as u32), "15 10 11 12 13 14");
    assert_eq!(moved(LaneKind::Rotate { cluster: Some(4) }, 6, 1), "11 12 13 10 15 ?");
}

#[test]
fn intel_shuffles_slide_a_window_over_two_values() {
    for (kind, active, distance, expected) in [
        (LaneKind::WindowDown, 0b1111, 0, "10 11 12 13"),
        (LaneKind::WindowDown, 0b1111, 1, "11 12 13 20"),
        (LaneKind::WindowDown, 0b1111, 7, "23 ? ? ?"),
        (LaneKind::WindowDown, 0b0111, 3, "? 20 21"),
        (LaneKind::WindowUp, 0b1111, 1, "13 20 21 22"),
        (LaneKind::WindowUp, 0b1111, 5, "? 10 11 12"),
    ] {
        assert_eq!(run(kind, Type::U32, 4, active, |lane| [10 + lane, 20 + lane, distance]), expected);
    }
}

#[test]
fn shfl_keeps_to_its_segment() {
    let (up, others) = ((32 - 8) << 8, ((32 - 8) << 8) + 31);
    assert_eq!(shfl_source(ShflMode::Up, 9, 2, up), (9, false));
    assert_eq!(shfl_source(ShflMode::Up, 10, 2, up), (8, true));
    assert_eq!(shfl_source(ShflMode::Down, 6, 2, others), (6, false));
    assert_eq!(shfl_source(ShflMode::Bfly, 9, 8, others), (1, true));
    assert_eq!(shfl_source(ShflMode::Bfly, 1, 8, others), (1, false));
    assert_eq!(shfl_source(ShflMode::Idx, 13, 10, others), (10, true));
    assert_eq!(shfl_source(ShflMode::Idx, 7, 33, 31), (1, true));
    assert_eq!(shfl_source(ShflMode::Down, 7, 32, 31), (7, true));
}

#[test]
fn votes_count_only_active_lanes() {
    let vote = |kind, active| run(kind, Type::Bool, 4, active, |lane| [lane % 2, 0, 0]);
    assert_eq!([vote(LaneKind::All, 0b1010), vote(LaneKind::All, 0b1011)], ["1 1", "0 0 0"]);
    assert_eq!([vote(LaneKind::Any, 0b0101), vote(LaneKind::Any, 0b0111)], ["0 0", "1 1 1"]);
    assert_eq!(vote(LaneKind::Ballot { words: 1 }, 0b0111), "2 2 2");
    assert_eq!(vote(LaneKind::Match { words: 1 }, 0b1110), "10 4 10");
    assert_eq!([vote(LaneKind::Elect, 0b1110), vote(LaneKind::BroadcastFirst, 0b0110)], ["1 0 0", "1 1"]);
}

#[test]
fn a_ballot_has_four_words_with_lane_zero_lowest() {
    let args: Vec<_> = (0..128).map(|lane| [[0, 33, 66, 127].contains(&lane).into(), 0, 0, 0]).collect();
    let mut results = [None; 128];
    evaluate(LaneKind::Ballot { words: 4 }.of(Type::Bool), LaneMask::MAX, &args, &mut results);
    assert_eq!(results[127], Some([1, 2, 4, 1 << 31]));
}

#[test]
fn floats_are_equal_as_numbers_but_match_as_bits() {
    assert_eq!(floats(LaneKind::AllEqual, &[0.0, -0.0]), [1, 1]);
    assert_eq!(floats(LaneKind::AllEqual, &[f32::NAN]), [0]);
    assert_eq!(floats(LaneKind::Match { words: 1 }, &[0.0, -0.0]), [1, 2]);
}

#[test]
fn folds_cover_the_active_lanes_that_belong_together() {
    for (reach, cluster, stride, active, expected) in [
        (Reach::Reduce, None, 1, 0b111111, "21 21 21 21 21 21"),
        (Reach::Reduce, Some(2), 1, 0b111111, "3 3 7 7 11 11"),
        (Reach::Reduce, None, 2, 0b111111, "9 12 9 12 9 12"),
        (Reach::Inclusive, None, 1, 0b101010, "2 6 12"),
        (Reach::Exclusive, None, 1, 0b101010, "0 2 6"),
        (Reach::Exclusive, Some(4), 1, 0b111111, "0 1 3 6 0 5"),
    ] {
        let kind = LaneKind::Fold(Fold { combine: Combine::Add, reach, cluster, stride });
        assert_eq!(run(kind, Type::U32, 6, active, |lane| [lane + 1, 0, 0]), expected);
    }
}

#[test]
fn float_folds_go_left_to_right_and_pass_over_nans() {
    let reduce =
        |combine: Combine, values| floats(LaneKind::Fold(combine.over(Reach::Reduce)), values)[0] as u32;
    assert_eq!(reduce(Combine::Add, &[1e8, 1.0, -1e8, 1.0]), 1f32.to_bits());
    assert_eq!(reduce(Combine::Add, &[-0.0, -0.0]), (-0f32).to_bits());
    assert_eq!(reduce(Combine::Min, &[f32::NAN, 3.0, f32::NAN]), 3f32.to_bits());
}

#[test]
fn identities_are_those_of_the_specifications() {
    let of =
        |ty| [Combine::Add, Combine::Mul, Combine::Min, Combine::Max].map(|combine| identity(combine, ty));
    assert_eq!(of(Type::I8), [0, 1, 0x7f, 0x80]);
    assert_eq!(of(Type::U64), [0, 1, u64::MAX, 0]);
    assert_eq!(of(Type::I64), [0, 1, i64::MAX as u64, 1 << 63]);
    assert_eq!(of(Type::F16), [0, 0x3c00, 0x7c00, 0xfc00]);
    assert_eq!([Type::Bool, Type::I16].map(|ty| identity(Combine::And, ty)), [1, 0xffff]);
}

#[test]
fn teams_split_lanes_by_key() {
    assert_eq!(
        teams(0b1111_0110, |lane| lane % 3).collect::<Vec<_>>(),
        [0b1001_0010, 0b0010_0100, 0b0100_0000]
    );
}
