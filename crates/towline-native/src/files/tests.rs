use std::os::unix::fs::{PermissionsExt, symlink};

use std::thread;

use towline_diagnostic::DiagnosticId;

use super::*;

fn output(path: PathBuf, access: Access) -> OutputFile {
    OutputFile::new(path, "new", access)
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn replacing_keeps_the_mode_and_the_link_and_a_secret_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let [file, link, key] = ["file", "link", "pki/key"].map(|name| folder.path().join(name));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();

    write_all(&[output(link.clone(), Access::Ordinary), output(key.clone(), Access::Secret)])
        .unwrap();

    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), b"new");
    assert_eq!((mode(&file), mode(&key)), (0o640, 0o600));
}

#[test]
fn separate_writes_go_on_after_one_fails() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|name| output(folder.path().join(name), Access::Ordinary));
    fs::write(&a.path, "theirs").unwrap();
    let files = [a.replacing(None), b];

    let ids = write_each(&files).into_iter().map(|result| result.map_err(|error| error.id()));

    assert_eq!(Vec::from_iter(ids), [Err(DiagnosticId::FileChanged), Ok(())]);
    assert_eq!(files.map(|file| fs::read_to_string(file.path).unwrap()), ["theirs", "new"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn leftovers_are_removed_but_the_files_of_a_concurrent_run_are_not() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| output(folder.path().join(name), Access::Ordinary);
    let [leftover, own] = [".towline-a1b2c3.tmp", ".towline-config"].map(file);
    [&leftover, &own].iter().for_each(|old| fs::write(&old.path, "").unwrap());

    let slow = Staging::default();
    slow.add(&file("slow")).unwrap();
    write_all(&[file("quick")]).unwrap();
    slow.commit().unwrap();

    let exist = [leftover, own, file("slow"), file("quick")].map(|file| file.path.exists());
    assert_eq!(exist, [false, true, true, true]);
}

#[test]
fn one_failed_write_leaves_all_files_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "old").unwrap();

    let paths = [file.clone(), folder.path().join("new/folder/file"), file.join("below")];
    write_all(&paths.map(|path| output(path, Access::Ordinary))).unwrap_err();

    assert_eq!(fs::read(&file).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_file_that_changed_or_appeared_since_it_was_read_stops_all_writes() {
    for read in [Some("old"), None] {
        let folder = tempfile::tempdir().unwrap();
        let [other, edited] =
            ["a", "b"].map(|name| output(folder.path().join(name), Access::Ordinary));
        fs::write(&edited.path, "old, and more").unwrap();

        let error = write_all(&[other.clone(), edited.clone().replacing(read.map(Vec::from))]);

        assert_eq!(error.unwrap_err().id(), DiagnosticId::FileChanged);
        assert_eq!(fs::read(&edited.path).unwrap(), b"old, and more");
        assert!(!other.path.exists());
    }
}

#[test]
fn of_concurrent_edits_of_one_file_exactly_one_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    for round in 0..40 {
        let (path, start) = (folder.path().join(round.to_string()), std::sync::Barrier::new(4));
        let old = (round % 2 == 0).then(|| b"old".to_vec());
        old.iter().for_each(|old| fs::write(&path, old).unwrap());
        let edit = |text: &'static str| {
            let staging = Staging::default();
            staging.add(&OutputFile::ordinary(path.clone(), text).replacing(old.clone())).unwrap();
            start.wait();
            staging.commit().ok().map(|()| text)
        };
        let winners: Vec<_> = thread::scope(|scope| {
            let threads = ["a", "b", "c", "d"].map(|text| scope.spawn(move || edit(text)));
            threads.into_iter().filter_map(|it| it.join().unwrap()).collect()
        });
        assert_eq!(winners, [fs::read_to_string(&path).unwrap()]);
    }
}

#[test]
fn a_dangling_link_is_named_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    symlink("gone", &link).unwrap();
    for path in [link.clone(), link.join("below/file")] {
        let error = write_all(&[output(path, Access::Ordinary)]).unwrap_err();
        assert!(
            error.message().ends_with("link is a symlink to gone, which does not exist"),
            "{error}"
        );
    }
    assert!(link.is_symlink());
}
