//! The last passes, which change what instructions cost and never what they compute.

mod scalar;
mod wait_states;

use lanesim_configs::Target;
use lanesim_isa::Kernel;

pub fn run(kernel: &mut Kernel, target: &Target) {
    scalar::run(kernel, target);
    wait_states::run(kernel, target);
}
