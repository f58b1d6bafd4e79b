//! An adapter's process. Nothing that it does or fails to do can block the runner.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::messages::{Hello, Numbered, Request, VERSION};

const LINE_LIMIT_MIB: u64 = 4;
const POLL: Duration = Duration::from_millis(20);
/// How long a process may take to exit, once its input or output is closed.
const GRACE: Duration = Duration::from_millis(500);

/// The next line, or `None` at the end of the input.
pub(crate) fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.take(LINE_LIMIT_MIB << 20).read_until(b'\n', &mut line)?;
    if line.len() as u64 == LINE_LIMIT_MIB << 20 {
        return Err(io::Error::other(format!("a line runs past {LINE_LIMIT_MIB} MiB")));
    }
    Ok((!line.is_empty()).then_some(line))
}

pub(crate) struct Process {
    child: Child,
    requests: Option<Sender<String>>,
    lines: Receiver<io::Result<Vec<u8>>>,
    sent: u64,
    /// That of the last answer, in bytes.
    pub(super) last_length: u64,
    timeout: Duration,
    interrupted: Arc<AtomicBool>,
}

impl Process {
    /// Starts the adapter, and asks for `hello`. The inner error says what it did instead of answering.
    pub(crate) fn greet(
        command: &[OsString],
        timeout: Duration,
        interrupted: &Arc<AtomicBool>,
    ) -> io::Result<Result<(Self, Hello), String>> {
        let mut process = Self::spawn(command, timeout, Arc::clone(interrupted))?;
        Ok(process.ask(Request::Hello { version: VERSION }).and_then(|hello: Hello| {
            match hello.version {
                VERSION => Ok((process, hello)),
                other => {
                    Err(format!("speaks version {other}, and this runner speaks version {VERSION}"))
                }
            }
        }))
    }

    fn spawn(
        command: &[OsString],
        timeout: Duration,
        interrupted: Arc<AtomicBool>,
    ) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        // An adapter is often a script or `go run`, whose children have to be stopped with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");

        let (requests, to_write) = mpsc::channel::<String>();
        thread::spawn(move || {
            to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes()))
        });
        let (read, lines) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            std::iter::from_fn(|| read_line(&mut stdout).transpose())
                .try_for_each(|line| read.send(line))
        });
        Ok(Self {
            child,
            requests: Some(requests),
            lines,
            sent: 0,
            last_length: 0,
            timeout,
            interrupted,
        })
    }

    /// The error says what the adapter did instead of answering.
    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T, String> {
        self.sent += 1;
        let line =
            serde_json::to_string(&Numbered { id: self.sent, body: request }).expect("plain data");
        // If the adapter has closed its input, waiting for its answer tells why.
        self.requests.iter().for_each(|requests| _ = requests.send(line.clone() + "\n"));
        let line = self.next_line()?;
        self.last_length = line.len() as u64;
        let shown = || {
            format!(
                "{:.200}",
                String::from_utf8_lossy(line.trim_ascii())
                    .escape_debug()
                    .to_string()
                    .replace("\\\"", "\"")
            )
        };
        let Numbered::<Value> { id, body } = serde_json::from_slice(&line).map_err(|_| {
            format!("wrote a line that is not a JSON object with an `id`: {}", shown())
        })?;
        if let Some(error) = body.get("error").filter(|error| !error.is_null()) {
            return Err(format!("reported an error: {:.400}", error.to_string()));
        }
        if id != self.sent {
            return Err(format!(
                "answered with id {id} where {} was due; write one line for each request",
                self.sent
            ));
        }
        serde_json::from_value(body).map_err(|cause| {
            format!(
                "gave a malformed answer ({cause:.200}): {}",
                shown(),
                cause = cause.to_string()
            )
        })
    }

    fn next_line(&mut self) -> Result<Vec<u8>, String> {
        let asked = Instant::now();
        loop {
            match self.lines.recv_timeout(POLL) {
                Ok(line) => {
                    return line.map_err(|cause| format!("wrote what cannot be read: {cause}"));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.exit_status();
                    return Err(status
                        .map_or("closed its output".into(), |status| format!("ended ({status})")));
                }
                Err(_) if self.interrupted.load(Relaxed) => return Err("was interrupted".into()),
                Err(_) if asked.elapsed() >= self.timeout => {
                    return Err(format!(
                        "gave no answer within {:?}; does it flush each line?",
                        self.timeout
                    ));
                }
                Err(_) => {}
            }
        }
    }

    fn exit_status(&mut self) -> Option<std::process::ExitStatus> {
        let since = Instant::now();
        while since.elapsed() < GRACE && matches!(self.child.try_wait(), Ok(None)) {
            thread::sleep(POLL / 4);
        }
        self.child.try_wait().ok().flatten()
    }

    /// Closes the adapter's input and lets it exit, so that it can write its coverage data or logs.
    pub(crate) fn finish(&mut self) {
        self.requests = None;
        self.exit_status();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if there is nothing left to stop.
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
