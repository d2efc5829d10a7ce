//! `is_private`, as a pure function. Nothing is sent to any of these.

use tapfirst_proxy::is_private;

#[test]
fn addresses_off_the_public_internet_are_private_in_every_spelling() {
    let addresses = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.0 \
        172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 \
        ::ffff:127.0.0.1 ::ffff:192.168.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 \
        fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    for address in addresses.split(' ') {
        assert!(is_private(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn their_public_neighbours_are_not() {
    let addresses = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 172.15.255.255 172.32.0.0 \
        192.169.0.0 198.20.0.0 223.255.255.255 ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2002:b00:1:: 2001:200::1 2a00::1";
    for address in addresses.split(' ') {
        assert!(!is_private(address.parse().unwrap()), "{address}");
    }
}
