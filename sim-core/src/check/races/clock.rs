//! A vector clock that costs only what it differs by from the clocks that it was made of.
//!
//! A chained scan gives each of its workgroups a clock that knows of all before it. As plain vectors
//! those would take quadratic time and space, so a clock is a Patricia tree whose branches are shared.

use std::rc::Rc;

/// A moment of the launch. Whatever may put two accesses in order starts a new one.
pub type Tick = u64;

/// For each key, the tick before which its accesses are known to have happened.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

enum Node {
    Leaf {
        key: u64,
        tick: Tick,
    },
    /// Its keys agree with `prefix` above `bit`, and that bit picks the child.
    Fork {
        prefix: u64,
        bit: u64,
        children: [Rc<Node>; 2],
    },
}

impl Clock {
    pub fn get(&self, wanted: u64) -> Tick {
        let mut node = self.0.as_deref();
        loop {
            match node {
                Some(Node::Fork { bit, children, .. }) => {
                    node = Some(&children[usize::from(wanted & bit != 0)])
                }
                Some(&Node::Leaf { key, tick }) if key == wanted => return tick,
                _ => return 0,
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether they are copies of one clock. Equal clocks need not be.
    pub fn is(&self, other: &Clock) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Learns that `key` has reached `tick`.
    pub fn raise(&mut self, key: u64, tick: Tick) {
        if tick > self.get(key) {
            self.join(&Clock(Some(Rc::new(Node::Leaf { key, tick }))));
        }
    }

    /// Learns all that `other` knows.
    pub fn join(&mut self, other: &Clock) {
        self.0 = match (self.0.take(), &other.0) {
            (Some(own), Some(other)) => Some(union(&own, other)),
            (own, other) => own.or_else(|| other.clone()),
        };
    }
}

impl Node {
    /// The bits that its keys share, and the highest in which they differ, if any.
    fn span(&self) -> (u64, u64) {
        match *self {
            Node::Leaf { key, .. } => (key, 0),
            Node::Fork { prefix, bit, .. } => (prefix, bit),
        }
    }
}

/// The bits of `key` above `bit`.
fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Gives one of its operands wherever it can, which is what keeps later unions short.
fn union(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    let (a, b) = if a.span().1 < b.span().1 { (b, a) } else { (a, b) };
    let (other_prefix, other_bit) = b.span();
    match (&**a, &**b) {
        _ if Rc::ptr_eq(a, b) => a.clone(),
        (Node::Leaf { key, tick }, Node::Leaf { tick: other, .. }) if *key == other_prefix => {
            if tick > other { a } else { b }.clone()
        }
        (&Node::Fork { prefix, bit, ref children }, other) if above(other_prefix, bit) == prefix => {
            let mut merged = children.clone();
            match other {
                Node::Fork { children: others, .. } if other_bit == bit => {
                    merged = [0, 1].map(|side| union(&children[side], &others[side]));
                }
                _ => {
                    let side = usize::from(other_prefix & bit != 0);
                    merged[side] = union(&children[side], b);
                }
            }
            let is_merged = |node: &&Rc<Node>| {
                matches!(&***node, Node::Fork { children, .. }
                    if children.iter().zip(&merged).all(|(old, new)| Rc::ptr_eq(old, new)))
            };
            let unchanged = [b, a].into_iter().find(is_merged).cloned();
            unchanged.unwrap_or_else(|| Rc::new(Node::Fork { prefix, bit, children: merged }))
        }
        _ => {
            let bit = 1 << (a.span().0 ^ other_prefix).ilog2();
            let children = if other_prefix & bit != 0 { [a, b] } else { [b, a] }.map(Rc::clone);
            Rc::new(Node::Fork { prefix: above(other_prefix, bit), bit, children })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn it_agrees_with_a_plain_vector() {
        const KEYS: usize = 40;
        let key = |index: usize| (index as u64 % 5) << 40 | (index as u64 * 37);
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % limit
        };
        let mut pairs = vec![(Clock::default(), [0; KEYS]); 8];
        for round in 1..2000 {
            let ((other, known), target) = (pairs[below(8)].clone(), below(8));
            let (clock, plain) = &mut pairs[target];
            match below(8) {
                0 => (*clock, *plain) = (Clock::default(), [0; KEYS]),
                1..3 => {
                    clock.join(&other);
                    plain.iter_mut().zip(known).for_each(|(own, other)| *own = other.max(*own));
                }
                _ => {
                    let (index, tick) = (below(KEYS), below(round) as u64);
                    clock.raise(key(index), tick);
                    plain[index] = plain[index].max(tick);
                }
            }
            assert_eq!(std::array::from_fn(|index| clock.get(key(index))), *plain);
        }
    }
}
