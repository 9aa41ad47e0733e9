//! Compiled programs on disk. A cache that is missing, damaged or unwritable only costs time.

use std::io::Write;
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_128;

/// Where one program's binary is kept.
pub(in crate::executor) struct Entry {
    path: Option<PathBuf>,
    key: u128,
}

impl Entry {
    /// `compiler` must name everything besides `source` that decides the binary.
    pub fn new(compiler: &str, source: &str) -> Self {
        let folder = match std::env::var_os("SPARSILE_CACHE_DIR") {
            Some(folder) => (!folder.is_empty()).then(|| folder.into()),
            None => dirs::cache_dir().map(|folder| folder.join("sparsile")),
        };
        Self::in_folder(folder, compiler, source)
    }

    fn in_folder(folder: Option<PathBuf>, compiler: &str, source: &str) -> Self {
        let key = xxh3_128([compiler, "\0", source].concat().as_bytes());
        Self { path: folder.map(|folder| folder.join(format!("{key:032x}.kernel"))), key }
    }

    /// Ties the contents to the key, so that a damaged or misplaced file is noticed.
    fn checksum(&self, binary: &[u8]) -> [u8; 16] {
        (xxh3_128(binary) ^ self.key).to_le_bytes()
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let file = std::fs::read(self.path.as_ref()?).ok()?;
        let (checksum, binary) = file.split_first_chunk()?;
        (*checksum == self.checksum(binary)).then(|| binary.to_vec())
    }

    /// Other processes see the old file or the whole new one.
    pub fn store(&self, binary: &[u8]) {
        let write = || {
            let path = self.path.as_ref()?;
            std::fs::create_dir_all(path.parent()?).ok()?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
            file.write_all(&[&self.checksum(binary), binary].concat()).ok()?;
            file.persist(path).ok()
        };
        write();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::{Command, Stdio};

    #[test]
    fn returns_only_what_was_stored_under_the_same_key() {
        let folder = tempfile::tempdir().unwrap();
        let entry = |compiler, source| Entry::in_folder(Some(folder.path().join("new")), compiler, source);
        assert_eq!(entry("a", "text").load(), None);
        entry("a", "text").store(b"binary");
        assert_eq!(entry("a", "text").load().unwrap(), b"binary");
        assert_eq!(entry("b", "text").load(), None);
        std::fs::copy(entry("a", "text").path.unwrap(), entry("a", "other").path.unwrap()).unwrap();
        assert_eq!(entry("a", "other").load(), None);
    }

    #[test]
    fn ignores_and_replaces_a_damaged_file() {
        let folder = tempfile::tempdir().unwrap();
        let entry = Entry::in_folder(Some(folder.path().into()), "a", "text");
        entry.store(b"binary");
        let path = entry.path.clone().unwrap();
        let whole = std::fs::read(&path).unwrap();
        for damaged in [&whole[..0], &whole[..9], &whole[..20], &[&whole[..21], b"?"].concat()] {
            std::fs::write(&path, damaged).unwrap();
            assert_eq!(entry.load(), None);
        }
        entry.store(b"binary");
        assert_eq!(entry.load().unwrap(), b"binary");
    }

    /// Copies of this test each store their own binary under one key, over and over.
    #[test]
    fn processes_see_only_whole_files() {
        const FOLDER: &str = "SPARSILE_TEST_CHILD";
        if let Some(folder) = std::env::var_os(FOLDER) {
            let (entry, byte) = (Entry::in_folder(Some(folder.into()), "a", "text"), std::process::id() as u8);
            for _ in 0..50 {
                entry.store(&vec![byte; 50_000 + usize::from(byte)]);
                let found = entry.load().expect("a whole file is there");
                assert!(found == vec![found[0]; 50_000 + usize::from(found[0])]);
            }
            return;
        }
        let parent = tempfile::tempdir().unwrap();
        let (folder, mut command) = (parent.path().join("new"), Command::new(std::env::current_exe().unwrap()));
        command.args(["--exact", std::thread::current().name().unwrap()]).env(FOLDER, &folder).stdout(Stdio::piped());
        for output in [(); 4].map(|()| command.spawn().unwrap()).map(|child| child.wait_with_output().unwrap()) {
            assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        }
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), 1, "no temporary file is left");
    }

    #[test]
    fn survives_a_folder_that_cannot_exist() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let entry = Entry::in_folder(Some(file.path().join("below a file")), "a", "text");
        entry.store(b"binary");
        assert_eq!(entry.load(), None);
    }
}
