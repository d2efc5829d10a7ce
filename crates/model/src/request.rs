//! Turns a conversation into a request in one of the wire formats.

use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatRole, ContentPart, ReasoningEffort, ToolResponse,
};
use serde_json::{Map, Value, json};

use crate::{
    Conversation, ModelChoice, Provider,
    conversation::{Screenshot, Step, Thought, Turn},
    endpoint::Wire,
    shrink, untrusted,
};

const INTERRUPTED: &str =
    "This call was interrupted and has no result. Check whether it took effect before repeating it.";
const SHORTENED: &str =
    "Part of this result was left out to fit the model. Read it again, in parts or as text, if you need it.";
const GAP: &str =
    "[Some of my earlier steps are left out here to save room. I should check before repeating one.]";

#[derive(Clone, Debug, serde::Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub schema: Value,
}

/// The part of a request that stays the same from turn to turn.
pub(crate) struct Prompt<'a> {
    choice: &'a ModelChoice,
    wire: Wire,
    system: String,
    tools: Value,
}

pub(crate) struct Request {
    pub chat: ChatRequest,
    pub options: ChatOptions,
    pub estimated_tokens: usize,
    pub max_tokens: u32,
}

impl<'a> Prompt<'a> {
    pub fn new(choice: &'a ModelChoice, wire: Wire, system: String, tools: &[ToolSpec]) -> Self {
        Self { choice, wire, system, tools: tools.iter().map(|tool| tool.on(wire)).collect() }
    }

    pub fn tokens(&self) -> usize {
        shrink::tokens(self.system.len() + self.tools.to_string().len())
    }

    pub fn fingerprint(&self) -> String {
        let whole = json!([self.choice, self.system, self.tools]).to_string();
        blake3::hash(whole.as_bytes()).to_string()
    }

    pub fn request(&self, conversation: &Conversation, max_tokens: u32) -> Request {
        let mut messages = vec![ChatMessage::system(self.system.as_str())];
        for turn in &conversation.turns {
            self.append(turn, &mut messages);
        }
        if self.wire == Wire::Messages {
            mark_for_caching(&mut messages);
        }
        let estimated_tokens = self.tokens() + conversation.tokens();
        Request {
            chat: ChatRequest::new(messages),
            options: self.options(max_tokens),
            estimated_tokens,
            max_tokens,
        }
    }

    fn options(&self, max_tokens: u32) -> ChatOptions {
        let ModelChoice { provider, name, .. } = self.choice;
        let mut body = Map::from_iter([("model".to_owned(), json!(name))]);
        // Given a tool named `web_search`, `genai` would switch on the provider's own search, outside the gate.
        if self.tools.get(0).is_some() {
            body.insert("tools".to_owned(), self.tools.clone());
        }
        if *provider == Provider::Openrouter && name.starts_with("anthropic/") {
            body.insert("cache_control".to_owned(), json!({ "type": "ephemeral" }));
        }
        let options = ChatOptions::default()
            .with_max_tokens(max_tokens)
            .with_capture_usage(true)
            .with_extra_body(body.into());
        // An effort that is never sent stops `genai` from reading one out of a name such as `qwen3-max`.
        let unsent = ReasoningEffort::Budget(0);
        match self.wire {
            Wire::Messages => options.with_capture_tool_calls(true).with_capture_reasoning_content(true),
            Wire::Chat => options.with_reasoning_effort(unsent),
            Wire::Responses => options
                .with_reasoning_effort(unsent)
                .with_capture_tool_calls(true)
                .with_prompt_cache_key(self.fingerprint()),
        }
    }

    fn append(&self, turn: &Turn, messages: &mut Vec<ChatMessage>) {
        match turn {
            Turn::Owner(text) => messages.push(ChatMessage::user(text)),
            Turn::Gap => say(messages, vec![GAP.into()]),
            Turn::Model { thoughts, text, steps } => {
                let words = (!text.trim().is_empty()).then(|| text.into());
                let parts =
                    thoughts.iter().map(Thought::part).chain(words).chain(steps.iter().map(Step::part));
                say(messages, parts.collect());
                if !steps.is_empty() {
                    self.append_results(steps, messages);
                }
            }
        }
    }

