fn main() -> std::process::ExitCode {
    whydid::cli::main()
}
