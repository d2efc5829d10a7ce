//! The files in `exports/` have each manager's columns, the same three made-up logins, and one entry that is none.

use proptest::{prelude::*, test_runner::RngSeed};
use secrecy::ExposeSecret;
use tapfirst_secrets::{BadExport, Exported, LARGEST_EXPORT, Seed, read_export};

fn logins(file: impl AsRef<[u8]>) -> Vec<Result<[String; 3], &'static str>> {
    let plain = |Exported { user, login, .. }| {
        login.map(|login| [login.site.to_string(), user, login.password.expose_secret().into()])
    };
    read_export(file.as_ref()).unwrap().into_iter().map(plain).collect()
}

fn login(site: &str, user: &str, password: &str) -> Result<[String; 3], &'static str> {
    Ok([site, user, password].map(String::from))
}

#[test]
fn every_managers_export_gives_the_same_logins() {
    for manager in ["1password", "apple", "bitwarden", "chrome", "firefox", "keepassxc", "lastpass", "proton"]
    {
        let file =
            std::fs::read(format!("{}/tests/exports/{manager}.csv", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut read = logins(&file);
        assert!(read.pop().unwrap().is_err(), "{manager}");
        let right = [
            login("mail.example", "ann@mail.example", r#" Kx7,c;"é"\ 9 "#),
            login("shop.example", "zoë", "007412"),
            login("192.168.1.9:5000", "admin", "=1+two'"),
        ];
        assert_eq!(read, right, "{manager}");
        let seed = read_export(&file).unwrap().remove(0).login.unwrap().seed;
        let key =
            seed.map(|seed| seed.expose_secret().parse::<Seed>().unwrap().key().expose_secret().to_owned());
        let has_seeds = !["chrome", "firefox"].contains(&manager);
        assert_eq!(key.as_deref(), has_seeds.then_some("JBSWY3DPEHPK3PXP"), "{manager}");
    }
}

#[test]
fn an_export_that_a_spreadsheet_saved_again_reads_the_same() {
    let right = [login("shop.example", "zoë", "a,b;c")];
    for text in [
        "\u{feff}url,username,password\r\nshop.example,zoë,\"a,b;c\"\r\n\r\n,,\r\n",
        "sep=;\rMy passwords;;\r URL ;User Name;PASSWORD\rshop.example;zoë;\"a,b;c\"",
        "url\tusername\tpassword\tnote\nshop.example\tzoë\ta,b;c\nurl\tusername\tpassword\tnote\n",
    ] {
        assert_eq!(logins(text), right, "{text}");
        let wide = "\u{feff}".encode_utf16().chain(text.trim_start_matches('\u{feff}').encode_utf16());
        assert_eq!(logins(wide.flat_map(u16::to_le_bytes).collect::<Vec<_>>()), right, "{text}");
    }
}

#[test]
fn only_a_titles_accents_are_joined_to_their_letters() {
    let file = "name,url,username,password\nCre\u{300}me,shop.example,zoe\u{308},cafe\u{301}";
    assert_eq!(read_export(file.as_bytes()).unwrap()[0].title, "Cr\u{e8}me");
    assert_eq!(logins(file), [login("shop.example", "zoe\u{308}", "cafe\u{301}")]);
}

#[test]
fn a_password_that_may_be_damaged_is_never_taken() {
    for cell in ["one,two", "1.23457E+11", "#NAME?"] {
        assert!(
            logins(format!("url,username,password\nshop.example,ann,{cell}")).remove(0).is_err(),
            "{cell}"
        );
    }
    let problem = |file: &[u8]| read_export(file).unwrap_err();
    assert_eq!(problem(b"url,password\na.example,whole\nb.example,\"cut of"), BadExport::OpenQuote(3));
    assert_eq!(problem(b"url,password\na.example,caf\xe9"), BadExport::NotText);
    assert_eq!(problem(b"url, password\na.example, spaced"), BadExport::Padded);
    assert_eq!(problem(b"a.example,ann,no header"), BadExport::NoColumns);
    assert_eq!(problem(&vec![b' '; LARGEST_EXPORT + 1]), BadExport::TooLarge);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_password_comes_back_as_it_was_written(password in r#"[a-z][ -~é€,;"]{0,30}"#, delimiter in "[,;\t]") {
        let row = ["shop.example", "ann", &format!("\"{}\"", password.replace('"', "\"\""))].join(&delimiter);
        let file = format!("{}\n{row}\n", ["url", "username", "password"].join(&delimiter));
        prop_assert_eq!(logins(file), [login("shop.example", "ann", &password)]);
    }

    #[test]
    fn any_rows_are_read_or_refused_by_their_line(rows in "[a-c.,\"\n\r\0 é:/]{0,60}") {
        match read_export(format!("url,password\n{rows}").as_bytes()) {
            Ok(read) => prop_assert!(read.iter().all(|row| row.line > 1)),
            Err(problem) => prop_assert!(matches!(problem, BadExport::OpenQuote(2..))),
        }
    }
}
