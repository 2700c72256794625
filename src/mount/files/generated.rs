//! Open files whose text a view generates, such as a transcript or `errors`.
//!
//! They are read through the kernel's page cache, because the kernel allows a shared `mmap` only then. All
//! handles of a node therefore share one text, which may grow but never changes otherwise. Growth takes the same
//! three steps as that of a log, for the reason that [`crate::mount::cached`] gives. If the view's text no longer
//! continues the open one, the handles keep what they have, and the next lookup makes another node.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::mode::{Parts, clip, one_part};
use crate::mount::errno::Result;
use crate::mount::kernel::Kernel;
use crate::mount::nodes::{Node, Opened};
use crate::mount::view::{Generated, GeneratedBytes};

const COMPARED_AT_ONCE: u64 = 1 << 20;

/// The text behind the page cache of a generated file, while the file is open.
pub struct GeneratedText {
    /// Reads are answered from this text.
    served: Mutex<Arc<dyn GeneratedBytes>>,
    /// The size that the kernel has been told. It stays locked while the kernel is told of growth, so a `read`
    /// must never take it.
    shown_len: Mutex<u64>,
}

impl GeneratedText {
    /// Returns the text that the node's handles share. The first handle makes it.
    pub fn open(kernel: &Kernel, node: &Node, file: &dyn Generated) -> Result<Arc<Self>> {
        loop {
            let opened = node.state().open.clone();
            if let Some(Opened::Generated(text)) = opened {
                return text.update(kernel, node, file).map(|_| text);
            }
            let current = file.text()?;
            let mut state = node.state();
            if !matches!(state.open, Some(Opened::Generated(_))) {
                state.ensure_not_shrunk(current.len())?;
                let text = Arc::new(Self { served: Mutex::new(current), shown_len: Mutex::new(0) });
                state.open = Some(Opened::Generated(text.clone()));
                drop(state);
                text.show_growth(kernel, node, &mut text.shown_len.lock())?;
                return Ok(text);
            }
        }
    }

    pub fn read(&self, wanted: Range<u64>) -> Result<Parts> {
        let served = self.served.lock().clone();
        served.read(clip(&wanted, served.len())).map(one_part)
    }

    /// Moves on to the view's current text if that continues the open one. Returns the size to tell the kernel.
    pub fn update(&self, kernel: &Kernel, node: &Node, file: &dyn Generated) -> Result<u64> {
        let mut shown_len = self.shown_len.lock();
        let (old, is_outdated) = (self.served.lock().clone(), node.state().is_outdated);
        let newer = (!is_outdated).then(|| file.text().ok()).flatten();
        match newer.filter(|new| continues(new, &old).unwrap_or(false)) {
            Some(new) => *self.served.lock() = new,
            None => node.state().is_outdated = true,
        }
        self.show_growth(kernel, node, &mut shown_len)
    }

    /// Drops the page that held the old end, then raises the kernel's size to that of the served text.
    fn show_growth(&self, kernel: &Kernel, node: &Node, shown_len: &mut u64) -> Result<u64> {
        let served = self.served.lock().clone();
        let len = served.len();
        if len > *shown_len {
            let last_byte = served.read(len - 1..len)?;
            kernel.invalidate(node.id, *shown_len..*shown_len + 1);
            kernel.store(node.id, len - 1, &last_byte);
            *shown_len = len;
            let mut state = node.state();
            state.longest = state.longest.max(len);
        }
        Ok(*shown_len)
    }
}

fn continues(new: &Arc<dyn GeneratedBytes>, old: &Arc<dyn GeneratedBytes>) -> Result<bool> {
    if Arc::ptr_eq(new, old) || new.len() < old.len() {
        return Ok(Arc::ptr_eq(new, old));
    }
    for start in (0..old.len()).step_by(COMPARED_AT_ONCE as usize) {
        let range = start..old.len().min(start + COMPARED_AT_ONCE);
        if new.read(range.clone())? != old.read(range)? {
            return Ok(false);
        }
    }
    Ok(true)
}
