#[cfg(target_os = "linux")]
mod allocator;

fn main() -> std::process::ExitCode {
    sessionfs::run()
}
