//! Calls of the pure functions.

use quorate_adapter::spine::Function;
use quorate_core::{
    bytes::Bytes,
    spine::{Ballot, Block, Manifest, Message, Params, Phase, Rules, Signatures},
};
use quorate_harness::{RealKeys, Spelling, spine::Forge};
use quorate_spec::spine::Settings;

use crate::{
    Basis::{OwnChoice, Source, UnconfirmedBytes},
    authoring::{self, group},
};

type Call = authoring::Call<Function>;

pub(super) fn all(seed: u64, settings: Settings) -> Vec<Call> {
    let mut forge = Forge::new(RealKeys(seed), Rules::HARDENED, 4, 3);
    forge.replace_key(3, 4);
    let genesis = forge.genesis();
    let block = forge.block(&genesis, forge.of_round(&genesis, 1, 0), 3);
    let groups = [
        encodings(&block),
        arithmetic(&forge, settings),
        messages(&forge, &block),
        fields(&forge, &block),
    ];
    groups.into_iter().flatten().flatten().collect()
}

fn encodings(Block { candidate, signatures }: &Block) -> Vec<Vec<Call>> {
    let (header, payload) = (candidate.header, candidate.payload.clone());
    let manifest = payload.manifests[0].clone();
    let changes = payload.key_changes.iter().map(|&key_change| {
        (
            format!("{:?}", key_change.action).to_lowercase(),
            Function::EncodeKeyChange { key_change },
        )
    });
    let copies = [("three-signers", 3), ("two-signers", 2)].map(|(name, count)| {
        (name, Function::BlockHash { header, signatures: Signatures(signatures.0[..count].into()) })
    });
    let old = Function::EncodeManifest { manifest: Manifest { genesis: None, ..manifest.clone() } };
    vec![
        group(
            Source,
            &[1],
            "A header has 204 bytes.",
            [("whole", Function::EncodeHeader { header })],
        ),
        group(UnconfirmedBytes, &[2], "What a block's hash covers.", copies),
        group(Source, &[3], "A key change has 44 bytes.", changes),
        group(Source, &[4], "The manifest of 2021, and its id.", [("without-genesis", old)]),
        group(
            UnconfirmedBytes,
            &[4],
            "The genesis hash comes last.",
            [("with-genesis", Function::EncodeManifest { manifest })],
        ),
        group(
            UnconfirmedBytes,
            &[5],
            "The checkpoint is hashed, and not counted.",
            [("whole", Function::PayloadHash { payload: payload.clone() })],
        ),
    ]
}

fn arithmetic(forge: &Forge<RealKeys>, settings: Settings) -> Vec<Vec<Call>> {
    let params = Params::MAINNET;
    let own = Function::Bars {
        params: Params { floor: settings.floor.into(), ..params },
        seats: settings.nodes.into(),
    };
    let bars = [1, 3, 4, 5, 7, 8, 9, 11, 100, 103]
        .map(|seats| (seats.to_string(), Function::Bars { params, seats }));
    let draws = [(1, 11), (2, 11), (258, 100), (1, 0)].map(|(round, seats)| {
        (format!("round-{round}-of-{seats}"), Function::Draw { seed: forge.seed(0), round, seats })
    });
    let references =
        [(0, 759), (0, 761), (100, 859), (100, 861)].map(|(parent_reference, main_tip)| {
            (
                format!("{parent_reference}-at-{main_tip}"),
                Function::Reference { params, parent_reference, main_tip },
            )
        });
    vec![
        group(
            OwnChoice,
            &[6],
            "A network's figures.",
            Params::PRESETS.map(|(name, _)| (name, Function::Preset { name: name.into() })),
        ),
        group(
            Source,
            &[7, 8],
            "The bars round up, above a floor.",
            bars.into_iter().chain([("this-set".into(), own)]),
        ),
        group(UnconfirmedBytes, &[10], "The lottery.", draws),
        group(
            OwnChoice,
            &[11],
            "The edges of the rounds.",
            [0, 86_499, 86_500, 259_200].map(|gap| (gap, Function::Round { params, gap })),
        ),
        group(Source, &[12], "The reference neither wraps nor goes back.", references),
    ]
}

fn messages(forge: &Forge<RealKeys>, block: &Block) -> Vec<Vec<Call>> {
    use Phase::*;
    let ballots = [(Cosign, 0), (Prepare, 2), (Commit, 2), (Provisional, 0), (Refuse, 0)].map(
        |(phase, round)| {
            let ballot = Ballot { phase, height: 1, round, header: block.candidate.header };
            (
                format!("{phase:?}").to_lowercase(),
                Function::BallotMessage { ballot, main_genesis: forge.network.main_genesis },
            )
        },
    );
    let whole = Message::Blocks(vec![block.clone()]).encode();
    let decodings = [
        ("truncated", whole[..whole.len() - 1].to_vec()),
        ("trailing-byte", [&whole[..], &[0]].concat()),
        ("blocks", whole),
        ("no-blocks", vec![6, 0, 0, 0, 0]),
        ("vote", Message::Vote(forge.vote(0, Prepare, 2, &block.candidate)).encode()),
    ];
    vec![
        group(OwnChoice, &[26], "Each kind of vote signs bytes of its own.", ballots),
        group(
            OwnChoice,
            &[26],
            "A message has one spelling.",
            decodings.map(|(name, bytes)| (name, Function::DecodeMessage { bytes: Bytes(bytes) })),
        ),
    ]
}

fn fields(forge: &Forge<RealKeys>, Block { candidate, signatures }: &Block) -> Vec<Vec<Call>> {
    let (header, first) =
        (candidate.header, forge.node(&signatures.0[0].0).expect("it is a test key"));
    let with = |node, spelling| {
        let entry = (forge.key(node), forge.sign(node, &header.encode(), spelling));
        Signatures([&signatures.0[1..], &[entry]].concat()).encode()
    };
    let second = forge.node(&signatures.0[1].0).expect("it is a test key");
    let fields = [
        ("any-order", with(first, Spelling::Plain)),
        ("other-nonce", with(first, Spelling::Other)),
        ("small-order-r", with(first, Spelling::Weak)),
        ("broken", with(first, Spelling::Broken)),
        ("repeated", with(second, Spelling::Other)),
        ("outsider", with(forge.outsider(), Spelling::Plain)),
        ("trailing-byte", [signatures.encode(), vec![0]].concat()),
    ];
    let count = |(name, field)| {
        (
            name,
            Function::CountSignatures {
                header,
                field: Bytes(field),
                signers: forge.network.signers.clone(),
            },
        )
    };
    vec![group(OwnChoice, &[2, 20], "Every entry of the field must count.", fields.map(count))]
}
