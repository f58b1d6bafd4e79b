//! Fast sync on the shared network. The first nodes are the peers, which run no machine, and the
//! joiners follow.

use std::sync::Arc;

use quorate_checker::{Frame, Narrated};
use quorate_core::{Millis, Peer, spine::MAX_MESSAGE};
use quorate_spec::{
    Node, NodeSet,
    fast_sync::{System, property::FINISHES},
    names,
};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{
    FastSync,
    adversary::Move,
    application::{Environment, Life, Newcomer, lives},
    fixture::Fixture,
    uplink::{PATIENCE, Uplink},
};
use crate::{
    Configured, Keys, RealKeys, ReplayError, SetupError, Trace,
    network::{Network, Outbox, Roles, Shape, World, footprint},
};

const JOINERS: u8 = 4;
/// A round is the time in which a peer must answer.
const ROUND_MS: Millis = 1_000;

impl<K: Keys> Environment<K> {
    pub(super) fn simulated(
        model: &Configured<FastSync>,
        roles: Roles,
        keys: K,
    ) -> Result<Self, SetupError> {
        let settings = quorate_spec::fast_sync::Settings { forged_list: false, ..model.settings };
        let fixture = Fixture::new(System::new(settings, model.rules)?, keys);
        let mut environment = Self::of_model(&Arc::new(fixture), model.rules);
        environment.adversary.peers = roles.byzantine;
        Ok(environment)
    }

    fn joiners(&self) -> NodeSet {
        let peers = self.fixture().system.settings.nodes;
        (peers..peers + JOINERS).collect()
    }
}

/// The lives of every joiner in a simulation's trace, with real keys. `None` unless they too
/// violate its property.
pub fn simulated_lives(trace: &Trace, keys: RealKeys) -> Result<Option<Vec<Life>>, ReplayError> {
    let model = Configured::<FastSync>::new(&trace.model)?;
    let world = Environment::simulated(&model, model.roles_of(trace)?, keys)?;
    let joiners = world.joiners();
    let run = model.recorded(world, trace)?;
    let all = joiners.iter().flat_map(|joiner| lives(run.network().part(joiner)));
    Ok(run.violation.is_some().then(|| all.collect()))
}

fn uplinks<K: Keys>(network: &Network<Newcomer<K>>) -> impl Iterator<Item = (Node, &Uplink)> {
    network
        .honest_members()
        .filter_map(|(node, member)| Some((node, member.application.uplink.as_deref()?)))
}

impl<K: Keys> World for Environment<K> {
    type Application = Newcomer<K>;
    type Move = Move;

    const PROGRESS: &[&str] = &[FINISHES];
    const KINDS: &[&str] = &["spine blocks", "chunks", "polls", "main blocks"];

    fn shape(&self) -> Shape {
        let (Fixture { system: System { settings, .. }, rig, .. }, liars) =
            (&**self.fixture(), self.adversary.peers);
        // Each liar can cost a timeout at the spine, at the chunks and at the main blocks.
        let attempt =
            u32::from(settings.chunks.div_ceil(settings.slices)) + 4 * liars.len() as u32 + 14;
        Shape {
            nodes: settings.nodes + JOINERS,
            roles: Roles { byzantine: liars, ..Roles::default() },
            start: Millis::from(rig.now()) * 1_000,
            round: ROUND_MS,
            rounds: 4 * u32::from(settings.faults) + u32::from(settings.restarts),
            lap: 1,
            // The attempt that faults have met may come to nothing.
            patience: 2 * attempt,
            restarts: settings.restarts.into(),
            skew: 0,
            pulse: Some(ROUND_MS / Millis::from(PATIENCE)),
            frame: MAX_MESSAGE,
            slowest_fetch: None,
        }
    }

