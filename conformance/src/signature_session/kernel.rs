//! The decisions of the durable record, with each seqno below, at and above its floor and its entries.

use itertools::iproduct;
use quorate_adapter::signature_session::{Function, KernelRecord, KernelRequest};

use crate::authoring::{Call, decisions};

const RECORD: Option<&str> = Some("durable_record");

pub(super) fn calls() -> Vec<Call<Function>> {
    let records = [
        KernelRecord { floor: 0, signed: Vec::new() },
        KernelRecord { floor: 3, signed: vec![(5, 1), (7, 2)] },
    ];
    let signs =
        iproduct!(2..=8, [1, 2]).map(|(seqno, candidate)| KernelRequest::Sign { seqno, candidate });
    let cancels = (2..=8).map(|seqno| KernelRequest::Cancel { seqno });
    let call = |record, request| Function::Decide { record, request };
    let mut calls = decisions(
        ("sign", "One candidate for each seqno above the floor.", &[17, 19], RECORD),
        iproduct!(records.clone(), signs),
        call,
    );
    calls.extend(decisions(
        ("cancel", "The floor rises to the highest entry dropped.", &[19], RECORD),
        iproduct!(records, cancels),
        call,
    ));
    calls
}
