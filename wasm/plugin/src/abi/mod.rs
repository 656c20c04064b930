//! The WebAssembly boundary: what the module imports and exports. All of its `unsafe` is here.
#![allow(unsafe_code)]

pub(crate) mod extism;
pub(crate) mod wasi;

use std::alloc::{GlobalAlloc, Layout};

use dlmalloc::GlobalDlmalloc;

use crate::caller::Caller;

#[unsafe(no_mangle)]
extern "C" fn helm_plugin_main() {
    crate::helm::run()
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    crate::run_under_wasi()
}

/// Says that memory has run out, where the standard library would trap without a word.
///
/// It wraps a later release of that library's allocator, which uses the heap that the module starts with.
struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

fn reported(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        Caller::current()
            .abort("error: this input needs more memory than the WebAssembly sandbox has");
    }
    block
}

// SAFETY: each call goes to that allocator unchanged, and `abort` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        reported(unsafe { GlobalDlmalloc.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { GlobalDlmalloc.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        reported(unsafe { GlobalDlmalloc.realloc(block, layout, size) })
    }
}
