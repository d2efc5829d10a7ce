//! What the proxy learns about each request.

use tapfirst_browser::LABEL_HEADER;
use tapfirst_classify::{Motion, Resource};

use crate::rig::*;

#[tokio::test]
async fn a_request_has_the_gesture_with_the_page_as_it_was_before() {
    let rig = Rig::new().await;
    let seen = rig
        .open(
            r#"<html lang=en><title>Checkout</title><h2>Review</h2><p>Since 1999</p><p hidden>Was €99</p>
            <table><tr><td>Tea<td>2<td>€4.00<tr><th>Order total<td><h3 id=total>€39.95</h3></table>
            <dl><dt>Shipping<dd>12,50 kr</dl><div style=display:flex><b>Tax</b><i>USD 3</i></div>
            <form method=post action=/order class=checkout><input type=hidden name=token value=t1>
            <label>Note <input name=note value=old></label><select name=size aria-label=Size><option value=m>Medium</select>
            <button id=place onclick="total.textContent='€1'; history.pushState(0, '', '/later')"><i class=icon-lock></i>Place order</button></form>"#,
        )
        .await;
    rig.window.type_text(&reference(&seen, "Note"), "new", false, false).await.unwrap();
    rig.click(&seen, "Place order").await;
    let (opening, label) = (rig.label("/").await, rig.label("/order").await);
    assert_eq!(opening.gesture.unwrap().gesture.motion, Motion::Navigate);
    assert_eq!((label.task, label.resource, label.touched), (Some(rig.task.clone()), Resource::Page, true));
    assert_eq!((label.page, label.document), (Some(url("/later")), Some(url("/"))));
    assert!(
        label.first_use && !label.redirected && !label.by_owner && label.document_id != opening.document_id
    );
    let gesture = &label.gesture.unwrap().gesture;
    assert_eq!(gesture.page.prices, ["Tea 2 €4.00", "Order total €39.95", "Shipping 12,50 kr", "Tax USD 3"]);
    assert_eq!((&*gesture.page.title, &*gesture.page.language), ("Checkout", "en"));
    assert_eq!(gesture.page.inputs, ["note Note", "size Size"]);
    let control = gesture.control.as_ref().unwrap();
    assert_eq!(
        [&control.role, &control.name, &control.submit, &control.hints],
        ["button", "Place order", "Place order", "place icon-lock"]
    );
    let fields: Vec<_> =
        control.fields.iter().map(|f| [&*f.name, &f.kind, &f.label, &f.value, &f.shown]).collect();
    assert_eq!(
        fields,
        [
            ["token", "hidden", "", "t1", ""],
            ["note", "text", "Note", "new", ""],
            ["size", "select", "Size", "m", "Medium"],
            ["place", "submit", "Place order", "", ""]
        ]
    );
    assert_eq!(control.fields[1].initial.as_deref(), Some("old"));
    rig.end().await;
}

#[tokio::test]
async fn a_gesture_in_a_frame_has_the_top_pages_prices() {
    let rig = Rig::new().await;
    rig.page(
        "/pay",
        "<input autocomplete=cc-number><button onclick=\"fetch('/charge', {method:'POST'})\">Pay</button>",
    );
    rig.open("<p>Total $5</p><iframe title=Card src=//pay.localhost/pay></iframe>").await;
    rig.click(&rig.wait("Pay").await, "button \"Pay\"").await;
    assert_eq!(rig.label("/pay").await.resource, Resource::Frame);
    let label = rig.label("/charge").await;
    let page = &label.gesture.as_ref().unwrap().gesture.page;
    assert_eq!((label.page, &*page.url), (Some(url("/")), "http://shop.localhost/"));
    assert_eq!([&page.prices[0], &page.inputs[0], &page.frames[0].hints], ["Total $5", "cc-number", "Card"]);
    rig.end().await;
}

#[tokio::test]
async fn each_hop_has_its_own_id_which_a_page_can_neither_set_nor_notice() {
    let rig = Rig::new().await;
    let seen = rig
        .open(&format!(
            "<p id=out></p><script>fetch('/redirect/landed', {{method:'POST', body:'x', headers:{{'{LABEL_HEADER}':'mine'}}}});
            fetch('//other.localhost/simple', {{method:'POST'}}).then(r => r.text()).then(text => out.textContent = text)</script>"
        ))
        .await;
    shows(&seen, "Received /simple");
    assert_eq!(rig.all("/simple").iter().map(|seen| &*seen.method).collect::<Vec<_>>(), ["POST"]);
    let hops = [rig.request("/redirect/landed").await, rig.request("/landed").await];
    let ids = hops.each_ref().map(|hop| hop.headers.get_all(LABEL_HEADER).iter().collect::<Vec<_>>());
    assert!(ids[0].len() == 1 && ids[1].len() == 1 && ids[0] != ids[1] && ids[0][0] != "mine");
    let labels = hops.each_ref().map(|hop| hop.label.as_ref().unwrap());
    assert_eq!(
        labels.map(|label| (label.redirected, label.touched, label.resource)),
        [(false, false, Resource::Fetch), (true, false, Resource::Fetch)]
    );
    assert!(!rig.browser.label(ids[0][0].to_str().unwrap()).unwrap().first_use);
    assert!(rig.browser.label("mine").is_none());
    rig.end().await;
}

