use std::time::{Duration, UNIX_EPOCH};

use secrecy::ExposeSecret;
use tapfirst_secrets::Seed;

/// The test key of RFC 6238, `12345678901234567890`.
const KEY: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";

fn code(seed: &str, seconds: u64) -> String {
    seed.parse::<Seed>().unwrap().code(UNIX_EPOCH + Duration::from_secs(seconds)).expose_secret().into()
}

#[test]
fn codes_are_those_of_the_standard() {
    assert_eq!(code(KEY, 59), "287082");
    assert_eq!(code(" gezd gnbv gy3t qojq gezd gnbv gy3t qojq\n", 1_111_111_109), "081804");
    assert_eq!(code(&format!("otpauth://totp/A:b?secret={KEY}&issuer=C&digits=8"), 59), "94287082");
    let longer = format!("otpauth://totp/b?secret={KEY}GEZDGNBVGY3TQOJQGEZA%3D&digits=8&algorithm=sha256");
    assert_eq!(code(&longer, 59), "46119246");
}

#[test]
fn what_is_no_seed_is_refused() {
    let addresses =
        ["hotp/a?secret=KEY", "totp/a?secret=KEY&period=0", "totp/a?secret=KEY&digits=99", "totp/a"];
    let addresses = addresses.map(|rest| format!("otpauth://{}", rest.replace("KEY", KEY)));
    for text in ["", "123456", "GEZDGNBV", "not base 32, 1890"].map(String::from).into_iter().chain(addresses)
    {
        assert!(text.parse::<Seed>().is_err(), "{text}");
    }
}
