//! Serves the practice sites until it is interrupted, after printing their addresses as one line of JSON.

use serde_json::json;
use tapfirst_practice::Practice;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let practice = Practice::start().await?;
    let addresses = json!({
        "shop": practice.shop_url(),
        "sites": practice.sites(),
        "model": practice.model_url(),
        "goal": practice.goal(),
    });
    println!("{addresses}");
    tokio::signal::ctrl_c().await
}
