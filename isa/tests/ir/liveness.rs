//! Liveness, against a search of the paths from each block.

use lanesim_isa::analysis::{Cfg, Liveness};
use lanesim_isa::{BlockId, IdVec, Kernel, Value};

/// Whether some path from the start of `from` reads `value` before it defines it.
fn is_read_later(kernel: &Kernel, from: BlockId, value: Value) -> bool {
    let mut seen = IdVec::filled(kernel.blocks.len(), false);
    let mut stack = vec![from];
    while let Some(id) = stack.pop() {
        let block = &kernel.blocks[id];
        let defines =
            block.params.contains(&value) || block.insts.iter().any(|inst| inst.results.contains(&value));
        if std::mem::replace(&mut seen[id], true) || defines {
            continue;
        }
        if block.operands().any(|operand| operand == value.into()) {
            return true;
        }
        stack.extend(block.successors());
    }
    false
}

#[test]
fn a_value_is_live_where_a_path_leads_to_a_use() {
    for seed in 0..4 {
        let kernel = lanesim_oracle::random(seed).kernel;
        let liveness = Liveness::of(&kernel, &Cfg::of(&kernel));
        for (id, block) in kernel.blocks.iter().step_by(7) {
            let live_in: Vec<Value> =
                kernel.values.ids().filter(|&value| is_read_later(&kernel, id, value)).collect();
            assert_eq!(liveness.live_in(id), live_in, "seed {seed}");
            let is_live_out = |value: &Value| {
                block.end.operands().any(|operand| operand == (*value).into())
                    || block.successors().any(|next| liveness.live_in(next).contains(value))
            };
            assert!(liveness.live_out(&kernel, id).into_iter().eq(kernel.values.ids().filter(is_live_out)));
        }
    }
}
