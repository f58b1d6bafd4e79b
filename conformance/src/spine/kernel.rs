//! The decisions of a seat's record, with each height and round below, at and above the record's.

use itertools::iproduct;
use quorate_adapter::spine::{Function, KernelRecord, KernelRequest};

use crate::authoring::{Call, decisions};

const HEIGHT: u32 = 5;
const ROUND: u32 = 4;
const LOCKING: Option<&str> = Some("locking");
const BLANK: KernelRecord =
    KernelRecord { height: HEIGHT, round: 0, prepared: None, lock: None, promise: None };

pub(super) fn calls() -> Vec<Call<Function>> {
    let (headers, heights, rounds) = ([1, 2], HEIGHT - 1..=HEIGHT + 1, ROUND - 1..=ROUND + 1);
    let prepare = |height, round, header, certified| KernelRequest::Prepare {
        height,
        round,
        header,
        certified,
    };
    let prepared = KernelRecord { round: ROUND, prepared: Some(1), ..BLANK };
    let locked = KernelRecord { lock: Some((ROUND, 1)), ..prepared };
    let voted = [prepared, locked, KernelRecord { prepared: None, ..locked }];
    let cosigns =
        iproduct!([None, Some(1)], heights.clone(), headers).map(|(promise, height, header)| {
            (KernelRecord { promise, ..BLANK }, KernelRequest::Cosign { height, header })
        });
    let prepares = iproduct!([BLANK, prepared], rounds.clone(), headers)
        .map(|(record, round, header)| (record, prepare(HEIGHT, round, header, None)));
    let locks = iproduct!(rounds.clone().map(Some).chain([None]), headers)
        .map(|(certified, header)| (locked, prepare(HEIGHT, ROUND + 2, header, certified)));
    let commits = iproduct!(voted, rounds, headers).map(|(record, round, header)| {
        (record, KernelRequest::Commit { height: HEIGHT, round, header })
    });
    let elsewhere = heights.filter(|height| *height != HEIGHT).flat_map(|height| {
        let requests = [
            prepare(height, ROUND + 1, 1, None),
            prepare(height, 1, 2, None),
            KernelRequest::Commit { height, round: ROUND + 1, header: 2 },
        ];
        requests.map(|request| (KernelRecord { promise: Some(1), ..locked }, request))
    });
    let call = |record, request| Function::Decide { record, request };
    [
        decisions(
            ("cosign", "A seat co-signs one header at a height, and none below.", &[16], None),
            cosigns,
            call,
        ),
        decisions(
            ("prepare", "A seat prepares one header in a round, and none earlier.", &[18], LOCKING),
            prepares,
            call,
        ),
        decisions(
            ("lock", "A lock yields only to a newer certificate.", &[18], LOCKING),
            locks,
            call,
        ),
        decisions(
            (
                "commit",
                "A seat locks on one header in a round, and on none earlier.",
                &[18],
                LOCKING,
            ),
            commits,
            call,
        ),
        decisions(
            (
                "height",
                "A greater height starts afresh, and a lower one is refused.",
                &[16, 18],
                LOCKING,
            ),
            elsewhere,
            call,
        ),
    ]
    .into_iter()
    .flatten()
    .collect()
}
