//! Compares a log with its copy in the other compression. The comparison is row by row, and ignores their order.

use xxhash_rust::xxh3::xxh3_64;

use crate::agents::Version;
use crate::error::{Context, Result};

/// Counts the rows that each file has and the other lacks. Rows that were salvaged from damage do not count.
pub fn own_rows(twins: [&Version; 2]) -> Result<[usize; 2]> {
    let [first, second] = [hashes(twins[0])?, hashes(twins[1])?];
    let own =
        |rows: &[u64], other: &[u64]| rows.iter().filter(|row| other.binary_search(row).is_err()).count();
    Ok([own(&first, &second), own(&second, &first)])
}

/// Returns the hashes of a log's undamaged rows, sorted.
fn hashes(log: &Version) -> Result<Vec<u64>> {
    let (mut rows, mut hashes, mut salvaged) = (log.text.rows(), Vec::new(), 0);
    while let Some(row) = rows.next_row().doing("read it", &log.path)? {
        match row.damage {
            Some(damage) => salvaged = damage.rows,
            None if salvaged > 0 => salvaged -= 1,
            None if row.bytes.starts_with(b"{") => hashes.push(xxh3_64(row.bytes.trim_ascii_end())),
            None => {}
        }
    }
    hashes.sort_unstable();
    Ok(hashes)
}
