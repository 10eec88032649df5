//! Lua prints and parses numbers, and compares text, through the C library. In a host that has
//! chosen German, `0.5 .. ""` would be `0,5`. Changing the locale of the process would disturb the
//! host's other threads, so it is changed for one thread.
//!
//! This is a crate of its own so that the library can stay free of `unsafe`.

/// Runs `work` with this thread in the C locale.
pub fn in_c_locale<T>(work: impl FnOnce() -> T) -> T {
    let _until_the_end = system::Switch::new();
    work()
}

#[cfg(unix)]
mod system {
    use libc::{LC_ALL_MASK, freelocale, locale_t, newlocale, uselocale};

    pub(super) struct Switch {
        ours: locale_t,
        before: locale_t,
    }

    impl Switch {
        /// `None` if memory has run out.
        pub(super) fn new() -> Option<Self> {
            // SAFETY: the name is a C string, and a null base asks for a new locale.
            let ours = unsafe { newlocale(LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut()) };
            // SAFETY: `ours` is a locale, and lives until `drop` has put the earlier one back.
            (!ours.is_null()).then(|| Self { ours, before: unsafe { uselocale(ours) } })
        }
    }

    impl Drop for Switch {
        fn drop(&mut self) {
            // SAFETY: `before` came from this thread, which alone has used `ours`.
            unsafe {
                uselocale(self.before);
                freelocale(self.ours);
            }
        }
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::{CStr, CString, c_int};

    use libc::{LC_ALL, setlocale};

    const PER_THREAD: c_int = 1;
    const UNSUPPORTED: c_int = -1;

    unsafe extern "C" {
        safe fn _configthreadlocale(mode: c_int) -> c_int;
    }

    pub(super) struct Switch {
        mode: c_int,
        before: CString,
    }

    impl Switch {
        /// `None` with a C library whose threads have no locale of their own.
        pub(super) fn new() -> Option<Self> {
            let mode = _configthreadlocale(PER_THREAD);
            if mode == UNSUPPORTED {
                return None;
            }
            // SAFETY: asking gives a C string, which is copied before the next call. The locale is
            // this thread's own by now.
            unsafe {
                let before = CStr::from_ptr(setlocale(LC_ALL, std::ptr::null())).to_owned();
                setlocale(LC_ALL, c"C".as_ptr());
                Some(Self { mode, before })
            }
        }
    }

    impl Drop for Switch {
        fn drop(&mut self) {
            // SAFETY: `before` is a C string, and the locale is still this thread's own.
            unsafe { setlocale(LC_ALL, self.before.as_ptr()) };
            _configthreadlocale(self.mode);
        }
    }
}
