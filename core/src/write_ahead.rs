use alloc::vec::Vec;
use core::mem;

/// The format of a durable record.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub(crate) enum Version {
    #[default]
    #[serde(rename = "1")]
    V1,
}

/// Holds back requests to sign until the record that permits them is durable.
///
/// `R` is the record and `T` a request. A request leaves this type only in a
/// [`Release::Sign`], and only after a write that began after the request's change to the
/// record was confirmed. A repeated request changes nothing, yet waits for the same write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WriteAhead<R, T> {
    record: R,
    /// The record holds a promise that no confirmed or running write covers.
    unwritten: bool,
    /// The requests that the running write covers, if one runs.
    writing: Option<Vec<T>>,
    /// The requests that need the next write.
    waiting: Vec<T>,
}

pub(crate) enum Release<R, T> {
    Write(R),
    Sign(T),
    /// The write that this request needed failed.
    Abandon(T),
}

impl<R: Clone, T> WriteAhead<R, T> {
    pub(crate) fn new(durable: R) -> Self {
        Self { record: durable, unwritten: false, writing: None, waiting: Vec::new() }
    }

    pub(crate) fn record(&self) -> &R {
        &self.record
    }

    /// Changes the record in a way that is safe to lose, so it waits for the next write.
    #[cfg(any(feature = "signature-session", feature = "commit-reveal", feature = "two-chain"))]
    pub(crate) fn tidy(&mut self, change: impl FnOnce(&mut R)) {
        change(&mut self.record);
    }

    /// Drops the requests. Their promises stay in the record.
    #[cfg(feature = "two-chain")]
    pub(crate) fn forget_requests(&mut self) {
        self.waiting.clear();
        self.writing.iter_mut().for_each(Vec::clear);
    }

    /// Asks to sign. `promise` refuses, or says whether it had to change the record.
    pub(crate) fn request<E>(
        &mut self,
        request: T,
        promise: impl FnOnce(&mut R) -> Result<bool, E>,
    ) -> Result<Option<Release<R, T>>, E> {
        self.unwritten |= promise(&mut self.record)?;
        match &mut self.writing {
            _ if self.unwritten => self.waiting.push(request),
            Some(covered) => covered.push(request),
            None => return Ok(Some(Release::Sign(request))),
        }
        Ok(self.start_write())
    }

    /// Drops the requests, and writes the changed record as soon as no other write runs. Call it
    /// again after each write, until it has nothing to write.
    #[cfg(feature = "spine")]
    pub(crate) fn close(&mut self, change: impl FnOnce(&mut R) -> bool) -> Option<R> {
        self.unwritten |= change(&mut self.record);
        self.waiting.clear();
        (self.unwritten && self.writing.is_none()).then(|| {
            (self.unwritten, self.writing) = (false, Some(Vec::new()));
            self.record.clone()
        })
    }

    /// Takes the outcome of the running write.
    pub(crate) fn written(&mut self, durable: bool) -> Vec<Release<R, T>> {
        let Some(covered) = self.writing.take() else { return Vec::new() };
        self.unwritten |= !durable;
        let release = if durable { Release::Sign } else { Release::Abandon };
        covered.into_iter().map(release).chain(self.start_write()).collect()
    }

    fn start_write(&mut self) -> Option<Release<R, T>> {
        if self.writing.is_some() || self.waiting.is_empty() {
            return None;
        }
        self.unwritten = false;
        self.writing = Some(mem::take(&mut self.waiting));
        Some(Release::Write(self.record.clone()))
    }
}
