//! How the abstract model of changes of the set looks in `Epochs.tla`.

use quorate_checker::Model;
use quorate_spec::{
    names,
    two_chain::{
        Rules, SETTINGS,
        epochs::{Action, Block, Epoch, Epochs, Proposal, Record, State},
    },
};
use serde_json::{Value as Json, json};

use crate::{
    Bound, Error, Mirrored, Module, Value, settings,
    two_chain::{name, nodes},
};

impl Mirrored for Epochs {
    const PROTOCOL: &'static str = "two-chain";
    const SETTING: Option<&'static str> = Some("epochs");
    const MODULE: Module = Module { name: "Epochs", text: include_str!("../specs/Epochs.tla") };
    const ACTIONS: &'static [&'static str] = &["Certify", "Build", "Open", "Enter", "TimeOut"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules, false)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let handover = json!({"epochs": 1, "nodes": 2, "rounds": 2});
        let from_parent = json!({"epochs": 1, "nodes": 2, "rounds": 2, "set_from_parent": true});
        Bound::all(rules, [("handover", handover), ("from-parent", from_parent)])
    }

    fn large_bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let twice = json!({"epochs": 2, "rounds": 6, "unstick_gap": 2});
        let weaker = json!({
            "epochs": 1, "rounds": 5,
            "start_on_qc": true, "final_past_close": true, "untagged_timeouts": true,
        });
        let two_later = json!({"epochs": 1, "rounds": 5, "set_two_later": true});
        let mut bounds = Bound::all(rules, [("two-changes", twice), ("weaker", weaker)])?;
        bounds.extend(Bound::all(Rules::HF16_LAUNCH, [("two-later-as-launched", two_later)])?);
        Ok(bounds)
    }

    /// The handover is the same under every rule set. One bound has each switch the other way.
    fn is_under(rules: Rules) -> bool {
        rules.durable_lock
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Self { settings, rules, .. } = self;
        let counts = [
            ("SetSize", self.honest),
            ("Needed", self.needed),
            ("Changes", settings.epochs),
            ("Rounds", settings.rounds),
            ("UnstickGap", settings.unstick_gap),
        ];
        let switches = [
            ("durable_lock", rules.durable_lock),
            ("no_unstick", rules.no_unstick),
            ("exact_timeout_round", rules.exact_timeout_round),
        ];
        let flags = switches.into_iter().chain(settings.weaker.flags());
        let counts = counts.into_iter().map(|(name, count)| (name, count.into()));
        Ok(counts.chain(flags.map(|(name, is_on)| (name, is_on.into()))).collect())
    }

    fn variables(&self, state: &State) -> Value {
        let epoch = |&Epoch { anchor, members }| {
            Value::record([("anchor", name(anchor)), ("members", nodes(members))])
        };
        let record = |&Record { epoch, lock, voted }| {
            Value::record([("epoch", epoch.into()), ("lock", lock.into()), ("voted", voted.into())])
        };
        Value::record([
            ("round", state.round.into()),
            ("blocks", Value::set(state.blocks.iter().map(block))),
            ("epochs", Value::tuple(state.epochs.iter().map(epoch))),
            ("records", Value::tuple(state.records.iter().map(record))),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Certify { .. } => "Certify",
            Action::Build { .. } => "Build",
            Action::Open { .. } => "Open",
            Action::Enter { .. } => "Enter",
            Action::TimeOut => "TimeOut",
        }
    }

    /// Only votes are forced, by nodes that exist, for a block with an earlier parent.
    fn force(&self, from: &State, action: &Action) -> Option<State> {
        let Action::Certify { block, voters } = *action else { return None };
        from.blocks.iter().find(|one| one.name == block.parent && one.name.round < from.round)?;
        let exist = voters.iter().all(|node| usize::from(node) < from.records.len());
        exist.then(|| self.next_state(from, *action))?
    }
}

fn block(block: &Block) -> Value {
    let Proposal { parent, link, epoch, marked, names_set } = block.header;
    let header = [
        ("parent", name(parent)),
        ("link", names::word(link).as_str().into()),
        ("epoch", epoch.into()),
        ("marked", marked.into()),
        ("names_set", names_set.into()),
    ];
    Value::record([
        ("name", name(block.name)),
        ("header", Value::record(header)),
        ("certified", block.certified.into()),
        ("timed_out", block.timed_out.into()),
    ])
}
