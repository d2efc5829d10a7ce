#![allow(clippy::unwrap_used)]

mod addresses;
mod carrying;
mod exports;
mod masking;
mod seeds;

use tapfirst_gate::Site;
use tapfirst_secrets::{Bound, Mask, Source};

const PASSWORD: &str = r#"Tr0ub4dor &"3"<é>\n%41+/?~"#;

fn site(name: &str) -> Site {
    name.parse().unwrap()
}

fn knowing(value: &str) -> Mask {
    let mask = Mask::default();
    mask.learn(Source::Sealed("mail".into()), value, Bound::To(site("mail.example")));
    mask
}
