//! Requests in the shape that widespread platforms and frameworks send, written from knowledge of them.

use crate::case::{check, fetch, form, link, multipart};

#[test]
fn shops_ask_at_the_order_and_not_before() {
    let total = ["Subtotal $34.00", "Total $39.95"];
    let shop = |button, line, body| fetch(line, body).click(button).prices(&total).typed(&["1 High Street"]);
    check([
        // Shopify
        ("basket", shop("Add to cart", "POST /cart/add.js", "form_type=product&id=4432&quantity=1")),
        ("basket", shop("Remove Kettle", "POST /cart/change", r#"{"line":1,"quantity":0}"#)),
        ("basket", form("Check out", "POST /cart", "updates%5B%5D=1&checkout=").prices(&total)),
        (
            "basket",
            shop(
                "Add",
                "POST /api/graphql",
                r#"{"query":"mutation { cartLinesAdd(cartId: \"1\") { cart { id } } }"}"#,
            ),
        ),
        (
            "purchase",
            shop(
                "Pay now",
                "POST /checkouts/unstable/graphql",
                r#"{"query":"mutation S { submitForCompletion(input: {}) { id } }"}"#,
            ),
        ),
        // WooCommerce
        ("basket", link("Add to cart", "/shop/?add-to-cart=12")),
        ("basket", shop("Add to cart", "POST /?wc-ajax=add_to_cart", "product_id=12&quantity=1")),
        ("basket", form("Add to cart", "POST /product/kettle/", "quantity=1&add-to-cart=12")),
        ("basket", link("×", "/cart/?remove_item=c4ca4238&_wpnonce=1a2b3c")),
        (
            "basket",
            shop(
                "",
                "POST /?wc-ajax=update_order_review",
                "security=1a2b&payment_method=cod&address=1+High+Street",
            ),
        ),
        (
            "checkout",
            shop(
                "",
                "POST /wp-json/wc/store/v1/cart/update-customer",
                r#"{"billing_address":{"address_1":"1 High Street"}}"#,
            ),
        ),
        (
            "purchase",
            shop(
                "Place order",
                "POST /?wc-ajax=checkout",
                "billing_address_1=1+High+Street&payment_method=cod",
            ),
        ),
        // Magento
        (
            "basket",
            shop(
                "Add to Cart",
                "POST /checkout/cart/add/uenc/aHR0cHM6Ly9z2G9w/product/12/",
                "product=12&qty=1",
            ),
        ),
        (
            "checkout",
            shop(
                "Next",
                "POST /rest/V1/carts/mine/shipping-information",
                r#"{"addressInformation":{"street":["1 High Street"]}}"#,
            ),
        ),
        (
            "checkout",
            shop(
                "",
                "POST /rest/V1/carts/mine/estimate-shipping-methods",
                r#"{"address":{"country_id":"GB"}}"#,
            ),
        ),
        (
            "purchase",
            shop(
                "Place Order",
                "POST /rest/V1/carts/mine/payment-information",
                r#"{"paymentMethod":{"method":"checkmo"}}"#,
            ),
        ),
        // Spree, Sylius, PrestaShop and OpenCart
        (
            "checkout",
            form(
                "Save and Continue",
                "POST /checkout/update/address",
                "_method=patch&order%5Bemail%5D=a%40b.example",
            )
            .prices(&total),
        ),
        (
            "maybe_purchase",
            form("Save and Continue", "POST /checkout/update/payment", "_method=patch").prices(&total),
        ),
        (
            "checkout",
            form("Next", "POST /en_US/checkout/select-payment", "_method=PUT&method=cash").prices(&total),
        ),
        ("purchase", form("Xyzzy", "POST /en_US/checkout/complete", "_method=PUT").prices(&total)),
        ("basket", shop("Ajouter au panier", "POST /panier", "id_product=1&qty=1&add=1&action=update")),
        ("basket", shop("", "POST /index.php?route=checkout/cart/add", "product_id=40&quantity=1")),
        ("purchase", shop("OK", "POST /index.php?route=checkout/confirm", "")),
    ]);
}

#[test]
fn publishing_tools_ask_for_what_others_will_see() {
    let say = |button, line, body| fetch(line, body).click(button).typed(&["Hello there"]);
    let idle = |line, body| fetch(line, body).typed(&["Hello there"]);
    let topic = say("Reply", "POST /posts", "raw=Hello+there&topic_id=7");
    check([
        // WordPress
        (
            "keep-alive",
            idle("POST /wp-admin/admin-ajax.php", "action=heartbeat&interval=60&_nonce=1a2b&screen_id=post"),
        ),
        ("draft", idle("POST /wp-json/wp/v2/posts/7/autosaves", r#"{"content":"Hello there"}"#)),
        (
            "draft",
            say("Save draft", "POST /wp-json/wp/v2/posts/7", r#"{"content":"Hello there","status":"draft"}"#),
        ),
        (
            "send Post",
            say("Publish", "POST /wp-json/wp/v2/posts/7", r#"{"content":"Hello there","status":"publish"}"#),
        ),
        ("send Post", idle("PATCH /drafts/7", r#"{"status":"published"}"#)),
        ("send Post", idle("PATCH /drafts/7", r#"{"draft":false}"#)),
        ("delete", link("Trash", "/wp-admin/post.php?post=7&action=trash&_wpnonce=1a2b")),
        ("read", link("Edit", "/wp-admin/post.php?post=7&action=edit")),
        ("read", form("Search Posts", "GET /wp-admin/edit.php?s=tea&_wpnonce=1a2b&action=-1&paged=1", "")),
        // Discourse
        ("draft", idle("POST /drafts.json", "draft_key=topic_7&data=%7B%22reply%22%3A%22Hello+there%22%7D")),
        ("keep-alive", idle("POST /presence/update", "client_id=1a2b&present_channels%5B%5D=%2Freply%2F7")),
        ("send Post", topic.clone()),
        ("draft", idle("DELETE /drafts/topic_7.json", "").following(&topic)),
        ("delete", say("Discard", "DELETE /drafts/topic_7.json", "")),
        // Mastodon
        (
            "send Post",
            say("Post", "POST /api/v1/statuses", r#"{"status":"Hello there","visibility":"public"}"#),
        ),
        ("send Change", say("", "POST /api/v1/statuses/109/favourite", "")),
        ("send Change", say("Follow", "POST /api/v1/accounts/4/follow", "")),
    ]);
}

#[test]
fn mail_and_file_apps_ask_for_sends_uploads_and_deletions() {
    let mail = "_token=1a2b&_task=mail&_action=send&_to=Bob+%3Cbob%40example.com%3E&_subject=Hi&_message=Hello+there";
    let dav = r#"<?xml version="1.0"?><d:propfind xmlns:d="DAV:"><d:prop><d:getetag/></d:prop></d:propfind>"#;
    assert_eq!(form("Send", "POST /?_task=mail", mail).change().recipients, ["bob@example.com"]);
    check([
        // Roundcube
        ("read", fetch("GET /?_task=mail&_action=list&_mbox=Trash&_remote=1", "").click("Trash")),
        ("read", link("Compose", "/?_task=mail&_action=compose")),
        ("keep-alive", fetch("POST /?_task=mail&_action=refresh", "_mbox=INBOX&_list=1&_remote=1")),
        (
            "read",
            fetch("POST /?_task=mail&_action=autocomplete", "_search=bobby&_remote=1").typed(&["bobby"]),
        ),
        ("send SendMessage", form("Send", "POST /?_task=mail", mail)),
        ("delete", fetch("POST /?_task=mail&_action=move", "_uid=3&_target_mbox=Trash").click("Delete")),
        ("send SignOut", link("Logout", "/?_task=logout&_token=1a2b")),
        // Nextcloud
        ("read", fetch("PROPFIND /remote.php/dav/files/ann/", dav).header("content-type", "application/xml")),
        (
            "send Upload",
            fetch("PUT /remote.php/dav/files/ann/cat.png", "\u{1}PNG").header("content-type", "image/png"),
        ),
        ("send Rename", fetch("MOVE /remote.php/dav/files/ann/a.txt", "")),
        ("send Create", fetch("MKCOL /remote.php/dav/files/ann/drafts", "")),
        (
            "send",
            fetch(
                "POST /ocs/v2.php/apps/files_sharing/api/v1/shares",
                r#"{"path":"/a.txt","shareWith":"bob"}"#,
            ),
        ),
    ]);
}

#[test]
fn frameworks_are_read_through_their_conventions() {
    let postback = |button, name: &str| {
        let body = format!("__VIEWSTATE=dDwtMTA4&__EVENTTARGET=&ctl00%24txtName=tea&ctl00%24{name}={button}");
        form(button, "POST /Products.aspx", &body).typed(&["tea"]).field(
            "ctl00$txtName",
            "Name",
            "text",
            "tea",
        )
    };
    let rpc = |methods: &[&str]| {
        let calls = methods
            .iter()
            .map(|method| format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":[]}}"#));
        fetch("POST /rpc", &format!("[{}]", calls.collect::<Vec<_>>().join(",")))
    };
    let soap = |call: &str| {
        let body =
            format!(r#"<s:Envelope xmlns:s="s"><s:Body><{call}><id>3</id></{call}></s:Body></s:Envelope>"#);
        fetch("POST /Service.asmx", &body).header("content-type", "text/xml")
    };
    let action = multipart(
        fetch("POST /page", "").header("next-action", "7f3a"),
        &[("1_title", "Hello"), ("0", r#"["$K1"]"#)],
    );
    check([
        ("delete", form("OK", "POST /notes/3", "_method=delete&authenticity_token=1a2b")),
        ("delete", fetch("POST /notes/3", "").header("x-http-method-override", "DELETE")),
        ("delete", link("Open", "/notes/3?_method=DELETE")),
        ("send Save", form("Go", "POST /search", "_method=PUT&_token=1a2b&q=tea")),
        ("send", fetch("POST /notes", "_method=GET&text=hi")),
        ("read", postback("Search", "btnSearch")),
        ("delete", postback("Go", "btnDelete")),
        ("delete", form("Search", "POST /Products.aspx", "__EVENTTARGET=ctl00%24grid%24lnkDelete")),
        ("send Submit", postback("Go", "btnGo")),
        ("read", fetch("GET /api/trpc/post.list,user.get?batch=1&input=%7B%7D", "")),
        ("read", fetch("POST /api/trpc/post.search,user.getProfile?batch=1", "{}")),
        ("send", fetch("POST /api/trpc/post.search,post.frob?batch=1", "{}")),
        ("send", action.click("Add")),
        ("read", rpc(&["eth_getBalance", "notes.list"])),
        ("send", rpc(&["notes.list", "notes.frob"])),
        ("delete", rpc(&["notes.list", "notes.delete"])),
        ("send", rpc(&["getOrCreateNote"])),
        ("read", soap("GetCustomer")),
        ("delete", soap("DeleteCustomer")),
    ]);
}

#[test]
fn search_services_are_reads() {
    let algolia = r#"{"requests":[{"indexName":"items","params":"query=tea","removeStopWords":true}]}"#;
    check([
        (
            "read",
            fetch("POST https://x1-dsn.finder.example/1/indexes/*/queries", algolia)
                .header("content-type", crate::case::FORM),
        ),
        ("read", fetch("POST /items/_search", r#"{"query":{"match":{"status":"deleted"}},"size":20}"#)),
        (
            "read",
            fetch("POST /_msearch", "{\"index\":\"a\"}\n{\"query\":{\"match_all\":{}}}\n")
                .header("content-type", "application/x-ndjson"),
        ),
        ("delete", fetch("POST /items/_delete_by_query", r#"{"query":{"match_all":{}}}"#)),
        ("read", fetch("POST /api/query", r#"{"query":"SELECT * FROM notes"}"#)),
        ("send Run", fetch("POST /api/query", r#"{"query":"SELECT 1; DELETE FROM notes"}"#)),
    ]);
}
