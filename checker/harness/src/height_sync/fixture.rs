//! One session as core and as the spec see it, and the way from either view to the other.

use quorate_core::{
    Millis,
    bytes::Bytes,
    height_sync::{
        self as real, BlockRef, Config, ConfirmBy, Directive, Evidence, Pin, Rules, Setup,
    },
};
use quorate_spec::{
    Node,
    height_sync::{Block, Class, Form, Height, NO_TIME, Reason, Section, Session, Time, Verdict},
};

use super::{CHAIN_ID, Keys, Verifier};

/// The spec's time 0.
const EPOCH_MS: i64 = 1_800_000_000_000;
/// It sorts after every real hash, as the spec's false blocks do.
const FALSE_HASH: [u8; 32] = [0xff; 32];
const FORGER: Node = 200;
/// Where time is in milliseconds, a session begins an hour after time 0. That leaves room for old times.
pub(super) const START: Time = 3_600_000;

#[derive(Debug)]
pub struct Fixture {
    pub keys: Keys,
    pub setup: Setup<Verifier>,
    pub session: Session,
    /// The spec's unit of time.
    pub tick_ms: u32,
    /// The hosts', and then a stranger's.
    addresses: Vec<String>,
}

impl Fixture {
    /// The document's defaults, with the seed call on, no heartbeat, and the chain's set pinned.
    pub fn config(keys: &Keys, hosts: u8) -> Config {
        let validators_hash = keys.validators_hash();
        let pin =
            Pin { validators_hash, first_height: 1, last_height: u64::MAX, expires_ms: u64::MAX };
        let slots = (0..hosts).map(|host| keys.address(host)).collect();
        Config {
            seed: true,
            heartbeat_ms: 0,
            pins: vec![pin],
            ..Config::new(CHAIN_ID.into(), slots)
        }
    }

    /// # Panics
    ///
    /// If core refuses the configuration.
    pub fn new(keys: Keys, config: Config, rules: Rules, tick_ms: u32) -> Self {
        let (hosts, ticks) = (config.slots.len() as u8, |ms: u32| Time::from(ms / tick_ms));
        let session = Session {
            rules,
            hosts,
            quorum: config.quorum.map_or(Session::two_thirds(hosts), |quorum| quorum as usize),
            band: if config.band == 0 && config.pins.is_empty() {
                u64::MAX
            } else {
                config.band.into()
            },
            window: config.window.into(),
            max_lag: config.max_lag_blocks.into(),
            freshness: ticks(config.freshness_ms),
            delay: ticks(config.max_delay_ms),
            skew: ticks(config.max_skew_ms),
            room: config.deferred_checks as usize,
            proofs: config.light_blocks as usize,
            by_quorum: config.confirm_by != ConfirmBy::Strong,
            by_proof: config.confirm_by != ConfirmBy::Quorum,
        };
        let addresses = config.slots.iter().cloned().chain([keys.address(hosts)]).collect();
        let setup = Setup::new(config, rules, keys.verifier()).expect("test sessions are valid");
        Self { keys, setup, session, tick_ms, addresses }
    }

    pub fn address(&self, node: Node) -> &str {
        &self.addresses[usize::from(node)]
    }

    pub fn millis(&self, time: Time) -> i64 {
        if time == NO_TIME { 0 } else { EPOCH_MS + time * i64::from(self.tick_ms) }
    }

    pub fn time(&self, millis: i64) -> Time {
        if millis == 0 { NO_TIME } else { (millis - EPOCH_MS) / i64::from(self.tick_ms) }
    }

    pub fn block_ref(&self, Block { height, fake }: Block) -> BlockRef {
        BlockRef {
            height,
            hash: if fake { Bytes(FALSE_HASH.into()) } else { self.keys.hash(height) },
        }
    }

    pub fn block(&self, BlockRef { height, hash }: &BlockRef) -> Block {
        Block { height: *height, fake: *hash != self.keys.hash(*height) }
    }

    pub fn oracle_block(&self, height: Height, proving: bool) -> real::Block {
        let light_block = proving.then(|| self.keys.light_block(height));
        real::Block { height, hash: self.keys.hash(height), light_block }
    }

    /// A sound one, which forces a turn from this nonce.
    pub fn directive(&self, trigger_nonce: u64, strong_required: bool) -> Directive {
        let (slots_num, anchor_k) = (u64::from(self.session.hosts), self.setup.config().period);
        let (end_nonce, reason) = (trigger_nonce + slots_num - 1, String::new());
        Directive { trigger_nonce, end_nonce, anchor_k, slots_num, reason, strong_required }
    }

