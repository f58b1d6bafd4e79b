//! A cluster's keys, ports and configuration files.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener, UdpSocket},
    path::{Path, PathBuf},
    time::SystemTime,
};

use miette::{Result, bail, miette};
use quorate_core::two_chain::Weight;
use quorate_shell::{Config, Faults, Member, Network, Protocol, Secrets};

use super::Shape;
use crate::{commands::node::CONFIG_VERSION, files, output::plain};

pub const CONFIG: &str = "node.toml";
pub const STORE: &str = "node.redb";
const KEY: &str = "node.key";
/// Below those that systems give to outgoing connections, one of which could otherwise take the
/// port of a node that is down.
const PORTS: std::ops::Range<u16> = 20_000..32_000;

pub struct Layout {
    pub network: Network,
    pub folders: Vec<PathBuf>,
    /// The nodes' port numbers, held on UDP, so that another cluster passes them over.
    _reserved: Vec<UdpSocket>,
}

impl Layout {
    /// The last node is the courier or the joiner, where there is one.
    pub fn new(
        folder: &Path,
        protocol: Protocol,
        rules: &str,
        nodes: usize,
        shape: &Shape,
        faults: Faults,
    ) -> Result<Self> {
        let reserve = |port| {
            let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok().map(|_| (port, reservation))
        };
        let (ports, _reserved): (Vec<_>, _) = PORTS.filter_map(reserve).take(nodes).unzip();
        if ports.len() < nodes {
            bail!("there are not {nodes} free ports on loopback");
        }
        let folders: Vec<_> = (0..nodes).map(|node| folder.join(format!("node-{node}"))).collect();
        let changes_set = shape.epochs > 0;
        let has_observer =
            changes_set || matches!(protocol, Protocol::HeightSync | Protocol::FastSync);
        let mut members = Vec::new();
        for (own, port) in folders.iter().zip(ports) {
            fs::create_dir_all(own)
                .map_err(|cause| miette!("{}: cannot be made: {cause}", own.display()))?;
            let secrets = Secrets::generate(&own.join(KEY)).map_err(plain)?;
            let observer = has_observer && members.len() + 1 == nodes;
            let origin = (protocol == Protocol::HeightSync && !observer).then(|| secrets.origin());
            members.push(Member {
                key: secrets.key(),
                address: format!("{}:{port}", Ipv4Addr::LOCALHOST),
                origin,
                observer,
                weight: shape.weights.get(members.len()).copied().map(Weight),
            });
        }
        let start = SystemTime::UNIX_EPOCH.elapsed().map_err(plain)?.as_secs() as u32 + 1;
        let network = Network {
            protocol,
            rules: rules.into(),
            name: "cluster".into(),
            start,
            changes_set,
            members,
        };
        network.check().map_err(plain)?;
        for (own, node) in folders.iter().zip(0..) {
            let config = Config {
                key: KEY.into(),
                store: STORE.into(),
                log: Some("log".into()),
                listen: None,
                rules: shape.old_rules.clone().filter(|_| (node as usize) < shape.outdated),
                network: network.clone(),
                faults: Faults { seed: faults.seed.wrapping_add(node), ..faults },
            };
            let text = toml::to_string(&config).map_err(plain)?;
            files::write(&own.join(CONFIG), format!("version = {CONFIG_VERSION}\n{text}"))?;
        }
        Ok(Self { network, folders, _reserved })
    }
}
