//! One peer's queue, and the connection that empties it.

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc},
    time::{Instant, sleep, timeout},
};
use tokio_rustls::TlsConnector;

use super::HANDSHAKE_TIMEOUT;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A connection that has lasted this long was a good one.
const SETTLED: Duration = HANDSHAKE_TIMEOUT.saturating_mul(2);
/// What a queued frame costs beyond its bytes.
const OVERHEAD: usize = 256;

pub(super) struct Queued {
    frame: Arc<[u8]>,
    _room: OwnedSemaphorePermit,
}

pub(super) struct Outbox {
    queue: mpsc::UnboundedSender<Queued>,
    /// The queue's bound, in bytes.
    room: Arc<Semaphore>,
}

impl Outbox {
    pub(super) fn new(max_frame: usize) -> (Self, mpsc::UnboundedReceiver<Queued>) {
        let (queue, queued) = mpsc::unbounded_channel();
        (Self { queue, room: Arc::new(Semaphore::new(2 * (max_frame + OVERHEAD))) }, queued)
    }

    pub(super) fn push(&self, frame: &Arc<[u8]>) {
        let cost = (frame.len() + OVERHEAD) as u32;
        if let Ok(_room) = Arc::clone(&self.room).try_acquire_many_owned(cost) {
            _ = self.queue.send(Queued { frame: Arc::clone(frame), _room });
        }
    }
}

/// `is_up` cuts a pause short, when the peer has connected to this node.
pub(super) async fn dial(
    address: String,
    connector: TlsConnector,
    mut queue: mpsc::UnboundedReceiver<Queued>,
    is_up: Arc<Notify>,
) {
    let (mut pause, mut has_warned) = (FIRST_PAUSE, false);
    loop {
        let began = Instant::now();
        let cause = deliver(&address, &connector, &mut queue).await.err();
        pause = if began.elapsed() > SETTLED { FIRST_PAUSE } else { LONGEST_PAUSE.min(2 * pause) };
        if pause == LONGEST_PAUSE && !has_warned {
            tracing::warn!(
                address,
                ?cause,
                "a peer is down, unreachable, or of another key or network"
            );
        }
        has_warned = pause == LONGEST_PAUSE;
        tracing::debug!(address, ?cause, "no connection");
        // What a peer missed while it was away is stale when it returns.
        while queue.try_recv().is_ok() {}
        if timeout(pause, is_up.notified()).await.is_ok() {
            pause = FIRST_PAUSE;
        }
        sleep(FIRST_PAUSE / 5).await;
    }
}

async fn deliver(
    address: &str,
    connector: &TlsConnector,
    queue: &mut mpsc::UnboundedReceiver<Queued>,
) -> io::Result<()> {
    let connect = async {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        // The key names the peer, so the name is not looked at.
        connector.connect(Ipv4Addr::UNSPECIFIED.into(), socket).await
    };
    let mut stream = timeout(HANDSHAKE_TIMEOUT, connect).await??;
    loop {
        let queued = tokio::select! {
            Some(queued) = queue.recv() => queued,
            // A peer sends nothing this way, so the read ends only with the connection.
            closed = stream.read_u8() => return closed.map(drop),
        };
        stream.write_all(&queued.frame).await?;
        stream.flush().await?;
    }
}
