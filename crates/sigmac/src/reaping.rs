//! Where SIGCHLD is ignored, as a process may inherit, the kernel discards the statuses of children. We need ours.

use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

/// How many [`Statuses`] there are, and the action that they have displaced.
static HOLDERS: Mutex<(usize, Option<libc::sigaction>)> = Mutex::new((0, None));

/// While there is one, children can be waited for, and so can theirs. The library's caller then gets its action back.
pub struct Statuses(());

impl Statuses {
    pub fn keep() -> Self {
        let (count, displaced) = &mut *HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        // SAFETY: zeros are a valid `sigaction`, and the only handler that is set is the one that was there.
        unsafe {
            let mut old: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGCHLD, null(), &mut old);
            let is_ignored = old.sa_sigaction == libc::SIG_IGN;
            if is_ignored || old.sa_flags & libc::SA_NOCLDWAIT != 0 {
                let sa_sigaction = if is_ignored { libc::SIG_DFL } else { old.sa_sigaction };
                let new =
                    libc::sigaction { sa_sigaction, sa_flags: old.sa_flags & !libc::SA_NOCLDWAIT, ..old };
                libc::sigaction(libc::SIGCHLD, &new, null_mut());
                *displaced = Some(old);
            }
        }
        Self(())
    }
}

impl Drop for Statuses {
    fn drop(&mut self) {
        let (count, displaced) = &mut *HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if let Some(old) = displaced.take_if(|_| *count == 0) {
            // SAFETY: the action is the one that was there, and `waitpid` is given nothing to write to.
            unsafe {
                libc::sigaction(libc::SIGCHLD, &old, null_mut());
                // The caller's own children that ended meanwhile, which it will never wait for.
                while libc::waitpid(-1, null_mut(), libc::WNOHANG) > 0 {}
            }
        }
    }
}
