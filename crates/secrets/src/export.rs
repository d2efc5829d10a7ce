//! A password manager's CSV export.

use csv::{ReaderBuilder, StringRecord};
use secrecy::SecretString;
use tapfirst_gate::Site;
use unicode_normalization::UnicodeNormalization;

use crate::Seed;

pub const LARGEST_EXPORT: usize = 5 << 20;
const MOST_LOGINS: usize = 20_000;
const COLUMNS: &str = include_str!("../data/export-columns.txt");
/// A spreadsheet saves with whichever its language has.
const DELIMITERS: [u8; 3] = *b",;\t";
/// The names of the columns are looked for in this many rows.
const HEAD: usize = 20;
/// What a spreadsheet leaves of a password that it took for a formula.
const FORMULA_ERRORS: [&str; 5] = ["#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#ERROR!"];

/// No message quotes the file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadExport {
    #[error("the file is over {} MB; export one folder or vault at a time", LARGEST_EXPORT >> 20)]
    TooLarge,
    #[error("the file has over {MOST_LOGINS} entries; export one folder or vault at a time")]
    TooLong,
    #[error("the file is not UTF-8 text; export it again as CSV, or save it as “CSV UTF-8”")]
    NotText,
    #[error(
        "no row at the top of the file names a column for the address and one for the password, such as url \
         and password; export it again as CSV, unencrypted and with its header"
    )]
    NoColumns,
    #[error(
        "the file has a space after each separator, which cannot be told from one that begins a password; import \
         the export as the manager wrote it"
    )]
    Padded,
    #[error("line {0} opens a quotation mark that is never closed; export the file again")]
    OpenQuote(u64),
}

/// One row.
#[derive(Debug)]
pub struct Exported {
    /// Where it starts in the file, from one.
    pub line: u64,
    pub title: String,
    pub user: String,
    /// Or why it is none that could be saved.
    pub login: Result<ExportedLogin, &'static str>,
}

#[derive(Debug)]
pub struct ExportedLogin {
    pub site: Site,
    pub password: SecretString,
    pub seed: Option<SecretString>,
    /// The row has a seed of a kind that gives no ordinary codes, such as Steam's.
    pub drops_seed: bool,
}

pub fn read_export(file: &[u8]) -> Result<Vec<Exported>, BadExport> {
    if file.len() > LARGEST_EXPORT {
        return Err(BadExport::TooLarge);
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(file);
    if is_damaged {
        return Err(BadExport::NotText);
    }
    let table = DELIMITERS.into_iter().find_map(|delimiter| {
        let mut rows = rows(&text, delimiter);
        let header = rows.by_ref().take(HEAD).find_map(|row| Header::of(&row.cells))?;
        Some((header, rows))
    });
    let (header, rows) = table.ok_or(BadExport::NoColumns)?;
    if header.is_padded {
        return Err(BadExport::Padded);
    }
    let mut all = Vec::new();
    for row in rows.filter(|row| Header::of(&row.cells).as_ref() != Some(&header)) {
        if row.is_open {
            return Err(BadExport::OpenQuote(row.line));
        } else if all.len() == MOST_LOGINS {
            return Err(BadExport::TooLong);
        }
        let text = |name| header.cell(&row.cells, name).trim().to_owned();
        all.push(Exported {
            line: row.line,
            // A site compares the user name and the password byte for byte, so those stay as they are.
            title: text("title").nfc().collect(),
            user: text("user"),
            login: header.login(&row.cells),
        });
    }
    Ok(all)
}

struct Row {
    line: u64,
    cells: StringRecord,
    /// It ends inside quotation marks, and so has swallowed the rest of the file.
    is_open: bool,
}

/// Those that are not blank.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> + use<> {
    // Only a cell that is still open at the end takes this line in.
    const END: &str = "\n\0";
    let ended = std::io::Cursor::new(text.replace("\r\n", "\n").replace('\r', "\n") + END);
    let reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(ended);
    let is_blank = |cells: &StringRecord| cells.iter().all(|cell| matches!(cell.trim(), "" | "\0"));
    reader.into_records().map_while(Result::ok).filter(move |cells| !is_blank(cells)).map(|cells| Row {
        line: cells.position().map_or(0, csv::Position::line),
        is_open: cells.as_slice().ends_with(END),
        cells,
    })
}

#[derive(PartialEq)]
struct Header {
    /// What each known column holds, and where it is. The preferred come first.
    columns: Vec<(&'static str, usize)>,
    width: usize,
    is_padded: bool,
}

impl Header {
    fn of(cells: &StringRecord) -> Option<Self> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let names: Vec<_> = cells.iter().map(plain).collect();
        names.iter().any(|name| name.contains("pass")).then_some(())?;
        let known =
            COLUMNS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(':'));
        let known = known.flat_map(|(holds, names)| names.split(',').map(move |name| (holds, plain(name))));
        let columns: Vec<_> = known
            .filter_map(|(holds, known)| Some((holds, names.iter().position(|it| *it == known)?)))
            .collect();
        let has = |wanted| columns.iter().any(|(holds, _)| *holds == wanted);
        let is_padded = cells.iter().skip(1).all(|cell| cell.starts_with(' '));
        (has("address") && has("password")).then_some(Self { columns, width: cells.len(), is_padded })
    }

    fn cell<'r>(&self, cells: &'r StringRecord, wanted: &str) -> &'r str {
        let columns = self.columns.iter().filter(|(holds, _)| *holds == wanted);
        columns.filter_map(|(_, at)| cells.get(*at)).find(|cell| !cell.trim().is_empty()).unwrap_or_default()
    }

    fn login(&self, cells: &StringRecord) -> Result<ExportedLogin, &'static str> {
        let [kind, address, password, seed] =
            ["kind", "address", "password", "seed"].map(|it| self.cell(cells, it));
        let is_shifted = cells.len() > self.width;
        if is_shifted {
            return Err(
                "its row has more cells than the header, so the password may be cut; export it again",
            );
        } else if !matches!(&*kind.trim().to_lowercase(), "" | "login" | "password") {
            return Err("it is not a login");
        } else if password.is_empty() {
            return Err("it has no password");
        } else if is_rounded(password) || FORMULA_ERRORS.contains(&password) {
            return Err("a spreadsheet has changed its password; import the export as the manager wrote it");
        }
        let site = address.split([',', '\n']).find_map(site_of).ok_or("it has no web address")?;
        let is_usable = seed.parse::<Seed>().is_ok();
        Ok(ExportedLogin {
            site,
            password: password.into(),
            seed: is_usable.then(|| seed.trim().into()),
            drops_seed: !is_usable && !seed.is_empty(),
        })
    }
}

/// Not a phone app's address, nor a bare word such as the `http://sn` that marks a note.
fn site_of(address: &str) -> Option<Site> {
    let url = Site::address_in(address, "https")?;
    let is_word = url.domain().is_some_and(|name| !name.contains('.')) && url.port().is_none();
    // A home server's name comes with the slash that a browser adds.
    Site::of(&url).filter(|_| !is_word || address.matches('/').count() > 2 || address.contains("localhost"))
}

/// As in `1.23457E+11`.
fn is_rounded(password: &str) -> bool {
    password.split_once("E+").is_some_and(|(digits, power)| {
        matches!(digits.as_bytes(), [b'1'..=b'9', b'.' | b',', rest @ ..] if rest.iter().all(u8::is_ascii_digit))
            && power.parse::<u8>().is_ok()
    })
}
