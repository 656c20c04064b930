//! Timing two commands side by side.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use towline_testkit::{Cmd, Folder, Tool};

/// The best time of several runs, and the peak resident memory of one more.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pub(crate) time: Duration,
    pub(crate) peak_bytes: u64,
}

impl Cost {
    /// Of one command after the other.
    pub(crate) fn then(self, next: Self) -> Self {
        Self { time: self.time + next.time, peak_bytes: self.peak_bytes.max(next.peak_bytes) }
    }
}

/// Makes the command for one run. It is given the run's number, for output that must go to a fresh place.
pub(crate) type Contender<'a> = &'a dyn Fn(usize) -> Cmd;

/// Measures the contenders in turns, so that a busy moment on the machine falls on all of them.
pub(crate) fn side_by_side<const N: usize>(
    runs: usize,
    contenders: [Contender<'_>; N],
) -> Result<[Cost; N]> {
    let mut costs = [Cost { time: Duration::MAX, peak_bytes: 0 }; N];
    for (cost, contender) in costs.iter_mut().zip(contenders) {
        cost.peak_bytes = peak_bytes(&contender(0).into_command())?;
    }
    for run in 1..=runs {
        for (cost, contender) in costs.iter_mut().zip(contenders) {
            cost.time = cost.time.min(time(&mut contender(run).into_command())?);
        }
    }
    Ok(costs)
}

fn time(command: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output();
    let elapsed = start.elapsed();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(elapsed)
}

fn peak_bytes(command: &Command) -> Result<u64> {
    let folder = Folder::new();
    let mut watched = Command::new(Tool::TIME.path());
    watched
        .args(["--format=%M", "--output"])
        .arg(folder.join("peak"))
        .arg(command.get_program())
        .args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => watched.env(name, value),
            None => watched.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        watched.current_dir(folder);
    }
    time(&mut watched)?;
    Ok(fs::read_to_string(folder.join("peak"))?.trim().parse::<u64>()? * 1024)
}
