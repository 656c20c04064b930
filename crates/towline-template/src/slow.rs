//! RSA keys and bcrypt hashes, each of which takes longer than the rest of a render.
//!
//! A template waits for each of them in turn. So that several can be computed at once, a trial render collects them
//! first. A job's result depends only on the job, so the trial cannot change the output.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use towline_x509::{PrivateKey, Threads};

use crate::{Environment, Error, Result, State};

pub(crate) const BCRYPT_COST: u32 = 10;

/// The steps charged for an RSA key, a signature or a password hash. Their true cost would allow only
/// a few per render; this allows 250.
pub(crate) const SLOW_STEPS: usize = 400_000;

/// A trial's work is done twice, so it ends after about as long as one key takes.
pub(crate) const TRIAL_STEPS: u64 = 2_000_000;

/// How many results are kept, and so how many jobs a trial collects.
const MAX_RESULTS: usize = 64;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Job {
    /// The key of a certificate, in PEM.
    Key { seed: [u8; 32] },
    /// A raw bcrypt hash. The password ends with a zero byte.
    Hash { salt: [u8; 16], password: Vec<u8> },
}

impl Job {
    fn run(&self, threads: Threads) -> std::result::Result<Vec<u8>, towline_x509::Error> {
        Ok(match self {
            Self::Key { seed } => {
                let key =
                    PrivateKey::generate_rsa(&mut ChaCha20Rng::from_seed(*seed), 2048, threads);
                key.to_traditional_pem()?.into()
            }
            // The crate's functions that produce the usual format would also link a random source.
            Self::Hash { salt, password } => bcrypt::bcrypt(BCRYPT_COST, *salt, password).into(),
        })
    }

    /// A result that is quick to get, and that templates can use in the same ways.
    fn placeholder(&self) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Key { seed } => PrivateKey::Ed25519(*seed).to_traditional_pem()?.into(),
            Self::Hash { .. } => vec![0; 24],
        })
    }
}

/// The jobs of one environment. Renders with the same seed run each once.
#[derive(Default)]
pub(crate) struct Jobs {
    results: RefCell<Vec<(Job, Vec<u8>)>>,
    /// During a trial, the jobs that got a placeholder.
    deferred: RefCell<Option<Vec<Job>>>,
}

impl Jobs {
    pub(crate) fn result(&self, job: Job, threads: Threads) -> Result<Vec<u8>> {
        if let Some((_, result)) = self.results.borrow().iter().find(|(done, _)| *done == job) {
            return Ok(result.clone());
        }
        if let Some(deferred) =
            self.deferred.borrow_mut().as_mut().filter(|it| it.len() < MAX_RESULTS)
        {
            deferred.push(job.clone());
            return job.placeholder();
        }
        self.end_trial()?;
        let result = job.run(threads)?;
        self.keep(job, result.clone());
        Ok(result)
    }

    /// Call this before slow work that cannot be deferred, so that it is not done twice. A trial that has used no
    /// placeholder goes on as the real render, and any other fails.
    pub(crate) fn end_trial(&self) -> Result<()> {
        let mut deferred = self.deferred.borrow_mut();
        deferred.take_if(|jobs| jobs.is_empty());
        if deferred.is_some() { Err(Error::new("the trial render ends here")) } else { Ok(()) }
    }

    fn keep(&self, job: Job, result: Vec<u8>) {
        let mut results = self.results.borrow_mut();
        if results.len() == MAX_RESULTS {
            results.remove(0);
        }
        results.push((job, result));
    }

    /// Runs the deferred jobs, and returns whether there were any.
    fn run_deferred(&self, threads: Threads) -> bool {
        let mut jobs = Vec::from_iter(self.deferred.take().into_iter().flatten());
        if jobs.is_empty() {
            return false;
        }
        // Hashes go first: several threads can work on the last key, but not on the last hash.
        let keys = Vec::from_iter(jobs.extract_if(.., |job| matches!(job, Job::Key { .. })));
        let jobs = Vec::from_iter(jobs.into_iter().chain(keys).map(|job| (job, OnceLock::new())));
        let next = AtomicUsize::new(0);
        threads(&|| {
            while let Some((job, result)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                result.get_or_init(|| job.run(threads));
            }
        });
        for (job, result) in jobs {
            // A job that failed is run again by the render, which reports its error.
            if let Some(Ok(result)) = result.into_inner() {
                self.keep(job, result);
            }
        }
        true
    }
}

impl State<'_> {
    /// Charges for a job. A trial does not run it, so it does not count towards [`TRIAL_STEPS`].
    pub(crate) fn spend_on_job(&mut self) -> Result<()> {
        self.trial_steps += SLOW_STEPS as u64;
        self.budget.spend(SLOW_STEPS)
    }

    #[inline]
    pub(crate) fn limit_trial(&self) -> Result<()> {
        if self.budget.spent() < self.trial_steps {
            Ok(())
        } else {
            self.environment.jobs.end_trial()
        }
    }
}

impl Environment {
    /// Calls `render`, and generates the keys and password hashes that it needs side by side.
    ///
    /// If it needs any that earlier renders did not, its first call is a trial that gets placeholders, and it is
    /// called again. So it must have no side effects.
    pub fn with_parallel_crypto<T>(&self, threads: Threads, render: &dyn Fn() -> T) -> T {
        self.jobs.deferred.replace(Some(Vec::new()));
        let trial = render();
        if !self.jobs.run_deferred(threads) {
            return trial;
        }
        drop(trial);
        render()
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "the test is the host")]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::{Options, State, Value};

    const SIGNED: &str = r#"{{ (genSignedCert "a" nil nil 1 (genCA "ca" 1)).Cert }}"#;
    const HASH: &str = r#"{{ htpasswd "user" "secret" }}"#;
    const DERIVED: &str = r#"{{ derivePassword 1 "pin" "a" "b" "c" }}"#;

    const LONG_LOOP: &str = r#"{{ range 70 }}{{ $_ := repeat 1000000 "x" }}{{ end }}"#;

    fn render(environment: &Environment, source: &str) -> String {
        let output =
            State::new(environment, Options::default()).render_text(&source.into(), &Value::Nil);
        output.map_or_else(|error| error.helm_message(), |output| output.to_string())
    }

    #[test]
    fn a_trial_does_not_change_the_output_and_is_repeated_only_after_a_placeholder() {
        let two: Threads =
            |work| std::thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(work))));
        let fails_on_placeholder =
            r#"{{ if bcrypt "" | hasSuffix "......" }}{{ fail "x" }}{{ end }}"#;
        for (parts, expected_calls) in [
            (&["{{ uuidv4 }}", r#"{{ $unused := genCA "ca" 1 }}"#][..], 1),
            (&[SIGNED, HASH, "{{ uuidv4 }}"], 2),
            (&[fails_on_placeholder, HASH], 2),
            (&[DERIVED, HASH], 1),
            (&[HASH, DERIVED, HASH], 2),
            (&[LONG_LOOP, HASH], 1),
            (&[HASH, LONG_LOOP, HASH], 2),
        ] {
            let (source, environment, calls) =
                (parts.concat(), Environment::new(&[]), Cell::new(0));
            let counted = || (calls.update(|it| it + 1), render(&environment, &source)).1;
            let output = environment.with_parallel_crypto(two, &counted);
            assert_eq!(output, render(&Environment::new(&[]), &source));
            assert_eq!(calls.take(), expected_calls, "{source}");
            assert_eq!(environment.with_parallel_crypto(two, &counted), output);
            assert_eq!(calls.take(), 1, "{source}");
        }
    }
}