    /// The section on a response. One that is not `signed` has a forger's signature.
    pub fn response(&self, section: Section) -> real::Section {
        let Section { form, block, originator, time, signed } = section;
        let (hash, time) = (self.block_ref(block).hash, self.millis(time));
        let is_strong = matches!(form, Form::Strong | Form::FalseProof);
        let mut real = real::Section {
            proof_type: if is_strong { real::Section::STRONG } else { real::Section::ANCHOR }
                .into(),
            height: block.height.cast_signed(),
            hash: if form == Form::Oversized { format!("{hash:67}") } else { hash.to_string() },
            sent_ms: time,
            response: true,
            originator: originator.map_or("", |node| self.address(node)).into(),
            origin_ms: time,
            light_block: match form {
                Form::Strong | Form::StrayProof => self.keys.light_block(block.height),
                Form::FalseProof => self.keys.light_block(block.height + 1),
                Form::Anchor | Form::Oversized => Bytes::default(),
            },
            ..real::Section::default()
        };
        let signer = originator.filter(|_| signed).unwrap_or(FORGER);
        real.signature = self.keys.sign(signer, &self.setup.binding().digest(&real));
        real
    }

    /// The same on a request that someone has made up.
    pub fn request(&self, section: Section) -> real::Section {
        real::Section { response: false, ..self.response(section) }
    }

    /// A response with the signature that `signer` has given for another chain.
    pub fn imported(&self, section: Section, signer: Node) -> real::Section {
        let response = self.response(section);
        let digest = real::Binding::under(self.session.rules, "another").digest(&response);
        real::Section { signature: self.keys.sign(signer, &digest), ..response }
    }

    /// HS-15, apart from the light block itself.
    pub(super) fn is_pinned(&self, now_ms: Millis, height: u64) -> bool {
        let (config, expiring) = (self.setup.config(), self.session.rules.expiring_pins);
        config.pins.iter().any(|pin| {
            let is_in_range = (pin.first_height..=pin.last_height).contains(&height);
            match expiring {
                true => is_in_range && now_ms < pin.expires_ms,
                false => is_in_range || !config.check_epochs,
            }
        })
    }

    /// What a section that this fixture or a real party made comes to in the spec.
    pub fn section(&self, now_ms: Millis, real: &real::Section) -> Section {
        let block = self.block(&real.block().expect("test sections name a block"));
        let originator = (0..).zip(&self.addresses).find(|(_, one)| **one == real.originator);
        let originator = originator.map(|(node, _)| node);
        let as_signed = real::Section { response: true, sent_ms: real.origin_ms, ..real.clone() };
        let is_by =
            |node| self.keys.sign(node, &self.setup.binding().digest(&as_signed)) == real.signature;
        let proves = || {
            !block.fake
                && real.light_block == self.keys.light_block(block.height)
                && self.is_pinned(now_ms, block.height)
        };
        let form = match real.is_strong() {
            _ if real.hash.len() > 66 => Form::Oversized,
            true if proves() => Form::Strong,
            true => Form::FalseProof,
            false if real.light_block.0.is_empty() => Form::Anchor,
            false => Form::StrayProof,
        };
        let (time, signed) = (self.time(real.origin_ms), originator.is_some_and(is_by));
        Section { form, block, originator, time, signed }
    }

    /// What a carrier shows of that response.
    pub fn evidence(&self, shown: Section) -> Evidence {
        let response = self.response(shown);
        Evidence {
            blob: Bytes(self.setup.binding().signing_input(&response)),
            signature: response.signature,
        }
    }

    /// The real verdict on a claim, with or without the light block of its height.
    pub fn judge(&self, claim: Section, evidence: Option<&Evidence>, proven: bool) -> Verdict {
        let proof = proven.then(|| self.keys.light_block(claim.block.height).0);
        let now_ms = EPOCH_MS.cast_unsigned();
        match self.setup.judge(now_ms, &self.request(claim), evidence, proof.as_deref()) {
            real::Verdict::DisputeOriginator => Verdict::Originator,
            real::Verdict::DisputeCarrier => Verdict::Carrier,
            real::Verdict::Unfounded => Verdict::Unfounded,
            real::Verdict::Unproven => Verdict::Unproven,
        }
    }
}

/// A real result in the spec's terms. A deferred failure has none.
pub fn class_of(result: &real::Classified) -> Option<Class> {
    Some(match result.class {
        real::Class::ValidOmit => Class::ValidOmit,
        real::Class::ValidAnchor => Class::ValidAnchor,
        real::Class::ValidLazyAnchor => Class::ValidLazyAnchor,
        real::Class::ValidStrong => Class::ValidStrong,
        real::Class::ValidStale => Class::ValidStale,
        real::Class::DisputeOriginator => Class::DisputeOriginator,
        real::Class::DisputeCarrier => Class::DisputeCarrier,
        real::Class::DeferredFail => return None,
        real::Class::Invalid => Class::Invalid(match result.reason? {
            real::Reason::BadFraming => Reason::BadFraming,
            real::Reason::SyncTurnAnchorMissing => Reason::AnchorMissing,
            real::Reason::StrongRequired => Reason::StrongRequired,
            real::Reason::StrongProofInvalid => Reason::ProofInvalid,
            real::Reason::StaleOrigin => Reason::StaleOrigin,
        }),
    })
}
