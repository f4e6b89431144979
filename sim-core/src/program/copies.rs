//! Puts copies that must seem to happen at once into an order that does.

use super::Reg;

/// Orders `(to, from)` copies with distinct destinations, breaking cycles through `spare`.
pub(super) fn sequence(mut copies: Vec<(Reg, Reg)>, spare: Reg) -> Vec<(Reg, Reg)> {
    copies.retain(|(to, from)| to != from);
    let mut ordered = Vec::new();
    while let Some(&(blocked, _)) = copies.first() {
        match copies.iter().position(|&(to, _)| copies.iter().all(|&(_, from)| from != to)) {
            Some(unread) => ordered.push(copies.swap_remove(unread)),
            None => {
                ordered.push((spare, blocked));
                copies.iter_mut().filter(|(_, from)| *from == blocked).for_each(|(_, from)| *from = spare);
            }
        }
    }
    ordered
}
