//! Reads and writes chart archives (.tgz).

mod read;
mod write;

pub(crate) use read::read;

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::GzEncoder;
    use sha2::{Digest, Sha256};

    use crate::{Budget, Chart, File};

    const GOLDEN: &str = "9ed0bba2c05511e55c1ceab9b3b64789be0b7b6f4b12c52d44b0d13751cc2aa3";

    fn files() -> Vec<File> {
        let noise: String = (0..40_000_u32).map(|n| format!("{:x} ", n * 7919 % 10_007)).collect();
        vec![
            File::new("README.md", noise),
            File::new("charts/_off/x", ""),
            File::new("charts/folder/Chart.yaml", "name: sub\nversion: 1.0.0"),
            File::new("templates/a.yaml", "\u{feff}a: 1\r\n"),
            File::new("templates/a/b.yaml", ""),
            File::new(format!("é/{}", "long".repeat(40)), "x"),
            File::new("values.yaml", "# kept\n"),
            File::new("Chart.yaml", "# dropped\nversion: 1.0.0\nname: top\napiVersion: v2"),
        ]
    }

    fn packed(files: Vec<File>) -> Vec<u8> {
        Chart::from_files("folder", files).unwrap().to_archive(0).unwrap()
    }

    fn gzipped_tar(entries: &[(&str, &[u8])]) -> Vec<u8> {
        let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (name, bytes) in entries {
            let mut header = tar::Header::new_ustar();
            (&mut header.as_old_mut().name[..]).write_all(name.as_bytes()).unwrap();
            header.set_size(bytes.len() as u64);
            header.set_cksum();
            builder.append(&header, *bytes).unwrap();
        }
        builder.into_inner().unwrap().finish().unwrap()
    }

    fn error_message(archive: &[u8]) -> String {
        Chart::from_archive("a.tgz", archive).unwrap_err().message().to_owned()
    }

    #[test]
    fn entries_are_ordered_and_rewritten_as_by_helm() {
        let long = format!("é/{}", "long".repeat(40));
        let entries = super::read("a.tgz", &packed(files()), &mut Budget::default()).unwrap();
        let names: Vec<_> = entries.iter().map(File::name).collect();
        let templates = ["templates/a/b.yaml", "templates/a.yaml"];
        let others = ["README.md", &long, "charts/sub/Chart.yaml"];
        assert_eq!(names, [&["Chart.yaml", "values.yaml"], &templates[..], &others].concat());
        assert_eq!(entries[0].bytes(), b"apiVersion: v2\nname: top\nversion: 1.0.0\n");
        assert_eq!(entries[3].bytes(), b"a: 1\r\n");
    }

    /// A new compressor that changes this digest also changes that of every published chart.
    #[test]
    fn the_digest_is_stable_for_any_order_of_files() {
        for files in [files(), files().into_iter().rev().collect()] {
            assert_eq!(hex::encode(Sha256::digest(packed(files))), GOLDEN);
        }
    }

    #[test]
    fn a_path_that_leaves_the_chart_is_rejected() {
        for name in ["c/../../x", "c//etc/x", "c\\..\\x", "c/c:/x", "Chart.yaml", "c/a/.."] {
            assert!(error_message(&gzipped_tar(&[(name, b"")])).contains("outside"), "{name}");
        }
    }

    #[test]
    fn a_compressed_bundle_is_recognised() {
        let error = Chart::from_archive("a.tgz", &gzipped_tar(&[("oci-layout", b"")])).unwrap_err();
        assert!(error.help().unwrap().contains("decompress"));
    }

    #[test]
    fn limits_apply_to_one_file_and_across_nested_archives() {
        assert!(error_message(&gzipped_tar(&[("c/x", &vec![0; 6 << 20])])).contains("5 MiB"));

        let (chart, zeros) = (("c/Chart.yaml", &b"name: c\nversion: 1.0.0"[..]), vec![0; 5 << 20]);
        let inner = gzipped_tar(&[chart, ("c/x", &zeros)]);
        let names: Vec<_> = (0..21).map(|n| format!("c/charts/{n}.tgz")).collect();
        let entries = names.iter().map(|name| (name.as_str(), &inner[..])).chain([chart]);
        assert!(error_message(&gzipped_tar(&entries.collect::<Vec<_>>())).contains("100 MiB"));
    }

    #[test]
    fn a_truncated_or_damaged_archive_is_rejected() {
        let mut archive = packed(files());
        assert!(error_message(&archive[..archive.len() / 2]).contains("damaged"));
        let checksum = archive.len() - 8;
        archive[checksum] ^= 1;
        assert!(error_message(&archive).contains("damaged"));
        assert!(error_message(b"name: a").contains("not a chart archive"));
    }

    #[test]
    fn padding_or_a_missing_checksum_after_the_last_entry_is_accepted() {
        let archive = packed(files());
        for padding in [&[0; 3][..], &[0; 10], &[0; 512], b"a trailing line of text\n"] {
            Chart::from_archive("a.tgz", &[&archive, padding].concat()).unwrap();
        }
        Chart::from_archive("a.tgz", &archive[..archive.len() - 8]).unwrap();
    }

    #[test]
    fn a_size_limit_has_its_id() {
        let error = Budget::default().spend("c", "large", 6 << 20).unwrap_err();
        assert_eq!(error.id(), towline_diagnostic::DiagnosticId::TooLarge);
    }
}
