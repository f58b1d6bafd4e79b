//! The safety kernel's decisions, with each round below, at and above whatever it is compared with.

use itertools::iproduct;
use quorate_adapter::two_chain::{Function, KernelRecord, KernelRequest};

use super::Call;
use crate::authoring::decisions;

/// That of every request.
const ROUND: u32 = 10;
const LOCK: Option<&str> = Some("durable_lock");
/// The block that is offered, and another.
const BLOCKS: [u8; 2] = [1, 2];

fn record(round: u32, block: Option<u8>, lock: Option<u32>) -> KernelRecord {
    KernelRecord { round, block, lock, proposed: None }
}

fn vote(
    qc: Option<u32>,
    tc: Option<u32>,
    [quiet, extends_lock, opposed]: [bool; 3],
) -> KernelRequest {
    KernelRequest::Vote { round: ROUND, block: BLOCKS[0], qc, tc, quiet, extends_lock, opposed }
}

pub(super) fn calls() -> Vec<Call> {
    let (both, plain) = ([false, true], [false; 3]);
    // No record holds the offered block, since a node may or may not sign that vote again.
    let signed = iproduct!(ROUND - 1..=ROUND + 1, [None, Some(BLOCKS[1])]);
    let records: Vec<_> = signed.map(|(round, block)| record(round, block, None)).collect();
    let shapes = [
        vote(Some(ROUND - 1), None, plain),
        vote(Some(4), Some(ROUND - 1), plain),
        vote(None, None, plain),
    ];
    let certificates = |qcs: &[u32]| -> Vec<_> {
        qcs.iter()
            .flat_map(|&qc| (qc + 1..ROUND).map(Some).chain([None]).map(move |tc| (qc, tc)))
            .collect()
    };
    let unlocked = record(3, None, None);
    let justified = iproduct!(certificates(&[6, 7, 8, 9]), both)
        .map(|((qc, tc), opposed)| (unlocked, vote(Some(qc), tc, [false, false, opposed])));
    let locked = iproduct!(6..=8, certificates(&[5, 6, 7, 8, 9]))
        .filter(|(_, (qc, tc))| tc.is_some() || qc + 2 >= ROUND)
        .map(|(lock, (qc, tc))| (record(ROUND - 1, None, Some(lock)), vote(Some(qc), tc, plain)));
    let late = [(record(ROUND - 1, None, Some(ROUND - 1)), vote(Some(ROUND - 2), None, plain))];
    let bare = iproduct!([None, Some(5)], both, both)
        .filter(|(lock, extends, _)| lock.is_some() || !extends)
        .map(|(lock, extends, opposed)| {
            (record(ROUND - 1, None, lock), vote(None, None, [false, extends, opposed]))
        });
    let quiet =
        [(5, None), (6, None), (6, Some(2)), (7, None), (7, Some(2))].map(|(round, block)| {
            (record(round, block, None), vote(Some(6), None, [true, false, false]))
        });
    let timeout = |claim| KernelRequest::Timeout { round: ROUND, claim };
    let claims =
        iproduct!([None, Some(5), Some(ROUND - 1)], [0, 4, 5, 6, ROUND - 1, ROUND, ROUND + 1])
            .map(|(lock, claim)| (record(ROUND, Some(BLOCKS[0]), lock), timeout(claim)));
    let proposals = [None, Some(ROUND - 1), Some(ROUND), Some(ROUND + 1)].map(|proposed| {
        (KernelRecord { proposed, ..unlocked }, KernelRequest::Propose { round: ROUND })
    });
    let call = |record, request| Function::Decide { record, request };
    [
        decisions(
            ("round", "A vote for another block is for a later round.", &[14], None),
            iproduct!(records.clone(), shapes),
            call,
        ),
        decisions(
            ("justified", "The rounds after a block's QC are accounted for.", &[15], None),
            justified,
            call,
        ),
        decisions(
            ("lock", "A QC below the lock needs a later TC.", &[17], LOCK),
            locked.chain(late),
            call,
        ),
        decisions(
            (
                "no-qc",
                "A block without a QC passes no QC, and descends from the lock.",
                &[16, 17],
                LOCK,
            ),
            bare,
            call,
        ),
        decisions(
            ("quiet", "A quiet child needs silence since its parent.", &[27], Some("quiet_child")),
            quiet,
            call,
        ),
        decisions(
            ("timeout", "A timeout is not below the record, and raises it.", &[18], None),
            iproduct!(records, [timeout(3)]),
            call,
        ),
        decisions(
            ("claim", "A claim is below its round, and is raised to the lock.", &[17, 18], LOCK),
            claims,
            call,
        ),
        decisions(
            ("propose", "A leader signs one block in a round (TO-8).", &[14], Some("one_proposal")),
            proposals,
            call,
        ),
    ]
    .into_iter()
    .flatten()
    .collect()
}
