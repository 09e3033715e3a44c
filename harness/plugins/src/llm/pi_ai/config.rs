//! The keys of the `llm-pi-ai` row, and the profiles that they amount to.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};

use harness_kernel::model::RetryPolicy;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;

use super::presets::{self, PRESETS};
use crate::credentials::is_in_environment;
use crate::llm::check::unknown_model;
use crate::llm::deepseek;
use crate::llm::dialect::{Api, CacheRetention, Compat};
use crate::llm::provider::{
    Auth, BaseUrl, Effort, IDLE_TIMEOUT_MS, Modality, ModelSettings, Models, Preset, Profile,
};

const MAX_NAME_BYTES: usize = 64;

/// The config of [`PiAi`](super::PiAi).
#[derive(Clone, Deserialize, JsonSchema)]
pub(in crate::llm) struct Config {
    /// The profile of each provider, by name. A preset works without one.
    #[serde(default)]
    providers: BTreeMap<String, ProfileConfig>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct ProfileConfig {
    /// The dialect.
    api: Option<Api>,
    /// The base URL, as the dialect's own SDK takes it.
    #[serde(rename = "baseURL")]
    base_url: Option<String>,
    /// How the key is sent; else as the preset or the dialect has it.
    auth: Option<Auth>,
    /// The environment variable that holds the key.
    api_key_env: Option<String>,
    /// More headers for each request.
    headers: BTreeMap<String, String>,
    /// The models to offer in place of the preset's, the default first.
    models: Vec<ModelSettings>,
    /// Changes to single models, by id.
    model_overrides: BTreeMap<String, ModelSettings>,
    /// Where the server departs from its dialect.
    compat: Option<Compat>,
    /// How hard its models reason; else as the server likes.
    reasoning: Option<Effort>,
    /// The tokens of reasoning for each effort, for a model that takes a number.
    thinking_budgets: BTreeMap<Effort, NonZeroU64>,
    /// How long the service should cache a request.
    cache_retention: CacheRetention,
    /// The window of a model that the preset does not know.
    default_context_window: Option<NonZeroU64>,
    /// The most tokens in an answer of such a model.
    default_max_tokens: Option<NonZeroU64>,
    /// What such a model reads.
    default_input: Option<Vec<Modality>>,
    /// The most pixels in an image.
    request_image_pixel_budget: Option<NonZeroU64>,
    /// The most bytes in an image.
    request_image_max_bytes: Option<NonZeroUsize>,
    /// How long the server may stay silent.
    stream_idle_timeout_ms: Option<NonZeroU64>,
    /// Which failures to try again, and when.
    retry_policy: RetryPolicy,
}

/// Why a config cannot work, and the path of the key to blame.
pub(in crate::llm) struct Mistake {
    pub(in crate::llm) path: Vec<String>,
    pub(in crate::llm) message: String,
}

impl Config {
    /// The presets, and then the other providers.
    pub(in crate::llm) fn profiles(mut self) -> Result<Vec<Profile>, Mistake> {
        let mut profiles = Vec::new();
        for preset in PRESETS {
            profiles.push(match self.providers.remove(preset.name) {
                Some(config) => config.profile(preset.name)?,
                None => {
                    Profile { base: base(None, preset.key_variable, preset), ..Profile::of(preset) }
                }
            });
        }
        for (name, config) in self.providers {
            profiles.push(config.profile(&name)?);
        }
        Ok(profiles)
    }
}

impl ProfileConfig {
    fn profile(self, name: &str) -> Result<Profile, Mistake> {
        let mistake = |keys: &[&str], message| Mistake {
            path: ["providers", name].iter().chain(keys).map(|key| (*key).to_owned()).collect(),
            message,
        };
        check_name(name).map_err(|message| mistake(&[], message))?;
        let preset = presets::named(name).unwrap_or(&presets::GATEWAY);
        if self.api_key_env.as_deref() == Some("") {
            let message = "apiKeyEnv must name an environment variable";
            return Err(mistake(&["apiKeyEnv"], message.into()));
        }
        if self.models.iter().any(|model| model.id.is_empty()) {
            return Err(mistake(&["models"], "each of `models` needs an `id`".into()));
        }
        let key_variable = self.api_key_env.or(preset.key_variable.map(str::to_owned));
        let mut base = base(self.base_url.as_deref(), key_variable.as_deref(), preset);
        if let (Some(_), Err(message)) = (&self.base_url, &base) {
            return Err(mistake(&["baseURL"], message.clone()));
        }
        if presets::named(name).is_none() && (self.api.is_none() || self.base_url.is_none()) {
            let message = format!("`{name}` is no preset, so it needs `api` and `baseURL`");
            if !presets::ONLY_IN_DSH.split_whitespace().any(|known| known == name) {
                let nearest = cordis::suggestion(name, PRESETS.iter().map(|preset| preset.name));
                return Err(mistake(&[], message + &nearest));
            }
            // The name is no typo, so it stops only the requests to this provider.
            base = Err(message);
        }
        let headers = self.headers.iter().map(|(header, value)| {
            let message = || format!("the header {header:?} has a character that HTTP forbids");
            parse_header(header, value).ok_or_else(|| mistake(&["headers", header], message()))
        });
        let api = self.api.unwrap_or(preset.api);
        let usual_auth = if api == Api::AnthropicMessages { Auth::XApiKey } else { Auth::Bearer };
        let profile = Profile {
            name: name.to_owned(),
            preset,
            is_configured: true,
            api,
            base,
            auth: self.auth.or(preset.auth).unwrap_or(usual_auth),
            key_variable,
            headers: headers.collect::<Result<HeaderMap, _>>()?,
            models: Models {
                listed: self.models,
                overrides: self.model_overrides,
                defaults: ModelSettings {
                    context_window: self.default_context_window,
                    max_tokens: self.default_max_tokens,
                    input: self.default_input,
                    ..ModelSettings::default()
                },
                compat: self.compat.unwrap_or_default(),
                max_image_pixels: self.request_image_pixel_budget,
                max_image_bytes: self.request_image_max_bytes,
                ..presets::models(preset, api)
            },
            effort: self.reasoning,
            budgets: self.thinking_budgets,
            cache_retention: self.cache_retention,
            idle_timeout_ms: self.stream_idle_timeout_ms.unwrap_or(IDLE_TIMEOUT_MS),
            retry: self.retry_policy,
        };
        for id in profile.models.overrides.keys() {
            if let Some(message) = unknown_model(&profile, id) {
                return Err(mistake(&["modelOverrides", id], message));
            }
        }
        Ok(profile)
    }
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"._-".contains(&it);
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
        let most = MAX_NAME_BYTES;
        return Err(format!("a provider's name has up to {most} letters, digits, ., _ and -"));
    }
    if name == deepseek::PROVIDER {
        return Err(format!("set {name} under llm-deepseek"));
    }
    Ok(())
}

/// `$OPENAI_BASE_URL` may be meant for another program, so it counts only when the key is that
/// program's too: the one in `$OPENAI_API_KEY`, and not a stored one or another variable's.
fn base(configured: Option<&str>, key: Option<&str>, preset: &Preset) -> Result<BaseUrl, String> {
    let is_paired = key == preset.key_variable && key.is_some_and(is_in_environment);
    let url_variable = preset.url_variable.filter(|_| is_paired);
    BaseUrl::choose(configured, url_variable, preset)
}

fn parse_header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::from_str(value.trim()).ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}
