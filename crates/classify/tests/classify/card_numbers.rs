use tapfirst_classify::{Control, mask_card_numbers, types_card_number};

use crate::case::fetch;

fn types(text: &str, earlier: &[&str], name: &str) -> bool {
    let earlier: Vec<_> = earlier.iter().map(|text| text.to_string()).collect();
    types_card_number(text, &earlier, &Control { name: name.into(), ..Control::default() })
}

#[test]
fn a_card_number_is_refused_however_it_is_written() {
    let numbers = [
        "4242424242424242",
        "my card is 5555-5555-5555-4444, thanks",
        "3782 822463 10005",
        "qty 2 4111 1111 1111 1111 12/29",
        "４２４２ ４２４２ ４２４２ ４２４２",
        "4 2 4 2 4 2 4 2 4 2 4 2 4 2 4 2",
        "4242\u{200B}424242424242",
    ];
    for number in numbers {
        assert!(types(number, &[], "Note"), "{number}");
    }
}

#[test]
fn a_card_number_is_refused_in_pieces() {
    assert!(types("1111", &["12", "4111", "Ann", "1111", "1111"], "Part 4"));
    let keys: Vec<_> = "424242424242424".split("").collect();
    assert!(types("2", &keys, ""));
    assert!(!types("1111", &["4111", "1111"], "Part 3"));
    assert!(types("4", &[], "Card number") && types("41", &[], "Kartennummer"));
    assert!(!types("Ann Lee", &[], "Name on credit card") && !types("6006 4912", &[], "Gift card number"));
}

#[test]
fn other_long_numbers_are_not_refused() {
    let numbers = [
        "+49 30 901820 1234",
        "978-0-306-40615-7",
        "4006381333931",
        "DE89 3704 0044 0532 0130 00",
        "DE65 4242 4242 4242 4242 00",
        "9400 4242 4242 4242 4242 90",
        "1Z999AA10123456784",
        "112-4242424-2424242",
        "4242424242424241",
        "1798882215123456",
    ];
    for number in numbers {
        assert!(!types(number, &[], "Note"), "{number}");
    }
    assert!(!types("24242424242", &["42424"], "Phone"));
}

#[test]
fn masking_leaves_the_last_four_digits() {
    assert_eq!(mask_card_numbers("a 4111 1111 1111 1111 b 378282246310005."), "a •••• 1111 b •••• 0005.");
}

#[test]
fn only_a_number_that_the_agent_typed_is_held_against_it() {
    let search = fetch("POST /search", "q=4242424242424242");
    assert!(search.typed(&["42424242", "42424242"]).change().card_number);
    assert!(!fetch("POST /pay", "number=4242424242424242").typed(&["Ann"]).change().card_number);
}
