//! Finds NVIDIA's libraries: from the system, a CUDA toolkit, conda or pip.

use crate::Result;
use crate::error::error;
use libloading::Library;
use std::env::var_os;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// What a library must suit.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The major version of CUDA that the driver supports.
    pub driver: i32,
    /// The GPU's compute capability, such as 90.
    pub architecture: u32,
}

impl Target {
    /// The newest major version of CUDA whose libraries suit both. 13 dropped the GPUs before Turing.
    pub fn toolkit(self) -> i32 {
        if self.architecture < 75 { 12 } else { self.driver }
    }
}

/// A library that is loaded when first needed.
pub(super) struct Wanted<'a> {
    /// As NVIDIA writes it, for messages.
    pub title: &'a str,
    /// Holds a path that overrides the search.
    pub variable: &'a str,
    /// The names to try, best first.
    pub files: &'a [String],
    /// The PyPI package that has it for CUDA 13.
    pub package: &'a str,
    pub target: Target,
}

impl Wanted<'_> {
    /// What `accept` makes of the first library that it takes. It also gets where that was found: a
    /// path, or just a name if the loader knew it.
    pub fn load<T>(&self, accept: impl Fn(Library, &Path) -> Result<T>) -> Result<T> {
        // SAFETY: loading runs only the initializers of NVIDIA's library, or of the file that the
        // user's environment names as such.
        let open = |path: &Path| unsafe { Library::new(path) }.ok().map(|library| accept(library, path));
        let Self { title, variable, package, .. } = self;
        let suffix = if self.target.toolkit() == 12 { "-cu12" } else { "" };
        let advice = format!(
            "run `pip install {package}{suffix} --upgrade`, install the latest CUDA {} toolkit, or set {variable} to the path of {}",
            self.target.toolkit(),
            self.files[0]
        );
        if let Some(path) = var_os(variable) {
            let found = open(path.as_ref())
                .ok_or_else(|| error!(Unavailable, "{variable} is {path:?}, which cannot be loaded"))?;
            return found.map_err(|cause| error!(Unavailable, "{variable} is {path:?}, but {cause}; {advice}"));
        }
        let candidates = self.files.iter().flat_map(|file| {
            // The folders are listed only if the loader fails, as that takes longer.
            let in_folders = std::iter::once_with(folders).flatten().map(move |folder| folder.join(file));
            std::iter::once(file.into()).chain(in_folders.filter(|path| path.is_file()))
        });
        let mut problem = format!("{title} was not found");
        for found in candidates.filter_map(|path| open(&path)) {
            match found {
                Ok(library) => return Ok(library),
                Err(cause) => problem = cause.to_string(),
            }
        }
        Err(error!(Unavailable, "{problem}; {advice}"))
    }
}

fn folders() -> Vec<PathBuf> {
    let from_variables = |names: &'static [&str]| names.iter().filter_map(var_os).map(PathBuf::from);
    let toolkits = from_variables(&["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"])
        .chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    // A Python's packages lie beside the folder that is on the path or, on Windows, also in it.
    let path = var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter(|bin| bin.is_absolute());
    let pythons = from_variables(&["VIRTUAL_ENV", "CONDA_PREFIX"])
        .chain(on_path.flat_map(|bin| bin.parent().map(PathBuf::from).into_iter().chain([bin])))
        .chain(dirs::home_dir().map(|home| home.join(".local")))
        .chain(from_variables(&["APPDATA"]));
    let in_toolkits = toolkits.flat_map(|root| ["lib64", "lib", "bin", "bin/x64"].map(|below| root.join(below)));
    in_toolkits.chain(pythons.flat_map(|prefix| wheel_folders(&prefix))).collect()
}

/// The folders in which NVIDIA's wheels keep libraries, for the Pythons under `prefix`.
fn wheel_folders(prefix: &Path) -> Vec<PathBuf> {
    // The shims of pyenv, and of asdf and mise, lie beside a folder of installations.
    const PYTHONS: [&str; 3] = [".", "versions/*", "installs/python/*"];
    const PACKAGES: [&str; 3] = ["lib*/python3*/*-packages", "Lib/site-packages", "Python/Python3*/site-packages"];
    let (prefix, mut found) = (glob::Pattern::escape(&prefix.to_string_lossy()), Vec::new());
    for (python, packages) in PYTHONS.iter().flat_map(|python| PACKAGES.map(|packages| (python, packages))) {
        let wheels = glob::glob(&format!("{prefix}/{python}/{packages}/nvidia/*")).into_iter().flatten().flatten();
        found.extend(wheels.flat_map(|wheel| ["lib", "bin", "bin/x86_64"].map(|below| wheel.join(below))));
    }
    found
}

