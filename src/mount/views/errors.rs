//! `errors`: a line for each refusal, and for each damaged log that was met, since the mount began.

use std::sync::Arc;

use crate::mount::context::Context;
use crate::mount::errno::Result;
use crate::mount::view::{Content, Entry, Generated, Likeness};

struct Errors(Arc<Context>);

pub fn top(context: &Arc<Context>) -> Entry {
    Entry::Generated(Arc::new(Errors(context.clone())))
}

impl Generated for Errors {
    fn text(&self) -> Result<Arc<dyn Content>> {
        self.0.activity.wait_for_reports();
        Ok(self.0.notices.clone())
    }

    fn likeness(&self) -> Result<Likeness> {
        Ok(Likeness::Private(self.0.notices.modified()))
    }
}
