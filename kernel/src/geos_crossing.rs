//! Where GEOS puts the crossing of two edges. Neighbours must agree on it bit for bit, whichever of them GEOS clipped.
#![allow(unsafe_code)]

use geos::sys;

use super::Xy;

struct Handle(sys::GEOSContextHandle_t);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the context is this thread's own, and is not used again.
        unsafe { sys::GEOS_finish_r(self.0) }
    }
}

thread_local! {
    // SAFETY: making a context has no preconditions.
    static HANDLE: Handle = Handle(unsafe { sys::GEOS_init_r() });
}

/// `None` if GEOS finds no crossing.
pub fn find(a: Xy, b: Xy, c: Xy, d: Xy) -> Option<Xy> {
    let [mut x, mut y] = [0.0; 2];
    // SAFETY: the context lives as long as the thread, and GEOS only writes the two numbers.
    let verdict = HANDLE.with(|handle| unsafe {
        sys::GEOSSegmentIntersection_r(handle.0, a[0], a[1], b[0], b[1], c[0], c[1], d[0], d[1], &mut x, &mut y)
    });
    (verdict == 1).then_some([x, y])
}
