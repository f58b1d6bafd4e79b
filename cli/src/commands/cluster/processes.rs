//! A cluster's node processes. Each stops when this process ends, however it ends.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use miette::{Result, miette};
use quorate_shell::Progress;

use super::layout::{CONFIG, Layout};
use crate::commands::node::SIGNED;

const ERRORS: &str = "stderr.txt";
const TIME_TO_STOP: Duration = Duration::from_secs(10);

pub struct Processes<'a> {
    pub layout: &'a Layout,
    children: Vec<Option<Child>>,
    sender: Sender<(usize, Progress)>,
    pub reports: Receiver<(usize, Progress)>,
}

impl<'a> Processes<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let (sender, reports) = mpsc::channel();
        Self { layout, children: layout.folders.iter().map(|_| None).collect(), sender, reports }
    }

    pub fn running(&self) -> Vec<usize> {
        (0..self.children.len()).filter(|&node| self.children[node].is_some()).collect()
    }

    pub fn start(&mut self, node: usize) -> Result<()> {
        let folder = &self.layout.folders[node];
        let spawn = || {
            let errors = File::options().create(true).append(true).open(folder.join(ERRORS))?;
            let mut command = Command::new(env::current_exe()?);
            command.args(["node", "--supervised", "--config"]).arg(folder.join(CONFIG));
            // Ctrl-C is for the cluster, which then stops its nodes.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn()
        };
        let mut child =
            spawn().map_err(|cause| miette!("node {node} cannot be started: {cause}"))?;
        let (output, sender) = (child.stdout.take().expect("it is piped"), self.sender.clone());
        thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                let progress = if line == SIGNED {
                    Ok(Progress::Signed)
                } else {
                    line.parse().map(Progress::Reached)
                };
                _ = progress.map(|progress| sender.send((node, progress)));
            }
        });
        self.children[node] = Some(child);
        Ok(())
    }

    /// As `kill -9`.
    pub fn kill(&mut self, node: usize) {
        if let Some(mut child) = self.children[node].take() {
            _ = child.kill();
            _ = child.wait();
        }
    }

    /// Describes a node that has ended by itself.
    pub fn casualty(&mut self) -> Option<String> {
        self.children.iter_mut().zip(&self.layout.folders).enumerate().find_map(
            |(node, (child, folder))| {
                let status = child.as_mut()?.try_wait().ok()??;
                let errors = fs::read_to_string(folder.join(ERRORS)).unwrap_or_default();
                let last_words =
                    errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
                Some(format!(
                    "node {node} has ended ({status}): {}",
                    last_words.trim().trim_start_matches("x ")
                ))
            },
        )
    }
}

impl Drop for Processes<'_> {
    fn drop(&mut self) {
        self.children.iter_mut().flatten().for_each(|child| drop(child.stdin.take()));
        let deadline = Instant::now() + TIME_TO_STOP;
        for node in 0..self.children.len() {
            while let Some(Ok(None)) = self.children[node].as_mut().map(Child::try_wait)
                && Instant::now() < deadline
            {
                thread::sleep(Duration::from_millis(10));
            }
            self.kill(node);
        }
    }
}
