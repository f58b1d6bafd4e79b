//! The protocols' proofs, and what they share: quorums, a tree of blocks, and a disk.

mod handover;
mod height_sync;
mod kernels;
mod signature_session;
mod spine;
mod two_chain;

pub use height_sync::height_sync;
pub use signature_session::signature_session;
pub use spine::spine;
pub use two_chain::{two_chain, weakened_two_chain};

use crate::{
    logic::{Formula, Function, Relation, Sort, Term, all, some},
    order::{ZERO, below},
    proof::{Fact, Step},
    symbolic::{Symbolic, holds},
};

pub const NODE: Sort = Sort("Node");
pub const BLOCK: Sort = Sort("Block");
/// A set of nodes that reaches the threshold.
pub const QUORUM: Sort = Sort("Quorum");
/// A count or a weight, in a threshold's lemma.
pub const AMOUNT: Sort = Sort("Amount");

const HONEST: Relation = Relation("honest", &[NODE]);
const MEMBER: Relation = Relation("member", &[NODE, QUORUM]);

const GENESIS: Term = BLOCK.named("genesis");
const PARENT_OF: Relation = Relation("parent_of", &[BLOCK, BLOCK]);
/// The first is the second, or one of its ancestors.
const LEADS_TO: Relation = Relation("leads_to", &[BLOCK, BLOCK]);

/// A Byzantine member counts as having signed anything.
fn each_honest(quorum: Term, condition: impl Fn(Term) -> Formula) -> Formula {
    all([NODE], |[node]| (MEMBER.of([node, quorum]) & HONEST.of([node])).implies(condition(node)))
}

fn some_honest(quorum: Term, condition: impl Fn(Term) -> Formula) -> Formula {
    some([NODE], |[node]| MEMBER.of([node, quorum]) & HONEST.of([node]) & condition(node))
}

fn share_an_honest_node(one: Term, other: Term) -> Formula {
    some_honest(one, |node| MEMBER.of([node, other]))
}

/// The condition holds of any total from 1 on, and of the most that is under a third of it.
fn for_any_total(condition: impl Fn(Symbolic, Symbolic) -> bool) -> Formula {
    let total = AMOUNT.named("total").value();
    holds(|| total < 1_u32 || condition(total, (total - 1_u32) / 3_u32))
}

/// Any two sets of this size share more than the Byzantine part.
fn overlaps(threshold: impl Fn(Symbolic) -> Symbolic) -> Formula {
    for_any_total(|total, byzantine| threshold(total) * 2_u32 > total + byzantine)
}

/// `place` is a block's round or height.
fn tree(serves: &'static [&'static str], place: Function) -> Fact {
    let leads = |from, to| LEADS_TO.of([from, to]);
    let formula = Formula::and([
        place.of(GENESIS).is(ZERO),
        all([BLOCK], |[a]| leads(a, a) & leads(GENESIS, a)),
        all([BLOCK; 2], |[a, b]| (leads(a, b) & !a.is(b)).implies(below(place.of(a), place.of(b)))),
        all([BLOCK; 3], |[a, b, c]| (leads(a, b) & leads(b, c)).implies(leads(a, c))),
        all([BLOCK; 3], |[a, b, c]| (leads(a, c) & leads(b, c)).implies(are_on_one_branch(a, b))),
        all([BLOCK; 3], |[parent, child, a]| {
            let is_next = leads(a, child).implies(a.is(child) | leads(a, parent));
            PARENT_OF
                .of([parent, child])
                .implies(leads(parent, child) & !parent.is(child) & is_next)
        }),
    ]);
    Fact::new(serves, "tree", "Blocks form a tree, in which each comes after its parent.", formula)
}

fn are_on_one_branch(one: Term, other: Term) -> Formula {
    LEADS_TO.of([one, other]) | LEADS_TO.of([other, one])
}

/// A node has each relation twice: in memory, and as its last write left it. A signature counts
/// only once the promise behind it is on disk.
fn write_and_crash(memory: &[Relation], disk: &[Relation]) -> [Step; 2] {
    let node = NODE.named("node");
    let copying = |name, sentence, from: &[Relation], to: &[Relation]| Step {
        name,
        sentence,
        parameters: vec![node],
        guard: HONEST.of([node]),
        updates: to.iter().zip(from).map(|(to, from)| to.copy(node, *from)).collect(),
    };
    [
        copying(
            "write",
            "A node's record reaches its disk, and it signs what the record covers.",
            memory,
            disk,
        ),
        copying("crash", "A node starts again from the record on its disk.", disk, memory),
    ]
}
