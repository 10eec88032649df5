//! The few ways in which pointers from C are read and written. All that can be checked is checked
//! here.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::ptr;

use serde::de::DeserializeOwned;

use crate::result::{Fallible, invalid};

pub(crate) fn present<T>(handle: Option<T>, name: &str) -> Fallible<T> {
    handle.ok_or_else(|| invalid(format!("{name} is NULL")))
}

pub(crate) fn item<'a, T>(
    items: &'a [T],
    index: impl TryInto<usize> + Display + Copy,
    kind: &str,
) -> Fallible<&'a T> {
    let found = index.try_into().ok().and_then(|index| items.get(index));
    found.ok_or_else(|| invalid(format!("there is no {kind} {index}, only {}", items.len())))
}

/// C strings end at a zero byte, so one inside a name is replaced.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).expect("no zero is left")
}

/// # Safety
/// `pointer` is NULL or a C string that outlives `'a`.
pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Fallible<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose()
        .map_err(|error| invalid(format!("{name} is not UTF-8, from byte {}", error.valid_up_to())))
}

/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Fallible<&'a str> {
    // SAFETY: the caller's promise.
    present(unsafe { optional_text(pointer, name) }?, name)
}

/// JSON text; NULL or "" is the default.
///
/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn json<T: DeserializeOwned + Default>(
    pointer: *const c_char,
    name: &str,
) -> Fallible<T> {
    // SAFETY: the caller's promise.
    let Some(text) = unsafe { optional_text(pointer, name) }?.filter(|text| !text.is_empty())
    else {
        return Ok(T::default());
    };
    serde_json::from_str(text)
        .map_err(|error| invalid(format!("{name} cannot be read as JSON: {error}")))
}

fn check_array<T>(pointer: *const T, length: usize, name: &str) -> Fallible<()> {
    let fault = match () {
        () if pointer.is_null() => "is NULL",
        () if !pointer.is_aligned() => "is misaligned",
        () if length > isize::MAX as usize / size_of::<T>() => "cannot be that long",
        () => return Ok(()),
    };
    Err(invalid(format!("{name} {fault}, with a length of {length}")))
}

/// # Safety
/// `pointer` is NULL, or points to `length` items that outlive `'a` and do not change.
pub(crate) unsafe fn slice<'a, T>(
    pointer: *const T,
    length: usize,
    name: &str,
) -> Fallible<&'a [T]> {
    if length == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise, and the check.
    check_array(pointer, length, name)
        .map(|()| unsafe { std::slice::from_raw_parts(pointer, length) })
}

/// A buffer of the caller's, filled row after row.
pub(crate) struct Rows<T> {
    next: *mut T,
    room: usize,
}

impl<T> Rows<T> {
    /// The buffer must hold exactly so many rows of such a width, or have length 0 if it is not
    /// wanted.
    ///
    /// # Safety
    /// `pointer` is NULL, or has room for `length` items for as long as the result is used.
    pub(crate) unsafe fn new(
        pointer: *mut T,
        length: usize,
        [rows, width]: [usize; 2],
        name: &str,
    ) -> Fallible<Self> {
        let needed = rows.saturating_mul(width);
        if length != 0 && length != needed {
            let message = format!("{name} has a length of {length}, but this scene needs {needed}");
            return Err(invalid(message));
        } else if length != 0 {
            check_array(pointer, length, name)?;
        }
        Ok(Self { next: pointer, room: length })
    }

    pub(crate) fn extend(&mut self, items: impl Iterator<Item = T>) {
        for item in items.take(self.room) {
            // SAFETY: the promise and the check in `new`, and there is room left.
            unsafe {
                self.next.write(item);
                self.next = self.next.add(1);
            }
            self.room -= 1;
        }
    }
}

/// Checks that `pointer` is a whole `T`, which begins with its size.
///
/// Each struct is still at its first version. One that grows must accept its old size too, and be
/// copied in part.
unsafe fn check_size<T>(pointer: *const T) -> Fallible<usize> {
    let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
    if pointer.is_null() || !pointer.is_aligned() {
        return Err(invalid(format!("the {name} is NULL or misaligned")));
    }
    // SAFETY: the caller's promise, and the check.
    match unsafe { pointer.cast::<usize>().read() } {
        size if size >= size_of::<T>() => Ok(size),
        size => Err(invalid(format!("the {name} has a size of {size}; set it to sizeof({name})"))),
    }
}

/// # Safety
/// `T` begins with a `usize`, and `pointer` is NULL or has as many bytes as that says.
pub(crate) unsafe fn load<T: Copy>(pointer: *const T) -> Fallible<T> {
    // SAFETY: the caller's promise, and the check.
    unsafe { check_size(pointer).map(|_| pointer.read()) }
}

/// Fills in the caller's struct, but for its size. Fields of a later version become 0.
///
/// # Safety
/// As for [`load`], and writable.
pub(crate) unsafe fn store<T: Copy>(pointer: *mut T, value: T) -> Fallible<()> {
    // SAFETY: the caller's promise, and the check.
    unsafe {
        let size = check_size(pointer)?;
        pointer.write(value);
        pointer.add(1).cast::<u8>().write_bytes(0, size - size_of::<T>());
        pointer.cast::<usize>().write(size);
    }
    Ok(())
}

/// Stores a value that the caller need not ask for.
///
/// # Safety
/// `pointer` is NULL or writable.
pub(crate) unsafe fn offer<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        // SAFETY: the caller's promise.
        unsafe { pointer.write_unaligned(value) };
    }
}

/// Sets the place for a new handle to NULL, and returns the way to give it one.
///
/// # Safety
/// `pointer` is NULL or stays writable.
pub(crate) unsafe fn hand_over<T>(
    pointer: *mut *mut T,
    name: &str,
) -> Fallible<impl FnOnce(T) + use<T>> {
    present(ptr::NonNull::new(pointer), name)?;
    // SAFETY: the caller's promise.
    unsafe { offer(pointer, ptr::null_mut()) };
    // SAFETY: the same.
    Ok(move |handle| unsafe { offer(pointer, Box::into_raw(Box::new(handle))) })
}
