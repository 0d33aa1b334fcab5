//! Huge pages for long columns. With small ones, a pass over a million rows pays for thousands of
//! page faults, and a gather misses the address cache at nearly every row.

use std::alloc::{GlobalAlloc, Layout, System};

/// numpy gives the same advice from this size on.
const LEAST_BYTES: usize = 1 << 22;

/// The system's allocator, which also asks Linux to back large buffers with huge pages.
pub struct HugePages;

#[inline]
#[allow(unsafe_code)]
fn advised(buffer: *mut u8, size: usize) -> *mut u8 {
    if size >= LEAST_BYTES && !buffer.is_null() {
        // Whole pages, so that the mapping stays in one piece and can grow without a copy.
        // SAFETY: this advice changes neither the contents of memory nor who may use it, and a
        // refusal does no harm.
        #[cfg(target_os = "linux")]
        unsafe {
            let ahead = buffer.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(buffer.wrapping_sub(ahead).cast(), ahead + size, libc::MADV_HUGEPAGE);
        }
    }
    buffer
}

// SAFETY: each method passes its caller's guarantees on to `System`, and returns what that does.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout whose size is not zero.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, buffer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `System` made the buffer with this layout, and the caller vouches for the size.
        advised(unsafe { System.realloc(buffer, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, buffer: *mut u8, layout: Layout) {
        // SAFETY: `System` made the buffer with this layout.
        unsafe { System.dealloc(buffer, layout) }
    }
}

#[cfg(test)]
#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

#[test]
fn buffers_keep_their_contents_on_both_sides_of_the_threshold() {
    for size in [LEAST_BYTES - 1, LEAST_BYTES, LEAST_BYTES + 1] {
        let mut buffer = vec![0_u8; size];
        assert!(buffer.iter().all(|&byte| byte == 0));
        buffer.fill(7);
        buffer.resize(3 * size, 9);
        assert!(buffer.iter().enumerate().all(|(k, &byte)| byte == if k < size { 7 } else { 9 }));
    }
}
