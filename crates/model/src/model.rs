//! Calls a model, and tries again where that can help.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::StreamExt;
use secrecy::SecretString;
use tracing::{Dispatch, instrument::WithSubscriber, subscriber::NoSubscriber};

use crate::{
    Conversation, Meter, ModelChoice, ModelError, Progress, Reply, ToolSpec, Usage,
    chat_frames::ChatFrames,
    endpoint::{Endpoint, Wire},
    meter::Metered,
    request::{Prompt, Request},
    stream::Draft,
    untrusted,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const HOSTED_IDLE_TIMEOUT: Duration = Duration::from_secs(180);
/// The owner's own server may need minutes to load a model and read a prompt.
const OWN_IDLE_TIMEOUT: Duration = Duration::from_secs(600);

const MAX_ATTEMPTS: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A short answer, with room for the thinking that some models always do first.
const ASK_TOKENS: u32 = 1_024;
/// The least that every provider accepts.
const CHECK_TOKENS: u32 = 16;

#[derive(Clone, Debug)]
pub struct Model {
    choice: ModelChoice,
    endpoint: Endpoint,
    client: genai::Client,
    /// `genai` logs what servers say, which can quote the key or the conversation, so it runs under this.
    no_log: Dispatch,
    /// The size of request that last went through after the server found a larger one too long.
    ceiling: Arc<AtomicUsize>,
    meter: Option<Arc<dyn Meter>>,
}

impl Model {
    pub fn new(choice: ModelChoice, key: Option<SecretString>) -> Result<Self, ModelError> {
        if choice.name.trim().is_empty() {
            return Err(ModelError::BadChoice(choice.to_string()));
        }
        let endpoint = Endpoint::new(&choice, key)?;
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(if endpoint.hosted { HOSTED_IDLE_TIMEOUT } else { OWN_IDLE_TIMEOUT });
        if endpoint.is_loopback() {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| ModelError::NoHttps(error.to_string()))?;
        let client = genai::Client::builder().with_reqwest(http).build();
        let client = client.map_err(|error| ModelError::NoHttps(error.to_string()))?;
        let no_log = Dispatch::new(NoSubscriber::default());
        let ceiling = Arc::new(AtomicUsize::new(usize::MAX));
        Ok(Self { choice, endpoint, client, no_log, ceiling, meter: None })
    }

    pub fn metered(self, meter: Arc<dyn Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    pub fn choice(&self) -> &ModelChoice {
        &self.choice
    }

    /// Tests the address, the key and the model's name with a call of a few tokens.
    pub async fn check(&self) -> Result<(), ModelError> {
        match self.ask_within("Answer in one word.", "Say OK.", CHECK_TOKENS).await {
            Ok(_) | Err(ModelError::CutOff) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// One short call that holds these two texts and nothing else, and is never repeated.
    pub async fn ask(&self, instructions: &str, question: &str) -> Result<Reply, ModelError> {
        self.ask_within(instructions, question, ASK_TOKENS).await
    }

    /// Gets the model's next turn and appends it to the conversation. Dropping the future cancels the call.
    pub async fn reply(
        &self,
        conversation: &mut Conversation,
        instructions: &str,
        tools: &[ToolSpec],
        on: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Reply, ModelError> {
        let system = format!("{instructions}\n\n{}", untrusted::EXPLANATION);
        let prompt = Prompt::new(&self.choice, self.endpoint.wire, system, tools);
        conversation.continue_under(prompt.fingerprint());
        let (room, max_tokens) = self.limits();
        let mut room = room.min(self.ceiling.load(Ordering::Relaxed));
        conversation.fit(room.saturating_sub(prompt.tokens()));

        let mut usage = Usage::default();
        let mut failures = 0;
        let Draft { thoughts, text, mut calls, .. } = loop {
            let error = match self.attempt(prompt.request(conversation, max_tokens), &mut usage, on).await {
                Ok(draft) => break draft,
                Err(error) => error,
            };
            failures += 1;
            let wait = match error {
                _ if failures == MAX_ATTEMPTS => None,
                ModelError::TooLong => {
                    let before = conversation.tokens();
                    conversation.fit(before / 3 * 2);
                    room = prompt.tokens() + before / 3 * 2;
                    (conversation.tokens() < before).then_some(Duration::ZERO)
                }
                ModelError::NoPictures { .. } => conversation.drop_screenshots().then_some(Duration::ZERO),
                _ => wait_after(&error, failures),
            };
            let Some(wait) = wait else { return Err(error) };
            on(Progress::Retrying { reason: reason(&error).to_owned(), wait });
            tokio::time::sleep(wait).await;
        };
        self.ceiling.store(room, Ordering::Relaxed);
        conversation.model_says(thoughts, &text, &mut calls);
        Ok(Reply { text, calls, usage })
    }

    /// Divides the context window into tokens for the request and for the reply.
    fn limits(&self) -> (usize, u32) {
        let window = self.choice.context_window.unwrap_or_else(|| self.choice.provider.context_window());
        // Many compatible servers reject a higher limit.
        let most = if self.endpoint.wire == Wire::Chat { 8_192 } else { 16_384 };
        let reply = (window / 4).clamp(CHECK_TOKENS, most);
        (window.saturating_sub(reply) as usize, reply)
    }

    async fn ask_within(
        &self,
        instructions: &str,
        question: &str,
        max_tokens: u32,
    ) -> Result<Reply, ModelError> {
        let mut conversation = Conversation::default();
        conversation.owner_says(question);
        let prompt = Prompt::new(&self.choice, self.endpoint.wire, instructions.to_owned(), &[]);
        let mut usage = Usage::default();
        let draft = self.attempt(prompt.request(&conversation, max_tokens), &mut usage, &mut |_| {}).await?;
        Ok(Reply { text: draft.text, calls: Vec::new(), usage })
    }

    async fn attempt(
        &self,
        request: Request,
        usage: &mut Usage,
        on: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Draft, ModelError> {
        let mut call = Metered::reserve(self.meter.as_deref(), &request).await?;
        let streamed = self.stream(request, &mut call.draft, on).await;
        let streamed = streamed.inspect_err(|error| call.failed(error));
        *usage += call.usage();
        let mut draft = call.finish();
        streamed?;
        draft.verify(self.endpoint.server())?;
        Ok(draft)
    }

    async fn stream(
        &self,
        Request { chat, mut options, .. }: Request,
        draft: &mut Draft,
        on: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<(), ModelError> {
        let explain = |error| ModelError::from_genai(error, &self.choice, &self.endpoint);
        let frames = (self.endpoint.wire == Wire::Chat).then(Arc::<ChatFrames>::default);
        options.raw_frame_sink = frames.clone().map(|frames| frames as _);
        let target = self.endpoint.target(&self.choice.name);
        let mut events =
            self.client.exec_chat_stream(target, chat, Some(&options)).await.map_err(explain)?.stream;
        while let Some(event) = events.next().with_subscriber(self.no_log.clone()).await {
            draft.add(event.map_err(explain)?, on)?;
        }
        if let Some(frames) = frames {
            frames.complete(draft);
        }
        Ok(())
    }
}

/// How long to wait before the same request is worth sending again, if it is at all.
fn wait_after(error: &ModelError, failures: u32) -> Option<Duration> {
    let (attempts, asked) = match error {
        ModelError::RateLimited { retry_after, .. } | ModelError::Unavailable { retry_after, .. } => {
            (MAX_ATTEMPTS, *retry_after)
        }
        ModelError::Unreachable { .. } | ModelError::Dropped { .. } => (3, None),
        // Each of these attempts is slow or paid in full.
        ModelError::Silent { .. } | ModelError::CutOff | ModelError::UnreadableCall => {
            (2, Some(Duration::ZERO))
        }
        _ => return None,
    };
    let wait = asked.unwrap_or(FIRST_WAIT * 3u32.pow(failures - 1));
    (failures < attempts && wait <= LONGEST_WAIT).then_some(wait)
}

/// The cause without its remedy, since the owner need not act yet.
fn reason(error: &ModelError) -> &'static str {
    match error {
        ModelError::RateLimited { .. } => "The model's rate limit was reached",
        ModelError::Unavailable { .. } => "The model's server is overloaded or failing",
        ModelError::Unreachable { .. } => "The model's server cannot be reached",
        ModelError::Silent { .. } => "The model went silent",
        ModelError::TooLong => "The conversation was too long for the model, and was shortened",
        ModelError::NoPictures { .. } => "The model cannot take screenshots, so they were left out",
        ModelError::UnreadableCall => "The model wrote a tool call that cannot be read",
        _ => "The model's reply broke off",
    }
}
