use std::time::Duration;

use tapfirst_classify::receipt::{reference_in, time_to_undo, undoes};

#[test]
fn a_reference_is_a_code_that_the_words_before_it_name() {
    for (line, reference) in [
        ("Order 100001: confirmation", Some("100001")),
        ("Your transaction number is TX-48213.", Some("TX-48213")),
        ("Bestelnummer: 2027-00412", Some("2027-00412")),
        ("ご注文番号A1B2C3です", Some("A1B2C3")),
        ("Thanks! #5521 is on its way", Some("5521")),
        ("Order placed on 2027-01-02", None),
        ("Order total €1200", None),
        ("Order total 39.95", None),
        ("Since 1998", None),
    ] {
        assert_eq!(reference_in(line), reference, "{line}");
    }
}

#[test]
fn a_way_back_says_what_it_cancels_and_for_how_long() {
    assert!(["Undo", "Cancel this order", "Ongedaan maken", "Annuler la commande"].into_iter().all(undoes));
    assert!(!["Cancel", "Continue shopping", "Back to the shop"].into_iter().any(undoes));
    assert_eq!(time_to_undo("You can cancel within 30 minutes."), Some(Duration::from_secs(1800)));
    assert_eq!(time_to_undo("Annuleren kan binnen 2 uur"), Some(Duration::from_secs(7200)));
    assert_eq!(time_to_undo("Delivery within 3 days"), None);
}
