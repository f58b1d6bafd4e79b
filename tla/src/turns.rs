//! How the abstract model of the spine's producers looks in `Turns.tla`.

use quorate_checker::Model;
use quorate_spec::spine::{Deed, Rules, SETTINGS, Turn, Turns};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for Turns {
    const PROTOCOL: &'static str = "spine";
    const SETTING: Option<&'static str> = Some("turns");
    const MODULE: Module = Module { name: "Turns", text: include_str!("../specs/Turns.tla") };
    const ACTIONS: &'static [&'static str] = &["Produce", "Miss"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        Bound::all(rules, [("one-turn", json!({"nodes": 4})), ("two-turns", json!({"nodes": 7}))])
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        Ok(vec![
            ("NodeCount", self.settings.nodes.into()),
            ("ByzantineCount", self.settings.byzantine().into()),
            ("take_turns", self.rules.take_turns.into()),
            ("recent_reference", self.rules.recent_reference.into()),
        ])
    }

    fn variables(&self, &Turn { producer, again, lag }: &Turn) -> Value {
        Value::record([("producer", producer.into()), ("again", again.into()), ("lag", lag.into())])
    }

    fn action_name(deed: &Deed) -> &'static str {
        match deed {
            Deed::Produce { .. } => "Produce",
            Deed::Miss { .. } => "Miss",
        }
    }

    /// A producer that is not held to its turn, or to a recent reference.
    fn force(&self, from: &Turn, deed: &Deed) -> Option<Turn> {
        match *deed {
            Deed::Produce { lag, next } => {
                self.next_state(from, Deed::Produce { lag: lag + 1, next })
            }
            miss => self.next_state(from, miss),
        }
    }
}
