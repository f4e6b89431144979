//! Orders in which a workgroup's invocations may be dealt to its lanes.

use lanesim_isa::semantics::Shape;

/// Which invocation each lane is. Only CUDA and SYCL promise the linear order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mapping {
    /// Consecutive local indices are consecutive lanes.
    #[default]
    Linear,
    Reversed,
    /// A subgroup is a patch of the workgroup that is about square.
    Patches,
}

impl Mapping {
    /// The local index of each thread, from lane 0 of subgroup 0 on.
    pub(crate) fn local_indices(self, shape: Shape) -> Vec<u32> {
        let threads = shape.threads();
        let mut indices: Vec<u32> = (0..threads).collect();
        match self {
            Mapping::Linear => {}
            Mapping::Reversed => indices.reverse(),
            Mapping::Patches => {
                // A workgroup of one row is folded into a square first.
                let row = if shape.block[0] < threads { shape.block[0] } else { side(threads) };
                let wide = side(shape.lanes);
                let high = shape.lanes.div_ceil(wide);
                indices.sort_by_key(|index| (index / row / high, index % row / wide));
            }
        }
        indices
    }
}

/// A power of two that is near the square root.
fn side(area: u32) -> u32 {
    1 << (area.ilog2() / 2)
}
