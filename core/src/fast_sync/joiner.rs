//! A node that joins from a snapshot. It holds hashes and progress, and never the file.

use alloc::{vec, vec::Vec};

use super::{
    Config, Input, Output, Params, Peers, Reason, Rules,
    chunks::by_lot,
    download::{Download, Source, Turns},
    poll::{Poll, Progress, same_file},
};
use crate::{
    Machine, Millis,
    ed25519::{Dalek, PublicKey, Verifier},
    spine::{Alarm, Block, Chain, Change, Link, MainChain, Manifest, Seconds},
};

/// Its time is Unix time. It has no durable record: after a crash, delete the scratch file and
/// the staged state, and begin with a new one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Joiner<V = Dalek> {
    params: Params,
    rules: Rules,
    verifier: V,
    chain: Chain,
    work: Work,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Work {
    Idle,
    Snapshot(Attempt, Stage),
    Following(Route),
    Halted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Attempt {
    /// Of the manifest: the index of its block, and its index there.
    place: (usize, usize),
    /// Those that chunks are asked of, in order.
    peers: Vec<PublicKey>,
    voters: Vec<PublicKey>,
    /// From the old state to the tip. A restore has none.
    route: Option<Route>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Fetching(Download),
    Hashing,
    Loading,
    Polling(Poll),
    Adopting,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Route {
    height: u32,
    best_height: u32,
    peers: Vec<PublicKey>,
    turns: Turns,
}

/// The work that is left, and the outputs so far.
type Next = (Work, Vec<Output>);

impl Route {
    /// FS-14.
    fn follow(self, mut outputs: Vec<Output>) -> Next {
        let height = self.height.saturating_add(1);
        let (work, output) = match self.turns.peer(&self.peers) {
            _ if self.height >= self.best_height => {
                (Work::Idle, Output::Synced { height: self.height })
            }
            None => (Work::Idle, Output::Stuck { height }),
            Some(peer) => (Work::Following(self), Output::FetchBlock { peer, height }),
        };
        outputs.push(output);
        (work, outputs)
    }
}

impl Attempt {
    fn abandon(self, reason: Reason) -> Next {
        let outputs = vec![Output::Abandoned { reason }];
        match self.route {
            Some(route) => route.follow(outputs),
            None => (Work::Idle, outputs),
        }
    }

    fn download(self, progress: Result<(Download, Vec<Output>), Reason>) -> Next {
        match progress {
            Err(reason) => self.abandon(reason),
            Ok((download, mut outputs)) if download.is_complete() => {
                outputs.push(Output::HashFile);
                (Work::Snapshot(self, Stage::Hashing), outputs)
            }
            Ok((download, outputs)) => (Work::Snapshot(self, Stage::Fetching(download)), outputs),
        }
    }

    fn poll(self, height: u32, progress: Progress, poll: Poll) -> Next {
        match progress {
            Progress::Waiting(ask) => {
                (Work::Snapshot(self, Stage::Polling(poll)), Vec::from_iter(ask))
            }
            Progress::Passed { attested } => {
                (Work::Snapshot(self, Stage::Adopting), vec![Output::Adopt { height, attested }])
            }
            Progress::Failed => self.abandon(Reason::NotAttested),
        }
    }
}

/// FS-7: the connected peers that have a seat, in the order of the host's entropy.
fn seated(peers: &Peers, list: &Link) -> Vec<PublicKey> {
    by_lot(b"peer", peers.entropy, peers.connected.iter().copied().filter(|key| list.seats(key)))
}

impl<V: Verifier> Joiner<V> {
    /// One that has no spine block yet.
    pub fn new(Config { params, spine }: Config, rules: Rules, verifier: V) -> Self {
        Self { params, rules, verifier, chain: Chain::new(spine, rules.spine()), work: Work::Idle }
    }

    /// The spine that it has verified. Give these blocks to the node, which checks their content
    /// as its main chain arrives.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    fn manifest(&self, (block, index): (usize, usize)) -> &Manifest {
        &self.chain.stored()[block].block.candidate.payload.manifests[index]
    }

    /// This chain's manifests with their places, oldest first.
    fn published(&self) -> impl Iterator<Item = ((usize, usize), &Manifest)> {
        let all = self.chain.stored().iter().zip(0..).flat_map(|(stored, block)| {
            let manifests = stored.block.candidate.payload.manifests.iter().zip(0..);
            manifests.map(move |(manifest, index)| ((block, index), manifest))
        });
        all.filter(|(_, manifest)| manifest.is_of(self.chain.network.main_genesis))
    }

    /// FS-6: the list whose seats are polled, if the pin allows any use of the spine.
    fn trusted_list(&self, now: Seconds) -> Result<&Link, Reason> {
        if !self.chain.is_anchored() {
            return Err(Reason::PinNotReached);
        } else if !self.rules.pin_required {
            return Ok(self.chain.tip());
        }
        let pinned = self.chain.network.pin.and_then(|pin| self.chain.link(pin.height));
        let pinned = pinned.ok_or(Reason::NoPin)?;
        (pinned.gap(now) <= self.params.pin_lifetime.into())
            .then_some(pinned)
            .ok_or(Reason::StalePin)
    }

    fn source<'a>(&'a self, attempt: &'a Attempt) -> Source<'a> {
        let lot =
            attempt.route.is_none().then(|| &self.chain.stored()[attempt.place.0].link.seats[..]);
        let chunk_hashes = &self.manifest(attempt.place).chunk_hashes;
        Source { params: &self.params, chunk_hashes, peers: &attempt.peers, lot }
    }

    fn begin(&self, attempt: Attempt) -> Result<Next, Reason> {
        if attempt.peers.is_empty() {
            return Err(Reason::NoPeers);
        }
        let progress = Download::begin(&self.source(&attempt));
        Ok(attempt.download(progress))
    }

    /// FS-7.
    fn start(
        &self,
        now: Seconds,
        height: u32,
        best_height: u32,
        peers: &Peers,
    ) -> Result<Next, Reason> {
        if best_height.saturating_sub(height) < self.params.min_lag {
            return Err(Reason::NotBehind);
        }
        let (voters, peers) =
            (seated(peers, self.trusted_list(now)?), seated(peers, self.chain.tip()));
        let newest = self.published().max_by_key(|(_, manifest)| manifest.height);
        let (place, _) =
            newest.filter(|(_, newest)| newest.height > height).ok_or(Reason::NoManifest)?;
        let route = Route { height, best_height, peers: peers.clone(), turns: Turns::default() };
        self.begin(Attempt { place, peers, voters, route: Some(route) })
    }

    /// FS-15.
    fn restore(&self, now: Seconds, height: u32, peers: &Peers) -> Result<Next, Reason> {
        self.trusted_list(now)?;
        let (place, _) =
            self.published().find(|(_, one)| one.height == height).ok_or(Reason::NoManifest)?;
        let peers = seated(peers, &self.chain.stored()[place.0].link);
        self.begin(Attempt { place, peers, voters: Vec::new(), route: None })
    }

    fn store(&mut self, work: Work, now: Seconds, blocks: &[Block]) -> Next {
        match self.chain.receive(now, blocks, &MainChain::default(), &self.verifier) {
            Err(reason) => (work, vec![Output::BlocksRefused { reason }]),
            Ok(Change::Halt(Alarm::Conflict { stored, rival })) => {
                (Work::Halted, vec![Output::Conflict { stored, rival }])
            }
            Ok(_) => (work, Vec::new()),
        }
    }

    fn take_chunk(
        &self,
        attempt: Attempt,
        mut download: Download,
        (from, index): (PublicKey, u32),
        bytes: Option<crate::bytes::Bytes>,
    ) -> Result<Next, Reason> {
        match download.take(&self.source(&attempt), from, index, bytes) {
            Err(Reason::Unexpected) => Err(Reason::Unexpected),
            taken => Ok(attempt.download(taken.map(|outputs| (download, outputs)))),
        }
    }

    /// FS-8 to FS-13, in that order.
    fn advance(&self, attempt: Attempt, stage: Stage, input: Input) -> Result<Next, Reason> {
        let (rules, params, manifest) = (self.rules, &self.params, self.manifest(attempt.place));
        let (height, file_hash) = (manifest.height, manifest.file_hash);
        Ok(match (stage, input) {
            (Stage::Fetching(download), Input::Chunk { from, index, bytes }) => {
                self.take_chunk(attempt, download, (from, index), Some(bytes))?
            }
            (Stage::Fetching(download), Input::ChunkMissing { from, index }) => {
                self.take_chunk(attempt, download, (from, index), None)?
            }
            (Stage::Hashing, Input::FileHashed { hash }) if hash == Some(file_hash) => {
                (Work::Snapshot(attempt, Stage::Loading), vec![Output::Stage { file_hash }])
            }
            (Stage::Hashing, Input::FileHashed { .. }) => attempt.abandon(Reason::WrongFile),
            (Stage::Loading, Input::Staged { sample: Some(_) }) if attempt.route.is_none() => {
                (Work::Idle, vec![Output::Restored { height }])
            }
            (Stage::Loading, Input::Staged { sample: Some(sample) }) => {
                let mut poll = Poll::new(attempt.voters.clone(), sample);
                attempt.poll(height, poll.ask(rules, params, manifest), poll)
            }
            (Stage::Polling(mut poll), Input::Answer { from, rows, file_hash }) => {
                let is_over =
                    poll.note(params, from, &rows, same_file(rules, manifest, file_hash))?;
                let progress = if is_over {
                    poll.close(rules, params, manifest)
                } else {
                    Progress::Waiting(None)
                };
                attempt.poll(height, progress, poll)
            }
            (Stage::Polling(mut poll), Input::PollTimeout) => {
                attempt.poll(height, poll.close(rules, params, manifest), poll)
            }
            (Stage::Adopting, Input::Adopted { done: true }) => {
                Route { height, ..attempt.route.ok_or(Reason::Unexpected)? }.follow(Vec::new())
            }
            (Stage::Loading, Input::Staged { sample: None })
            | (Stage::Adopting, Input::Adopted { done: false }) => {
                attempt.abandon(Reason::LoadFailed)
            }
            _ => return Err(Reason::Unexpected),
        })
    }

    /// On a refusal the work stays as it was.
    fn take(&mut self, now: Seconds, input: Input) -> Result<Next, Reason> {
        match (self.work.clone(), input) {
            (Work::Halted, _) => Err(Reason::Halted),
            // A hardened spine only grows once work has begun, so the manifest keeps its place.
            (work, Input::Blocks { blocks }) if work == Work::Idle || self.rules.hardened_spine => {
                Ok(self.store(work, now, &blocks))
            }
            (Work::Idle, Input::Start { height, best_height, peers }) => {
                self.start(now, height, best_height, &peers)
            }
            (Work::Idle, Input::Restore { height, peers }) => self.restore(now, height, &peers),
            (Work::Snapshot(attempt, stage), input) => self.advance(attempt, stage, input),
            (Work::Following(mut route), Input::Applied { valid }) => {
                route.turns.note(valid);
                route.height = route.height.saturating_add(valid.into());
                Ok(route.follow(Vec::new()))
            }
            (Work::Following(route), Input::BestHeight { height }) => {
                Ok((Work::Following(Route { best_height: height, ..route }), Vec::new()))
            }
            _ => Err(Reason::Unexpected),
        }
    }
}

impl<V: Verifier> Machine for Joiner<V> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        match self.take((now / 1_000).cast_signed(), input) {
            Ok((work, outputs)) => {
                self.work = work;
                outputs
            }
            Err(reason) => vec![Output::Refused { reason }],
        }
    }
}
