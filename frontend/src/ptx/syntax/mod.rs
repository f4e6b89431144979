//! PTX as it is written. Nothing here knows what an opcode means.

mod body;
mod constant;
mod declaration;
mod lexer;
mod operand;
mod outline;
mod parser;

pub use body::{Body, Instruction, LabelId, Local, LocalId, Location, Position, ScopeId, Statement};
pub use constant::Constant;
pub use declaration::{Datum, Declaration, Storage, scalar_type};
pub use operand::{Operand, OperandKind};
pub use outline::{Function, FunctionId, Global, Outline, Signature};
