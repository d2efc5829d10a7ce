use tapfirst_classify::Resource;

use crate::case::{check, fetch, form, link};

#[test]
fn a_get_with_an_action_word_is_a_change() {
    check([
        ("delete", link("Open", "/delete?id=3")),
        ("delete", link("Open", "/items/3/delete")),
        ("delete", link("Open", "/user/delete/bob")),
        ("delete", link("Open", "/index.php?action=delete&id=3")),
        ("delete", link("Open", "/notes?title=Tea&action=delete")),
        ("delete", fetch("GET /index.php?title=Tea&action=delete", "")),
        ("delete", form("Go", "GET /index.php?title=Tea&action=delete", "")),
        ("send", link("Open", "/index.php?title=Tea&action=publish")),
        ("delete", link("Open", "/list.php?delete=3")),
        ("delete", link("Open", "/deleteItem.do?item=3")),
        ("delete", link("Open", "/blog/12/delete")),
        ("delete", link("Open", "/supprimer.php?id=3")),
        ("delete", link("", "/items/3/delete").untouched()),
        ("delete", link("Open", "/items/3/delete").with(|case| case.redirected = true)),
        ("delete", fetch("GET /api/remove?id=3", "")),
        ("delete", fetch("HEAD /items/3/delete", "")),
        ("send", link("Stop", "/unsubscribe?list=news")),
        ("send", link("▲", "/vote?id=3&how=up")),
        ("send", link("Done", "/todos/3/complete")),
        ("send", link("Yes", "/requests/3/approve")),
        ("send", link("Open", "/orders/3/cancel")),
        ("send", link("Open", "/send?to=bob&text=hi")),
        ("send", link("Open", "/favorites/add?id=3")),
        ("send", link("Open", "/update?id=3&colour=red")),
        ("send SignOut", link("Bye", "/logout")),
        ("maybe_purchase", link("Kettle", "/buy?item=3")),
        ("purchase", link("Buy now", "/buy?item=3")),
    ]);
}

#[test]
fn a_get_with_an_anti_forgery_token_is_a_change_unless_it_searches() {
    check([
        ("send", link("Go", "/x?id=3&csrf_token=1a2b")),
        ("send", link("Go", "/x?id=3&token=1a2b")),
        ("send", link("", "/x?id=3&sesskey=1a2b").untouched()),
        ("send", link("", "/confirm?token=1a2b").untouched()),
        ("read", form("Go", "GET /items?q=tea&sort=price&authenticity_token=1a2b", "")),
        ("read", form("Filter", "GET /items?colour=red&_token=1a2b", "")),
        ("read", fetch("GET /api/feed?token=1a2b&after=9", "").click("More")),
        ("read", fetch("GET wss://app.example/live?_csrf_token=1a2b", "").click("Open")),
        ("read", link("Sign in", "/authorize?client_id=7&nonce=1a2b&scope=openid")),
    ]);
}

#[test]
fn a_get_acts_when_its_control_says_so() {
    check([
        ("delete", link("Löschen", "/x.php?id=3&a=2")),
        ("send", link("Make default", "/addresses/3/d")),
        ("send", form("Post comment", "GET /x?text=Hello", "").typed(&["Hello"])),
        ("send", form("Go", "GET /x?to=bob&body=Hello", "").typed(&["Hello"])),
        ("read", fetch("GET /api/items?page=1", "").click("Save")),
    ]);
}

#[test]
fn a_button_may_open_a_form_or_fill_a_pane() {
    let pane = |button, line| form(button, line, "").resource(Resource::Frame);
    check([
        ("read", form("Reply", "GET /?action=compose&reply_uid=3", "")),
        ("read", form("Forward", "GET /mail/new?from=3", "")),
        ("read", pane("Create", "GET /?task=contacts&action=add&source=0")),
        ("read", pane("Delete", "GET /?action=preview&uid=4")),
        ("send", form("Send", "GET /?action=compose&uid=3&x=Hello", "").typed(&["Hello"])),
        ("send", form("Post", "GET /posts/new?text=Hello", "")),
        ("send", form("Send", "GET /sent?uid=3", "")),
        ("send", pane("Create", "GET /?task=contacts&action=add&friend=1")),
        ("delete", form("Delete", "GET /?action=edit&uid=3", "")),
        ("delete", form("Delete", "GET /?action=preview&uid=3", "")),
        ("delete", pane("Delete", "GET /?action=x&uid=3")),
    ]);
}

#[test]
fn pages_that_only_show_something_are_reads() {
    let addresses = [
        "/",
        "/issues/new",
        "/notes/3/edit",
        "/index.php?action=edit&id=3",
        "/users/add",
        "/projects/3/add",
        "/note/update?id=3",
        "/blog/how-to-delete-your-account",
        "/2027/01/delete-facebook-for-good",
        "/docs/api/notes/delete",
        "/questions/123/delete-file",
        "/tags/delete",
        "/search?q=delete",
        "/mail/trash",
        "/items?status=deleted&sort=updated&order=asc",
        "/archive/2020",
        "/watch?v=a1b2c3",
        "/donate",
        "/send",
        "/orders/3",
        "/checkout/confirm",
        "/book/3",
        "/posts/3/comments",
        "/Default.aspx?id=3",
        "/account/login?next=/items/3/delete",
        "/register",
        "/donations/3",
        "/tweet/3",
        "/commit?id=3",
        "/items?type=buy&deleted=true",
        "/login?forward=/home",
        "/shop/stain-remover/12",
        "/products/block-heels?id=3",
    ];
    check(addresses.map(|address| ("read", link("Open", address))));
    check([("read", link("Buy now", "/product/3")), ("read", link("Cancel", "/orders/3"))]);
}

#[test]
fn an_image_never_asks_and_one_that_would_act_is_dropped() {
    let image = |address| link("", address).resource(Resource::Asset);
    check([
        ("read", image("/icons/delete.png?v=3")),
        ("read", image("/icons/delete")),
        ("read", image("/load.php?modules=delete&only=styles")),
        ("read", image("/embed?id=3&token=1a2b").resource(Resource::Frame).untouched()),
        ("delete", image("/items/3/delete").resource(Resource::Frame)),
        ("noise", image("/items/3/delete")),
        ("noise", image("/index.php?action=delete&id=3")),
    ]);
}
