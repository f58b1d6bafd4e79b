//! The most weight that two bins of one capacity hold.

use super::subset_sum::{Packing, bound_by_count, fill, fill_exactly, fitting, sum, without};

/// The work that the search of all packings may do.
const STEPS: usize = 1 << 22;
/// So many weights, of any size, take a small part of those steps.
const FEW: usize = 14;

/// `weights` are heaviest first.
pub fn fill_two(weights: &[u128], capacity: u128) -> Packing {
    let weights = fitting(weights, capacity);
    let first = fill(weights, capacity);
    let second = fill(&without(weights, &first.taken), capacity);
    let bound = bound_by_count(weights, capacity, 2).min(2 * first.bound);
    let mut best = Packing { taken: [first.taken, second.taken].concat(), bound };
    // The heaviest few may leave a gap that all the others together cannot close.
    for heavy in [FEW.min(weights.len()), weights.len()] {
        let (heavy, light) = weights.split_at(heavy);
        if best.is_best() {
            break;
        }
        // A packing matters only if it can beat the best with every light weight added.
        let to_beat = sum(&best.taken).saturating_sub(sum(light));
        let mut search = Search { weights: heavy, capacity, to_beat, found: None, steps: STEPS };
        if search.extend(&mut Vec::new(), 0, heavy, sum(heavy)).is_some() {
            best.bound = best.bound.min(search.to_beat + sum(light));
        }
        let mut light = light.to_vec();
        let mut taken = Vec::new();
        for bin in search.found.into_iter().flatten() {
            let more = fill(&light, capacity - sum(&bin)).taken;
            light = without(&light, &more);
            taken.extend(bin.into_iter().chain(more));
        }
        best.consider(taken);
    }
    best
}

/// Tries each content of the fuller bin, and fills the other exactly.
struct Search<'a> {
    weights: &'a [u128],
    capacity: u128,
    to_beat: u128,
    found: Option<[Vec<u128>; 2]>,
    steps: usize,
}

impl Search<'_> {
    /// Adds each part of `later` to a bin that holds `held`. `None` if the steps run out.
    fn extend(
        &mut self,
        bin: &mut Vec<u128>,
        held: u128,
        later: &[u128],
        mut later_sum: u128,
    ) -> Option<()> {
        for (place, &weight) in later.iter().enumerate() {
            self.steps = self.steps.checked_sub(1)?;
            if 2 * self.capacity.min(held + later_sum) <= self.to_beat {
                break;
            }
            later_sum -= weight;
            let is_repeat = place > 0 && later[place - 1] == weight;
            if held + weight <= self.capacity && !is_repeat {
                bin.push(weight);
                self.extend(bin, held + weight, &later[place + 1..], later_sum)?;
                bin.pop();
            }
        }
        if 2 * held > self.to_beat {
            let other = fill_exactly(&without(self.weights, bin), self.capacity, &mut self.steps)?;
            if held + sum(&other) > self.to_beat {
                self.to_beat = held + sum(&other);
                self.found = Some([bin.clone(), other]);
            }
        }
        Some(())
    }
}
