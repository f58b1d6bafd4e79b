//! Sorted vectors for states. They hold a few entries and are cloned at every step, which trees and
//! persistent collections do several times more slowly.

use std::ops::{Deref, Index};

use smallvec::SmallVec;

/// An ordered map.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Map<K, V>(Vec<(K, V)>);

/// An ordered set, which reads as a slice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set<T>(SmallVec<[T; 2]>);

impl<K: Ord, V> Map<K, V> {
    fn find(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.cmp(key))
    }

    /// The key's value.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.find(key).ok().map(|at| &self.0[at].1)
    }

    /// The same, to change.
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.find(key).ok().map(|at| &mut self.0[at].1)
    }

    /// Whether the key has a value.
    pub fn contains_key(&self, key: &K) -> bool {
        self.find(key).is_ok()
    }

    /// Sets the key's value.
    pub fn insert(&mut self, key: K, value: V) {
        match self.find(&key) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (key, value)),
        }
    }

    /// Keeps the entries for which `keep` says so, which may also change them.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.0.retain_mut(|(key, value)| keep(key, value));
    }

    /// The entries, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord, V> Index<&K> for Map<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<T: Ord> Set<T> {
    /// Adds a member.
    pub fn insert(&mut self, member: T) {
        if let Err(at) = self.0.binary_search(&member) {
            self.0.insert(at, member);
        }
    }

    /// Keeps the members for which `keep` says so.
    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|member| keep(member));
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> Deref for Set<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Ord> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(members: I) -> Self {
        let mut set = Self::default();
        members.into_iter().for_each(|member| set.insert(member));
        set
    }
}

#[test]
fn neighbouring_collections_do_not_share_a_hash() {
    use std::hash::{BuildHasher, RandomState};
    let (hasher, mut map, set) = (RandomState::new(), Map::default(), Set::from_iter([1_u8]));
    map.insert(1_u8, ());
    assert_ne!(
        hasher.hash_one((&map, Map::<u8, ()>::default())),
        hasher.hash_one((Map::<u8, ()>::default(), &map))
    );
    assert_ne!(
        hasher.hash_one((&set, Set::<u8>::default())),
        hasher.hash_one((Set::<u8>::default(), &set))
    );
}
