//! What each language demands of each operation across lanes.

use lanesim_isa::{Combine, LaneKind, LaneOp, Language, Rules, Shuffle};

use crate::Rule;

/// What comes of breaking a rule.
#[derive(Clone, Copy)]
pub enum Penalty {
    /// The lane gets an undefined value, which is a finding only if it is used.
    Value(Rule),
    /// It is a finding at once.
    Fault(Rule),
}

/// For a lane that reads one that is out of range, one that a short subgroup lacks, or an inactive one.
pub type Sources = [Penalty; 3];

#[derive(Clone, Copy)]
pub struct Demands {
    /// Every lane of the subgroup, or of the member mask, must run it together.
    pub converged: Option<Rule>,
    /// Its lane or distance must be the same in all lanes, or with a size, in each run of that many.
    pub uniform: Option<(Penalty, Option<usize>)>,
    /// For an operation that only moves values.
    pub sources: Option<Sources>,
    /// Its cluster must fit the subgroup.
    pub cluster: Rule,
    /// A minimum or maximum of nothing but NaNs is undefined.
    pub some_number: Option<Rule>,
}

pub fn demands(op: LaneOp, language: Language) -> Demands {
    use Language::*;
    let is_shuffle = matches!(op.kind, LaneKind::Shuffle(_) | LaneKind::WindowDown | LaneKind::WindowUp);
    let converged = match (language, op.rules, op.kind) {
        (Sycl, rules, _) if is_shuffle || rules == Rules::Converged => Some(Rule::SyclConverged),
        (_, Rules::Active | Rules::Intel, _) => None,
        _ if op.members => Some(Rule::PtxMaskSm6x),
        (_, _, LaneKind::Barrier(_)) => Some(Rule::ClBarrier),
        _ => Some(Rule::ClCollectiveAll),
    };
    let cluster = match language {
        Lane | Ptx => Rule::LaneCluster,
        Vulkan | Wgsl => Rule::VkCluster,
        OpenCl | Sycl => Rule::ClCluster,
    };
    let is_extreme =
        matches!(op.kind, LaneKind::Fold(fold) if matches!(fold.combine, Combine::Min | Combine::Max));
    Demands {
        converged,
        uniform: uniform(op, language),
        sources: sources(op, language),
        cluster,
        some_number: (language == Vulkan && is_extreme && op.ty.is_float()).then_some(Rule::VkMinmaxNan),
    }
}

fn uniform(op: LaneOp, language: Language) -> Option<(Penalty, Option<usize>)> {
    use LaneKind::{Rotate, Shuffle as Read, WindowDown, WindowUp};
    use Language::*;
    use Shuffle::*;
    let rule = match (language, op.kind) {
        (Vulkan, Read(QuadBroadcast)) => return Some((Penalty::Fault(Rule::VkQuadUniform), Some(4))),
        (Wgsl, Read(Xor | Up | Down)) => return Some((Penalty::Value(Rule::WgslShuffleUniform), None)),
        (Lane | Ptx, Read(Broadcast)) => Rule::LaneBroadcastUniform,
        (Vulkan | Wgsl, Read(Broadcast)) => Rule::VkBroadcastUniform,
        (Vulkan, Rotate { .. }) => Rule::VkRotateUniform,
        (OpenCl, Read(Broadcast)) => Rule::ClBroadcastUniform,
        (OpenCl | Sycl, Rotate { .. }) => Rule::ClRotateUniform,
        (Sycl, Read(Broadcast | Xor | Up | Down) | WindowDown | WindowUp) => Rule::SyclUniformArg,
        _ => return None,
    };
    Some((Penalty::Fault(rule), None))
}

fn sources(op: LaneOp, language: Language) -> Option<Sources> {
    use LaneKind::{BroadcastFirst, Rotate, Shfl, Shuffle as Read, WindowDown, WindowUp};
    use Language::*;
    use Rule::*;
    use Shuffle::*;
    let fault = |rule| Some([Penalty::Fault(rule); 3]);
    let is_whole = op.rules == Rules::Converged;
    let rules = match (language, op.kind) {
        (_, Shfl(_)) if op.members => [PtxShflInactive; 3],
        (_, Shfl(_)) => [PtxShflLegacy; 3],
        (_, kind) if !matches!(kind, Read(_) | Rotate { .. } | WindowDown | WindowUp | BroadcastFirst) => {
            return None;
        }
        (Lane | Ptx, _) => [LaneShuffleRange, LaneShuffleInactive, LaneShuffleInactive],

        (Wgsl, Read(Broadcast)) => return fault(WgslBroadcast),
        (Wgsl, _) => [WgslShuffleInactive; 3],

        (Sycl, Read(Broadcast)) => return fault(SyclBroadcastRange),
        (OpenCl | Sycl, Rotate { .. }) => [ClRotateInactive; 3],
        (Sycl, _) => [SyclShuffleRange; 3],

        (_, WindowDown) => [IntelShuffleDown, IntelShuffleInactive, IntelShuffleInactive],
        (_, WindowUp) => [IntelShuffleUp, IntelShuffleInactive, IntelShuffleInactive],
        _ if op.rules == Rules::Intel => [IntelShuffleRange, IntelShuffleInactive, IntelShuffleInactive],

        (OpenCl, Read(Broadcast)) if is_whole => return fault(ClBroadcastRange),
        (OpenCl, Read(Broadcast)) => [ClNuBroadcastInactive; 3],
        (OpenCl, _) => [ClShuffleRange, ClShuffleRange, ClShuffleInactive],

        (Vulkan, Read(Broadcast)) => [VkBroadcastInactive; 3],
        (Vulkan, Read(QuadBroadcast | QuadSwap)) => [VkQuad; 3],
        (Vulkan, Rotate { .. }) => [VkRotateInactive; 3],
        (Vulkan, _) => [VkShuffleRange, VkShuffleInactive, VkShuffleInactive],
    };
    Some(rules.map(Penalty::Value))
}

/// The rules that a block access is reached by all lanes, and with one pointer.
pub fn block_access(language: Language) -> [Rule; 2] {
    match language {
        Language::Sycl => [Rule::SyclLoadStore; 2],
        _ => [Rule::IntelBlockAll, Rule::IntelBlockPointer],
    }
}

pub struct BallotRules {
    /// An inverse ballot has one operand for all lanes.
    pub inverse: Rule,
    /// A query finds or names a lane of the subgroup.
    pub range: Rule,
}

pub fn ballot(language: Language) -> BallotRules {
    match language {
        Language::OpenCl | Language::Sycl => {
            BallotRules { inverse: Rule::ClBallotInverse, range: Rule::ClBallotRange }
        }
        _ => BallotRules { inverse: Rule::VkBallotInverse, range: Rule::VkBallotRange },
    }
}
