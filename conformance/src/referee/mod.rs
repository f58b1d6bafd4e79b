//! Judges what a node signs, finalises or confirms, from its adapter's inputs and outputs alone.
//!
//! A referee cannot see the node's state, so it gives the node the benefit of every doubt. It holds
//! a certificate to exist once the node has been shown its parts, and a write to have succeeded
//! once the disk has worked.

mod tally;

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use tally::{Breach, Guard, Sides, Tally};
pub(crate) use tally::{Check, guards};

/// One protocol's referee.
pub(crate) trait Judges: Sized + 'static {
    type Rules: DeserializeOwned;
    /// The `node` of `start`.
    type Node: DeserializeOwned;
    type Input: DeserializeOwned;
    /// The outputs that it reads. It must also take any other output.
    type Output: DeserializeOwned;

    fn new(rules: Self::Rules, node: Self::Node) -> Result<Self, String>;

    /// The guards that the rules have.
    fn guards(&self) -> Vec<Guard>;

    /// The outputs may be in any order.
    fn judge(&mut self, at: Moment, input: Self::Input, outputs: Vec<Self::Output>, _: &mut Tally);

    /// The message in the `bytes` of an input or an output, field by field.
    fn decode(&self, _item: &Value) -> Option<Value> {
        None
    }
}

/// An input's place in a run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    /// From 1.
    pub(crate) step: usize,
    /// The last step that left the disk working.
    disk_worked_at: usize,
}

impl Moment {
    /// Whether a write that the node first had cause for in that step may have succeeded.
    pub(crate) fn may_have_written(self, since: usize) -> bool {
        since <= self.disk_worked_at
    }

    pub(crate) fn disk_works(self) -> bool {
        self.may_have_written(self.step)
    }
}

/// [`Judges`] on JSON.
trait JudgesJson {
    fn judge(&mut self, _: Moment, _: &Value, _: &[Value], _: &mut Tally) -> Result<(), String>;
    fn decode(&self, item: &Value) -> Option<Value>;
}

impl<J: Judges> JudgesJson for J {
    fn judge(
        &mut self,
        at: Moment,
        input: &Value,
        outputs: &[Value],
        tally: &mut Tally,
    ) -> Result<(), String> {
        let input = read(input).map_err(|cause| format!("was given a malformed input: {cause}"))?;
        let output = |one| {
            read(one).map_err(|cause| {
                format!("gave a malformed output ({cause}): {:.200}", one.to_string())
            })
        };
        Judges::judge(
            self,
            at,
            input,
            outputs.iter().map(output).collect::<Result<_, _>>()?,
            tally,
        );
        Ok(())
    }

    fn decode(&self, item: &Value) -> Option<Value> {
        Judges::decode(self, item)
    }
}

pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    T::deserialize(value).map_err(|cause| format!("{:.200}", cause.to_string()))
}

/// Makes the referee of one node, from the switches and the `node` of `start`.
pub(crate) type Appoint = fn(&BTreeMap<String, bool>, &Value) -> Result<Referee, String>;

/// Follows one node from its start.
pub(crate) struct Referee {
    judge: Box<dyn JudgesJson>,
    at: Moment,
    is_disk_down: bool,
    pub(crate) tally: Tally,
}

impl Referee {
    pub(crate) fn of<J: Judges>(
        switches: &BTreeMap<String, bool>,
        node: &Value,
    ) -> Result<Self, String> {
        let judge = J::new(read(&json!(switches))?, read(node)?)?;
        let tally = Tally::new(judge.guards());
        Ok(Self { judge: Box::new(judge), at: Moment::default(), is_disk_down: false, tally })
    }

    /// Judges one input's outputs. An error says what is wrong with the adapter's answer.
    pub(crate) fn follow(&mut self, input: &Value, outputs: &[Value]) -> Result<(), String> {
        match input["type"].as_str() {
            Some("storage") => self.is_disk_down = input["mode"] != "work",
            Some("restart") => self.is_disk_down = false,
            _ => {}
        }
        self.at.step += 1;
        if !self.is_disk_down {
            self.at.disk_worked_at = self.at.step;
        }
        self.judge.judge(self.at, input, outputs, &mut self.tally)
    }

    /// An input or an output, with its message in place of its `bytes` if they can be decoded.
    pub(crate) fn decoded(&self, item: &Value) -> Value {
        let mut shown = item.clone();
        if let (Some(message), Some(fields)) = (self.judge.decode(item), shown.as_object_mut()) {
            fields.retain(|name, _| name != "bytes" && name != "message_type");
            fields.insert("message".into(), message);
        }
        shown
    }

    /// The same in one line, with short hashes and no signatures.
    pub(crate) fn tell(&self, item: &Value) -> String {
        let mut item = self.decoded(item);
        let kind = item.as_object_mut().and_then(|fields| fields.remove("type"));
        let [kind, fields] = [kind.unwrap_or_default(), item].map(|part| brief(&part));
        let fields = fields.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let line = format!("{kind} {}", fields.unwrap_or_default());
        format!("{:.600}", line.trim_end().escape_debug().to_string().replace("\\'", "'"))
    }
}

fn brief(value: &Value) -> String {
    let enclosed = |open, parts: Vec<String>, close| match parts.join(", ") {
        all if all.is_empty() || parts.len() == 1 && open == '[' => all,
        all => format!("{open}{all}{close}"),
    };
    let is_said = |part: &String| !part.is_empty();
    match value {
        Value::Null => String::new(),
        Value::String(text)
            if text.len() > 20 && text.bytes().all(|one| one.is_ascii_hexdigit()) =>
        {
            // A signature has 64 or 65 bytes.
            if (128..=130).contains(&text.len()) { String::new() } else { text[..14].into() }
        }
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            enclosed('[', items.iter().map(brief).filter(is_said).collect(), ']')
        }
        Value::Object(fields) => {
            let field = |(name, value): (&String, _)| match brief(value) {
                _ if name.len() == 64 => Some(name.chars().take(14).collect()),
                value => is_said(&value).then(|| format!("{name} {value}")),
            };
            enclosed('{', fields.iter().filter_map(field).collect(), '}')
        }
        other => other.to_string(),
    }
}
