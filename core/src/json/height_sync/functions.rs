use alloc::{string::String, vec::Vec};

use prost::Message;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::setup;
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    height_sync::{
        Binding, Cadence, Classified, Config, Directive, DirectiveError, Envelope, Evidence,
        Header, Mirror, ProofError, Real, Rules, Section, Standing, Turn, Verdict, address,
        quorum_of,
    },
    json::Error,
};

/// A pure function with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "function", content = "input", rename_all = "snake_case", deny_unknown_fields)]
pub enum Function {
    /// HS-1. Gives `quorum`.
    Quorum { hosts: u16 },
    /// HS-2. Gives `bytes`.
    EncodeSection { section: Section },
    /// HS-2. Gives `section`.
    DecodeSection { bytes: Bytes },
    /// HS-2. Gives `text`.
    WriteMirror { chain_id: String, section: Section },
    /// HS-2. Gives `section`.
    ReadMirror { text: String },
    /// HS-5. Gives `bytes`.
    EncodeEnvelope { envelope: Envelope },
    /// HS-5. Gives `envelope`.
    DecodeEnvelope { bytes: Bytes },
    /// HS-6. Gives `text`.
    Address { public_key: Bytes },
    /// HS-6. Gives `blob` and `signature`.
    Sign { chain_id: String, secret: Hash, section: Section },
    /// HS-6. Gives `valid`.
    VerifyOrigin { chain_id: String, section: Section },
    /// HS-8. Gives `bytes`.
    EncodeDirective { directive: Directive },
    /// HS-7 to HS-9. Gives `refused` for each directive, and `turns` for `count` nonces from `first`.
    Turns {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        period: u64,
        slots: u16,
        directives: Vec<Directive>,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        first: u64,
        count: u8,
    },
    /// HS-10 to HS-16. Gives `class`, `reason`, `tag`, `trust` and `served`.
    Classify { config: Config, at: Standing, section: Option<Section> },
    /// HS-15. Gives `header` and `rejected`.
    CheckLightBlock {
        config: Config,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        now_ms: Millis,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
        bytes: Bytes,
    },
    /// HS-29. Gives `verdict`.
    Judge {
        config: Config,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        now_ms: Millis,
        claim: Section,
        evidence: Option<Evidence>,
        light_block: Option<Bytes>,
    },
}

/// What a function gives. `null` stands for input that is refused, or for no objection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Quorum { quorum: usize },
    Bytes { bytes: Bytes },
    Text { text: String },
    Signed(Evidence),
    Valid { valid: bool },
    Classified(Classified),
    Verdict { verdict: Verdict },
    Turns { refused: Vec<Option<DirectiveError>>, turns: Option<Vec<Turn>> },
    Section { section: Option<Section> },
    Envelope { envelope: Option<Envelope> },
    Proven { header: Option<Header>, rejected: Option<ProofError> },
}

/// Signs a digest with a secret.
type Sign = fn(secret: &Hash, digest: &Hash) -> Result<Bytes, Error>;

impl Function {
    /// Fails only on a configuration or a secret that is not valid.
    pub fn call_with(self, rules: Rules, sign: Sign) -> Result<Answer, Error> {
        let bytes = |bytes| Answer::Bytes { bytes: Bytes(bytes) };
        Ok(match self {
            Self::Quorum { hosts } => Answer::Quorum { quorum: quorum_of(hosts.into()) },
            Self::EncodeSection { section } => bytes(section.encode()),
            Self::DecodeSection { bytes } => {
                Answer::Section { section: Section::decode(&bytes.0).ok() }
            }
            Self::WriteMirror { chain_id, section } => {
                let text = serde_json::to_string(&Mirror::new(chain_id, section));
                Answer::Text { text: text.unwrap_or_default() }
            }
            Self::ReadMirror { text } => Answer::Section {
                section: serde_json::from_str::<Mirror>(&text).ok().map(Section::from),
            },
            Self::EncodeEnvelope { envelope } => bytes(envelope.encode()),
            Self::DecodeEnvelope { bytes } => {
                Answer::Envelope { envelope: Envelope::decode(&bytes.0).ok() }
            }
            Self::Address { public_key } => Answer::Text { text: address(&public_key.0) },
            Self::Sign { chain_id, secret, section } => {
                let binding = Binding::under(rules, &chain_id);
                let signature = sign(&secret, &binding.digest(&section))?;
                Answer::Signed(Evidence { blob: Bytes(binding.signing_input(&section)), signature })
            }
            Self::VerifyOrigin { chain_id, section } => {
                Answer::Valid { valid: Binding::under(rules, &chain_id).verifies(&Real, &section) }
            }
            Self::EncodeDirective { directive } => bytes(directive.encode_to_vec()),
            Self::Turns { period, slots, directives, first, count } => {
                let Ok(mut cadence) = Cadence::new(period, slots.into()) else {
                    return Ok(Answer::Turns { refused: Vec::new(), turns: None });
                };
                let force = |one: &Directive| cadence.force(rules, one.trigger_nonce, one).err();
                let refused = directives.iter().map(force).collect();
                let turns = (first..=u64::MAX).take(count.into()).map(|nonce| cadence.turn(nonce));
                Answer::Turns { refused, turns: Some(turns.collect()) }
            }
            Self::Classify { config, at, section } => {
                let result = setup(config, rules)?.classify(&at, section.as_ref());
                Answer::Classified(Classified { claim: None, proven: None, ..result })
            }
            Self::CheckLightBlock { config, now_ms, height, bytes } => {
                let proven = setup(config, rules)?.prove(now_ms, &bytes.0, height, None);
                Answer::Proven { rejected: proven.as_ref().err().copied(), header: proven.ok() }
            }
            Self::Judge { config, now_ms, claim, evidence, light_block } => {
                let (setup, proof) =
                    (setup(config, rules)?, light_block.as_ref().map(|one| &one.0[..]));
                Answer::Verdict { verdict: setup.judge(now_ms, &claim, evidence.as_ref(), proof) }
            }
        })
    }
}
