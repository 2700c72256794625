//! `errors`: a line for each refusal, and for each damaged log that was met, since the mount began.

use std::sync::Arc;

use crate::mount::context::MountContext;
use crate::mount::errno::Result;
use crate::mount::view::{AttributeSource, Generated, GeneratedBytes, TreeEntry};

struct Errors(Arc<MountContext>);

pub fn top(context: &Arc<MountContext>) -> TreeEntry {
    TreeEntry::Generated(Arc::new(Errors(context.clone())))
}

impl Generated for Errors {
    fn text(&self) -> Result<Arc<dyn GeneratedBytes>> {
        self.0.activity.wait_for_reports();
        Ok(self.0.notices.clone())
    }

    fn attribute_source(&self) -> Result<AttributeSource> {
        Ok(AttributeSource::Private(self.0.notices.modified()))
    }
}
