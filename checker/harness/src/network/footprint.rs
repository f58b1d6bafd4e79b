//! The size of a machine that has no account of its own.

use std::hash::{Hash, Hasher};

use quorate_spec::names;

use super::{Application, Network};

/// Counts the bytes that it is given. A machine is plain data, so its hash covers all that it holds.
struct Scales(usize);

impl Hasher for Scales {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

/// For [`World::overgrowth`](super::World::overgrowth): which honest machine holds more bytes than this.
pub fn outgrown<A: Application>(network: &Network<A>, most: usize) -> Option<String> {
    network.honest_members().find_map(|(node, member)| {
        let mut scales = Scales(0);
        member.host.machine.hash(&mut scales);
        (scales.0 > most).then(|| {
            format!("{} holds {} bytes, and may hold {most}.", names::node(node), scales.0)
        })
    })
}
