//! Works out the tokens and the cost of a reply.

use serde_json::Value;

use super::client::Model;
use super::provider::Provider;
use super::route::Route;
use crate::record::Usage;

impl Model {
    /// What a whole reply took. A cost that the server reports wins over the user's prices.
    pub(super) fn usage_of(&self, route: Route, raw: &Value) -> Usage {
        let mut usage = route.parse_usage(&raw["usage"]);
        usage.cost = reported_cost(&raw["usage"]);
        if usage.input_tokens == 0 && usage.output_tokens == 0 {
            usage.uncounted_replies = 1;
        } else if usage.cost.is_none()
            && let Some(price) = self.settings.price
        {
            usage.cost = price.cost_of(&usage, &self.settings.name);
            if usage.cost.is_none() {
                self.warn_once(
                    "the cost is unknown, since tokens were cached and --price has no price for that; \
                     --max-cost goes by an estimate\nhint: write --price IN,OUT,CACHE_READ,CACHE_WRITE",
                );
            }
        }
        usage
    }

    /// What a reply took that broke off or was refused. Such a reply often lacks its counts, which leaves the cost of
    /// its attempt as a lower bound, rather than unknown.
    pub(super) fn usage_of_unfinished(&self, route: Route, raw: &Value) -> Usage {
        let mut usage = self.usage_of(route, raw);
        if usage.uncounted_replies > 0 {
            usage.cost.get_or_insert(0.0);
        }
        usage
    }

    /// The cost that a limit goes by: the known one, or else an estimate. `None` if there is nothing to go by.
    pub fn cost_for_limit(&self, usage: &Usage) -> Option<f64> {
        if !usage.has_unknown_cost() {
            return Some(usage.cost.unwrap_or(0.0));
        }
        let price = self.settings.price.filter(|_| usage.input_tokens > 0)?;
        Some(price.estimate(usage))
    }

    /// What all requests so far have taken.
    pub fn total_usage(&self) -> Usage {
        *self.total_usage.lock().expect("no holder panics")
    }

    /// A server that gives nothing to count a cost by has reached any limit, which could not be kept otherwise.
    pub fn has_reached_total_cost(&self) -> bool {
        let Some(limit) = self.max_total_cost else { return false };
        self.cost_for_limit(&self.total_usage()).is_none_or(|cost| cost >= limit)
    }

    /// Whether the cost of a reply can be known at all.
    pub fn has_prices(&self) -> bool {
        self.settings.price.is_some() || self.provider() == Some(Provider::Openrouter)
    }
}

fn reported_cost(usage: &Value) -> Option<f64> {
    let cost = usage["cost"].as_f64()?;
    // With the user's own key for the provider behind it, OpenRouter's `cost` is only its fee.
    if usage["is_byok"] == true {
        return Some(cost + usage["cost_details"]["upstream_inference_cost"].as_f64()?);
    }
    Some(cost)
}
