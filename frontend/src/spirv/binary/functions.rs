//! A function's parameters and blocks.

use lanesim_isa::Site;
use rustc_hash::FxHashMap;
use spirv::Op;

use super::Instruction;
use crate::spirv::{Id, Result, malformed};

#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub instruction: Instruction<'a>,
    /// `None` leaves it to the line of the call.
    pub site: Option<Site>,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub ty: Id,
    pub id: Id,
}

pub struct Block<'a> {
    pub label: Id,
    pub statements: Vec<Statement<'a>>,
}

pub struct Function<'a> {
    pub id: Id,
    pub parameters: Vec<Parameter>,
    /// In the order of the file. A function that is only declared has none.
    pub blocks: Vec<Block<'a>>,
    /// For each pointer that is stored through, the first value.
    pub first_stores: FxHashMap<Id, Id>,
    positions: FxHashMap<Id, usize>,
}

impl<'a> Function<'a> {
    pub(super) fn new(id: Id) -> Self {
        let (first_stores, positions) = Default::default();
        Self { id, parameters: Vec::new(), blocks: Vec::new(), first_stores, positions }
    }

    pub(super) fn push(&mut self, instruction: Instruction<'a>, site: Option<Site>) -> Result<()> {
        let operands = instruction.operands;
        if instruction.is(Op::FunctionParameter) {
            self.parameters.push(Parameter { ty: operands.at(0)?, id: operands.at(1)? });
        } else if instruction.is(Op::Label) {
            let label = operands.at(0)?;
            self.positions.insert(label, self.blocks.len());
            self.blocks.push(Block { label, statements: Vec::new() });
        } else {
            let block = self.blocks.last_mut().ok_or_else(|| malformed("code lies outside any block"))?;
            block.statements.push(Statement { instruction, site });
            if instruction.is(Op::Store) {
                self.first_stores.entry(operands.at(0)?).or_insert(operands.at(1)?);
            }
        }
        Ok(())
    }

    /// The index of a block in [`Self::blocks`].
    pub fn position(&self, label: Id) -> Result<usize> {
        self.positions.get(&label).copied().ok_or_else(|| malformed(format!("%{label} is not a block")))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.statements).map(|statement| statement.instruction)
    }

    /// Each block's place in a reverse postorder that keeps a construct ahead of its merge block.
    pub fn ranks(&self) -> Vec<usize> {
        let mut ranks = vec![usize::MAX; self.blocks.len()];
        let mut seen = vec![false; self.blocks.len()];
        let mut stack = vec![(0, self.blocks[0].followers())];
        seen[0] = true;
        let mut unranked = self.blocks.len();
        while let Some((block, followers)) = stack.last_mut() {
            match followers.pop().map(|label| self.positions.get(&label)) {
                Some(Some(&next)) if !seen[next] => {
                    seen[next] = true;
                    stack.push((next, self.blocks[next].followers()));
                }
                Some(_) => {}
                None => {
                    unranked -= 1;
                    ranks[*block] = unranked;
                    stack.pop();
                }
            }
        }
        ranks
    }
}

impl Block<'_> {
    /// The labels to lay out after this block, in order.
    ///
    /// Only a type tells a switch's labels from its cases. A case taken for a label can spoil no
    /// more than the layout, so 64-bit ones are not told apart.
    fn followers(&self) -> Vec<Id> {
        let mut labels = Vec::new();
        for Statement { instruction, .. } in self.statements.iter().rev().take(2) {
            let operands = instruction.operands.iter();
            match instruction.op() {
                Ok(Op::Branch | Op::SelectionMerge) => labels.extend(operands.take(1)),
                Ok(Op::BranchConditional) => labels.extend(operands.skip(1).take(2)),
                Ok(Op::Switch) => labels.extend(operands.skip(1).step_by(2)),
                Ok(Op::LoopMerge) => labels.extend(operands.take(2).rev()),
                _ => {}
            }
        }
        labels
    }
}
