//! Draws sets of nodes by their weight. Uniform draws seldom come near a threshold.

use quorate_spec::{Census, Node, NodeSet, Roles};
use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};
use rand_chacha::ChaCha8Rng;

use super::World;

/// The most draws of which one is kept.
const TRIES: u32 = 16;

/// The roles of one run. With unequal weights, faults matter most where they come near the limit.
pub fn draw_roles(census: &Census, random: &mut ChaCha8Rng) -> Roles {
    let is_capped = census.byzantine_weight.is_some();
    if !is_capped && !census.is_equal() && random.random_ratio(1, 3) {
        return census.deal(census.by_weight());
    }
    let tries = if is_capped { random.random_range(1..=TRIES) } else { 1 };
    let draw = |_| {
        let mut nodes: Vec<Node> = census.everyone().into();
        nodes.shuffle(random);
        census.deal(nodes)
    };
    let heaviest = (0..tries).map(draw).max_by_key(|roles| census.weight(roles.byzantine));
    heaviest.expect("there is a try")
}

/// Half of these nodes by weight, or nearly. A fork needs a quorum on both sides.
pub fn draw_half(world: &impl World, nodes: NodeSet, random: &mut ChaCha8Rng) -> NodeSet {
    let (mut order, weight) = (Vec::from(nodes), |side| world.weight(side));
    let own = |node| weight(NodeSet::EMPTY.with(node));
    if order.windows(2).all(|pair| own(pair[0]) == own(pair[1])) {
        return order.sample(random, order.len() / 2).copied().collect();
    }
    let draw = |_| {
        order.shuffle(random);
        let grow = |half: NodeSet, &node| {
            if 2 * weight(half.with(node)) <= weight(nodes) { half.with(node) } else { half }
        };
        order.iter().fold(NodeSet::EMPTY, grow)
    };
    (0..TRIES).map(draw).max_by_key(|&half| weight(half)).expect("there is a try")
}

/// Whether the Byzantine nodes may weigh enough for a quorum with each half of the honest ones.
pub fn may_fork(world: &impl World) -> bool {
    let shape = world.shape();
    let [honest, byzantine] = [shape.honest(), shape.roles.byzantine].map(|one| world.weight(one));
    world.threshold().is_some_and(|needed| honest + 2 * byzantine >= 2 * needed)
}
