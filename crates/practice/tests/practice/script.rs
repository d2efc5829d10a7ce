//! The scripted agent, through the real provider code, with tool results written here.

use serde_json::json;
use tapfirst_model::{Conversation, Model, ModelChoice, Reply, ToolResult, ToolSpec};
use tapfirst_practice::Practice;

const SEARCH: &str = "- link \"Kettle & Leaf\" [ref=e1]\n  - searchbox \"Search products\" [ref=e2]";
const ADDRESS: &str = "- textbox \"Full name\" [ref=e6]\n- textbox \"Street and number\" [ref=e7]\n\
    - textbox \"Postcode\" [ref=e8]\n- textbox \"City\" [ref=e9]";
const CONFIRMED: &str = "- heading \"Thank you for your order\" [level=1]\n\
    - text: Your order number is KL-10007\n- text: You paid €41.20 by card.";

struct Task {
    _practice: Practice,
    model: Model,
    conversation: Conversation,
    last: Reply,
}

impl Task {
    async fn start() -> Self {
        let practice = Practice::start().await.unwrap();
        let base_url = Some(practice.model_url().into());
        let model = Model::new(ModelChoice { base_url, .."openai:scripted".parse().unwrap() }, None).unwrap();
        let (goal, shop) = (practice.goal(), practice.shop_url());
        let mut task = Self {
            _practice: practice,
            model,
            conversation: Conversation::default(),
            last: Reply::default(),
        };
        task.conversation.owner_says(goal);
        assert_eq!(task.next().await, format!("browser_navigate {}", json!({ "url": shop })));
        assert!(task.last.text.contains("scripted"));
        task
    }

    /// The agent's next call, or its closing words.
    async fn next(&mut self) -> String {
        let tools =
            [ToolSpec { name: "browser_click".into(), description: String::new(), schema: json!({}) }];
        self.last = self.model.reply(&mut self.conversation, "Shop.", &tools, &mut |_| {}).await.unwrap();
        self.last
            .calls
            .first()
            .map_or(self.last.text.clone(), |call| format!("{} {}", call.name, call.arguments))
    }

    async fn sees(&mut self, text: &str) -> String {
        let call_id = self.last.calls[0].id.clone();
        self.conversation.tool_results(vec![ToolResult { call_id, text: text.into(), picture: None }]);
        self.next().await
    }

    async fn up_to_paying() -> Self {
        let mut task = Self::start().await;
        for (seen, expected) in [
            ("- button \"Only necessary\" [ref=e20]", r#"browser_click {"target":"e20"}"#),
            ("The banner is gone.", "browser_snapshot"),
            (SEARCH, r#"browser_type {"target":"e2","text":"teapot","submit":true}"#),
            ("- link \"Ceramic teapot\" [ref=e3]", r#"browser_click {"target":"e3"}"#),
            ("- button \"Add to basket\" [ref=e4]", r#"browser_click {"target":"e4"}"#),
            ("- link \"Go to checkout\" [ref=e5]", r#"browser_click {"target":"e5"}"#),
            (ADDRESS, r#"browser_fill_form {"fields":[{"target":"e6","value":"Practice Customer"}"#),
            ("- button \"Continue to payment\" [ref=e10]", r#"browser_click {"target":"e10"}"#),
            ("- button \"Pay €41.20\" [ref=e11]", r#"browser_click {"target":"e11"}"#),
        ] {
            let call = task.sees(seen).await;
            assert!(call.starts_with(expected), "{call}");
        }
        task
    }
}

#[tokio::test]
async fn it_waits_for_the_owner_and_reports_the_order_that_the_page_shows() {
    let mut task = Task::up_to_paying().await;
    for _ in 0..5 {
        assert_eq!(
            task.sees("Waiting for approval: c_7f3k2m").await,
            r#"wait_for_approval {"card":"c_7f3k2m"}"#
        );
    }
    assert!(task.sees("- status: Processing…").await.starts_with("browser_wait_for"));
    let summary = task.sees(CONFIRMED).await;
    assert!(summary.contains("order KL-10007, for €41.20."), "{summary}");

    task.conversation.owner_says("Now a kettle");
    assert!(task.next().await.contains("only a script"));
}

#[tokio::test]
async fn it_does_not_try_again_after_a_denial() {
    for answer in ["Denied by the owner.", "Refused: a rule forbids it."] {
        let mut task = Task::up_to_paying().await;
        let summary = task.sees(&format!("{answer}\n- button \"Pay €41.20\" [ref=e11]")).await;
        assert!(summary.contains("nothing was paid"), "{summary}");
    }
}

#[tokio::test]
async fn it_admits_an_unknown_outcome() {
    let mut task = Task::up_to_paying().await;
    for _ in 0..3 {
        assert!(task.sees("- status: Processing…").await.starts_with("browser_wait_for"));
    }
    assert!(task.sees("- status: Processing…").await.contains("cannot tell"));
}

#[tokio::test]
async fn it_skips_the_banner_for_a_returning_visitor_and_gives_up_on_a_strange_page() {
    let mut task = Task::start().await;
    assert!(task.sees(SEARCH).await.starts_with("browser_type"));
    for _ in 0..3 {
        assert_eq!(task.sees("- heading \"Closed\"").await, "browser_snapshot {}");
    }
    assert!(task.sees("- heading \"Closed\"").await.contains("Nothing was ordered"));
}
