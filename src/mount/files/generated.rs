//! An open file that a view generates. Its handles share one text, which only ever gets longer.

use std::sync::Arc;

use crate::mount::errno::Result;
use crate::mount::nodes::{Node, Opened};
use crate::mount::view::{Content, Generated};

const COMPARED_AT_ONCE: u64 = 1 << 20;

/// The text of an open node, moved on to the current one if that continues it.
pub fn follow(node: &Node, file: &dyn Generated) -> Result<Arc<dyn Content>> {
    let (open, is_outdated) = {
        let state = node.state();
        (state.open.clone(), state.is_outdated)
    };
    let Some(Opened::Generated(old)) = open else {
        let text = file.text()?;
        let mut state = node.state();
        return match &state.open {
            Some(Opened::Generated(first)) => Ok(first.clone()),
            _ => {
                state.open = (state.handles > 0).then(|| Opened::Generated(text.clone()));
                Ok(text)
            }
        };
    };
    let newer = (!is_outdated).then(|| file.text().ok()).flatten();
    let Some(new) = newer.filter(|new| continues(new, &old).unwrap_or(false)) else {
        node.state().is_outdated = true;
        return Ok(old);
    };
    if let Some(Opened::Generated(open)) = &mut node.state().open
        && Arc::ptr_eq(open, &old)
    {
        *open = new.clone();
    }
    Ok(new)
}

fn continues(new: &Arc<dyn Content>, old: &Arc<dyn Content>) -> Result<bool> {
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
