//! Bundles the parts of the filesystem that an open file needs.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::mount::changes::Changes;
use crate::mount::context::MountContext;
use crate::mount::kernel::Kernel;
use crate::mount::nodes::Nodes;
use crate::mount::processes::Processes;
use crate::mount::saving::Saver;

pub struct Services {
    pub context: Arc<MountContext>,
    pub nodes: Nodes,
    pub processes: Processes,
    pub saver: Saver,
    pub kernel: Kernel,
    /// What `chmod`, `chown` and `utimens` have set on the top of the mount, as `rsync -a` does on its target.
    /// No stored folder stands behind the top, so these last until the mount ends.
    pub top_attributes: Mutex<Changes>,
}
