//! A small model of the design's promises, and seeded random sessions that hold a filesystem against it.
//! `tests/suite/model.rs` runs the same sessions through the kernel.

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

pub const FOLDER: &str = "--tmp--/chat";
pub const NAME: &str = "session.v4.jsonl";
const HEADER: &str = concat!(
    r#"{"type":"session","version":4,"id":"chat","createdAt":1,"cwd":"/tmp","isSeeded":false,"delegationDepth":0}"#,
    "\n"
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Read,
    Truncate,
    Append,
    Update,
}

/// System calls on the files of one session folder. An error is an errno.
pub trait System {
    type File;
    /// Creates the file if it is missing and `mode` is `Truncate`.
    fn open(&mut self, name: &str, mode: Mode) -> Result<Self::File, i32>;
    fn read_all(&mut self, file: &Self::File) -> Vec<u8>;
    fn write(&mut self, file: &Self::File, offset: usize, bytes: &[u8]) -> Result<(), i32>;
    fn truncate(&mut self, file: &Self::File, len: usize);
    fn close(&mut self, file: Self::File) -> Result<(), i32>;
    fn rename(&mut self, from: &str, to: &str) -> Result<(), i32>;
    fn unlink(&mut self, name: &str);
    fn remount(&mut self);
}

fn row(seq: usize, mark: u64) -> String {
    format!("{{\"type\":\"my/note\",\"ignorable\":true,\"seq\":{seq},\"time\":1,\"data\":{mark}}}\n")
}

/// The model's judge: the header, then whole rows whose seqs count up. Returns how many.
fn events(text: &str) -> Option<usize> {
    let is_sound = |(seq, line): (usize, &str)| {
        let mark = line.trim_end().strip_suffix('}').and_then(|line| line.rsplit_once(':')?.1.parse().ok());
        mark.is_some_and(|mark| row(seq, mark) == line)
    };
    let lines = || text.strip_prefix(HEADER).map(|rest| rest.split_inclusive('\n'));
    lines()?.enumerate().all(is_sound).then(|| lines().map_or(0, Iterator::count))
}

/// A stored file: appends reach whoever has it open, and a save makes another.
type Stored = Rc<RefCell<String>>;

struct Open<F> {
    file: F,
    mode: Mode,
    stored: Stored,
    /// The stored text when it was opened, or when an append began.
    began_at: String,
    draft: Option<String>,
    /// What the process had read when it last wrote here.
    read: Option<String>,
    /// The draft has text of `began_at`.
    inherits: bool,
}

pub struct Session<'a, S: System> {
    system: &'a mut S,
    root: &'a Path,
    dice: u64,
    stored: Stored,
    /// What this process last read or saved.
    read: Option<String>,
    open: Vec<Open<S::File>>,
    /// Everything that was replaced, and everything that was refused.
    replaced: Vec<String>,
    refused: Vec<String>,
}

impl<'a, S: System> Session<'a, S> {
    pub fn create_store(root: &Path) {
        fs::create_dir_all(root.join(FOLDER)).unwrap();
        fs::write(
            root.join(FOLDER).join(format!("{NAME}.zstd")),
            zstd::encode_all(HEADER.as_bytes(), 1).unwrap(),
        )
        .unwrap();
    }

    pub fn run(system: &'a mut S, root: &'a Path, seed: u64, steps: usize) -> Self {
        let (stored, dice) =
            (Rc::new(RefCell::new(HEADER.to_owned())), seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1);
        let mut session =
            Self { system, root, dice, stored, read: None, open: vec![], replaced: vec![], refused: vec![] };
        for step in 0..steps {
            session.step();
            let stored = fs::read(root.join(FOLDER).join(format!("{NAME}.zstd"))).unwrap();
            let text = String::from_utf8(zstd::decode_all(&stored[..]).unwrap()).unwrap();
            assert_eq!(text, *session.stored.borrow(), "seed {seed}, step {step}");
        }
        session.close_all();
        session
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.dice ^= self.dice << 13;
        self.dice ^= self.dice >> 7;
        self.dice ^= self.dice << 17;
        (self.dice >> 20) as usize % sides
    }

    fn step(&mut self) {
        let some = Some(self.open.len()).filter(|&count| count > 0).map(|count| self.roll(count));
        match (self.roll(20), some) {
            (0..4, _) if self.open.len() < 4 => {
                let mode = [Mode::Read, Mode::Truncate, Mode::Append, Mode::Update][self.roll(4)];
                self.open(mode);
            }
            (4..10, Some(which)) => self.use_handle(which),
            (10..14, Some(which)) => self.close(which),
            (14 | 15, _) => self.save_by_rename(),
            (16, _) => self.append_outside(),
            (17, _) => {
                // As `tar` and `mv` across filesystems do.
                self.system.unlink(NAME);
                assert_eq!(self.system.open(NAME, Mode::Read).err(), Some(libc::ENOENT));
                self.open(Mode::Truncate);
            }
            (18, _) if self.roll(4) == 0 => {
                self.close_all();
                self.system.remount();
                self.read = None;
            }
            _ => {
                self.open(Mode::Read);
                self.use_handle(self.open.len() - 1);
                self.close(self.open.len() - 1);
            }
        }
    }

    fn open(&mut self, mode: Mode) {
        let (file, stored) = (self.system.open(NAME, mode).unwrap(), self.stored.clone());
        let (began_at, draft) = (stored.borrow().clone(), (mode == Mode::Truncate).then(String::new));
        // A cached read may never reach the mount, so opening counts until one does.
        if mode == Mode::Read {
            self.read.get_or_insert_with(|| began_at.clone());
        }
        self.open.push(Open { file, mode, stored, began_at, draft, read: None, inherits: false });
    }

