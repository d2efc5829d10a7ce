//! Collects one streamed answer, and judges whether it is whole.

use genai::chat::{ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use serde_json::{Value, json};

use crate::{ModelError, Progress, ToolCall, Usage, conversation::Thought, shrink};

/// Many times what the limit on output tokens allows, so only a server that ignores it gets here.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Draft {
    pub thoughts: Vec<Thought>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// `None` until the server says that the answer has ended.
    pub stop: Option<StopReason>,
    counted: Option<genai::chat::Usage>,
    bytes: usize,
}

impl Draft {
    pub fn add(
        &mut self,
        event: ChatStreamEvent,
        on: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<(), ModelError> {
        match event {
            ChatStreamEvent::Chunk(chunk) => {
                self.bytes += chunk.content.len();
                self.text.push_str(&chunk.content);
                on(Progress::Text(&chunk.content));
            }
            ChatStreamEvent::ReasoningChunk(chunk) => self.bytes += chunk.content.len(),
            // Depending on the format a piece repeats those before it, so count about a token for each.
            ChatStreamEvent::ToolCallChunk(_) => self.bytes += 4,
            ChatStreamEvent::End(end) => self.end(end),
            ChatStreamEvent::Start
            | ChatStreamEvent::Heartbeat
            | ChatStreamEvent::ThoughtSignatureChunk(_) => {}
        }
        if self.bytes > MAX_BYTES { Err(ModelError::CutOff) } else { Ok(()) }
    }

    fn end(&mut self, end: StreamEnd) {
        self.stop = end.captured_stop_reason;
        self.counted = end.captured_usage;
        for part in end.captured_content.into_iter().flatten() {
            match part {
                ContentPart::ToolCall(call) => {
                    self.calls.push(ToolCall {
                        id: call.call_id,
                        name: call.fn_name,
                        arguments: call.fn_arguments,
                    });
                }
                ContentPart::ReasoningContent(text) => self.thoughts.push(Thought::Text(text)),
                ContentPart::ThoughtSignature(signature) => self.thoughts.push(Thought::Signature(signature)),
                ContentPart::Custom(block) => self.thoughts.push(Thought::Sealed(block.data)),
                ContentPart::Text(_) | ContentPart::Binary(_) | ContentPart::ToolResponse(_) => {}
            }
        }
    }

    /// Fails unless the model finished by itself and every call can be read. Arguments cut short can still
    /// be valid JSON, so a cut-off reply is rejected whole.
    pub fn verify(&mut self, server: String) -> Result<(), ModelError> {
        match self.stop {
            None => return Err(ModelError::Dropped { server, cause: "the stream ended early".to_owned() }),
            Some(StopReason::MaxTokens(_)) => return Err(ModelError::CutOff),
            Some(StopReason::ContentFilter(_)) => return Err(ModelError::Declined),
            Some(StopReason::ToolCall(_)) if self.calls.is_empty() => return Err(ModelError::UnreadableCall),
            Some(_) => {}
        }
        for call in &mut self.calls {
            if let Value::String(written) = &call.arguments {
                let none = written.trim().is_empty();
                call.arguments =
                    if none { json!({}) } else { serde_json::from_str(written).unwrap_or_default() };
            }
            if call.name.is_empty() || !call.arguments.is_object() {
                return Err(ModelError::UnreadableCall);
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0 && self.stop.is_none()
    }

    /// As the server counted, or estimated if it did not.
    pub fn usage(&self, estimated_input: usize) -> Usage {
        let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(0);
        let Some(counted) = self.counted.as_ref().filter(|counted| count(counted.prompt_tokens) > 0) else {
            let output = shrink::tokens(self.bytes) as u64;
            return Usage { input: estimated_input as u64, output, ..Usage::default() };
        };
        let (input, cache) = (count(counted.prompt_tokens), counted.prompt_tokens_details.as_ref());
        let reasoning = count(counted.completion_tokens_details.as_ref().and_then(|of| of.reasoning_tokens));
        // Some servers leave the reasoning out of the output, and count it only in the total.
        let output = count(counted.completion_tokens).max(count(counted.total_tokens).saturating_sub(input));
        Usage {
            input,
            cached: count(cache.and_then(|cache| cache.cached_tokens)),
            cache_written: count(cache.and_then(|cache| cache.cache_creation_tokens)),
            output: output.max(reasoning),
            reasoning,
        }
    }
}
