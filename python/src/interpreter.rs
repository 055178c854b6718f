//! Entering Python from a callback.

use pyo3::ffi;
use pyo3::prelude::*;

/// Does `work` with the GIL; `None` if Python is ending.
///
/// PyO3 takes a thread that it has seen with the GIL to hold it still. But DuckDB, once called from here, lets it go and
/// calls back on the same thread; so Python itself is asked.
pub fn enter<T>(work: impl FnOnce(Python) -> T) -> Option<T> {
    struct Held(ffi::PyGILState_STATE);

    impl Drop for Held {
        fn drop(&mut self) {
            // SAFETY: it pairs with the call below, on the same thread.
            unsafe { ffi::PyGILState_Release(self.0) }
        }
    }

    // SAFETY: any thread may ask whether Python runs, and while it does may take the GIL, also if it has it.
    let _held = unsafe { (ffi::Py_IsInitialized() != 0).then(|| Held(ffi::PyGILState_Ensure())) }?;
    Python::try_attach(work)
}
