//! NVIDIA's run-time compiler. It is loaded by hand because one build must find versions 12 and 13.

use super::library::{Wanted, functions};
use crate::Result;
use crate::error::{ensure, error};
use libloading::Library;
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

type Program = *mut c_void;

functions!(Functions {
    nvrtcVersion(*mut i32, *mut i32);
    nvrtcCreateProgram(*mut Program, *const c_char, *const c_char, i32, *const *const c_char, *const *const c_char);
    nvrtcCompileProgram(Program, i32, *const *const c_char);
    nvrtcGetProgramLogSize(Program, *mut usize);
    nvrtcGetProgramLog(Program, *mut u8);
    nvrtcGetCUBINSize(Program, *mut usize);
    nvrtcGetCUBIN(Program, *mut u8);
    nvrtcDestroyProgram(*mut Program);
});

pub(super) struct Nvrtc {
    functions: Functions,
    version: (i32, i32),
    _builtins: Option<Library>,
}

impl Nvrtc {
    /// Loads a compiler whose code a driver for this major version of CUDA can run.
    pub fn load(driver_major: i32) -> Result<Self> {
        let file =
            |major| if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") };
        let files = Vec::from_iter((12..=driver_major).rev().map(file));
        let package = if driver_major == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
        let (library, path) = Wanted {
            title: "NVRTC, which compiles the CUDA kernels,",
            variable: "SPARSILE_NVRTC",
            files: &files,
            package,
        }
        .load()?;
        let functions = Functions::new(library)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it writes two integers.
        unsafe { (functions.nvrtcVersion)(&mut major, &mut minor) };
        ensure!(
            major <= driver_major,
            Unavailable,
            "NVRTC {major}.{minor} is too new for a CUDA {driver_major} driver; run `pip install {package}` or update the driver"
        );
        // NVRTC asks the loader for this by name, which fails in a folder that it does not search.
        let builtins = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // SAFETY: this is a part of the library that was just loaded.
        let builtins = unsafe { Library::new(path.with_file_name(builtins)) }.ok();
        Ok(Self { functions, version: (major, minor), _builtins: builtins })
    }

    fn options(architecture: u32) -> [String; 5] {
        let target = format!("--gpu-architecture=sm_{architecture}");
        [&*target, "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"].map(String::from)
    }

    /// Names everything besides the source that decides a binary.
    pub fn identity(&self, architecture: u32) -> String {
        format!("nvrtc {:?} {:?}", self.version, Self::options(architecture))
    }

    /// Compiles to machine code, since a driver refuses PTX from a newer compiler.
    pub fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).map_err(|_| error!(Invalid, "kernel text holds a NUL"));
        let source = text(source)?;
        let options = Self::options(architecture).iter().map(|option| text(option)).collect::<Result<Vec<_>>>()?;
        let options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let (functions, mut program) = (&self.functions, null_mut());
        // SAFETY: the strings outlive the calls, each output gets a buffer of the size reported for
        // it, and the program is destroyed after its last use.
        unsafe {
            let status = (functions.nvrtcCreateProgram)(
                &mut program,
                source.as_ptr(),
                c"sparsile.cu".as_ptr(),
                0,
                null(),
                null(),
            );
            ensure!(status == 0, Device, "NVRTC failed with status {status}");
            let status = (functions.nvrtcCompileProgram)(program, options.len() as i32, options.as_ptr());
            let (size_of, get) = match status {
                0 => (functions.nvrtcGetCUBINSize, functions.nvrtcGetCUBIN),
                _ => (functions.nvrtcGetProgramLogSize, functions.nvrtcGetProgramLog),
            };
            let mut size = 0;
            size_of(program, &mut size);
            let mut output = vec![0; size.max(1)];
            get(program, output.as_mut_ptr());
            (functions.nvrtcDestroyProgram)(&mut program);
            let (major, minor) = self.version;
            ensure!(
                status == 0,
                Device,
                "NVRTC {major}.{minor} cannot compile a kernel for sm_{architecture}: {}",
                String::from_utf8_lossy(&output).trim_end_matches(['\0', '\n'])
            );
            Ok(output)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rayon::prelude::*;
    use std::io::Write;

    /// The test command saves the kernels that the other tests use, and then runs this.
    #[test]
    fn compiles_every_saved_kernel() {
        let Some(folder) = std::env::var_os("SPARSILE_CHECK_KERNELS") else {
            writeln!(std::io::stderr(), "skipped compiling the CUDA kernels: SPARSILE_CHECK_KERNELS is not set")
                .unwrap();
            return;
        };
        let compiler = Nvrtc::load(13).unwrap();
        let paths = Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
        assert!(!paths.is_empty(), "no kernel was saved");
        paths.par_iter().for_each(|path| {
            let binary = compiler.compile(&std::fs::read_to_string(path).unwrap(), 90);
            assert!(binary.unwrap_or_else(|cause| panic!("{}: {cause}", path.display())).starts_with(b"\x7fELF"));
        });
        let refusal = compiler.compile("not a kernel", 90).unwrap_err();
        assert!(refusal.to_string().contains("cannot compile"), "{refusal}");
    }
}
