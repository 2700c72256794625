//! Reads from a home's `cordis.patch.yml` files where DSH keeps its logs, its caches and its attachments.
//!
//! DSH's configuration is a list of rows, each of which loads a plugin. A patch file changes a row by its id,
//! or inserts new ones. DSH applies the file of the profile that it runs, and then the file of the home. A patch's
//! `config` replaces the row's whole `config`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use saphyr::{ScalarStyle, Yaml, YamlLoader};
use saphyr_parser::Parser;

use super::expression;
use crate::printable;
use crate::sys::{self, fs};

const PATCH_FILE: &str = "cordis.patch.yml";
/// The profile of `dsh web`, which is the one that most people use.
const WEB_PROFILE: &str = "web";

/// What the patches say about one folder. The error is a sentence that says why we cannot tell.
pub type Setting = Result<Option<String>, String>;

/// The folders of one profile, as they are spelled. `Ok(None)` stands for DSH's default.
pub struct Folders {
    pub root: Setting,
    pub storages: Setting,
    /// This is the folder that holds `attachments`.
    pub attachments_home: Setting,
    pub is_web: bool,
}

/// Returns the folders of each profile, with `web` first. A home without profiles gives one entry.
pub fn folders_by_profile(home: &Path) -> Vec<Folders> {
    let mut profiles: Vec<_> = sys::entries(&home.join("profiles")).map(|(path, _)| path).collect();
    profiles.retain(|profile| ["package.json", PATCH_FILE].iter().any(|file| profile.join(file).exists()));
    profiles.sort_by_key(|profile| (!profile.ends_with(WEB_PROFILE), profile.clone()));
    let of_home = PatchFile::read(home);
    let folders = |files: &[&PatchFile], is_web| Folders {
        root: setting(files, "session-persistence-jsonl", "root", home),
        storages: setting(files, "storage-json", "root", home),
        attachments_home: setting(files, "attachment-local", "dshHome", home),
        is_web,
    };
    if profiles.is_empty() {
        return vec![folders(&[&of_home], false)];
    }
    let of_profile =
        |profile: &PathBuf| folders(&[&PatchFile::read(profile), &of_home], profile.ends_with(WEB_PROFILE));
    profiles.iter().map(of_profile).collect()
}

struct PatchFile {
    path: PathBuf,
    /// The text is empty if there is no such file.
    text: Result<String, String>,
}

impl PatchFile {
    /// Reads the patch file in `folder`. A link is followed, because people keep such files with their dotfiles.
    fn read(folder: &Path) -> Self {
        let path = folder.join(PATCH_FILE);
        let text = match fs::canonicalize(&path).and_then(|real| sys::read_regular(&real)) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(String::new())
            }
            Err(error) => Err(format!("{} cannot be read: {error}", printable::path(&path))),
        };
        Self { path, text }
    }

    /// Returns the file's patches, or none if it does not mention `row`. Such a file is not parsed, so a fault in
    /// it does not matter here.
    fn patches_about(&self, row: &str) -> Result<Vec<Yaml<'_>>, String> {
        let text = self.text.as_ref()?;
        if !text.contains(row) {
            return Ok(Vec::new());
        }
        let mut loader = YamlLoader::<Yaml>::default();
        // Only a scalar that is left unparsed keeps its `!!js` tag.
        loader.early_parse(false);
        let error = Parser::new_from_str(text).load(&mut loader, true).err();
        if let Some(error) = error.as_ref().or(loader.error()) {
            return Err(format!("{} is not valid YAML: {error}", printable::path(&self.path)));
        }
        Ok(loader.into_documents().into_iter().filter_map(Yaml::into_vec).flatten().collect())
    }
}

/// Applies the files in order, and returns the member `key` of the resulting `config` of DSH's row `row`. A row
/// that is inserted with the same plugin takes that row's place.
fn setting(files: &[&PatchFile], row: &str, key: &str, home: &Path) -> Setting {
    let (plugin, mut id, mut setting) = (format!("@deepseek-ai/dsh-{row}"), row.to_owned(), Ok(None));
    for file in files {
        let of_config = |config: Option<&Yaml>| match config {
            Some(config) if !config.is_mapping() => Err(unknown_value(file, row, key)),
            _ => config.and_then(|config| member(config, key)).map_or(Ok(None), |value| {
                path_of(value, home).map(Some).ok_or_else(|| unknown_value(file, row, key))
            }),
        };
        for patch in file.patches_about(if id == row { row } else { "" })? {
            if let Some(inserted) = member(&patch, "insert") {
                let is_own = |new: &&Yaml| text_of(new, "name") == Some(&plugin);
                let is_enabled = |new: &&Yaml| text_of(new, "disabled") != Some("true");
                for new in inserted.as_vec().into_iter().flatten().filter(is_own).filter(is_enabled) {
                    text_of(new, "id").unwrap_or_default().clone_into(&mut id);
                    setting = of_config(member(new, "config"));
                }
            } else if text_of(&patch, "id") == Some(&id)
                && text_of(&patch, "name").is_none_or(|name| name == plugin)
                && let Some(config) = member(&patch, "config")
            {
                setting = of_config(Some(config));
            }
        }
    }
    setting
}

fn unknown_value(file: &PatchFile, row: &str, key: &str) -> String {
    format!("{} gives {row} a {key} that sessionfs cannot work out", printable::path(&file.path))
}

fn path_of(value: &Yaml, home: &Path) -> Option<String> {
    match value {
        Yaml::Representation(source, _, Some(tag)) if tag.suffix == "js" => {
            expression::evaluate(source, home)
        }
        Yaml::Representation(text, ScalarStyle::Plain, None) if matches!(&**text, "" | "~" | "null") => None,
        _ => scalar(value).map(str::to_owned),
    }
}

fn member<'a, 'input>(mapping: &'a Yaml<'input>, key: &str) -> Option<&'a Yaml<'input>> {
    mapping.as_mapping()?.iter().find(|(name, _)| scalar(name) == Some(key)).map(|(_, value)| value)
}

fn text_of<'a>(mapping: &'a Yaml, key: &str) -> Option<&'a str> {
    scalar(member(mapping, key)?)
}

fn scalar<'a>(value: &'a Yaml) -> Option<&'a str> {
    if let Yaml::Representation(text, ..) = value { Some(text) } else { None }
}
