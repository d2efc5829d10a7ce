//! A model's price: the one that the owner gave, or else the one in the bundled list.

use genai_prices::{PriceRequest, UsageKey};
use serde::{Deserialize, Serialize};
use tapfirst_gate::Owner;
use tapfirst_model::{ModelChoice, Provider, Usage};
use tapfirst_store::Cost;
use utoipa::ToSchema;

use crate::{Engine, EngineError, Update, error::Result};

const PRICES: &str = "prices";
const MILLION: u128 = 1_000_000;

/// What the owner says that a model costs, for each million tokens.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Price {
    /// `PROVIDER:NAME`, at whichever address.
    pub model: String,
    pub input: Cost,
    /// Reasoning included.
    pub output: Cost,
    /// For input that is read from the cache. Absent: as other input.
    pub cached: Option<Cost>,
}

#[derive(Clone, Debug)]
pub(super) enum Tariff {
    Given(Price),
    Listed { provider: String, model: String },
}

impl Tariff {
    /// Whoever runs the address knows best, then the provider, then the maker that the name points to.
    fn listed(choice: &ModelChoice) -> Option<Self> {
        // Ollama's names are those of open models, which cost what the machine they run on costs.
        if choice.provider == Provider::Ollama {
            return None;
        }
        let sample = tokens(Usage { input: 1_000, output: 1_000, ..Usage::default() });
        let (ask, provider) =
            (|| PriceRequest::new(choice.name.trim(), &sample), choice.provider.to_string());
        let by_address = choice.base_url.as_deref().map(|url| ask().with_provider_api_url(url));
        let by_name = [ask().with_provider_id(&provider), ask(), ask().with_provider_id("openrouter")];
        let found =
            by_address.into_iter().chain(by_name).find_map(|request| genai_prices::calculate(&request).ok());
        // The list also has entries without a price for tokens, such as routers.
        let found = found.filter(|found| found.total_price > 0.0)?;
        Some(Self::Listed { provider: found.provider_id, model: choice.name.trim().into() })
    }

    /// Rounded up.
    pub fn cost(&self, usage: Usage) -> Option<Cost> {
        let millionths = match self {
            Self::Given(price) => {
                let cached = usage.cached.min(usage.input);
                let parts = [
                    (usage.input - cached, price.input),
                    (cached, price.cached.unwrap_or(price.input)),
                    (usage.output, price.output),
                ];
                let parts = parts.map(|(tokens, rate)| u128::from(tokens) * u128::from(rate.millionths()));
                u64::try_from(parts.iter().sum::<u128>().div_ceil(MILLION)).ok()?
            }
            Self::Listed { provider, model } => {
                let tokens = tokens(usage);
                let request = PriceRequest::new(model, &tokens).with_provider_id(provider);
                // The list reckons in floats, whose noise must not round up to a millionth more.
                (genai_prices::calculate(&request).ok()?.total_price * 1e6 - 1e-4).ceil() as u64
            }
        };
        Some(Cost::from_millionths(millionths))
    }

    /// The cost if every token is of the dearest sort that it can be.
    pub fn worst(&self, most: Usage) -> Option<Cost> {
        let sorts = [most, Usage { cache_written: most.input, ..most }, Usage { cached: most.input, ..most }];
        let sorts = sorts.into_iter().flat_map(|sort| [sort, Usage { reasoning: most.output, ..sort }]);
        sorts.map(|usage| self.cost(usage)).try_fold(Cost::NOTHING, |worst, cost| Some(worst.max(cost?)))
    }
}

/// The list refuses parts that are larger than their whole, which a server may well report.
fn tokens(usage: Usage) -> genai_prices::Usage {
    let cached = usage.cached.min(usage.input);
    let counts = [
        (UsageKey::INPUT_TOKENS, usage.input),
        (UsageKey::CACHE_READ_TOKENS, cached),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_written.min(usage.input - cached)),
        (UsageKey::OUTPUT_TOKENS, usage.output),
        (UsageKey::OUTPUT_REASONING_TOKENS, usage.reasoning.min(usage.output)),
    ];
    counts.map(|(key, count)| (key, count as f64)).into()
}

impl Engine {
    /// Those that the owner gave.
    pub fn prices(&self) -> Result<Vec<Price>> {
        Ok(self.store.document(PRICES)?.unwrap_or_default())
    }

    pub fn has_price(&self, choice: &ModelChoice) -> Result<bool> {
        Ok(self.tariff(choice)?.is_some())
    }

    /// Holds from each task's next message on, in place of a listed or an earlier price.
    pub fn set_price(&self, _: &Owner, mut price: Price) -> Result<Price> {
        price.model = price.model.parse::<ModelChoice>()?.to_string();
        self.replace_price(&price.model, Some(price.clone()))?;
        Ok(price)
    }

    pub fn remove_price(&self, _: &Owner, model: &ModelChoice) -> Result<()> {
        if self.replace_price(&model.to_string(), None)? {
            return Ok(());
        }
        Err(EngineError::Invalid(format!("you gave no price for {model}; `tapfirst price list` shows them")))
    }

    pub(super) fn tariff(&self, choice: &ModelChoice) -> Result<Option<Tariff>> {
        let given = self.prices()?.into_iter().find(|price| price.model == choice.to_string());
        Ok(given.map(Tariff::Given).or_else(|| Tariff::listed(choice)))
    }

    /// Whether there was one before.
    fn replace_price(&self, model: &str, price: Option<Price>) -> Result<bool> {
        let _one_at_a_time = self.settings.write();
        let (before, mut prices): (Vec<_>, Vec<_>) =
            self.prices()?.into_iter().partition(|price| price.model == model);
        prices.extend(price);
        self.store.save_document(PRICES, &prices)?;
        self.publish(Update::Configuration);
        Ok(!before.is_empty())
    }
}
