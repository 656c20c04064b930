//! Helm's provenance files: `package --sign` and `pull --verify`.

use std::env;
use std::path::{Path, PathBuf};

use towline_chart::Chart;
use towline_core::{Host, OutputFile, input};
use towline_diagnostic::{Diagnostic, Result};
use towline_provenance::{Signer, Verifier};

use super::Plugin;
use crate::host::NativeHost;
use crate::terminal;

const PUBLIC_KEYRING: &str = "pubring.gpg";
const MAX_KEYRING_BYTES: u64 = 64 << 20;

/// Helm's flags for a provenance file.
#[derive(clap::Args)]
#[command(next_help_heading = "Signing options")]
pub(crate) struct SignArgs {
    /// Write a provenance file beside each archive, signed with an OpenPGP key
    #[arg(long)]
    sign: bool,
    /// The key to sign with: a part of its name, or its fingerprint [default: the keyring's only key]
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// A file from `gpg --export-secret-keys` [default: secring.gpg, else pubring.gpg, in GnuPG's folder]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
    /// A file whose first line is the key's passphrase, or - for standard input [default: ask]
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl SignArgs {
    /// The provenance file of each archive; none without `--sign`.
    pub(crate) fn provenance(&self, archives: &[OutputFile]) -> Result<Vec<OutputFile>> {
        if !self.sign {
            return Ok(Vec::new());
        }
        let signer = self.signer()?;
        let sign = |archive: &OutputFile| {
            let name = archive.path.file_name().unwrap_or_default().to_string_lossy();
            let metadata = match Plugin::from_archive(&name, &archive.bytes)? {
                Some(plugin) => plugin.metadata()?,
                None => Chart::from_archive(&name, &archive.bytes)?.metadata().to_yaml()?,
            };
            Ok(OutputFile::ordinary(
                archive.path.with_added_extension("prov"),
                signer.provenance(&metadata, &name, &archive.bytes)?,
            ))
        };
        archives.iter().map(sign).collect()
    }

    fn signer(&self) -> Result<Signer> {
        let path = self
            .keyring
            .clone()
            .or_else(|| default_keyring(&["secring.gpg", PUBLIC_KEYRING]))
            .ok_or_else(|| {
                Diagnostic::error(
                    "--sign needs a keyring, and GnuPG's folder holds none that Helm knows",
                )
                .with_help(
                    "run `gpg --export-secret-keys > secring.gpg`, and give that file as --keyring",
                )
            })?;
        let (keyring, now) = (NativeHost.read(&path, MAX_KEYRING_BYTES)?, NativeHost.now());
        let mut signer =
            Signer::find(&input::name(&path), &keyring, self.key.as_deref(), now.as_secs())?;
        if signer.is_locked() {
            let passphrase = match &self.passphrase_file {
                Some(file) => first_line(file)?,
                None => ask(signer.user())?,
            };
            signer.unlock(passphrase.as_bytes())?;
        }
        Ok(signer)
    }
}

/// Gives the lines that Helm prints for an archive that it has verified.
pub(crate) fn verify(
    keyring: Option<&Path>,
    provenance: &[u8],
    file_name: &str,
    archive: &[u8],
) -> Result<String> {
    let path = keyring.map(Path::to_owned).or_else(|| default_keyring(&[PUBLIC_KEYRING]));
    let path = path.ok_or_else(|| {
        Diagnostic::error("--verify needs a keyring, and GnuPG's folder holds none that Helm knows")
            .with_help("run `gpg --export > pubring.gpg`, and give that file as --keyring")
    })?;
    let keyring = NativeHost.read(&path, MAX_KEYRING_BYTES)?;
    let verifier = Verifier::new(&input::name(&path), &keyring, NativeHost.now().as_secs())?;
    Ok(verifier.verify(provenance, file_name, archive)?.to_string())
}

fn default_keyring(names: &[&str]) -> Option<PathBuf> {
    let named = env::var_os("GNUPGHOME").map(PathBuf::from);
    let folder = named.or_else(|| Some(env::home_dir()?.join(".gnupg")))?;
    names.iter().map(|name| folder.join(name)).find(|file| file.exists())
}

fn first_line(file: &Path) -> Result<String> {
    // Without the snippet, which would show the passphrase.
    let source =
        input::read_text(&NativeHost, file).map_err(|error| Diagnostic::error(error.message()))?;
    Ok(source.text().lines().next().unwrap_or_default().to_owned())
}

fn ask(user: &str) -> Result<String> {
    terminal::ask_secret(&format!("Passphrase for {user}: "))?.ok_or_else(|| {
        Diagnostic::error(format!("the key of {user} needs a passphrase"))
            .with_help("give --passphrase-file FILE, or `--passphrase-file -` and pipe it in")
    })
}
