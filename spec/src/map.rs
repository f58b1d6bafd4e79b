use std::{
    hash::{Hash, Hasher},
    ops::{Deref, DerefMut},
};

/// A persistent ordered map that is safe inside a model's state.
///
/// `im` hashes no length, so `({1}, {})` and `({}, {1})` would share a fingerprint, and a search
/// would skip one of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map<K: Ord, V>(im::OrdMap<K, V>);

impl<K: Ord + Clone, V: Clone> Map<K, V> {
    /// Keeps the entries for which `keep` says so.
    pub fn retain(&mut self, keep: impl Fn(&K, &V) -> bool) {
        for (key, _) in self.0.clone().iter().filter(|(key, value)| !keep(key, value)) {
            self.0.remove(key);
        }
    }
}

impl<K: Ord, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(im::OrdMap::new())
    }
}

impl<K: Ord + Hash, V: Hash> Hash for Map<K, V> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.len().hash(hasher);
        self.0.hash(hasher);
    }
}

impl<K: Ord, V> Deref for Map<K, V> {
    type Target = im::OrdMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K: Ord, V> DerefMut for Map<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, RandomState};

    use super::*;

    #[test]
    fn neighbouring_maps_do_not_share_a_hash() {
        let (empty, mut one) = (Map::<u8, ()>::default(), Map::default());
        one.insert(1_u8, ());
        let hasher = RandomState::new();
        assert_ne!(hasher.hash_one((&one, &empty)), hasher.hash_one((&empty, &one)));
    }
}