/// The size and age of the library that holds `address`, and was loaded as `path`. They tell patch releases apart.
pub(super) fn stamp(address: *const std::ffi::c_void, path: &Path) -> Option<(u64, SystemTime)> {
    #[cfg(unix)]
    // SAFETY: the record is plain data, and the name in it lives as long as the library.
    let (file, _) = unsafe {
        use std::os::unix::ffi::OsStrExt;
        let mut found: libc::Dl_info = std::mem::zeroed();
        let name = (libc::dladdr(address, &mut found) != 0).then(|| std::ffi::CStr::from_ptr(found.dli_fname))?;
        (std::fs::metadata(std::ffi::OsStr::from_bytes(name.to_bytes())).ok()?, path)
    };
    #[cfg(not(unix))]
    let (file, _) =
        (std::env::split_paths(&var_os("PATH")?).find_map(|folder| folder.join(path).metadata().ok())?, address);
    Some((file.len(), file.modified().ok()?))
}

/// Declares a table of a library's functions, which all return a status.
macro_rules! functions {
    ($table:ident { $($name:ident($($parameter:ty),*);)* }) => {
        #[allow(non_snake_case, reason = "these are the library's names")]
        struct $table {
            $($name: unsafe extern "C" fn($($parameter),*) -> i32,)*
            _library: libloading::Library,
        }

        impl $table {
            fn new(library: libloading::Library) -> $crate::Result<Self> {
                Ok(Self {
                    // SAFETY: the signatures follow the library's header, and the table keeps it loaded.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| {
                        $crate::error::error!(Unavailable, "{} is missing; CUDA 12 or later is needed", stringify!($name))
                    })?,)*
                    _library: library,
                })
            }
        }
    };
}

pub(super) use functions;

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(file: &str, driver: i32, architecture: u32) -> String {
        let (files, target) = (&[file.into()], Target { driver, architecture });
        let wanted = Wanted { title: "It", variable: "SPARSILE_ABSENT", files, package: "its-wheel", target };
        let cause = wanted.load::<()>(|_, _| Err(error!(Unavailable, "it does not suit"))).unwrap_err();
        assert_eq!(cause.kind(), crate::ErrorKind::Unavailable);
        cause.to_string()
    }

    #[test]
    fn a_missing_library_names_what_suits_the_gpu_and_the_driver() {
        for (driver, architecture, package) in
            [(13, 90, "its-wheel "), (13, 70, "its-wheel-cu12"), (12, 90, "its-wheel-cu12")]
        {
            let message = refusal("libsparsile-absent.so.1", driver, architecture);
            assert!(message.contains(&format!("It was not found; run `pip install {package}")), "{message}");
        }
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn an_unsuitable_library_is_passed_over() {
        assert!(refusal("libm.so.6", 13, 90).starts_with("it does not suit; run `pip install"));
        let (files, target) = (&["libm.so.6".into(), "libc.so.6".into()], Target { driver: 13, architecture: 90 });
        let found = Wanted { title: "It", variable: "SPARSILE_ABSENT", files, package: "", target }.load(|_, path| {
            if path.ends_with("libc.so.6") { Ok(path.to_owned()) } else { Err(error!(Unavailable, "no")) }
        });
        assert!(found.unwrap().ends_with("libc.so.6"));
    }

    #[test]
    fn wheels_are_found_in_every_layout() {
        for layout in [
            "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib",
            "lib64/python3.13/site-packages/nvidia/cu13/lib",
            "Lib/site-packages/nvidia/cuda_nvrtc/bin",
            "Lib/site-packages/nvidia/cu13/bin/x86_64",
            "Python/Python312/site-packages/nvidia/cuda_nvrtc/bin",
            "versions/3.12.4/lib/python3.12/site-packages/nvidia/cu13/lib",
            "installs/python/3.12.4/lib/python3.12/site-packages/nvidia/cu13/lib",
        ] {
            let prefix = tempfile::Builder::new().prefix("[a]").tempdir().unwrap();
            std::fs::create_dir_all(prefix.path().join(layout)).unwrap();
            assert!(wheel_folders(prefix.path()).iter().any(|folder| folder.ends_with(layout)), "{layout}");
        }
    }
}
