//! What open files share.

use std::sync::Arc;

use crate::mount::context::Context;
use crate::mount::kernel::Kernel;
use crate::mount::nodes::Nodes;
use crate::mount::processes::Processes;
use crate::mount::saving::Saver;

pub struct Services {
    pub context: Arc<Context>,
    pub nodes: Nodes,
    pub processes: Processes,
    pub saver: Saver,
    pub kernel: Kernel,
}
