//! The binary's allocator. mimalloc makes the commands a tenth faster than glibc's does.
//!
//! Huge blocks come from glibc all the same, which maps each by itself: a buffer takes only the memory that is
//! written to, and a long row gives its memory back at once. A block's size tells whose it is.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const HUGE: usize = 8 << 20;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

macro_rules! by_size {
    ($layout:ident, $($call:tt)*) => {
        // SAFETY: the caller's promises are passed on, and it frees a block with the size that it asked for.
        unsafe { if $layout.size() < HUGE { MiMalloc.$($call)* } else { System.$($call)* } }
    };
}

// SAFETY: both are allocators, and each gets back only its own blocks.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        by_size!(layout, alloc(layout))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        by_size!(layout, alloc_zeroed(layout))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        by_size!(layout, dealloc(block, layout))
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if (layout.size() < HUGE) == (size < HUGE) {
            return by_size!(layout, realloc(block, layout, size));
        }
        // SAFETY: the caller vouches for `size` with this alignment, and both blocks hold what is copied.
        unsafe {
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            new
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_keeps_its_bytes_when_it_changes_hands() {
        let start: Vec<u8> = (0..=255).collect();
        let mut block = start.clone();
        block.resize(super::HUGE, 7);
        assert!(block.starts_with(&start) && block.last() == Some(&7));
        block.truncate(start.len());
        block.shrink_to_fit();
        assert_eq!(block, start);
    }
}
