use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use tapfirst_secrets::{Bound, Carried, Mask, Source};

use crate::{PASSWORD, knowing, site};

fn carried(mask: &Mask, bytes: impl AsRef<[u8]>, to: &str) -> Carried {
    mask.carried(bytes.as_ref(), &site(to)).unwrap()
}

#[test]
fn a_password_may_go_to_its_own_site_only_and_a_key_to_none() {
    let mask = knowing(PASSWORD);
    mask.learn(Source::Used, "sk-0123456789abcdef", Bound::Nowhere);
    assert_eq!(carried(&mask, PASSWORD, "login.mail.example"), Carried::Own);
    assert_eq!(carried(&mask, PASSWORD, "mail.example.net"), Carried::Foreign);
    assert_eq!(carried(&mask, "key=sk-0123456789abcdef", "mail.example"), Carried::Foreign);
    assert_eq!(carried(&mask, "hello", "mail.example.net"), Carried::Nothing);
}

#[test]
fn a_password_that_another_site_shares_or_extends_may_go_there() {
    let mask = knowing("hunter22");
    mask.learn(Source::Sealed("shop".into()), "my-hunter22!", Bound::To(site("shop.example")));
    mask.learn(Source::Typed(1), "hunter22", Bound::Free(Some(site("wiki.example"))));
    assert_eq!(carried(&mask, "p=my-hunter22%21", "shop.example"), Carried::Own);
    assert_eq!(carried(&mask, "p=my-hunter22%21&q=hunter22", "shop.example"), Carried::Foreign);
    assert_eq!(carried(&mask, "p=hunter22", "wiki.example"), Carried::Own);
    assert_eq!(carried(&mask, "p=hunter22", "other.example"), Carried::Foreign);
}

#[test]
fn a_password_is_found_between_two_pieces_of_a_large_body_and_inside_gzip() {
    let body = [&vec![b'x'; (1 << 20) - 5], PASSWORD.as_bytes()].concat();
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(PASSWORD.as_bytes()).unwrap();
    for body in [body, packed.finish().unwrap()] {
        assert_eq!(carried(&knowing(PASSWORD), body, "other.example"), Carried::Foreign);
    }
}