    /// Mostly a sound edit of what was last read. Each is unlike any before.
    fn new_text(&mut self) -> String {
        let from = self.read.clone().unwrap_or_else(|| self.stored.borrow().clone());
        let mut rows: Vec<String> = from.split_inclusive('\n').map(str::to_owned).collect();
        let (at, mark) = (self.roll(rows.len()), self.roll(1 << 40) as u64);
        match self.roll(10) {
            0 => rows[at] = "{broken\n".to_owned(),
            1 => drop(rows.remove(at)),
            2 => {}
            3..7 if at > 0 => rows[at] = row(at - 1, mark),
            _ => rows.push(row(rows.len() - 1, mark)),
        }
        rows.concat()
    }

    fn use_handle(&mut self, which: usize) {
        let (text, mark, is_broken, also_reads) =
            (self.new_text(), self.roll(1 << 40), self.roll(5) == 0, self.roll(2) == 0);
        let open = &mut self.open[which];
        if open.mode == Mode::Read || open.mode == Mode::Update && also_reads {
            let wanted = open.draft.clone().unwrap_or_else(|| open.stored.borrow().clone());
            assert_eq!(String::from_utf8(self.system.read_all(&open.file)).unwrap(), wanted);
            if open.draft.is_none() {
                (self.read, open.began_at) = (Some(wanted.clone()), wanted);
            }
            return;
        }
        if open.draft.is_none() {
            if open.mode == Mode::Append {
                open.began_at = self.stored.borrow().clone();
            }
            (open.draft, open.inherits) = (Some(open.began_at.clone()), true);
        }
        open.read.clone_from(&self.read);
        let draft = open.draft.as_mut().unwrap();
        if open.mode == Mode::Append {
            let added =
                if is_broken { "{broken\n".to_owned() } else { row(draft.lines().count() - 1, mark as u64) };
            *draft += &added;
            let heard = self.system.write(&open.file, 0, added.as_bytes());
            assert_eq!(heard, if draft.contains("broken") { Err(libc::EBADMSG) } else { Ok(()) });
        } else {
            // The second half first, to leave a hole for a moment.
            let (first, second) = text.as_bytes().split_at(text.len() / 2);
            self.system.write(&open.file, first.len(), second).unwrap();
            self.system.write(&open.file, 0, first).unwrap();
            self.system.truncate(&open.file, text.len());
            open.inherits &= !text.is_empty();
            *draft = text;
        }
    }

    fn close(&mut self, which: usize) {
        let Open { file, mode, began_at, draft, read, inherits, .. } = self.open.remove(which);
        let mut bases: Vec<String> = read.into_iter().filter(|_| mode != Mode::Append).collect();
        if inherits || bases.is_empty() {
            bases.push(began_at);
        }
        let wanted = draft.map_or(Ok(()), |draft| self.save(draft, &bases));
        assert_eq!(self.system.close(file), wanted);
    }

    fn close_all(&mut self) {
        (0..self.open.len()).for_each(|_| self.close(0));
    }

    fn save_by_rename(&mut self) {
        let text = self.new_text();
        let file = self.system.open("new", Mode::Truncate).unwrap();
        self.system.write(&file, 0, text.as_bytes()).unwrap();
        self.system.close(file).unwrap();
        let bases: Vec<String> = self.read.clone().into_iter().filter(|_| !text.is_empty()).collect();
        if self.roll(5) == 0 {
            self.append_outside();
        }
        let wanted = self.save(text, &bases);
        assert_eq!(self.system.rename("new", NAME), wanted);
        if wanted.is_err() {
            self.system.unlink("new");
        }
    }

    fn append_outside(&mut self) {
        let mark = self.roll(1 << 40) as u64;
        let added = row(self.stored.borrow().lines().count() - 1, mark);
        let mut log = fs::File::options()
            .append(true)
            .open(self.root.join(FOLDER).join(format!("{NAME}.zstd")))
            .unwrap();
        log.write_all(&zstd::encode_all(added.as_bytes(), 1).unwrap()).unwrap();
        *self.stored.borrow_mut() += &added;
    }

    /// The promises: unchanged text changes nothing, stale text and worse text are refused, and both the
    /// replaced and the refused text are kept.
    fn save(&mut self, text: String, bases: &[String]) -> Result<(), i32> {
        let current = self.stored.borrow().clone();
        let errno = if bases.contains(&text) || text == current {
            return Ok(());
        } else if bases.iter().any(|base| *base != current) {
            libc::ESTALE
        } else if events(&text) < events(&current) {
            libc::EBADMSG
        } else {
            self.replaced.push(current);
            self.read = self.read.as_ref().map(|_| text.clone());
            self.stored = Rc::new(RefCell::new(text));
            return Ok(());
        };
        self.refused.push(text);
        Err(errno)
    }

    /// Checks the state folder, which must have been told to keep everything.
    pub fn assert_nothing_is_lost(mut self, state: &Path) {
        self.system.remount();
        let kept = |shelf: &str, ending: &str| {
            let folder = state
                .join(shelf)
                .join(self.root.strip_prefix("/").unwrap())
                .join(FOLDER)
                .join(format!("{NAME}.zstd"));
            let files = (1..).map_while(|number| fs::read(folder.join(format!("{number:04}.{ending}"))).ok());
            let decode = |bytes: Vec<u8>| {
                if shelf == "history" { zstd::decode_all(&bytes[..]).unwrap() } else { bytes }
            };
            files.map(|bytes| String::from_utf8(decode(bytes)).unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(kept("history", "jsonl.zstd"), self.replaced);
        // Refusals are filed at `release`, which the kernel sends when it likes.
        let mut rejected = kept("rejected", "jsonl");
        rejected.sort();
        self.refused.sort();
        assert_eq!(rejected, self.refused);
    }
}
