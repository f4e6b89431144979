//! A fold by the sequence that the target's file gives for it. Only `conform` says whether it is right.

use lanesim_configs::{FoldSequence, FoldStep, Movement, Reading};
use lanesim_isa::semantics::lanes::{LaneMask, first_lanes, identity};
use lanesim_isa::{NativeCall, Operand};

use super::folds::Job;
use super::formula::Formula;
use super::maps::Wish;
use super::routes::Delivery;
use super::writer::Writer;

impl<'a> Writer<'a> {
    pub(super) fn given_sequence(&self, job: Job) -> Option<&'a FoldSequence> {
        let (cluster, stride) = (job.teams.cluster, job.teams.stride);
        let suits = |sequence: &&FoldSequence| {
            (sequence.reach, sequence.cluster) == (job.reach, cluster) && sequence.covers(job.combine, job.ty)
        };
        self.target.folds.iter().find(suits).filter(|_| stride == 1 && self.span.is_multiple_of(cluster))
    }

    /// With every lane active.
    pub(super) fn by_given(&mut self, job: Job, sequence: &FoldSequence) -> Option<Operand> {
        let Job { combine, ty, .. } = job;
        sequence.steps.iter().try_fold(job.value, |value, step| {
            let (reading, delivery) = match step {
                FoldStep::Combine(reading) => (reading, job.combining(value)),
                FoldStep::Move(reading) => {
                    (reading, Delivery::moving(ty, value, Operand::Const(identity(combine, ty))))
                }
            };
            match reading {
                Reading::Map(call) => self.by_given_map(call, delivery),
                &Reading::Portable(movement, operand) => {
                    self.by_given_shuffle(movement, operand, sequence.cluster, delivery)
                }
            }
        })
    }

    fn by_given_map(&mut self, call: &NativeCall, delivery: Delivery) -> Option<Operand> {
        let (Delivery { ty, value, old, combine }, instruction) =
            (delivery, self.target.instruction(&call.name)?);
        Some(match combine {
            None => self.call(instruction, call, ty, None, [value, Operand::Undef, old]),
            Some((alu, _)) if super::fuse::can_fuse(instruction, alu) => {
                self.call(instruction, call, ty, Some(alu), [value, old, old])
            }
            Some((alu, neutral)) => {
                let read =
                    self.call(instruction, call, ty, None, [value, Operand::Undef, Operand::Const(neutral)]);
                self.combine(alu, &[read, old], None)
            }
        })
    }

    fn by_given_shuffle(
        &mut self,
        movement: Movement,
        operand: u32,
        cluster: u32,
        delivery: Delivery,
    ) -> Option<Operand> {
        let (lanes, place) = (self.target.lanes, self.position() % cluster);
        let within = match movement {
            Movement::Shuffle | Movement::Broadcast => Formula::Const(operand),
            Movement::ShuffleXor => place.clone() ^ operand,
            Movement::ShuffleUp => place.clone() - operand.min(cluster),
            Movement::ShuffleDown => place.clone() + operand.min(cluster),
            Movement::Rotate => (place.clone() + operand % cluster) % cluster,
        };
        let wanted = |lane: u32| -> LaneMask {
            within
                .at(lane)
                .filter(|&source| source < cluster)
                .map_or(0, |source| 1 << (lane - lane % cluster + source))
        };
        let mut wish = Wish { sources: (0..lanes).map(wanted).collect(), kept: 0 };
        wish.kept = first_lanes(lanes) & !wish.readers();
        self.route(&wish, &(self.position() - place + within), delivery)
    }
}