    /// A joiner's uplink knows its peers by their numbers.
    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: [node; 32] }
    }

    fn application(&self, _: Node, node: Node) -> Option<Newcomer<K>> {
        let mut newcomer = Newcomer::new(self.fixture().rig.forge.keys);
        newcomer.uplink = Some(Box::new(Uplink::new(node)));
        self.joiners().contains(node).then_some(newcomer)
    }

    fn kind(bytes: &[u8]) -> &'static str {
        match bytes.get(..6) {
            Some(b"{\"chun") => "chunks",
            Some(b"{\"rows") => "polls",
            Some(b"{\"body") => "main blocks",
            _ => "spine blocks",
        }
    }

    fn draw(
        network: &Network<Newcomer<K>>,
        _: Millis,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Move)> {
        network.world.adversary.draw(network.world.fixture(), network.world.shape(), random)
    }

    fn play(&mut self, played: &Move, outbox: &mut Outbox) -> Option<String> {
        let (fixture, joiners) = (Arc::clone(self.fixture()), self.joiners());
        self.adversary.play(&fixture, joiners, *played, outbox)
    }

    fn overhear(
        &mut self,
        from: Node,
        to: Node,
        bytes: &[u8],
        outbox: &mut Outbox,
    ) -> Option<Vec<u8>> {
        let answer = self.adversary.answer(
            self.fixture(),
            (to, from),
            serde_json::from_slice(bytes).ok(),
        )?;
        outbox.send(to, NodeSet::EMPTY.with(from), answer);
        None
    }

    fn explain(network: &Network<Newcomer<K>>, property: &str) -> Option<String> {
        let of_monitors = network
            .honest_members()
            .map(|(node, member)| (node, &member.application.monitor.breaches));
        let mut all =
            of_monitors.chain(uplinks(network).map(|(node, uplink)| (node, &uplink.breaches)));
        all.find_map(|(node, breaches)| breaches.explain(node, property))
    }

    fn stall(network: &Network<Newcomer<K>>, _: &str, since: Millis) -> Option<String> {
        let synced = uplinks(network).filter(|(_, uplink)| uplink.synced_at >= Some(since));
        let behind = network.world.joiners() - synced.map(|(node, _)| node).collect();
        (!behind.is_empty()).then(|| format!("the tip is not reached by {}", names::nodes(behind)))
    }

    fn overgrowth(network: &Network<Newcomer<K>>) -> Option<String> {
        let settings = network.world.fixture().system.settings;
        // Five lists of peers, the slices and the sample.
        let most = 400 + 5 * 41 * usize::from(settings.nodes) + 32 * usize::from(settings.slices);
        network.honest_members().find_map(|(node, member)| {
            let held = footprint(&member.host.machine) - footprint(member.host.machine.chain());
            (held > most).then(|| {
                format!(
                    "{} holds {held} bytes beside its spine, and may hold {most}.",
                    names::node(node)
                )
            })
        })
    }

    fn completions(network: &Network<Newcomer<K>>) -> u64 {
        uplinks(network).map(|(_, uplink)| uplink.adoptions).sum()
    }

    fn introduce(&self) -> String {
        let (joiners, liars) = (names::nodes(self.joiners()), names::nodes(self.adversary.peers));
        let stolen = self.fixture().system.settings.stolen_keys;
        format!(
            "{joiners} join, again and again. Byzantine peers: {liars}. A forger holds {stolen} of the 11 keys."
        )
    }

    fn frame(network: &Network<Newcomer<K>>) -> Frame {
        let joiners = network.honest_members().map(|(node, member)| {
            let mut shown = network.world.fixture().system.show(&member.application.monitor.view);
            // These name peers by their places in the joiner's order.
            shown
                .as_object_mut()
                .into_iter()
                .for_each(|all| all.retain(|name, _| name != "asking" && name != "poll"));
            (names::node(node), shown)
        });
        Frame { variables: json!({"joiners": Value::from_iter(joiners)}), ..Frame::default() }
    }
}

#[cfg(test)]
mod tests {
    use quorate_spec::fast_sync::{Rules, Settings};

    use super::*;
    use crate::{
        SymbolicKeys,
        network::{Context, Member},
    };

    #[test]
    fn a_joiner_with_too_many_slices_outgrows_its_bound() {
        for (slices, is_overgrown) in [(2, false), (100, true)] {
            let settings = Settings { chunks: 100, slices: 2, ..Settings::default() };
            let mut fixture =
                Fixture::new(System::new(settings, Rules::HARDENED).unwrap(), SymbolicKeys);
            fixture.rig.params.slices = slices;
            let blocks = vec![fixture.offer(false).block.clone()];
            let world = Environment::of_model(&Arc::new(fixture), Rules::HARDENED);
            let (now, joiner, newcomer) =
                (world.shape().start, 4, world.application(4, 4).unwrap());
            let mut network = Network::new(world, 5, NodeSet::EMPTY.with(joiner));
            network.at(joiner, now, |member, cx: &mut Context<_>| {
                member
                    .insert(Member::new(newcomer, cx))
                    .give(quorate_core::fast_sync::Input::Blocks { blocks }, cx);
            });
            assert_eq!(Environment::overgrowth(&network).is_some(), is_overgrown);
        }
    }
}