#[tokio::test]
async fn a_large_body_is_labelled_and_arrives_whole() {
    let rig = Rig::new().await;
    rig.open(r#"<script>fetch('/large', {method:'POST', body: 'a"\\é'.repeat(1e6)})</script>"#).await;
    let large = rig.request("/large").await;
    assert!(large.body == "a\"\\é".repeat(1_000_000));
    assert_eq!(large.label.unwrap().task.as_ref(), Some(&rig.task));
    rig.end().await;
}

#[tokio::test]
async fn headers_keep_the_order_that_chromium_gives_them() {
    let rig = Rig::new().await;
    rig.go("/sign-in").await;
    let seen = rig.open("<form method=post action=/form><button onclick=\"fetch('/api', {method:'POST', body:'x'})\">Go</button></form>").await;
    rig.click(&seen, "Go").await;
    for (path, order) in [
        ("/api", "sec-ch-ua-platform user-agent sec-ch-ua content-type sec-ch-ua-mobile accept origin"),
        ("/form", "upgrade-insecure-requests content-type user-agent origin accept"),
    ] {
        let headers = rig.request(path).await.headers;
        let names = headers.keys().map(|name| name.as_str()).collect::<Vec<_>>().join(" ");
        assert!(names.contains(order) && names.ends_with("accept-language cookie"), "{names}");
    }
    rig.end().await;
}

#[tokio::test]
async fn workers_popups_and_closing_pages_belong_to_their_task() {
    let rig = Rig::new().await;
    for kind in ["dedicated", "shared", "service"] {
        rig.page(&format!("/{kind}.js"), &format!("fetch('/from-{kind}', {{method:'POST'}})"));
    }
    let seen = rig
        .open(
            "<form method=post action=/from-popup target=_blank><button>Pop</button></form><script>
            new Worker('/dedicated.js'); new SharedWorker('/shared.js'); navigator.serviceWorker.register('/service.js');
            onpagehide = () => navigator.sendBeacon('/from-closing')</script>",
        )
        .await;
    for path in
        ["/from-dedicated", "/from-shared", "/from-service", "/dedicated.js", "/shared.js", "/service.js"]
    {
        assert_eq!(rig.label(path).await.task.as_ref(), Some(&rig.task), "{path}");
    }
    rig.click(&seen, "Pop").await;
    rig.window.close().await;
    for path in ["/from-popup", "/from-closing"] {
        let label = rig.label(path).await;
        assert_eq!(
            (label.task.as_ref(), label.touched, label.page),
            (Some(&rig.task), true, Some(url("/"))),
            "{path}"
        );
        assert_eq!(label.gesture.unwrap().gesture.control.as_ref().unwrap().name, "Pop");
    }
    rig.end().await;
}

#[tokio::test]
async fn what_a_touched_page_sends_as_it_unloads_does_not_pass_for_the_next_pages() {
    let rig = Rig::new().await;
    rig.page("/next", "<script>fetch('/own', {method:'POST'})</script>");
    for (round, host) in ["shop", "other"].into_iter().enumerate() {
        let script = format!("onpagehide = () => fetch('/last/{round}', {{method:'POST', keepalive:true}})");
        let seen =
            rig.open(&format!("<a href=//{host}.localhost/next>Leave</a><script>{script}</script>")).await;
        rig.click(&seen, "Leave").await;
        let last = rig.label(&format!("/last/{round}")).await;
        assert_eq!((last.touched, last.page), (true, Some(url("/"))), "{host}");
        assert!(!until(|| rig.all("/own").get(round).cloned()).await.label.unwrap().touched, "{host}");
    }
    rig.end().await;
}

#[tokio::test]
async fn hovering_and_scrolling_leave_a_page_untouched() {
    let rig = Rig::new().await;
    let seen = rig.open("<a href=/ onmouseover=fetch('/hovered')>Link</a><p style=height:5000px></p><script>onscroll = () => fetch('/scrolled')</script>").await;
    rig.window.hover(target(&seen, "Link")).await.unwrap();
    rig.window.press_key("PageDown", 1).await.unwrap();
    assert!(!rig.label("/hovered").await.touched && !rig.label("/scrolled").await.touched);
    rig.end().await;
}
