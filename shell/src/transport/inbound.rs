//! Accepting members, and reading their frames.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use quorate_core::ed25519::PublicKey;
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, TcpStream},
    sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc},
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::{HANDSHAKE_TIMEOUT, tls::peer_key};

/// Handshakes beyond one for each peer. The oldest gives way, so idle strangers lock nobody out.
const SPARE_HANDSHAKES: usize = 64;

pub(super) struct Arrival {
    pub(super) from: usize,
    pub(super) bytes: Vec<u8>,
    _turn: OwnedSemaphorePermit,
}

pub(super) struct Peer {
    index: usize,
    pub(super) key: PublicKey,
    is_up: Arc<Notify>,
    /// A peer's next frame is read only when its last has been taken. That bounds the inbox, and
    /// gives a flood no more turns than anyone else.
    turn: Arc<Semaphore>,
    reader: Option<AbortHandle>,
}

impl Peer {
    pub(super) fn new(index: usize, key: PublicKey, is_up: Arc<Notify>) -> Self {
        Self { index, key, is_up, turn: Arc::new(Semaphore::new(1)), reader: None }
    }
}

pub(super) async fn listen(
    listener: TcpListener,
    acceptor: TlsAcceptor,
    mut peers: Vec<Peer>,
    max_frame: usize,
    arrivals: mpsc::UnboundedSender<Arrival>,
) {
    let (mut handshakes, mut readers) = (JoinSet::new(), JoinSet::new());
    let mut unfinished = VecDeque::<AbortHandle>::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    unfinished.retain(|handshake| !handshake.is_finished());
                    if unfinished.len() >= peers.len() + SPARE_HANDSHAKES {
                        unfinished.pop_front().inspect(AbortHandle::abort);
                    }
                    let handshake = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket));
                    unfinished.push_back(handshakes.spawn(handshake));
                }
                Err(cause) => {
                    tracing::warn!(%cause, "a connection cannot be accepted");
                    sleep(Duration::from_millis(100)).await;
                }
            },
            Some(ended) = handshakes.join_next() => match ended {
                Ok(Ok(Ok(stream))) => {
                    let key = peer_key(stream.get_ref().1);
                    if let Some(peer) = peers.iter_mut().find(|peer| Some(peer.key) == key) {
                        let turn = Arc::clone(&peer.turn);
                        let reader = readers.spawn(read(stream, peer.index, turn, max_frame, arrivals.clone()));
                        peer.reader.replace(reader).inspect(AbortHandle::abort);
                        peer.is_up.notify_one();
                    }
                }
                Ok(Ok(Err(cause))) => tracing::debug!(%cause, "a connection is refused"),
                _ => {}
            },
            Some(ended) = readers.join_next() => {
                if let Ok(Err(cause)) = ended {
                    tracing::debug!(%cause, "a member's connection has ended");
                }
            }
        }
    }
}

async fn read(
    mut stream: TlsStream<TcpStream>,
    from: usize,
    turn: Arc<Semaphore>,
    max_frame: usize,
    arrivals: mpsc::UnboundedSender<Arrival>,
) -> io::Result<()> {
    while let Ok(_turn) = Arc::clone(&turn).acquire_owned().await {
        let length = stream.read_u32().await?;
        if length as usize > max_frame {
            return Err(io::Error::other(format!(
                "member {from} announced a frame of {length} bytes"
            )));
        }
        // Nothing is reserved for the length, so a false one costs no memory.
        let mut bytes = Vec::new();
        if (&mut stream).take(length.into()).read_to_end(&mut bytes).await? < length as usize {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        _ = arrivals.send(Arrival { from, bytes, _turn });
    }
    Ok(())
}
