use proptest::{prelude::*, test_runner::RngSeed};
use tapfirst_secrets::{addresses_with_logins, mask_logins};

#[test]
fn only_a_password_before_the_host_is_masked() {
    let text = "(HTTP://ann:p@ss:1@nas.example:81), then https://:word@[::1]/a.";
    assert_eq!(mask_logins(text), "(HTTP://ann:••••@nas.example:81), then https://:••••@[::1]/a.");
    let hosts: Vec<_> = addresses_with_logins(text).map(|url| url.origin().ascii_serialization()).collect();
    assert_eq!(hosts, ["http://nas.example:81", "https://[::1]"]);
    for plain in
        ["https://a.example:8/b@c", "https://ann@a.example", "http://a.example?to=a:b@c", "é://a:b@c"]
    {
        assert_eq!(mask_logins(plain), plain);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_password_is_masked_whatever_stands_around_it(before in "[htps:/@é ]{0,20}", after in "[htps:/@é ]{0,20}") {
        let text = format!("{before} https://ann:CANARY@nas.example/{after}");
        prop_assert!(!mask_logins(&text).contains("CANARY"));
    }
}
