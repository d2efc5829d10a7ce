use tapfirst_gate::{Currency, Money, MoneyError};

use super::*;

#[test]
fn a_site_is_read_however_it_is_given() {
    for (given, expected) in [
        ("shop.example", "shop.example"),
        (" HTTPS://user:pw@www.Shop.Example:8443/basket?x=1#y\n", "shop.example"),
        ("<https://a.b.co.uk./>", "b.co.uk"),
        ("*.shop.example", "shop.example"),
        ("alice.github.io/blog", "alice.github.io"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("localhost", "localhost:80"),
        ("http://localhost:3000/x", "localhost:3000"),
        ("https://127.0.0.1/", "127.0.0.1:443"),
        ("[::1]:8080", "[::1]:8080"),
    ] {
        assert_eq!(site(given).as_str(), expected);
    }
    for wrong in ["", "shop", "two words.example", "file:///etc", "a@b.example", "*", "a.example,b.example"] {
        assert!(wrong.parse::<Site>().is_err(), "{wrong}");
    }
}

#[test]
fn an_amount_is_read_with_either_decimal_sign() {
    for given in ["12.50 EUR", "12,50 eur", "€12,5", "EUR 12.50", " 12,50 € "] {
        assert_eq!(given.parse(), Ok(Money::new(1250, Some(Currency::EUR))), "{given}");
    }
    for given in ["1,234.50", "1.234,50", "1 234,50", "1'234.50"] {
        assert_eq!(given.parse(), Ok(Money::new(123_450, None)), "{given}");
    }
    assert_eq!("¥1,200".parse::<Money>().unwrap().to_string(), "1200 JPY");
    assert_eq!("1.250 KWD".parse::<Money>().unwrap().to_string(), "1.250 KWD");
}

#[test]
fn an_ambiguous_or_wrong_amount_gets_a_message() {
    assert!(matches!("1,234".parse::<Money>(), Err(MoneyError::Ambiguous(_))));
    for wrong in ["", "-5", "five", "5 apples", "1.2.3", "1.2345", "99999999999999999999", "."] {
        assert!(matches!(wrong.parse::<Money>(), Err(MoneyError::Unreadable(_))), "{wrong}");
    }
}

#[test]
fn an_agent_name_cannot_leave_its_folder() {
    assert_eq!(" Shopper ".parse::<AgentName>().unwrap().as_str(), "shopper");
    assert!(["", "..", "a/b", "a b"].iter().all(|name| name.parse::<AgentName>().is_err()));
}
