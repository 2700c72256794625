//! Computes the folder names that DSH derives from a header's id and `cwd`.

use std::fmt::Write;

const LONGEST_PROJECT_NAME: usize = 251;

/// Returns the folder name of a session with this id.
pub fn session_folder(id: &str) -> String {
    session_folder_of(&id.encode_utf16().collect::<Vec<_>>())
}

/// Returns the name of the project folder for a session with this `cwd`.
pub fn project_folder(cwd: Option<&str>) -> String {
    project_folder_of(cwd.map(|cwd| cwd.encode_utf16().collect::<Vec<_>>()).as_deref())
}

/// Returns the id that a session folder's name stands for, if DSH could have written that name.
pub fn session_id(folder: &str) -> Option<String> {
    let mut parts = folder.split('~');
    let mut units: Vec<u16> = parts.next()?.encode_utf16().collect();
    for part in parts {
        let (hex, rest) = part.split_at_checked(4)?;
        units.push(u16::from_str_radix(hex, 16).ok()?);
        units.extend(rest.encode_utf16());
    }
    String::from_utf16(&units).ok().filter(|id| session_folder(id) == folder)
}

/// Formats these bits as a version 4 UUID.
pub fn uuid(bits: u128) -> String {
    let hex = format!("{bits:032x}");
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

pub(super) fn session_folder_of(id: &[u16]) -> String {
    let mut name = String::new();
    id.iter().for_each(|&unit| push_escaped(&mut name, unit));
    if name == "." || name == ".." { name.replace('.', "~002E") } else { name }
}

pub(super) fn project_folder_of(cwd: Option<&[u16]>) -> String {
    let Some(cwd) = cwd else { return "_no-cwd".to_owned() };
    let is_separator = |unit: &u16| matches!(u8::try_from(*unit), Ok(b'/' | b'\\' | b':'));
    let mut name = String::new();
    for run in cwd.chunk_by(|left, right| is_separator(left) && is_separator(right)) {
        if is_separator(&run[0]) { name.push('-') } else { push_escaped(&mut name, run[0]) }
    }
    match name.trim_start_matches('-') {
        "" => "--root--".to_owned(),
        name => format!("--{}--", &name[..name.len().min(LONGEST_PROJECT_NAME)]),
    }
}

fn push_escaped(name: &mut String, unit: u16) {
    match u8::try_from(unit) {
        Ok(plain) if plain.is_ascii_alphanumeric() || b"._-".contains(&plain) => name.push(plain.into()),
        _ => _ = write!(name, "~{unit:04X}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_escaped_by_utf16_unit() {
        for (id, folder) in
            [("a.b_c-1", "a.b_c-1"), ("a b~", "a~0020b~007E"), ("🌍", "~D83C~DF0D"), ("..", "~002E~002E")]
        {
            assert_eq!(session_folder(id), folder);
            assert_eq!(session_id(folder).as_deref(), Some(id));
        }
        assert_eq!(session_id("chat copy"), None);
    }

    #[test]
    fn project_names_flatten_separators() {
        assert_eq!(project_folder(Some("/home/ana//my app/")), "--home-ana-my~0020app---");
        assert_eq!(project_folder(Some(r"D:\code")), "--D-code--");
        assert_eq!(project_folder(Some("/")), "--root--");
        assert_eq!(project_folder(Some(&"/abc".repeat(100))).len(), 255);
        assert_eq!(project_folder(None), "_no-cwd");
    }
}
