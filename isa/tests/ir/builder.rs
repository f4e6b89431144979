//! Variables into SSA, joins, calls and layout.

use lanesim_isa::{AluOp, Bits, BlockId, Builder, Builtin, Kernel, Operand, Transfer, Type, verify};

use crate::builder;

/// Ends the kernel with an instruction that reads `operand`, and gives what that reads once it is built.
fn finish_reading(mut builder: Builder, operand: Operand) -> (Kernel, Operand) {
    builder.emit(AluOp::Move.of(Type::U32), &[operand]);
    let kernel = verify(builder.finish()).unwrap().into_inner();
    let read = kernel.instructions().last().unwrap().args[0];
    (kernel, read)
}

fn condition(builder: &mut Builder) -> Operand {
    let lane = builder.value(Builtin::Lane, &[]);
    builder.alu(AluOp::Eq.of(Type::U32), &[lane, 0.into()])
}

#[test]
fn constants_fold_as_they_are_written() {
    let mut builder = builder();
    assert_eq!(builder.alu(AluOp::Sub.of(Type::U8), &[1.into(), 2.into()]), 255.into());
    assert_eq!(builder.finish().instructions().count(), 0);
}

#[test]
fn a_variable_written_on_one_side_is_undefined_on_the_other() {
    let mut builder = builder();
    let (var, condition) = (builder.var(Bits::B32), condition(&mut builder));
    let [merge, then] = [builder.block(), builder.block()];
    builder.branch(condition, then, merge);
    builder.enter(then);
    builder.set(var, 7.into());
    builder.fall_into(merge);
    let value = builder.get(var);
    let (kernel, read) = finish_reading(builder, value);

    let [entry, then, merge] = [0, 1, 2].map(|id| &kernel.blocks[BlockId(id)]);
    assert_eq!(entry.end.join, Some(BlockId(2)), "blocks lie in the order in which they were entered");
    assert_eq!(merge.params, [read.value().unwrap()]);
    assert_eq!([entry.end.edges[1].args[0], then.end.edges[0].args[0]], [Operand::Undef, 7.into()]);
}

#[test]
fn a_loop_carries_only_the_variables_that_it_changes() {
    let mut builder = builder();
    let [a, b, fixed] = [1, 2, 3].map(|start| {
        let var = builder.var(Bits::B32);
        builder.set(var, start.into());
        var
    });
    let [header, exit] = [builder.block(), builder.block()];
    builder.fall_into(header);
    let swapped = [(a, builder.get(b)), (b, builder.get(a))];
    swapped.into_iter().for_each(|(var, value)| builder.set(var, value));
    let again = condition(&mut builder);
    builder.branch(again, header, exit);
    builder.enter(exit);
    let value = builder.get(fixed);
    let (kernel, read) = finish_reading(builder, value);

    assert_eq!(read, 3.into());
    let header = &kernel.blocks[BlockId(1)];
    assert_eq!(header.params.len(), 2);
    assert_eq!(header.end.edges[0].args, [header.params[1].into(), header.params[0].into()]);
}

#[test]
fn a_call_joins_its_returns_and_drops_what_follows_them() {
    let mut builder = builder();
    let call = builder.begin_call(&[Bits::B32]).unwrap();
    let (condition, sides) = (condition(&mut builder), [builder.block(), builder.block()]);
    builder.branch(condition, sides[0], sides[1]);
    for (side, result) in sides.into_iter().zip([4, 5]) {
        builder.enter(side);
        builder.return_from(&call, &[result.into()]);
        builder.end(Transfer::Trap, &[]);
    }
    let returned = builder.end_call(call)[0];
    let (kernel, read) = finish_reading(builder, returned);

    let after = &kernel.blocks[kernel.blocks[BlockId::ENTRY].end.join.unwrap()];
    assert_eq!(after.params, [read.value().unwrap()]);
    assert!(kernel.blocks.items().all(|block| block.end.transfer != Transfer::Trap));
}

#[test]
fn a_named_join_wins_over_the_post_dominator() {
    let mut builder = builder();
    let (condition, [then, merge, later]) = (condition(&mut builder), [(); 3].map(|()| builder.block()));
    builder.join_at(later);
    builder.branch(condition, then, merge);
    builder.enter(then);
    builder.fall_into(merge);
    builder.fall_into(later);
    assert_eq!(finish_reading(builder, 0.into()).0.blocks[BlockId::ENTRY].end.join, Some(BlockId(3)));
}
