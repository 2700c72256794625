//! Lets a command that changes a store end cleanly on Ctrl-C or `kill`, and say how far it got.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use signal_hook::low_level::{emulate_default_handler, signal_name};

use super::output::print_stderr;
use crate::printable::count;
use crate::store::Shutdown;
use crate::sys;

/// After a signal, a command gets this long to finish or roll back. It is then ended between two changes.
const GRACE: Duration = Duration::from_secs(2);
/// A command whose last change has just ended gets this long to print its report.
const TIME_TO_REPORT: Duration = Duration::from_millis(100);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const WATCHER_STACK: usize = 128 << 10;

pub struct Signals {
    shutdown: Shutdown,
    /// This is set when the command has finished. Its lock keeps the command and the watcher from both reporting
    /// the signal.
    has_ended: Mutex<bool>,
}

impl Signals {
    /// Starts catching signals. If no watcher thread can be started, they still end the process at once, as a kill
    /// does.
    pub fn catch(shutdown: &Shutdown) -> Arc<Self> {
        let signals = Arc::new(Self { shutdown: shutdown.clone(), has_ended: Mutex::new(false) });
        let watcher = signals.clone();
        if std::thread::Builder::new().stack_size(WATCHER_STACK).spawn(move || watcher.watch()).is_ok() {
            for signal in sys::ending_signals() {
                drop(signal_hook::flag::register_usize(signal, shutdown.flag(), signal as usize));
            }
        }
        signals
    }

    /// Reports a signal that arrived during the command. If it cut the command short, this ends the process.
    pub fn finish(&self) {
        let mut has_ended = self.has_ended.lock();
        *has_ended = true;
        match self.shutdown.signal() {
            Some(signal) if self.shutdown.progress().is_cut_short => self.die_of(signal),
            Some(signal) => print_stderr(format_args!(
                "sessionfs: interrupted by {}, but the command ran to its end first",
                name_of(signal)
            )),
            None => {}
        }
    }

    fn watch(&self) {
        let signal = loop {
            match self.shutdown.signal() {
                Some(signal) => break signal,
                None => std::thread::sleep(POLL_INTERVAL),
            }
        };
        self.shutdown.wait_until_safe(GRACE);
        std::thread::sleep(TIME_TO_REPORT);
        let has_ended = self.has_ended.lock();
        if !*has_ended {
            self.die_of(signal);
        }
    }

    /// Says how far the command got, and dies of the signal. A shell stops its own loop or script only for a
    /// program that ends this way.
    fn die_of(&self, signal: i32) -> ! {
        let progress = self.shutdown.progress();
        let state = match progress.changes {
            0 if progress.has_rolled_back => {
                "what it had done is taken back, so no log has changed".to_owned()
            }
            0 => "no log has changed".to_owned(),
            changes => format!(
                "it stopped after {}, which `sessionfs history` lists; run it again for the rest",
                count(changes, "whole change")
            ),
        };
        print_stderr(format_args!("sessionfs: interrupted by {}; {state}", name_of(signal)));
        drop(emulate_default_handler(signal));
        std::process::exit(128 + signal)
    }
}

fn name_of(signal: i32) -> &'static str {
    signal_name(signal).unwrap_or("a signal")
}
