//! The judge of every property that says "at most one": `agreement` and `no_equivocation`.

use std::collections::BTreeMap;

/// What has been signed or finalised. A `Slot` is something that may have only one `Value`: a height,
/// or a key's vote in one round. `By` says where a fact was seen.
///
/// The order in which facts come makes no difference, so a search may keep this in its states.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Facts<Slot, Value, By> {
    seen: BTreeMap<Slot, Vec<(Value, By)>>,
    /// The least slot with two values.
    contested: Option<Slot>,
}

/// How a fact stands to the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighting<'a, Value, By> {
    /// Its slot was empty.
    First,
    /// Its slot has only this value.
    Again,
    /// Its slot has this other value.
    Conflict(&'a (Value, By)),
}

impl<Slot, Value, By> Default for Facts<Slot, Value, By> {
    fn default() -> Self {
        Self { seen: BTreeMap::new(), contested: None }
    }
}

impl<Slot: Ord + Clone, Value: Ord, By: Ord> Facts<Slot, Value, By> {
    /// Adds a fact. Each value is kept with the least of those that it was seen by.
    pub fn add(&mut self, slot: Slot, value: Value, by: By) -> Sighting<'_, Value, By> {
        let values = self.seen.entry(slot.clone()).or_default();
        let found = values.binary_search_by(|(known, _)| known.cmp(&value));
        let (Ok(place) | Err(place)) = found;
        match found {
            Ok(_) if by < values[place].1 => values[place].1 = by,
            Ok(_) => {}
            Err(_) => values.insert(place, (value, by)),
        }
        match &values[..] {
            [_] if found.is_ok() => Sighting::Again,
            [_] => Sighting::First,
            several => {
                self.contested = self.contested.take().into_iter().chain([slot]).min();
                Sighting::Conflict(&several[usize::from(place == 0)])
            }
        }
    }

    /// The least slot that has two values, with two of them.
    pub fn conflict(&self) -> Option<(&Slot, &[(Value, By); 2])> {
        let slot = self.contested.as_ref()?;
        Some((slot, self.seen[slot].first_chunk()?))
    }

    /// The greatest slot, with its least value.
    pub fn last(&self) -> Option<(&Slot, &Value)> {
        self.seen.last_key_value().map(|(slot, values)| (slot, &values[0].0))
    }
}

impl<Slot: Ord + Clone, Value: Ord, By: Ord> FromIterator<(Slot, Value, By)>
    for Facts<Slot, Value, By>
{
    fn from_iter<I: IntoIterator<Item = (Slot, Value, By)>>(all: I) -> Self {
        let mut facts = Self::default();
        all.into_iter().for_each(|(slot, value, by)| _ = facts.add(slot, value, by));
        facts
    }
}
