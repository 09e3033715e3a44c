//! Where the task comes from.

use std::fs::File;
use std::io::IsTerminal;

use tokio::io::AsyncReadExt;

const MAX_BYTES: u64 = 64 << 20;
const NO_TASK: &str = "no task; give it as arguments or on stdin: harness run \"fix the test\"";

/// The task that was given, or else the text of stdin.
pub(super) async fn read(given: Option<String>, stdin: File) -> Result<String, String> {
    let task = match given {
        Some(task) => task,
        None if stdin.is_terminal() => String::new(),
        None => read_piped(stdin).await?,
    };
    if task.trim().is_empty() { Err(NO_TASK.to_owned()) } else { Ok(task) }
}

async fn read_piped(stdin: File) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = tokio::fs::File::from_std(stdin).take(MAX_BYTES + 1).read_to_end(&mut bytes).await;
    if read.map_err(|error| format!("cannot read the task from stdin: {error}"))? as u64 > MAX_BYTES
    {
        return Err(format!("the task on stdin is larger than {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("the task on stdin is not UTF-8 text")?;
    Ok(text.trim_start_matches(['\u{feff}', '\r', '\n']).trim_end().replace("\r\n", "\n"))
}
