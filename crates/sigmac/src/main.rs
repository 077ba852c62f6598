//! The `sigmac` command.

/// Before `main`, Rust puts /dev/null in the place of a closed standard stream, which would swallow a program's output.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = hold_closed_streams;

/// As built programs do: with a directory, which can be neither read nor written.
#[cfg(target_os = "linux")]
extern "C" fn hold_closed_streams() {
    for descriptor in libc::STDIN_FILENO..=libc::STDERR_FILENO {
        // SAFETY: the path is a C string, and nothing owns a descriptor that is closed.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) < 0 {
                libc::open(c"/".as_ptr(), libc::O_PATH);
            }
        }
    }
}

fn main() -> std::process::ExitCode {
    sigmac::command_line()
}
