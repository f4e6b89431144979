//! Sets of lanes.

/// One bit for each lane, with lane 0 lowest.
pub type Lanes = u128;

pub const MAX_LANES: usize = Lanes::BITS as usize;

#[inline]
pub fn first_lanes(count: usize) -> Lanes {
    !Lanes::MAX.unbounded_shl(count as u32)
}

#[inline]
pub fn has_lane(lanes: Lanes, lane: usize) -> bool {
    lanes.unbounded_shr(lane as u32) & 1 != 0
}

/// In rising order.
#[inline]
pub fn each_lane(lanes: Lanes) -> impl Iterator<Item = usize> + Clone {
    let rest = |lanes: Lanes| (lanes != 0).then_some(lanes);
    std::iter::successors(rest(lanes), move |lanes| rest(lanes & (lanes - 1)))
        .map(|lanes| lanes.trailing_zeros() as usize)
}

pub fn lane_set(lanes: impl IntoIterator<Item = usize>) -> Lanes {
    lanes.into_iter().fold(0, |set, lane| set | 1 << lane)
}
