//! NVIDIA's run-time compiler. It is loaded by hand because one build must find versions 12 and 13.

use super::library::{Target, Wanted, functions, stamp};
use crate::Result;
use crate::error::{ensure, error};
use libloading::Library;
use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::time::SystemTime;

type Program = *mut c_void;

functions!(Functions {
    nvrtcVersion(*mut i32, *mut i32);
    nvrtcGetNumSupportedArchs(*mut i32);
    nvrtcGetSupportedArchs(*mut u32);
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
    /// What it compiles for.
    architecture: u32,
    /// NVRTC does not tell its patch level, except through a compilation.
    stamp: Option<(u64, SystemTime)>,
    _builtins: Option<Library>,
}

/// The best of the `supported` architectures for a GPU. Code also runs on later ones of its generation.
fn best_for(gpu: u32, supported: &[u32]) -> Option<u32> {
    supported.iter().copied().filter(|&known| known / 10 == gpu / 10 && known <= gpu).max()
}

impl Nvrtc {
    /// Loads the newest compiler that knows the GPU, and whose code the driver can run.
    pub fn load(target: Target) -> Result<Self> {
        let file =
            |major| if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") };
        let files = &Vec::from_iter((12..=target.toolkit()).rev().map(file));
        let title = "NVRTC, which compiles the CUDA kernels,";
        Wanted { title, variable: "SPARSILE_NVRTC", files, package: "nvidia-cuda-nvrtc", target }
            .load(|library, path| Self::new(Functions::new(library)?, path, target))
    }

    fn new(functions: Functions, path: &Path, Target { driver, architecture }: Target) -> Result<Self> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each writes integers, the last as many as were counted.
        let supported = unsafe {
            (functions.nvrtcVersion)(&mut major, &mut minor);
            (functions.nvrtcGetNumSupportedArchs)(&mut count);
            let mut supported = vec![0; count as usize];
            (functions.nvrtcGetSupportedArchs)(supported.as_mut_ptr());
            supported
        };
        ensure!(major <= driver, Unavailable, "NVRTC {major}.{minor} is too new for a CUDA {driver} driver");
        let architecture = best_for(architecture, &supported).ok_or_else(|| {
            error!(Unavailable, "NVRTC {major}.{minor} cannot compile for this GPU, an sm_{architecture}")
        })?;
        let stamp = stamp(functions.nvrtcVersion as *const c_void, path);
        // NVRTC asks the loader for this by name, which fails in a folder that it does not search.
        let builtins = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // SAFETY: this is a part of the library that was just loaded.
        let builtins = unsafe { Library::new(path.with_file_name(builtins)) }.ok();
        Ok(Self { functions, version: (major, minor), architecture, stamp, _builtins: builtins })
    }

    fn options(&self) -> [String; 5] {
        let target = format!("--gpu-architecture=sm_{}", self.architecture);
        [&*target, "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"].map(String::from)
    }

    /// Names everything besides the source that decides a binary.
    pub fn identity(&self) -> String {
        format!("nvrtc {:?} {:?} {:?}", self.version, self.stamp, self.options())
    }

    /// Compiles to machine code, since a driver refuses PTX from a newer compiler.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).map_err(|_| error!(Invalid, "kernel text holds a NUL"));
        let source = text(source)?;
        let options = self.options().iter().map(|option| text(option)).collect::<Result<Vec<_>>>()?;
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
            let Self { version: (major, minor), architecture, .. } = self;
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

    #[test]
    fn code_is_for_the_gpu_or_an_earlier_one_of_its_generation() {
        let supported = [75, 80, 86, 90, 100, 120];
        let best = [70, 75, 89, 90, 103, 110, 121].map(|gpu| best_for(gpu, &supported));
        assert_eq!(best, [None, Some(75), Some(86), Some(90), Some(100), None, Some(120)]);
    }

    #[test]
    #[ignore = "it needs NVRTC 13; scripts/test runs it"]
    fn a_compiler_that_does_not_suit_is_refused() {
        let refusal = |driver, architecture| Nvrtc::load(Target { driver, architecture }).err().unwrap().to_string();
        for (message, cause) in [(refusal(13, 70), "an sm_70"), (refusal(12, 90), "too new")] {
            assert!(message.contains(cause) && message.contains("nvidia-cuda-nvrtc-cu12"), "{message}");
        }
        let file = std::fs::metadata(std::env::var_os("SPARSILE_NVRTC").unwrap()).unwrap();
        let identity = Nvrtc::load(Target { driver: 13, architecture: 90 }).unwrap().identity();
        assert!(identity.contains(&file.len().to_string()), "{identity}");
    }

    #[test]
    #[ignore = "it needs NVRTC, and the kernels that the other tests saved; scripts/test runs it"]
    fn compiles_every_saved_kernel() {
        let folder = std::env::var_os("SPARSILE_SAVE_KERNELS").expect("SPARSILE_SAVE_KERNELS is set");
        let compiler = Nvrtc::load(Target { driver: 13, architecture: 90 }).unwrap();
        let paths = Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
        assert!(!paths.is_empty(), "no kernel was saved");
        paths.par_iter().for_each(|path| {
            let binary = compiler.compile(&std::fs::read_to_string(path).unwrap());
            assert!(binary.unwrap_or_else(|cause| panic!("{}: {cause}", path.display())).starts_with(b"\x7fELF"));
        });
        let refusal = compiler.compile("not a kernel").unwrap_err();
        assert!(refusal.to_string().contains("cannot compile"), "{refusal}");
    }
}
