//! Where the task comes from.

use std::fs::File;
use std::io::{IsTerminal, Read};

use crate::stdio::Patient;

const MAX_BYTES: u64 = 64 << 20;
const NO_TASK: &str = "no task; give it as arguments or on stdin: harness run \"fix the test\"";

/// The task that was given, or else the text of stdin.
pub(super) async fn read(given: Option<String>, stdin: File) -> Result<String, String> {
    let task = match given {
        Some(task) => task,
        None if stdin.is_terminal() => String::new(),
        None => tokio::task::spawn_blocking(|| read_piped(stdin))
            .await
            .map_err(|it| it.to_string())??,
    };
    if task.trim().is_empty() { Err(NO_TASK.to_owned()) } else { Ok(task) }
}

fn read_piped(stdin: File) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = Patient(stdin).take(MAX_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|error| format!("cannot read the task from stdin: {error}"))? as u64 > MAX_BYTES
    {
        return Err(format!("the task on stdin is larger than {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(&bytes).map_err(|_| "the task on stdin is not UTF-8 text")?;
    if text.contains('\0') {
        return Err("the task on stdin holds a NUL, so it is not UTF-8 text".to_owned());
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    Ok(text.trim_start_matches(['\u{feff}', '\n']).trim_end().to_owned())
}
