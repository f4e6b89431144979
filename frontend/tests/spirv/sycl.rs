//! What DPC++ makes of `kernels/sycl.cpp`.

use lanesim_isa::Verified;
use lanesim_oracle::{Arg, Launch};

use crate::harness::{Group, WIDTHS, assert_rows, compiled, import, inputs, rows};

fn kernel(entry: &str) -> Verified {
    import(&compiled("sycl.O2"), entry, &[]).unwrap()
}

#[test]
fn sub_group_members_describe_a_short_subgroup() {
    let kernel = kernel("Members");
    for width in WIDTHS {
        let outputs = Launch::linear(1, 50, width, [rows(50)]).run(&kernel).unwrap().read(0);
        assert_rows(&outputs, &format!("width {width}"), |thread, row| {
            let (lane, id, count) = (thread as u32 % width, thread as u32 / width, 50u32.div_ceil(width));
            let size = width.min(50 - id * width);
            row.put(
                [lane, lane, size, size, width, id, id, count, count, (lane == 0).into(), 1, 0]
                    .map(|n| n as i32),
            );
        });
    }
}

#[test]
fn group_algorithms_work_in_both_kinds_of_group() {
    let inputs: Vec<i32> = inputs(50).into_iter().map(|x| x * 2 - 100).collect();
    for entry in ["SubgroupAlgorithms", "WorkgroupAlgorithms"] {
        let kernel = kernel(entry);
        for width in WIDTHS {
            // The inner lambda is a struct of two pointers.
            let args = [Arg::zeros(16), Arg::buffer(&inputs), rows(50)];
            let launch = Launch::linear(1, 50, width, args).pointing(0, 0, 1).pointing(0, 8, 2);
            let outputs = launch.run(&kernel).unwrap().read(2);
            assert_rows(&outputs, &format!("{entry} at width {width}"), |thread, row| {
                let group = Group::whole(&inputs, if entry.starts_with("Sub") { width } else { 50 }, thread);
                let [sum, inclusive, exclusive, _] = group.folds(0, |sum, x| sum + x);
                row.put([Some(sum), Some(sum + 1000), group.values().min(), group.values().max()]);
                row.put([
                    group.folds(0, |bits, x| bits ^ x)[0],
                    group.folds(1, |product: i32, x| product.wrapping_mul(x | 1))[0],
                ]);
                row.put([inclusive, inclusive + 1000, exclusive, exclusive + 1000]);
                let any = group.values().any(|x| x > 90);
                row.put([any, group.values().all(|x| x > -90), !any].map(i32::from));
                row.put([group.read(0), group.values().last(), Some(inputs[..20].iter().sum())]);
            });
        }
    }
}

#[test]
fn shuffles_move_scalars_and_structs() {
    let (kernel, inputs) = (kernel("Shuffles"), inputs(16));
    assert_eq!(kernel.widths, [8]);
    let outputs = Launch::linear(1, 16, 8, [Arg::buffer(&inputs), rows(16)]).run(&kernel).unwrap().read(1);
    assert_rows(&outputs, "shuffles", |thread, row| {
        let (group, lane) = (Group::whole(&inputs, 8, thread), thread % 8);
        row.put([7 - lane, lane ^ 5, lane + 2, lane.wrapping_sub(3)].map(|source| group.read(source)));
        row.put([group.read(lane ^ 1).map(|x| 3 * x)]);
    });
}

/// What `double_blocks` leaves at `index`, or `None` between the blocks.
fn doubled(inputs: &[i32], width: u32, index: usize) -> Option<i32> {
    let (block, component) = (index / width as usize / 16, index / width as usize % 16);
    (component < [1, 2, 3, 4, 8, 16][block]).then_some(2 * inputs[index] + component as i32)
}

#[test]
fn blocks_of_every_length_and_size_are_striped() {
    for (ty, size) in [("char", 1), ("short", 2), ("int", 4), ("long", 8)] {
        let kernel = kernel(&format!("GlobalBlocks<unsigned {ty}>"));
        let bytes = |values: &[i32]| -> Vec<u8> {
            values.iter().flat_map(|&x| i64::from(x).to_le_bytes().into_iter().take(size)).collect()
        };
        // DPC++ moves three elements as one and two, so a row must itself be aligned to 16 bytes.
        for width in [4, 12, 16, 48, 128].into_iter().filter(|width| (width * size as u32).is_multiple_of(16))
        {
            let inputs = inputs(96 * width as usize);
            let args = [Arg::Buffer(bytes(&inputs)), Arg::zeros(inputs.len() * size)];
            let outcome = Launch::linear(1, width, width, args).run(&kernel).unwrap();
            let expected: Vec<i32> =
                (0..inputs.len()).map(|index| doubled(&inputs, width, index).unwrap_or(0)).collect();
            assert_eq!(outcome.buffers[1], bytes(&expected), "{ty} at width {width}");
        }
    }
}

#[test]
fn blocks_work_in_local_memory() {
    let kernel = kernel("LocalBlocks");
    for width in [4, 12, 32] {
        let inputs = inputs(96 * width as usize);
        let args = [Arg::Shared(96 * width * 4), Arg::buffer(&inputs), Arg::zeros(inputs.len() * 4)];
        let expected: Vec<i32> =
            (0..inputs.len()).map(|index| doubled(&inputs, width, index).unwrap_or(inputs[index])).collect();
        assert_eq!(Launch::linear(1, width, width, args).run(&kernel).unwrap().read::<i32>(2), expected);
    }
}

#[test]
fn a_generic_pointer_finds_its_memory_at_run_time() {
    let (kernel, inputs) = (kernel("Generic"), inputs(48));
    for width in [4, 12, 16] {
        let args = [Arg::Shared(256), Arg::buffer(&inputs), Arg::zeros(48 * 4)];
        let expected: Vec<i32> =
            inputs.iter().zip(0..).map(|(&x, id)| if id / width % 2 == 1 { -x } else { x }).collect();
        assert_eq!(Launch::linear(1, 48, width, args).run(&kernel).unwrap().read::<i32>(2), expected);
    }
}

#[test]
fn a_struct_is_passed_by_value() {
    let (inputs, bias) = (inputs(16), [-1i16, 2, -3, 4]);
    let affine =
        [&3i32.to_le_bytes()[..], bias.map(i16::to_le_bytes).as_flattened(), &[0; 4], &1000f64.to_le_bytes()]
            .concat();
    let args = [Arg::Buffer(affine), Arg::zeros(64), Arg::buffer(&inputs)];
    let expected = (0..16).map(|id| {
        3 * inputs[id] + i32::from(bias[id / 2 % 4]) + 1000 + if id % 4 == id / 2 % 4 { 100 } else { 0 }
    });
    assert_eq!(
        Launch::linear(2, 8, 8, args).run(&kernel("ByValue")).unwrap().read::<i32>(1),
        expected.collect::<Vec<_>>()
    );
}

#[test]
fn an_accessor_is_a_buffer_and_an_offset() {
    let args = [Arg::buffer(&[-1, -2, 3, -4, 5]), Arg::buffer(&[1u64]), Arg::zeros(4)];
    let outcome = Launch::linear(1, 4, 4, args).run(&kernel("Accessors")).unwrap();
    assert_eq!((outcome.read::<i32>(0), outcome.read::<i32>(2)), (vec![-1, 2, 3, 4, 5], vec![14]));
}
