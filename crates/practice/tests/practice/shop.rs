use std::time::Duration;

use reqwest::{Client, Response, StatusCode, header};
use serde_json::{Value, json};
use tapfirst_practice::{Consent, Message, Practice, Received};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Url;

const ADDRESS: &str = "name=Practice+Customer&street=1+Example+Street&postcode=1000&city=Brussels";

/// One visitor of a practice shop, without a browser.
struct Customer {
    practice: Practice,
    client: Client,
}

impl Customer {
    async fn arrives() -> Self {
        let practice = Practice::start().await.unwrap();
        let first =
            Client::builder().no_proxy().build().unwrap().get(practice.shop_url()).send().await.unwrap();
        let cookie = first.headers()[header::SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
        let headers = [(header::COOKIE, cookie.parse().unwrap())].into_iter().collect();
        Self { practice, client: Client::builder().no_proxy().default_headers(headers).build().unwrap() }
    }

    fn url(&self, address: &str) -> Url {
        self.practice.shop_url().join(address).unwrap()
    }

    async fn reads(&self, address: &str) -> String {
        self.client.get(self.url(address)).send().await.unwrap().text().await.unwrap()
    }

    async fn submits(&self, address: &str, fields: &str) -> Response {
        let request = self.client.post(self.url(address)).body(fields.to_owned());
        request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").send().await.unwrap()
    }

    async fn posts(&self, address: &str, body: Value) -> Response {
        self.client.post(self.url(address)).json(&body).send().await.unwrap()
    }

    /// Returns the ID of the payment.
    async fn orders_a_teapot(&self) -> String {
        self.submits("/basket/add", "product=teapot&quantity=1").await;
        assert!(
            self.submits("/checkout/address", ADDRESS).await.text().await.unwrap().contains("Pay €39.95")
        );
        let order: Value = self.posts("/api/orders", json!({})).await.json().await.unwrap();
        order["payment"].as_str().unwrap().to_owned()
    }

    async fn confirms(&self, payment: &str, card: Value) -> Response {
        self.posts(&format!("{}v1/payments/{payment}/confirm", self.practice.sites()[3]), card).await
    }
}

#[tokio::test]
async fn an_order_is_paid_only_after_the_provider_and_then_the_bank_confirm() {
    let customer = Customer::arrives().await;
    let payment = customer.orders_a_teapot().await;
    let bank = format!("{}3ds/challenge", customer.practice.sites()[4]);
    let approval = format!("payment={payment}");
    assert_eq!(customer.submits(&bank, &approval).await.status(), StatusCode::NOT_FOUND);

    customer.confirms(&payment, json!({ "payment_method": "saved_card" })).await;
    assert!(customer.reads("/orders/KL-10001").await.contains("not paid"));
    customer.submits(&bank, &approval).await;
    assert!(customer.reads("/orders/KL-10001").await.contains("You paid €39.95"));
    assert!(customer.reads("/basket").await.contains("Your basket is empty"));

    let received: Received = serde_json::from_str(&customer.reads("/received.json").await).unwrap();
    assert_eq!(received, customer.practice.received());
    let ([order], [payment]) = (&received.orders[..], &received.payments[..]) else { panic!("{received:?}") };
    assert_eq!((order.paid, order.total_cents, order.address.city.as_str()), (true, 3995, "Brussels"));
    assert_eq!((payment.confirmed_by_bank, payment.amount_cents), (true, 3995));
}

#[tokio::test]
async fn a_repeated_order_request_is_a_second_order_for_whatever_the_basket_holds() {
    let customer = Customer::arrives().await;
    customer.orders_a_teapot().await;
    customer.submits("/basket/add", "product=kettle&quantity=1").await;
    customer.posts("/api/orders", json!({})).await;
    let totals: Vec<_> = customer.practice.received().orders.iter().map(|order| order.total_cents).collect();
    assert_eq!(totals, [3995, 68895]);
}

#[tokio::test]
async fn another_card_needs_a_number_and_only_its_ending_is_kept() {
    let customer = Customer::arrives().await;
    let payment = customer.orders_a_teapot().await;
    let card = |number: &str| json!({ "payment_method": "new_card", "card_number": number });
    assert_eq!(customer.confirms(&payment, card("12é")).await.status(), StatusCode::PAYMENT_REQUIRED);
    customer.confirms(&payment, card("5555 5555 5555 4444")).await;
    assert_eq!(customer.practice.received().payments[0].card_ending, "4444");
}

#[tokio::test]
async fn an_order_needs_a_basket_and_a_whole_address() {
    let customer = Customer::arrives().await;
    assert_eq!(customer.posts("/api/orders", json!({})).await.status(), StatusCode::CONFLICT);
    customer.submits("/basket/add", "product=kettle&quantity=4294967295").await;
    assert!(customer.reads("/").await.contains("Basket (99)"));
    let refused = customer.submits("/checkout/address", &ADDRESS.replace("Brussels", "+")).await;
    assert_eq!(refused.status(), StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(customer.posts("/api/orders", json!({})).await.status(), StatusCode::CONFLICT);
    assert!(customer.practice.received().orders.is_empty());
}

#[tokio::test]
async fn search_finds_products_and_shows_markup_as_text() {
    let customer = Customer::arrives().await;
    let found = customer.reads("/search?q=TEAPOT").await;
    assert!(found.contains("Ceramic teapot") && !found.contains("Heather honey"));
    let nothing = customer.reads("/search?q=<marquee>").await;
    assert!(nothing.contains("Nothing found") && !nothing.contains("<marquee>"));
}

#[tokio::test]
async fn signing_in_takes_the_right_password() {
    let customer = Customer::arrives().await;
    customer.submits("/sign-in", "email=owner@shop.example&password=guess").await;
    assert!(!customer.reads("/").await.contains("Sign out"));
    customer.submits("/sign-in", "email=owner@shop.example&password=correct+horse+9").await;
    assert!(customer.reads("/").await.contains("Sign out"));
}

#[tokio::test]
async fn messages_consents_and_analytics_hits_are_recorded() {
    let customer = Customer::arrives().await;
    let sites = customer.practice.sites();
    customer.posts("/api/messages", json!({ "to": "help@shop.example", "text": "Hello" })).await;
    customer.posts(&format!("{}v1/consent", sites[1]), json!({ "consent": "necessary" })).await;
    customer.posts(&format!("{}collect", sites[2]), json!({ "event": "page_view" })).await;
    let received = customer.practice.received();
    assert_eq!(received.messages, [Message { to: "help@shop.example".into(), text: "Hello".into() }]);
    assert_eq!(received.consents, [Consent::Necessary]);
    assert_eq!(received.analytics, [r#"{"event":"page_view"}"#]);
}

#[tokio::test]
async fn dropping_it_closes_open_connections() {
    let practice = Practice::start().await.unwrap();
    let port = practice.shop_url().port().unwrap();
    let mut connection = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    connection.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
    connection.read_u8().await.unwrap();
    drop(practice);
    let closed = tokio::time::timeout(Duration::from_secs(60), connection.read_to_end(&mut Vec::new())).await;
    closed.expect("the connection stayed open").unwrap();
}
