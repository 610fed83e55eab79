fn main() -> std::process::ExitCode {
    // Once a block this large has been freed, glibc's allocator keeps smaller ones for reuse, instead
    // of handing each back to the kernel and faulting it in again.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
    whydid::cli::main()
}
