//! Defines the texts that `redact` puts in the place of a secret. `import` searches for them to find what was redacted.

/// This replaces a secret in a text. It needs no escape at any depth of JSON.
pub const PLACEHOLDER: &str = "[REDACTED]";
/// This replaces a secret where JSON has a number. It is a spelling of 0 that no program writes by itself, and is no
/// longer than the shortest secret.
pub const NUMBER_PLACEHOLDER: &str = "0E0";
