fn main() -> std::process::ExitCode {
    sessionfs::run()
}
