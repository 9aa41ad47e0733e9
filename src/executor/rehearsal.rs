//! Finds out which expressions some work will ask of a device, so that they can be compiled side by side.

use super::device::{Device, lock, map};
use super::{Backend, Exec, Executor, op};
use crate::Result;
use std::sync::Mutex;

/// The Reference, which also notes each expression's program for a device.
pub(crate) struct Rehearsal {
    device: Device,
    programs: Mutex<Vec<map::Prepared>>,
}

/// The keys of the work that was rehearsed for a device.
#[derive(Default)]
struct Rehearsed(Mutex<Vec<u64>>);

impl Rehearsal {
    /// Unless it was done before with this `key`, runs `work` on the host, where it should be tiny. Then compiles what
    /// it would need on `device`, while `meanwhile` runs. Compilers for CPUs take turns, so those are left alone.
    pub fn once(
        device: &Device,
        key: u64,
        work: &dyn Fn(&Exec) -> Result<()>,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut rehearsed = lock(&device.memo().get_or_make(|| Ok(Rehearsed::default()))?.0);
        if !device.has_warps() || rehearsed.contains(&key) {
            return Ok(());
        }
        rehearsed.push(key);
        drop(rehearsed);
        let exec = Exec::new(Self { device: device.clone(), programs: Mutex::default() });
        work(&exec)?;
        let programs = lock(&exec.downcast::<Self>().expect("it was just made").programs);
        std::thread::scope(|scope| {
            // Whatever fails here is tried again, and reported, when it is needed.
            for program in programs.iter() {
                let _ = std::thread::Builder::new().spawn_scoped(scope, || program.compile(device));
            }
            meanwhile()
        })
    }
}

// SAFETY: the Reference computes every result.
unsafe impl Executor for Rehearsal {
    fn name(&self) -> &str {
        "rehearsal"
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Reference
    }

    fn map(&self, op: op::Map<'_>) -> Result<()> {
        let (program, mut programs) = (map::Prepared::new(&self.device, &op.arguments)?, lock(&self.programs));
        if !programs.contains(&program) {
            programs.push(program);
        }
        op.run(self.backend())
    }
}