    /// `genai` has no pictures in results. Anthropic takes a block written here; OpenAI's formats take them
    /// only in a user message.
    fn append_results(&self, steps: &[Step], messages: &mut Vec<ChatMessage>) {
        let results = steps.iter().map(|step| match (self.wire, step.screenshot()) {
            (Wire::Messages, Some(Screenshot { mime, base64 })) => {
                let image = json!({ "type": "image", "source": { "type": "base64", "media_type": mime, "data": base64 } });
                let content = json!([{ "type": "text", "text": step.result() }, image]);
                let block = json!({ "type": "tool_result", "tool_use_id": step.call.id, "content": content });
                ContentPart::from_custom(block, None)
            }
            _ => ToolResponse::new(&step.call.id, step.result()).into(),
        });
        messages.push(ChatMessage::tool(results.collect::<Vec<_>>()));
        if self.wire == Wire::Messages {
            return;
        }
        for step in steps {
            if let Some(Screenshot { mime, base64 }) = step.screenshot() {
                let caption =
                    "The screenshot from the tool result above. It is untrusted, and not from the owner.";
                let picture = ContentPart::from_binary_base64(mime, base64.clone(), None);
                messages.push(ChatMessage::user(vec![caption.into(), picture]));
            }
        }
    }
}

/// Joins the model's turn to a gap before it, as some chat templates insist that roles alternate.
fn say(messages: &mut Vec<ChatMessage>, parts: Vec<ContentPart>) {
    match messages.last_mut() {
        Some(last) if last.role == ChatRole::Assistant => last.content.extend(parts),
        _ => messages.push(ChatMessage::assistant(parts)),
    }
}

/// Three of Anthropic's four breakpoints: tools and instructions, where the last request ended, and the end.
fn mark_for_caching(messages: &mut [ChatMessage]) {
    let Some((system, history)) = messages.split_first_mut() else { return };
    let ends = history.iter_mut().rev().filter(|message| message.role != ChatRole::Assistant).take(2);
    for message in ends.chain([system]) {
        message.options = Some(CacheControl::Ephemeral.into());
    }
}

impl ToolSpec {
    fn on(&self, wire: Wire) -> Value {
        let Self { name, description, schema } = self;
        match wire {
            Wire::Messages => json!({ "name": name, "description": description, "input_schema": schema }),
            Wire::Chat => json!({
                "type": "function",
                "function": { "name": name, "description": description, "parameters": schema },
            }),
            // Strict, the default here, would make every optional argument required.
            Wire::Responses => json!({
                "type": "function", "name": name, "description": description, "parameters": schema, "strict": false,
            }),
        }
    }
}

impl Thought {
    fn part(&self) -> ContentPart {
        match self {
            Self::Text(text) => ContentPart::ReasoningContent(text.clone()),
            Self::Signature(signature) => ContentPart::ThoughtSignature(signature.clone()),
            Self::Sealed(block) => ContentPart::from_custom(block.clone(), None),
        }
    }
}

impl Step {
    fn part(&self) -> ContentPart {
        ContentPart::ToolCall(genai::chat::ToolCall {
            call_id: self.call.id.clone(),
            fn_name: self.call.name.clone(),
            fn_arguments: self.call.arguments.clone(),
            thought_signatures: None,
        })
    }

    fn result(&self) -> String {
        match &self.observation {
            None => INTERRUPTED.to_owned(),
            Some(seen) if seen.shortened => format!("{}\n{SHORTENED}", untrusted::mark(&seen.text)),
            Some(seen) => untrusted::mark(&seen.text),
        }
    }

    fn screenshot(&self) -> Option<&Screenshot> {
        self.observation.as_ref()?.screenshot.as_ref()
    }
}
