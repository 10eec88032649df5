//! Linker flags of the shared library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Threads that called the library run its thread-local destructors when they end, so its
        // code must outlast `dlclose`. Without a name of its own, programs would look for
        // it where it was built.
        Ok("linux") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,libkeyferry.so")
        }
        Ok("macos") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libkeyferry.dylib")
        }
        _ => {}
    }
}
