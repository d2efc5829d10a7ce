//! What a server says of a push. It turns one down, for a protected branch say, in an answer whose status is 200.

use super::commands::FLUSH;
use crate::line;

/// The first byte of a packet that holds part of the report, where progress and errors travel beside it.
const REPORT_BAND: u8 = 1;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PushReport {
    pub accepted: usize,
    /// Each reference that stays as it was, with the server's reason.
    pub refused: Vec<String>,
}

impl PushReport {
    pub fn read(answer: &[u8]) -> Self {
        let banded: Vec<u8> = packets(answer)
            .filter_map(|packet| packet.strip_prefix(&[REPORT_BAND]))
            .flatten()
            .copied()
            .collect();
        let mut report = Self::default();
        for packet in packets(if banded.is_empty() { answer } else { &banded }) {
            report.accepted += usize::from(packet.starts_with(b"ok "));
            let refusal = packet.strip_prefix(b"ng ").map(String::from_utf8_lossy);
            report.refused.extend(refusal.map(|refusal| line(&refusal.trim().replacen(' ', ": ", 1))));
        }
        report
    }
}

fn packets(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::from_str_radix(str::from_utf8(rest.get(..FLUSH.len())?).ok()?, 16).ok()?;
        let (packet, after) = rest.split_at_checked(length)?;
        rest = after;
        packet.get(FLUSH.len()..)
    })
}
