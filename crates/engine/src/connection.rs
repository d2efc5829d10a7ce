//! An outside agent's task: one MCP connection.

use std::{sync::Arc, time::Duration};

use tapfirst_gate::{AgentName, Standing, TaskId};
use tapfirst_store::Source;

use crate::{Engine, ToolOutput, error::Result, task::Task, words::Words};

/// Clients give up on a call after about a minute.
const PATIENCE: Duration = Duration::from_secs(45);
const LONGEST_NAME: usize = 80;

/// What any model should know about the tools, whether it is built in or connects over MCP.
pub const INSTRUCTIONS: &str = include_str!("../data/tool-instructions.md");

/// Dropping it ends the task.
pub struct Connection(Arc<Task>);

impl Engine {
    pub fn connect(&self, agent: &AgentName, client: &str) -> Result<Connection> {
        let name: String = client.chars().take(LONGEST_NAME).collect();
        let record = self.new_record(agent, Source::Mcp, &tapfirst_classify::reveal(&name))?;
        let mut standing = Standing::new(record.id.clone(), agent.clone());
        // What an outside agent has read is not known.
        standing.private = true;
        Ok(Connection(Task::begin(self, record, standing, Words::default())?))
    }
}

impl Connection {
    pub fn task(&self) -> &TaskId {
        &self.0.id
    }

    pub async fn call(&self, tool: &str, arguments: serde_json::Value) -> ToolOutput {
        self.0.call(tool, arguments, Some(PATIENCE)).await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let task = self.0.clone();
        let unanswered = task.progress.borrow().cards_waiting > 0;
        task.ended.cancel();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let problem = unanswered.then(|| "The outside agent left while a card was waiting.".into());
            runtime.spawn(async move { task.end(problem).await });
        }
    }
}
