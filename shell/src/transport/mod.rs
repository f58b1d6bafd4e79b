//! Frames between members, over mutually authenticated TLS 1.3.
//!
//! A node dials each peer to send, and is dialled to receive. A frame is its length, as a
//! big-endian u32, and its bytes. Any frame may be lost.

mod inbound;
mod outbound;
mod tls;

use std::{future::pending, net::SocketAddr, sync::Arc, time::Duration};

use quorate_core::bytes::{Bytes, Hash};
use tokio::{
    net::TcpListener,
    sync::{Notify, mpsc},
    task::JoinSet,
};

use self::{inbound::Arrival, outbound::Outbox, tls::Identity};
use crate::{Error, Member, Secrets};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Whom a transport connects.
pub struct Links<'a> {
    /// A peer with another id is refused.
    pub network: Hash,
    /// A peer with another key is refused.
    pub members: &'a [Member],
    /// Where the node listens.
    pub listen: SocketAddr,
    /// A peer that announces a longer frame is disconnected.
    pub max_frame: usize,
}

/// What a node sends and receives through: a [`Transport`], or something around one.
pub trait Link {
    /// See [`Transport::send`].
    fn send(&mut self, to: Option<usize>, bytes: &[u8]);

    /// See [`Transport::receive`]. Dropping the future must lose nothing.
    fn receive(&mut self) -> impl Future<Output = (usize, Bytes)>;
}

impl Link for Transport {
    fn send(&mut self, to: Option<usize>, bytes: &[u8]) {
        Self::send(self, to, bytes);
    }

    fn receive(&mut self) -> impl Future<Output = (usize, Bytes)> {
        Self::receive(self)
    }
}

/// Dropping it closes every connection.
pub struct Transport {
    /// By member. The node has none for itself.
    outboxes: Vec<Option<Outbox>>,
    inbox: mpsc::UnboundedReceiver<Arrival>,
    max_frame: usize,
    _tasks: JoinSet<()>,
}

impl Transport {
    /// Listens, and goes on dialling every other member.
    pub async fn bind(links: &Links<'_>, secrets: &Secrets) -> Result<Self, Error> {
        let Links { network, members, listen, max_frame, .. } = *links;
        let listener = TcpListener::bind(listen).await;
        let listener =
            listener.map_err(|cause| Error(format!("cannot listen on {listen}: {cause}")))?;
        let identity = Identity::new(secrets, network)?;
        let (mut tasks, mut outboxes, mut peers) = (JoinSet::new(), Vec::new(), Vec::new());
        for (index, member) in members.iter().enumerate() {
            if member.key == secrets.key() {
                outboxes.push(None);
                continue;
            }
            let is_up = Arc::new(Notify::new());
            let (outbox, queue) = Outbox::new(max_frame);
            let connector = identity.connector(member.key)?;
            tasks.spawn(outbound::dial(
                member.address.clone(),
                connector,
                queue,
                Arc::clone(&is_up),
            ));
            outboxes.push(Some(outbox));
            peers.push(inbound::Peer::new(index, member.key, is_up));
        }
        let acceptor = identity.acceptor(peers.iter().map(|peer| peer.key))?;
        let (arrivals, inbox) = mpsc::unbounded_channel();
        tasks.spawn(inbound::listen(listener, acceptor, peers, max_frame, arrivals));
        Ok(Self { outboxes, inbox, max_frame, _tasks: tasks })
    }

    /// Queues a frame for one member, or for all others. It never waits: a peer whose queue is
    /// full loses the frame.
    pub fn send(&mut self, to: Option<usize>, bytes: &[u8]) {
        if bytes.len() > self.max_frame {
            return tracing::warn!(length = bytes.len(), "a message is too long to send");
        }
        let frame = Arc::from([&(bytes.len() as u32).to_be_bytes(), bytes].concat());
        for (index, outbox) in self.outboxes.iter().enumerate() {
            if let Some(outbox) = outbox
                && to.is_none_or(|to| to == index)
            {
                outbox.push(&frame);
            }
        }
    }

    /// The next frame, with its sender's index. Busy members take turns.
    pub async fn receive(&mut self) -> (usize, Bytes) {
        match self.inbox.recv().await {
            Some(Arrival { from, bytes, .. }) => (from, Bytes(bytes)),
            None => pending().await,
        }
    }
}
