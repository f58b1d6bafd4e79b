//! The size of a machine that has no account of its own.

use std::hash::{Hash, Hasher};

use quorate_spec::names;

use super::{Application, Network};

struct Scales(usize);

impl Hasher for Scales {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

/// The bytes that the value feeds to a hasher. A derived `Hash` leaves out no field.
pub fn footprint(value: &impl Hash) -> usize {
    let mut scales = Scales(0);
    value.hash(&mut scales);
    scales.0
}

/// For [`World::overgrowth`](super::World::overgrowth): which honest machine holds more bytes than this.
pub fn outgrown<A: Application>(network: &Network<A>, most: usize) -> Option<String> {
    network.honest_members().find_map(|(node, member)| {
        let held = footprint(&member.host.machine);
        (held > most)
            .then(|| format!("{} holds {held} bytes, and may hold {most}.", names::node(node)))
    })
}
