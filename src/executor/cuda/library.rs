//! Finds NVIDIA's libraries: from the system, a CUDA toolkit, conda or pip.

use crate::Result;
use crate::error::error;
use libloading::Library;
use std::env::var_os;
use std::path::PathBuf;

/// A library that is loaded when first needed.
pub(super) struct Wanted<'a> {
    /// As NVIDIA writes it, for messages.
    pub title: &'a str,
    /// Holds a path that overrides the search.
    pub variable: &'a str,
    /// The names to try, best first.
    pub files: &'a [String],
    /// The PyPI package that has it.
    pub package: &'a str,
}

impl Wanted<'_> {
    /// The library, and where it was found: a path, or just its name if the loader knew it.
    pub fn load(&self) -> Result<(Library, PathBuf)> {
        // SAFETY: loading runs only the initializers of NVIDIA's library, or of the file that the
        // user's environment names as such.
        let open = |path: PathBuf| unsafe { Library::new(&path) }.map(|library| (library, path));
        let Self { title, variable, package, .. } = self;
        if let Some(path) = var_os(variable) {
            return open(path.clone().into())
                .map_err(|_| error!(Unavailable, "{variable} is {path:?}, which cannot be loaded"));
        }
        let candidates = self.files.iter().flat_map(|file| {
            // The folders are listed only if the loader fails, as that takes longer.
            let in_folders = std::iter::once_with(folders).flatten().map(move |folder| folder.join(file));
            std::iter::once(file.into()).chain(in_folders.filter(|path| path.is_file()))
        });
        candidates.filter_map(|path| open(path).ok()).next().ok_or_else(|| {
            error!(Unavailable, "{title} was not found; run `pip install {package}`, install the CUDA toolkit, or set {variable} to the path of {}", self.files[0])
        })
    }
}

fn folders() -> Vec<PathBuf> {
    let from_variables = |names: &'static [&str]| names.iter().filter_map(var_os).map(PathBuf::from);
    let toolkits = from_variables(&["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"])
        .chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    // A Python's packages lie beside the `bin` folder that is on the path.
    let path = var_os("PATH").unwrap_or_default();
    let pythons = from_variables(&["VIRTUAL_ENV", "CONDA_PREFIX"])
        .chain(
            std::env::split_paths(&path).filter(|bin| bin.is_absolute()).filter_map(|bin| Some(bin.parent()?.into())),
        )
        .chain(dirs::home_dir().map(|home| home.join(".local")));
    let wheels = pythons.flat_map(|prefix| {
        let prefix = glob::Pattern::escape(&prefix.to_string_lossy());
        ["lib/python3*/*-packages/nvidia/*/lib", "Lib/site-packages/nvidia/*/bin/**"]
            .into_iter()
            .flat_map(move |below| glob::glob(&format!("{prefix}/{below}")).into_iter().flatten().flatten())
    });
    toolkits.flat_map(|root| ["lib64", "lib", "bin", "bin/x64"].map(|below| root.join(below))).chain(wheels).collect()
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
    use super::Wanted;

    #[test]
    fn a_missing_library_names_what_to_install() {
        let files = &["libsparsile-absent.so.1".into()];
        let cause =
            Wanted { title: "It", variable: "SPARSILE_ABSENT", files, package: "its-wheel" }.load().unwrap_err();
        assert_eq!(cause.kind(), crate::ErrorKind::Unavailable);
        assert!(cause.to_string().contains("It was not found; run `pip install its-wheel`"), "{cause}");
    }
}
