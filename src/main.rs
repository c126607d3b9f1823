fn main() -> std::process::ExitCode {
    rplay::main()
}
