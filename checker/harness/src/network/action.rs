//! What befalls a network. Traces of simulations store these.

use quorate_core::Millis;
use quorate_spec::{NodeSet, names};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action<M> {
    /// Since the run began.
    pub at_ms: Millis,
    #[serde(flatten)]
    pub deed: Deed<M>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed<M> {
    Spell(Spell),
    Move(M),
}

/// A fault of some nodes, for some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spell {
    pub nodes: NodeSet,
    pub fault: Fault,
    /// `None` is for ever. Progress is owed in spite of such a spell.
    pub for_ms: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Fault {
    /// Of the messages that these senders send to the nodes. With no `kinds`, it is of every kind.
    Link {
        from: NodeSet,
        kinds: Vec<String>,
        trouble: LinkTrouble,
    },
    /// The nodes and the others do not hear each other. Several at once make a many-way partition.
    Apart,
    Service {
        service: Service,
        trouble: ServiceTrouble,
    },
    /// Each node dies after that many outputs, or in a round's time, and then is down for the spell.
    Crash {
        after_outputs: u8,
        write_lands: bool,
    },
    /// The nodes start only when the spell ends.
    Late,
    /// Their clocks are this far ahead.
    ClockMs(i32),
    /// They serve at most this many blocks at a time.
    Batch(u8),
    /// Their blocks have payloads of this many bytes.
    Payload(u32),
    /// Each of these Byzantine nodes runs two honest machines with its key.
    Twins,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkTrouble {
    LossPercent(u8),
    /// Each also comes a second time, at most this much later.
    DuplicateMs(u32),
    DelayMs(u32),
    /// Each has a delay of its own, up to this.
    ReorderMs(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Disk,
    Signer,
    Application,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceTrouble {
    /// Each answer has a delay of its own, up to this.
    SlowMs(u32),
    /// No answer comes before the spell ends.
    Hangs,
    /// A machine that cannot be told so gets no answer ever, and is restarted when the spell ends.
    Fails,
}

impl Spell {
    /// A clause in the past tense. `everyone` is called so.
    pub(super) fn describe(&self, everyone: NodeSet) -> String {
        let name =
            |set| if everyone.is_subset(set) { "everyone".into() } else { names::nodes(set) };
        let nodes = name(self.nodes);
        let what = match &self.fault {
            Fault::Link { from, kinds, trouble } => {
                let kinds = if kinds.is_empty() { "messages".into() } else { kinds.join(" and ") };
                let link = format!("{kinds} from {} to {nodes}", name(*from));
                match *trouble {
                    LinkTrouble::LossPercent(100..) => format!("{link} were lost"),
                    LinkTrouble::LossPercent(share) => format!("{share}% of {link} were lost"),
                    LinkTrouble::DuplicateMs(_) => format!("{link} came twice"),
                    LinkTrouble::DelayMs(ms) => format!("{link} were {} late", span(ms.into())),
                    LinkTrouble::ReorderMs(ms) => {
                        format!("{link} were up to {} late", span(ms.into()))
                    }
                }
            }
            Fault::Apart => format!("{nodes} lost touch with the rest"),
            Fault::Service { service, trouble } => {
                let how = match *trouble {
                    ServiceTrouble::SlowMs(ms) => format!("took up to {}", span(ms.into())),
                    ServiceTrouble::Hangs => "hung".into(),
                    ServiceTrouble::Fails => "failed".into(),
                };
                format!("the {} of {nodes} {how}", names::word(service))
            }
            Fault::Crash { after_outputs: 0, .. } => format!("{nodes} crashed and stayed down"),
            Fault::Crash { after_outputs, .. } => {
                format!("{nodes} crashed after output {after_outputs} and stayed down")
            }
            Fault::Late => format!("{nodes} did not start"),
            Fault::ClockMs(ms) => {
                let way = if *ms < 0 { "behind" } else { "ahead" };
                format!("the clock of {nodes} was {} {way}", span(ms.unsigned_abs().into()))
            }
            Fault::Batch(blocks) => format!("{nodes} served blocks in batches of {blocks}"),
            Fault::Payload(bytes) => format!("{nodes} built payloads of {bytes} bytes"),
            Fault::Twins => format!("{nodes} ran as twins"),
        };
        self.for_ms
            .map_or_else(|| format!("{what} from then on"), |ms| format!("{what} for {}", span(ms)))
    }
}

fn span(ms: Millis) -> String {
    if ms < 1_000 { format!("{ms} ms") } else { format!("{} s", ms as f64 / 1_000.0) }
}

impl<M> Action<M> {
    pub(super) fn makes_twins(&self) -> bool {
        matches!(&self.deed, Deed::Spell(spell) if spell.fault == Fault::Twins)
    }
}
