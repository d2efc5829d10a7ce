//! A TLS ClientHello, read as far as its JA4 fingerprint needs.

use aws_lc_rs::digest::{SHA256, digest};
use bytes::{Buf, Bytes};

const SERVER_NAME: u16 = 0x00;
const GROUPS: u16 = 0x0a;
const SIGNATURES: u16 = 0x0d;
const ALPN: u16 = 0x10;
const VERSIONS: u16 = 0x2b;
const KEY_SHARES: u16 = 0x33;

pub struct Hello {
    ciphers: Vec<u16>,
    extensions: Vec<(u16, Bytes)>,
}

impl Hello {
    /// From the first bytes of a connection.
    pub fn parse(record: &[u8]) -> Self {
        // Skips the record's and the message's header, the version and the random.
        let mut rest = Bytes::copy_from_slice(&record[5 + 4 + 2 + 32..]);
        let [_session, ciphers, _compression, mut list] =
            [1, 2, 1, 2].map(|width| prefixed(&mut rest, width));
        let mut extensions = Vec::new();
        while list.has_remaining() {
            extensions.push((list.get_u16(), prefixed(&mut list, 2)));
        }
        Self { ciphers: numbers(ciphers), extensions }
    }

    pub fn ja4(&self) -> String {
        let (mut ciphers, mut kinds) = (real(&self.ciphers), self.kinds());
        let version = real(&numbers(self.list(VERSIONS, 1))).into_iter().max().unwrap() - 0x0301 + 10;
        let name = if kinds.contains(&SERVER_NAME) { 'd' } else { 'i' };
        let alpn = prefixed(&mut self.list(ALPN, 2), 1);
        let (first, last) = (char::from(alpn[0]), char::from(alpn[alpn.len() - 1]));
        let counts = format!("{:02}{:02}", ciphers.len(), kinds.len());
        ciphers.sort_unstable();
        kinds.retain(|kind| ![SERVER_NAME, ALPN].contains(kind));
        let rest = format!("{}_{}", hex(&kinds), hex(&real(&numbers(self.list(SIGNATURES, 2)))));
        format!("t{version}{name}{counts}{first}{last}_{}_{}", short_hash(&hex(&ciphers)), short_hash(&rest))
    }

    /// What goes into the fingerprint, and what it leaves out.
    pub fn details(&self) -> [(&'static str, String); 5] {
        let (mut shares, mut list) = (Vec::new(), self.list(KEY_SHARES, 2));
        while list.has_remaining() {
            shares.push(list.get_u16());
            prefixed(&mut list, 2);
        }
        [
            ("TLS ciphers", hex(&self.ciphers)),
            ("TLS extensions, sorted", hex(&self.kinds())),
            ("TLS signatures", hex(&numbers(self.list(SIGNATURES, 2)))),
            ("TLS groups", hex(&numbers(self.list(GROUPS, 2)))),
            ("TLS key shares", hex(&shares)),
        ]
    }

    fn kinds(&self) -> Vec<u16> {
        let mut kinds = real(&self.extensions.iter().map(|(kind, _)| *kind).collect::<Vec<_>>());
        kinds.sort_unstable();
        kinds
    }

    fn list(&self, kind: u16, width: usize) -> Bytes {
        prefixed(&mut self.extensions.iter().find(|(found, _)| *found == kind).unwrap().1.clone(), width)
    }
}

fn prefixed(bytes: &mut Bytes, width: usize) -> Bytes {
    let len = bytes.get_uint(width);
    bytes.split_to(len as usize)
}

fn numbers(bytes: Bytes) -> Vec<u16> {
    bytes.chunks(2).map(|mut pair| pair.get_u16()).collect()
}

/// One of the random values that clients add to keep servers tolerant.
fn is_grease(number: u16) -> bool {
    number & 0x0f0f == 0x0a0a && number >> 8 == number & 0xff
}

fn real(numbers: &[u16]) -> Vec<u16> {
    numbers.iter().copied().filter(|&number| !is_grease(number)).collect()
}

fn hex(numbers: &[u16]) -> String {
    let spell = |&number: &u16| if is_grease(number) { "grease".into() } else { format!("{number:04x}") };
    numbers.iter().map(spell).collect::<Vec<_>>().join(",")
}

fn short_hash(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
