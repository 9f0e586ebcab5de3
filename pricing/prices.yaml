# The built-in API list prices, in US dollars per million tokens.
# docs/prices.md describes the format and the sources that the rows name.
#
# Each entry is parsed by itself, when it is first needed. So it may use no anchor,
# and an alias is an entry of its own, with priced_as.
#
# A tier marked "estimate" has only its input and output rates published; its cache
# rates keep the proportion to the input rate that they have in the standard tier.
date: 2026-12-25

tier_multipliers:
  priority: 2
  flex: 0.5

# Source: genai-prices, LiteLLM, Anthropic pricing page.
surcharges:
  web_search_cost: 0.01
  regional_multiplier: 1.1
  regional_except: [claude-3-5-haiku, claude-3-7-sonnet, claude-opus-4-0, claude-opus-4-1, claude-sonnet-4-0]

# Credits per million tokens on a ChatGPT plan. Source: Codex rate card. They are 25 times the standard dollar
# rates of the same day, but for gpt-5.5-cyber. The card rounds 112.5 to 113. The day on which Fast fell from
# 2.5 to 2 is known only to about a month.
credits:
  gpt-5:
    - {from: 2026-04-02, input: 31.25, cached_input: 3.125, output: 250, tier_multipliers: {priority: 2}}
  gpt-5-codex:
    - {from: 2026-04-02, input: 31.25, cached_input: 3.125, output: 250, tier_multipliers: {priority: 2}}
  gpt-5-codex-mini:
    - {from: 2026-04-02, input: 6.25, cached_input: 0.625, output: 50, tier_multipliers: {priority: 2}}
  gpt-5.1:
    - {from: 2026-04-02, input: 31.25, cached_input: 3.125, output: 250, tier_multipliers: {priority: 2}}
  gpt-5.1-codex:
    - {from: 2026-04-02, input: 31.25, cached_input: 3.125, output: 250, tier_multipliers: {priority: 2}}
  gpt-5.1-codex-max:
    - {from: 2026-04-02, input: 31.25, cached_input: 3.125, output: 250, tier_multipliers: {priority: 2}}
  gpt-5.1-codex-mini:
    - {from: 2026-04-02, input: 6.25, cached_input: 0.625, output: 50, tier_multipliers: {priority: 2}}
  gpt-5.2:
    - {from: 2026-04-02, input: 43.75, cached_input: 4.375, output: 350, tier_multipliers: {priority: 2}}
  gpt-5.2-codex:
    - {from: 2026-04-02, input: 43.75, cached_input: 4.375, output: 350, tier_multipliers: {priority: 2}}
  gpt-5.3-codex:
    - {from: 2026-04-02, input: 43.75, cached_input: 4.375, output: 350, tier_multipliers: {priority: 2}}
  gpt-5.4:
    - {from: 2026-04-02, input: 62.5, cached_input: 6.25, output: 375, tier_multipliers: {priority: 2}}
  gpt-5.4-mini:
    - {from: 2026-04-02, input: 18.75, cached_input: 1.875, output: 112.5, tier_multipliers: {priority: 2}}
  gpt-5.5:
    - {from: 2026-04-02, input: 125, cached_input: 12.5, output: 750, tier_multipliers: {priority: 2.5}}
    - {from: 2026-10-01, input: 125, cached_input: 12.5, output: 750, tier_multipliers: {priority: 2}}
  gpt-5.5-cyber:
    - {from: 2026-04-02, input: 500, cached_input: 50, output: 3000, tier_multipliers: {priority: 2}}
  gpt-5.6-cyber:
    - {from: 2026-04-02, input: 312.5, cached_input: 31.25, output: 1875, tier_multipliers: {priority: 2}}
  gpt-5.6-luna:
    - {from: 2026-04-02, input: 25, cached_input: 2.5, output: 150, tier_multipliers: {priority: 2.5}}
    - {from: 2026-07-30, input: 5, cached_input: 0.5, output: 30, tier_multipliers: {priority: 2.5}}
    - {from: 2026-10-01, input: 5, cached_input: 0.5, output: 30, tier_multipliers: {priority: 2}}
  gpt-5.6-sol:
    - {from: 2026-04-02, input: 125, cached_input: 12.5, output: 750, tier_multipliers: {priority: 2.5}}
    - {from: 2026-08-21, input: 100, cached_input: 10, output: 500, tier_multipliers: {priority: 2.5}}
    - {from: 2026-10-01, input: 100, cached_input: 10, output: 500, tier_multipliers: {priority: 2}}
    - {from: 2026-12-01, input: 125, cached_input: 12.5, output: 750, tier_multipliers: {priority: 2}}
  gpt-5.6-terra:
    - {from: 2026-04-02, input: 62.5, cached_input: 6.25, output: 375, tier_multipliers: {priority: 2.5}}
    - {from: 2026-07-30, input: 50, cached_input: 5, output: 300, tier_multipliers: {priority: 2.5}}
    - {from: 2026-10-01, input: 50, cached_input: 5, output: 300, tier_multipliers: {priority: 2}}
  gpt-6-astra:
    - {from: 2026-04-02, input: 250, cached_input: 25, output: 1250, tier_multipliers: {priority: 2.5, ultrafast: 6}}
    - {from: 2026-10-01, input: 250, cached_input: 25, output: 1250, tier_multipliers: {priority: 2, ultrafast: 6}}
  gpt-6-luna:
    - {from: 2026-04-02, input: 2.5, cached_input: 0.25, output: 12.5, tier_multipliers: {priority: 2}}
  gpt-6-sol:
    - {from: 2026-04-02, input: 50, cached_input: 5, output: 250, tier_multipliers: {priority: 2}}
  gpt-6.1-sol:
    - {from: 2026-04-02, input: 50, cached_input: 2.5, output: 250, tier_multipliers: {priority: 2, ultrafast: 6}}
  gpt-6.1-terra:
    - {from: 2026-04-02, input: 25, cached_input: 1.25, output: 125, tier_multipliers: {priority: 2}}
  gpt-6.2-astra:
    - {from: 2026-04-02, input: 200, cached_input: 10, output: 1000, tier_multipliers: {priority: 2, ultrafast: 3}}
    - {from: 2027-03-01, input: 200, cached_input: 10, output: 1000, tier_multipliers: {priority: 2, ultrafast: 6}}
  gpt-6.2-sol:
    - {from: 2026-04-02, input: 50, cached_input: 2.5, output: 250, tier_multipliers: {priority: 2, ultrafast: 3}}
    - {from: 2027-03-01, input: 50, cached_input: 2.5, output: 250, tier_multipliers: {priority: 2, ultrafast: 6}}
  gpt-daybreak-red-latest:
    - {from: 2026-04-02, input: 312.5, cached_input: 31.25, output: 1875, tier_multipliers: {priority: 2}}

models:
  # OpenAI
  codex-mini-latest:
    source: genai-prices
    input_cost_per_mtoken: 1.5
    cached_input_cost_per_mtoken: 0.375
    output_cost_per_mtoken: 6
  gpt-4.1:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 8
    tiers:
      priority: {input_cost_per_mtoken: 3.5, cached_input_cost_per_mtoken: 0.875, output_cost_per_mtoken: 14}
      batch: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 4}
  gpt-4.1-mini:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.4
    cached_input_cost_per_mtoken: 0.1
    output_cost_per_mtoken: 1.6
    tiers:
      priority: {input_cost_per_mtoken: 0.7, cached_input_cost_per_mtoken: 0.175, output_cost_per_mtoken: 2.8}
      batch: {input_cost_per_mtoken: 0.2, output_cost_per_mtoken: 0.8}
  gpt-4.1-nano:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 0.1
    cached_input_cost_per_mtoken: 0.025
    output_cost_per_mtoken: 0.4
    tiers:
      priority: {input_cost_per_mtoken: 0.2, cached_input_cost_per_mtoken: 0.05, output_cost_per_mtoken: 0.8}
      batch: {input_cost_per_mtoken: 0.05, output_cost_per_mtoken: 0.2}
  gpt-4o:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 2.5
    cached_input_cost_per_mtoken: 1.25
    output_cost_per_mtoken: 10
    tiers:
      priority: {input_cost_per_mtoken: 4.25, cached_input_cost_per_mtoken: 2.125, output_cost_per_mtoken: 17}
      batch: {input_cost_per_mtoken: 1.25, output_cost_per_mtoken: 5}
  gpt-4o-mini:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.15
    cached_input_cost_per_mtoken: 0.075
    output_cost_per_mtoken: 0.6
    tiers:
      priority: {input_cost_per_mtoken: 0.25, cached_input_cost_per_mtoken: 0.125, output_cost_per_mtoken: 1}
      batch: {input_cost_per_mtoken: 0.075, output_cost_per_mtoken: 0.3}
  gpt-5:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10
    tiers:
      priority: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 20}
      flex: {input_cost_per_mtoken: 0.625, cached_input_cost_per_mtoken: 0.0625, output_cost_per_mtoken: 5}
      batch: {input_cost_per_mtoken: 0.625, cached_input_cost_per_mtoken: 0.0625, output_cost_per_mtoken: 5}
  gpt-5-codex:
    source: genai-prices, LiteLLM, Catwalk
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10
  gpt-5-codex-mini:
    source: usage trackers
    note: Codex offered it only with a ChatGPT sign-in. Trackers give it the rates of its successor.
    estimate: true
    priced_as: gpt-5.1-codex-mini
  gpt-5-mini:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.25
    cached_input_cost_per_mtoken: 0.025
    output_cost_per_mtoken: 2
    tiers:
      priority: {input_cost_per_mtoken: 0.45, cached_input_cost_per_mtoken: 0.045, output_cost_per_mtoken: 3.6}
      flex: {input_cost_per_mtoken: 0.125, cached_input_cost_per_mtoken: 0.0125, output_cost_per_mtoken: 1}
      batch: {input_cost_per_mtoken: 0.125, cached_input_cost_per_mtoken: 0.0125, output_cost_per_mtoken: 1}
  gpt-5-nano:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.05
    cached_input_cost_per_mtoken: 0.005
    output_cost_per_mtoken: 0.4
    tiers:
      flex: {input_cost_per_mtoken: 0.025, cached_input_cost_per_mtoken: 0.0025, output_cost_per_mtoken: 0.2}
      batch: {input_cost_per_mtoken: 0.025, cached_input_cost_per_mtoken: 0.0025, output_cost_per_mtoken: 0.2}
  gpt-5-pro:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 15
    output_cost_per_mtoken: 120
    tiers:
      batch: {input_cost_per_mtoken: 7.5, output_cost_per_mtoken: 60}
  gpt-5.1:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10
    tiers:
      priority: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 20}
      flex: {input_cost_per_mtoken: 0.625, cached_input_cost_per_mtoken: 0.0625, output_cost_per_mtoken: 5}
      batch: {input_cost_per_mtoken: 0.625, cached_input_cost_per_mtoken: 0.0625, output_cost_per_mtoken: 5}
  gpt-5.1-codex:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10
  gpt-5.1-codex-max:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10
  gpt-5.1-codex-mini:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.25
    cached_input_cost_per_mtoken: 0.025
    output_cost_per_mtoken: 2
  gpt-5.2:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.75
    cached_input_cost_per_mtoken: 0.175
    output_cost_per_mtoken: 14
    tiers:
      priority: {input_cost_per_mtoken: 3.5, cached_input_cost_per_mtoken: 0.35, output_cost_per_mtoken: 28}
      flex: {input_cost_per_mtoken: 0.875, cached_input_cost_per_mtoken: 0.0875, output_cost_per_mtoken: 7}
      batch: {input_cost_per_mtoken: 0.875, cached_input_cost_per_mtoken: 0.0875, output_cost_per_mtoken: 7}
  gpt-5.2-codex:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.75
    cached_input_cost_per_mtoken: 0.175
    output_cost_per_mtoken: 14
  gpt-5.2-pro:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 21
    output_cost_per_mtoken: 168
    tiers:
      batch: {input_cost_per_mtoken: 10.5, output_cost_per_mtoken: 84}
  gpt-5.3-codex:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 1.75
    cached_input_cost_per_mtoken: 0.175
    output_cost_per_mtoken: 14
    tiers:
      priority: {input_cost_per_mtoken: 3.5, cached_input_cost_per_mtoken: 0.35, output_cost_per_mtoken: 28}
  gpt-5.4:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 2.5
    cached_input_cost_per_mtoken: 0.25
    output_cost_per_mtoken: 15
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 22.5}
    tiers:
      priority: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 30}
      flex: {input_cost_per_mtoken: 1.25, cached_input_cost_per_mtoken: 0.13, output_cost_per_mtoken: 7.5,
        long_context: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 11.25}}
      batch: {input_cost_per_mtoken: 1.25, cached_input_cost_per_mtoken: 0.13, output_cost_per_mtoken: 7.5,
        long_context: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 11.25}}
  gpt-5.4-mini:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.75
    cached_input_cost_per_mtoken: 0.075
    output_cost_per_mtoken: 4.5
    tiers:
      priority: {input_cost_per_mtoken: 1.5, cached_input_cost_per_mtoken: 0.15, output_cost_per_mtoken: 9}
      flex: {input_cost_per_mtoken: 0.375, cached_input_cost_per_mtoken: 0.0375, output_cost_per_mtoken: 2.25}
      batch: {input_cost_per_mtoken: 0.375, cached_input_cost_per_mtoken: 0.0375, output_cost_per_mtoken: 2.25}
  gpt-5.4-nano:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 0.2
    cached_input_cost_per_mtoken: 0.02
    output_cost_per_mtoken: 1.25
    tiers:
      flex: {input_cost_per_mtoken: 0.1, cached_input_cost_per_mtoken: 0.01, output_cost_per_mtoken: 0.625}
      batch: {input_cost_per_mtoken: 0.1, cached_input_cost_per_mtoken: 0.01, output_cost_per_mtoken: 0.625}
  gpt-5.4-pro:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 30
    output_cost_per_mtoken: 180
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 60, output_cost_per_mtoken: 270}
    tiers:
      flex: {input_cost_per_mtoken: 15, output_cost_per_mtoken: 90,
        long_context: {input_cost_per_mtoken: 30, output_cost_per_mtoken: 135}}
      batch: {input_cost_per_mtoken: 15, output_cost_per_mtoken: 90,
        long_context: {input_cost_per_mtoken: 30, output_cost_per_mtoken: 135}}
  gpt-5.5:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 5
    cached_input_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 30
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, output_cost_per_mtoken: 45}
    tiers:
      priority: {input_cost_per_mtoken: 12.5, cached_input_cost_per_mtoken: 1.25, output_cost_per_mtoken: 75}
      flex: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 15,
        long_context: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 22.5}}
      batch: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 15,
        long_context: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 22.5}}
  gpt-5.5-cyber:
    source: LiteLLM
    input_cost_per_mtoken: 12.5
    cached_input_cost_per_mtoken: 1.25
    output_cost_per_mtoken: 75
  gpt-5.5-pro:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 30
    output_cost_per_mtoken: 180
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 60, output_cost_per_mtoken: 270}
    tiers:
      flex: {input_cost_per_mtoken: 15, output_cost_per_mtoken: 90}
      batch: {input_cost_per_mtoken: 15, output_cost_per_mtoken: 90}
  gpt-5.6-cyber:
    source: LiteLLM
    input_cost_per_mtoken: 12.5
    cached_input_cost_per_mtoken: 1.25
    cache_write_cost_per_mtoken: 15.625
    output_cost_per_mtoken: 75
  gpt-5.6-luna:
    periods:
      - source: genai-prices
        input_cost_per_mtoken: 1
        cached_input_cost_per_mtoken: 0.1
        cache_write_cost_per_mtoken: 1.25
        output_cost_per_mtoken: 6
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 9}
      - from: 2026-07-30
        source: genai-prices, vendor transcript, LiteLLM, models.dev, Catwalk
        input_cost_per_mtoken: 0.2
        cached_input_cost_per_mtoken: 0.02
        cache_write_cost_per_mtoken: 0.25
        cache_write_long_cost_per_mtoken: 0.5
        output_cost_per_mtoken: 1.2
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 0.4, cached_input_cost_per_mtoken: 0.04, cache_write_cost_per_mtoken: 0.5, cache_write_long_cost_per_mtoken: 1, output_cost_per_mtoken: 1.8}
        tiers:
          priority: {input_cost_per_mtoken: 0.4, cached_input_cost_per_mtoken: 0.04, cache_write_cost_per_mtoken: 0.5, output_cost_per_mtoken: 2.4,
            long_context: {input_cost_per_mtoken: 0.8, cached_input_cost_per_mtoken: 0.08, cache_write_cost_per_mtoken: 1, output_cost_per_mtoken: 3.6}}
          flex: {input_cost_per_mtoken: 0.1, cached_input_cost_per_mtoken: 0.01, cache_write_cost_per_mtoken: 0.125, output_cost_per_mtoken: 0.6,
            long_context: {input_cost_per_mtoken: 0.2, cached_input_cost_per_mtoken: 0.02, cache_write_cost_per_mtoken: 0.25, output_cost_per_mtoken: 0.9}}
          batch: {input_cost_per_mtoken: 0.1, cached_input_cost_per_mtoken: 0.01, cache_write_cost_per_mtoken: 0.125, output_cost_per_mtoken: 0.6,
            long_context: {input_cost_per_mtoken: 0.2, cached_input_cost_per_mtoken: 0.02, cache_write_cost_per_mtoken: 0.25, output_cost_per_mtoken: 0.9}}
  gpt-5.6:
    priced_as: gpt-5.6-sol
  gpt-5.6-sol:
    periods:
      - source: genai-prices
        input_cost_per_mtoken: 5
        cached_input_cost_per_mtoken: 0.5
        cache_write_cost_per_mtoken: 6.25
        output_cost_per_mtoken: 30
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, output_cost_per_mtoken: 45}
      - from: 2026-08-21
        source: genai-prices, vendor transcript, LiteLLM, models.dev, Catwalk
        input_cost_per_mtoken: 4
        cached_input_cost_per_mtoken: 0.4
        cache_write_cost_per_mtoken: 5
        cache_write_long_cost_per_mtoken: 10
        output_cost_per_mtoken: 20
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 10, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 30}
        tiers:
          priority: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 10, output_cost_per_mtoken: 40,
            long_context: {input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 1.6, cache_write_cost_per_mtoken: 20, output_cost_per_mtoken: 60}}
          flex: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 10,
            long_context: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 5, output_cost_per_mtoken: 15}}
          batch: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 10,
            long_context: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 5, output_cost_per_mtoken: 15}}
      - from: 2026-12-01
        source: LaoZhang
        note: The end of the promotion rests on one reseller notice, which gives no tier rates.
        input_cost_per_mtoken: 5
        cached_input_cost_per_mtoken: 0.5
        cache_write_cost_per_mtoken: 6.25
        output_cost_per_mtoken: 30
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, output_cost_per_mtoken: 45}
  gpt-5.6-terra:
    periods:
      - source: genai-prices
        input_cost_per_mtoken: 2.5
        cached_input_cost_per_mtoken: 0.25
        cache_write_cost_per_mtoken: 3.125
        output_cost_per_mtoken: 15
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, cache_write_cost_per_mtoken: 6.25, output_cost_per_mtoken: 22.5}
      - from: 2026-07-30
        source: genai-prices, vendor transcript, LiteLLM, models.dev, Catwalk
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.2
        cache_write_cost_per_mtoken: 2.5
        cache_write_long_cost_per_mtoken: 5
        output_cost_per_mtoken: 12
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 18}
        tiers:
          priority: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 5, output_cost_per_mtoken: 24,
            long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 10, output_cost_per_mtoken: 36}}
          flex: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 1.25, output_cost_per_mtoken: 6,
            long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 9}}
          batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 1.25, output_cost_per_mtoken: 6,
            long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 9}}
  gpt-6-astra:
    source: genai-prices, vendor transcript, vendor notes, ccusage guide, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 1
    cache_write_cost_per_mtoken: 12.5
    cache_write_long_cost_per_mtoken: 25
    output_cost_per_mtoken: 50
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 20, cached_input_cost_per_mtoken: 2, cache_write_cost_per_mtoken: 25, cache_write_long_cost_per_mtoken: 50, output_cost_per_mtoken: 75}
    tiers:
      priority: {input_cost_per_mtoken: 20, cached_input_cost_per_mtoken: 2, cache_write_cost_per_mtoken: 25, output_cost_per_mtoken: 100,
        long_context: {input_cost_per_mtoken: 40, cached_input_cost_per_mtoken: 4, cache_write_cost_per_mtoken: 50, output_cost_per_mtoken: 150}}
      flex: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, cache_write_cost_per_mtoken: 6.25, output_cost_per_mtoken: 25,
        long_context: {input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, output_cost_per_mtoken: 37.5}}
      batch: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, cache_write_cost_per_mtoken: 6.25, output_cost_per_mtoken: 25,
        long_context: {input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, output_cost_per_mtoken: 37.5}}
      ultrafast: {input_cost_per_mtoken: 60, cached_input_cost_per_mtoken: 6, cache_write_cost_per_mtoken: 75, cache_write_long_cost_per_mtoken: 150, output_cost_per_mtoken: 300,
        long_context: {input_cost_per_mtoken: 120, cached_input_cost_per_mtoken: 12, cache_write_cost_per_mtoken: 150, cache_write_long_cost_per_mtoken: 300, output_cost_per_mtoken: 450}}
  gpt-6-astra-law:
    source: cctally
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 1
    output_cost_per_mtoken: 50
  gpt-6-cyber:
    source: cctally
    input_cost_per_mtoken: 20
    cached_input_cost_per_mtoken: 2
    cache_write_cost_per_mtoken: 25
    output_cost_per_mtoken: 100
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 40, cached_input_cost_per_mtoken: 4, output_cost_per_mtoken: 150}
  gpt-6-luna:
    source: genai-prices, vendor transcript, Catwalk
    input_cost_per_mtoken: 0.1
    cached_input_cost_per_mtoken: 0.01
    cache_write_cost_per_mtoken: 0.125
    cache_write_long_cost_per_mtoken: 0.25
    output_cost_per_mtoken: 0.5
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 0.2, cached_input_cost_per_mtoken: 0.02, cache_write_cost_per_mtoken: 0.25, cache_write_long_cost_per_mtoken: 0.5, output_cost_per_mtoken: 0.75}
    tiers:
      priority: {input_cost_per_mtoken: 0.2, cached_input_cost_per_mtoken: 0.02, cache_write_cost_per_mtoken: 0.25, output_cost_per_mtoken: 1,
        long_context: {input_cost_per_mtoken: 0.4, cached_input_cost_per_mtoken: 0.04, cache_write_cost_per_mtoken: 0.5, output_cost_per_mtoken: 1.5}}
      flex: {input_cost_per_mtoken: 0.05, cached_input_cost_per_mtoken: 0.005, cache_write_cost_per_mtoken: 0.0625, output_cost_per_mtoken: 0.25,
        long_context: {input_cost_per_mtoken: 0.1, cached_input_cost_per_mtoken: 0.01, cache_write_cost_per_mtoken: 0.125, output_cost_per_mtoken: 0.375}}
      batch: {input_cost_per_mtoken: 0.05, cached_input_cost_per_mtoken: 0.005, cache_write_cost_per_mtoken: 0.0625, output_cost_per_mtoken: 0.25,
        long_context: {input_cost_per_mtoken: 0.1, cached_input_cost_per_mtoken: 0.01, cache_write_cost_per_mtoken: 0.125, output_cost_per_mtoken: 0.375}}
  gpt-6-rosalind:
    source: usage trackers
    input_cost_per_mtoken: 15
    cached_input_cost_per_mtoken: 1.5
    output_cost_per_mtoken: 75
  gpt-6-sol:
    source: genai-prices, vendor transcript, Catwalk
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.2
    cache_write_cost_per_mtoken: 2.5
    cache_write_long_cost_per_mtoken: 5
    output_cost_per_mtoken: 10
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 15}
    tiers:
      priority: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 5, output_cost_per_mtoken: 20,
        long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 10, output_cost_per_mtoken: 30}}
      flex: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 1.25, output_cost_per_mtoken: 5,
        long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 7.5}}
      batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 1.25, output_cost_per_mtoken: 5,
        long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 7.5}}
  gpt-6.1-sol:
    source: genai-prices, vendor transcript, vendor notes, ccusage guide, Catwalk
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.1
    cache_write_cost_per_mtoken: 2.5
    cache_write_long_cost_per_mtoken: 5
    output_cost_per_mtoken: 10
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 15}
    tiers:
      priority: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, output_cost_per_mtoken: 20,
        long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 10, output_cost_per_mtoken: 30}}
      flex: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 1.25, output_cost_per_mtoken: 5,
        long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 7.5}}
      batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 1.25, output_cost_per_mtoken: 5,
        long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 7.5}}
      ultrafast: {input_cost_per_mtoken: 12, cached_input_cost_per_mtoken: 0.6, cache_write_cost_per_mtoken: 15, cache_write_long_cost_per_mtoken: 30, output_cost_per_mtoken: 60,
        long_context: {input_cost_per_mtoken: 24, cached_input_cost_per_mtoken: 1.2, cache_write_cost_per_mtoken: 30, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 90}}
  gpt-6.1-terra:
    source: vendor transcript, Apidog, PromptFuel, Catwalk
    input_cost_per_mtoken: 1
    cached_input_cost_per_mtoken: 0.05
    cache_write_cost_per_mtoken: 1.25
    cache_write_long_cost_per_mtoken: 2.5
    output_cost_per_mtoken: 5
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 2.5, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 7.5}
    tiers:
      priority: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, output_cost_per_mtoken: 10}
      flex: {input_cost_per_mtoken: 0.5, cached_input_cost_per_mtoken: 0.025, output_cost_per_mtoken: 2.5}
      batch: {input_cost_per_mtoken: 0.5, cached_input_cost_per_mtoken: 0.025, output_cost_per_mtoken: 2.5}
  gpt-6.2-astra:
    periods:
      - source: OpenAI excerpt, vendor notes
        input_cost_per_mtoken: 8
        cached_input_cost_per_mtoken: 0.4
        cache_write_cost_per_mtoken: 10
        cache_write_long_cost_per_mtoken: 20
        output_cost_per_mtoken: 40
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 40, output_cost_per_mtoken: 60}
        tiers:
          priority: {input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 40, output_cost_per_mtoken: 80,
            long_context: {input_cost_per_mtoken: 32, cached_input_cost_per_mtoken: 1.6, cache_write_cost_per_mtoken: 40, cache_write_long_cost_per_mtoken: 80, output_cost_per_mtoken: 120}}
          batch: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 20,
            long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 10, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 30}}
          ultrafast: {input_cost_per_mtoken: 24, cached_input_cost_per_mtoken: 1.2, cache_write_cost_per_mtoken: 30, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 120,
            long_context: {input_cost_per_mtoken: 48, cached_input_cost_per_mtoken: 2.4, cache_write_cost_per_mtoken: 60, cache_write_long_cost_per_mtoken: 120, output_cost_per_mtoken: 180}}
      - from: 2027-03-01
        source: OpenAI excerpt, vendor notes
        note: The vendor raises ultrafast at midnight Pacific time, 8 hours after this period begins.
        input_cost_per_mtoken: 8
        cached_input_cost_per_mtoken: 0.4
        cache_write_cost_per_mtoken: 10
        cache_write_long_cost_per_mtoken: 20
        output_cost_per_mtoken: 40
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 40, output_cost_per_mtoken: 60}
        tiers:
          priority: {input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 40, output_cost_per_mtoken: 80,
            long_context: {input_cost_per_mtoken: 32, cached_input_cost_per_mtoken: 1.6, cache_write_cost_per_mtoken: 40, cache_write_long_cost_per_mtoken: 80, output_cost_per_mtoken: 120}}
          batch: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 20,
            long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 10, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 30}}
          ultrafast: {input_cost_per_mtoken: 48, cached_input_cost_per_mtoken: 2.4, cache_write_cost_per_mtoken: 60, cache_write_long_cost_per_mtoken: 120, output_cost_per_mtoken: 240,
            long_context: {input_cost_per_mtoken: 96, cached_input_cost_per_mtoken: 4.8, cache_write_cost_per_mtoken: 120, cache_write_long_cost_per_mtoken: 240, output_cost_per_mtoken: 360}}
  gpt-6.2-astra-law:
    source: cctally
    priced_as: gpt-6.2-astra
  gpt-6.2-sol:
    periods:
      - source: OpenAI excerpt, vendor notes
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.1
        cache_write_cost_per_mtoken: 2.5
        cache_write_long_cost_per_mtoken: 5
        output_cost_per_mtoken: 10
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 15}
        tiers:
          priority: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 20,
            long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 10, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 30}}
          batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 1.25, cache_write_long_cost_per_mtoken: 2.5, output_cost_per_mtoken: 5,
            long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 2.5, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 7.5}}
          ultrafast: {input_cost_per_mtoken: 6, cached_input_cost_per_mtoken: 0.3, cache_write_cost_per_mtoken: 7.5, cache_write_long_cost_per_mtoken: 15, output_cost_per_mtoken: 30,
            long_context: {input_cost_per_mtoken: 12, cached_input_cost_per_mtoken: 0.6, cache_write_cost_per_mtoken: 15, cache_write_long_cost_per_mtoken: 30, output_cost_per_mtoken: 45}}
      - from: 2027-03-01
        source: OpenAI excerpt, vendor notes
        note: The vendor raises ultrafast at midnight Pacific time, 8 hours after this period begins.
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.1
        cache_write_cost_per_mtoken: 2.5
        cache_write_long_cost_per_mtoken: 5
        output_cost_per_mtoken: 10
        long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 15}
        tiers:
          priority: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 5, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 20,
            long_context: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 10, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 30}}
          batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 1.25, cache_write_long_cost_per_mtoken: 2.5, output_cost_per_mtoken: 5,
            long_context: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 2.5, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 7.5}}
          ultrafast: {input_cost_per_mtoken: 12, cached_input_cost_per_mtoken: 0.6, cache_write_cost_per_mtoken: 15, cache_write_long_cost_per_mtoken: 30, output_cost_per_mtoken: 60,
            long_context: {input_cost_per_mtoken: 24, cached_input_cost_per_mtoken: 1.2, cache_write_cost_per_mtoken: 30, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 90}}
  gpt-6.3-astra:
    source: OpenAI model page, LiteLLM discussion, LaoZhang
    note: The long-context and long cache-write rates are those of gpt-6.2-astra, which a reseller says are equal.
    input_cost_per_mtoken: 8
    cached_input_cost_per_mtoken: 0.4
    cache_write_cost_per_mtoken: 10
    cache_write_long_cost_per_mtoken: 20
    output_cost_per_mtoken: 40
    long_context: {above_input_tokens: 272000, input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.8, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 40, output_cost_per_mtoken: 60}
  gpt-daybreak-blue-latest:
    source: LiteLLM, usage trackers
    note: It is another name of gpt-5.6-sol, and had the same promotional price.
    priced_as: gpt-5.6-sol
  gpt-daybreak-red-latest:
    source: LiteLLM
    input_cost_per_mtoken: 12.5
    cached_input_cost_per_mtoken: 1.25
    cache_write_cost_per_mtoken: 15.625
    output_cost_per_mtoken: 75
  o3:
    from: 2025-06-10
    source: genai-prices, models.dev, Catwalk
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 8
    tiers:
      priority: {input_cost_per_mtoken: 3.5, cached_input_cost_per_mtoken: 0.875, output_cost_per_mtoken: 14}
      flex: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 4}
      batch: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 4}
  o3-pro:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 20
    output_cost_per_mtoken: 80
    tiers:
      batch: {input_cost_per_mtoken: 10, output_cost_per_mtoken: 40}
  o4-mini:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 1.1
    cached_input_cost_per_mtoken: 0.275
    output_cost_per_mtoken: 4.4
    tiers:
      priority: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 8}
      flex: {input_cost_per_mtoken: 0.55, cached_input_cost_per_mtoken: 0.138, output_cost_per_mtoken: 2.2}
      batch: {input_cost_per_mtoken: 0.55, output_cost_per_mtoken: 2.2}

  # Anthropic
  claude-3-5-haiku:
    source: Anthropic pricing page
    input_cost_per_mtoken: 0.8
    cached_input_cost_per_mtoken: 0.08
    cache_write_cost_per_mtoken: 1
    cache_write_long_cost_per_mtoken: 1.6
    output_cost_per_mtoken: 4
  claude-3-7-sonnet:
    source: Anthropic pricing page
    input_cost_per_mtoken: 3
    cached_input_cost_per_mtoken: 0.3
    cache_write_cost_per_mtoken: 3.75
    cache_write_long_cost_per_mtoken: 6
    output_cost_per_mtoken: 15
  claude-fable-5:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 1
    cache_write_cost_per_mtoken: 12.5
    cache_write_long_cost_per_mtoken: 20
    output_cost_per_mtoken: 50
    tiers:
      batch: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, cache_write_cost_per_mtoken: 6.25, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 25}
  claude-fable-5-1:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 0.25
    cache_write_cost_per_mtoken: 12.5
    cache_write_long_cost_per_mtoken: 20
    output_cost_per_mtoken: 50
    tiers:
      batch: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.125, cache_write_cost_per_mtoken: 6.25, cache_write_long_cost_per_mtoken: 10, output_cost_per_mtoken: 25}
  claude-fable-5-2:
    source: vendor transcript
    input_cost_per_mtoken: 8
    cached_input_cost_per_mtoken: 0.2
    cache_write_cost_per_mtoken: 10
    cache_write_long_cost_per_mtoken: 16
    output_cost_per_mtoken: 40
    tiers:
      priority: {input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 32, output_cost_per_mtoken: 80, estimate: true}
  claude-haiku-4-5:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 1
    cached_input_cost_per_mtoken: 0.1
    cache_write_cost_per_mtoken: 1.25
    cache_write_long_cost_per_mtoken: 2
    output_cost_per_mtoken: 5
    tiers:
      batch: {input_cost_per_mtoken: 0.5, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 0.625, cache_write_long_cost_per_mtoken: 1, output_cost_per_mtoken: 2.5}
  claude-haiku-5-5:
    source: genai-prices
    input_cost_per_mtoken: 0.1
    cached_input_cost_per_mtoken: 0.01
    cache_write_cost_per_mtoken: 0.125
    cache_write_long_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 0.5
    long_context: {above_input_tokens: 100000, input_cost_per_mtoken: 0.5, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 0.625, cache_write_long_cost_per_mtoken: 1, output_cost_per_mtoken: 2.5}
    tiers:
      batch: {input_cost_per_mtoken: 0.05, cached_input_cost_per_mtoken: 0.005, cache_write_cost_per_mtoken: 0.0625, cache_write_long_cost_per_mtoken: 0.1, output_cost_per_mtoken: 0.25,
        long_context: {input_cost_per_mtoken: 0.25, cached_input_cost_per_mtoken: 0.025, cache_write_cost_per_mtoken: 0.3125, cache_write_long_cost_per_mtoken: 0.5, output_cost_per_mtoken: 1.25}}
  claude-mythos-5:
    source: vendor transcript, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 1
    cache_write_cost_per_mtoken: 12.5
    cache_write_long_cost_per_mtoken: 20
    output_cost_per_mtoken: 50
  claude-mythos-5-1:
    source: vendor transcript, LiteLLM, Catwalk
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 0.25
    cache_write_cost_per_mtoken: 12.5
    cache_write_long_cost_per_mtoken: 20
    output_cost_per_mtoken: 50
  claude-mythos-5-2:
    source: vendor transcript
    input_cost_per_mtoken: 8
    cached_input_cost_per_mtoken: 0.2
    cache_write_cost_per_mtoken: 10
    cache_write_long_cost_per_mtoken: 16
    output_cost_per_mtoken: 40
    tiers:
      priority: {input_cost_per_mtoken: 16, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 20, cache_write_long_cost_per_mtoken: 32, output_cost_per_mtoken: 80, estimate: true}
  claude-opus-4:
    priced_as: claude-opus-4-0
  claude-opus-4-0:
    source: genai-prices
    input_cost_per_mtoken: 15
    cached_input_cost_per_mtoken: 1.5
    cache_write_cost_per_mtoken: 18.75
    cache_write_long_cost_per_mtoken: 30
    output_cost_per_mtoken: 75
  claude-opus-4-1:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 15
    cached_input_cost_per_mtoken: 1.5
    cache_write_cost_per_mtoken: 18.75
    cache_write_long_cost_per_mtoken: 30
    output_cost_per_mtoken: 75
  claude-opus-4-5:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 5
    cached_input_cost_per_mtoken: 0.5
    cache_write_cost_per_mtoken: 6.25
    cache_write_long_cost_per_mtoken: 10
    output_cost_per_mtoken: 25
    tiers:
      batch: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, cache_write_cost_per_mtoken: 3.125, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 12.5}
  claude-opus-4-6:
    periods:
      - source: genai-prices, Anthropic pricing page
        input_cost_per_mtoken: 5
        cached_input_cost_per_mtoken: 0.5
        cache_write_cost_per_mtoken: 6.25
        cache_write_long_cost_per_mtoken: 10
        output_cost_per_mtoken: 25
        long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 37.5}
        tiers:
          priority: {input_cost_per_mtoken: 30, cached_input_cost_per_mtoken: 3, cache_write_cost_per_mtoken: 37.5, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 150,
            long_context: {input_cost_per_mtoken: 30, cached_input_cost_per_mtoken: 3, cache_write_cost_per_mtoken: 37.5, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 150}}
      - from: 2026-03-13
        source: genai-prices, LiteLLM, models.dev, Catwalk, Anthropic pricing page
        input_cost_per_mtoken: 5
        cached_input_cost_per_mtoken: 0.5
        cache_write_cost_per_mtoken: 6.25
        cache_write_long_cost_per_mtoken: 10
        output_cost_per_mtoken: 25
        tiers:
          priority: {input_cost_per_mtoken: 30, cached_input_cost_per_mtoken: 3, cache_write_cost_per_mtoken: 37.5, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 150}
          batch: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, cache_write_cost_per_mtoken: 3.125, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 12.5}
  claude-opus-4-7:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 5
    cached_input_cost_per_mtoken: 0.5
    cache_write_cost_per_mtoken: 6.25
    cache_write_long_cost_per_mtoken: 10
    output_cost_per_mtoken: 25
    tiers:
      priority: {input_cost_per_mtoken: 30, cached_input_cost_per_mtoken: 3, cache_write_cost_per_mtoken: 37.5, cache_write_long_cost_per_mtoken: 60, output_cost_per_mtoken: 150}
      batch: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, cache_write_cost_per_mtoken: 3.125, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 12.5}
  claude-opus-4-8:
    source: genai-prices, vendor transcript, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 5
    cached_input_cost_per_mtoken: 0.5
    cache_write_cost_per_mtoken: 6.25
    cache_write_long_cost_per_mtoken: 10
    output_cost_per_mtoken: 25
    tiers:
      priority: {input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 50, estimate: true}
      batch: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, cache_write_cost_per_mtoken: 3.125, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 12.5}
  claude-opus-5:
    source: genai-prices, vendor transcript, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 5
    cached_input_cost_per_mtoken: 0.5
    cache_write_cost_per_mtoken: 6.25
    cache_write_long_cost_per_mtoken: 10
    output_cost_per_mtoken: 25
    tiers:
      priority: {input_cost_per_mtoken: 10, cached_input_cost_per_mtoken: 1, cache_write_cost_per_mtoken: 12.5, cache_write_long_cost_per_mtoken: 20, output_cost_per_mtoken: 50, estimate: true}
      batch: {input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, cache_write_cost_per_mtoken: 3.125, cache_write_long_cost_per_mtoken: 5, output_cost_per_mtoken: 12.5}
  claude-opus-5-5:
    source: genai-prices, vendor transcript, Catwalk
    input_cost_per_mtoken: 4
    cached_input_cost_per_mtoken: 0.2
    cache_write_cost_per_mtoken: 5
    cache_write_long_cost_per_mtoken: 8
    output_cost_per_mtoken: 20
    tiers:
      priority: {input_cost_per_mtoken: 8, cached_input_cost_per_mtoken: 0.4, cache_write_cost_per_mtoken: 10, cache_write_long_cost_per_mtoken: 16, output_cost_per_mtoken: 40, estimate: true}
      batch: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 2.5, cache_write_long_cost_per_mtoken: 4, output_cost_per_mtoken: 10}
  claude-opus-5-6:
    source: Anthropic model page, APIYI, LiteLLM discussion
    input_cost_per_mtoken: 4
    cached_input_cost_per_mtoken: 0.2
    cache_write_cost_per_mtoken: 5
    cache_write_long_cost_per_mtoken: 8
    output_cost_per_mtoken: 20
  claude-sonnet-4:
    priced_as: claude-sonnet-4-0
  claude-sonnet-4-0:
    source: genai-prices, LiteLLM
    input_cost_per_mtoken: 3
    cached_input_cost_per_mtoken: 0.3
    cache_write_cost_per_mtoken: 3.75
    cache_write_long_cost_per_mtoken: 6
    output_cost_per_mtoken: 15
    long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 6, cached_input_cost_per_mtoken: 0.6, cache_write_cost_per_mtoken: 7.5, cache_write_long_cost_per_mtoken: 12, output_cost_per_mtoken: 22.5}
  claude-sonnet-4-5:
    source: genai-prices, LiteLLM, models.dev
    input_cost_per_mtoken: 3
    cached_input_cost_per_mtoken: 0.3
    cache_write_cost_per_mtoken: 3.75
    cache_write_long_cost_per_mtoken: 6
    output_cost_per_mtoken: 15
    long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 6, cached_input_cost_per_mtoken: 0.6, cache_write_cost_per_mtoken: 7.5, cache_write_long_cost_per_mtoken: 12, output_cost_per_mtoken: 22.5}
    tiers:
      batch: {input_cost_per_mtoken: 1.5, cached_input_cost_per_mtoken: 0.15, cache_write_cost_per_mtoken: 1.875, cache_write_long_cost_per_mtoken: 3, output_cost_per_mtoken: 7.5,
        long_context: {input_cost_per_mtoken: 3, cached_input_cost_per_mtoken: 0.3, cache_write_cost_per_mtoken: 3.75, cache_write_long_cost_per_mtoken: 6, output_cost_per_mtoken: 11.25}}
  claude-sonnet-4-6:
    periods:
      - source: genai-prices
        input_cost_per_mtoken: 3
        cached_input_cost_per_mtoken: 0.3
        cache_write_cost_per_mtoken: 3.75
        cache_write_long_cost_per_mtoken: 6
        output_cost_per_mtoken: 15
        long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 6, cached_input_cost_per_mtoken: 0.6, cache_write_cost_per_mtoken: 7.5, cache_write_long_cost_per_mtoken: 12, output_cost_per_mtoken: 22.5}
      - from: 2026-03-13
        source: genai-prices, LiteLLM, models.dev, Catwalk
        input_cost_per_mtoken: 3
        cached_input_cost_per_mtoken: 0.3
        cache_write_cost_per_mtoken: 3.75
        cache_write_long_cost_per_mtoken: 6
        output_cost_per_mtoken: 15
        tiers:
          batch: {input_cost_per_mtoken: 1.5, cached_input_cost_per_mtoken: 0.15, cache_write_cost_per_mtoken: 1.875, cache_write_long_cost_per_mtoken: 3, output_cost_per_mtoken: 7.5}
  claude-sonnet-5:
    source: genai-prices, LiteLLM, models.dev, Catwalk
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.2
    cache_write_cost_per_mtoken: 2.5
    cache_write_long_cost_per_mtoken: 4
    output_cost_per_mtoken: 10
    tiers:
      batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, cache_write_cost_per_mtoken: 1.25, cache_write_long_cost_per_mtoken: 2, output_cost_per_mtoken: 5}
  claude-sonnet-5-5:
    periods:
      - source: PromptFuel
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.2
        cache_write_cost_per_mtoken: 2.5
        cache_write_long_cost_per_mtoken: 4
        output_cost_per_mtoken: 10
      - from: 2026-10-07
        source: genai-prices, PromptFuel, Catwalk
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.1
        cache_write_cost_per_mtoken: 2.5
        cache_write_long_cost_per_mtoken: 4
        output_cost_per_mtoken: 10
        tiers:
          batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 1.25, cache_write_long_cost_per_mtoken: 2, output_cost_per_mtoken: 5}
  claude-sonnet-5-6:
    source: Anthropic model page, APIYI, LiteLLM discussion
    note: The cache-write rates are those of claude-sonnet-5-5, which two sources say are equal.
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.1
    cache_write_cost_per_mtoken: 2.5
    cache_write_long_cost_per_mtoken: 4
    output_cost_per_mtoken: 10

  # Google
  gemini-2.5-flash:
    source: genai-prices, models.dev, Catwalk
    input_cost_per_mtoken: 0.3
    cached_input_cost_per_mtoken: 0.03
    output_cost_per_mtoken: 2.5
    tiers:
      batch: {input_cost_per_mtoken: 0.15, output_cost_per_mtoken: 1.25}
  gemini-2.5-flash-lite:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 0.1
    cached_input_cost_per_mtoken: 0.01
    output_cost_per_mtoken: 0.4
    tiers:
      batch: {input_cost_per_mtoken: 0.05, output_cost_per_mtoken: 0.2}
  gemini-2.5-pro:
    source: genai-prices, models.dev, Catwalk
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10
    long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 15}
    tiers:
      batch: {input_cost_per_mtoken: 0.625, output_cost_per_mtoken: 5,
        long_context: {input_cost_per_mtoken: 1.25, output_cost_per_mtoken: 7.5}}
  gemini-3-flash-preview:
    source: genai-prices, models.dev, Catwalk
    input_cost_per_mtoken: 0.5
    cached_input_cost_per_mtoken: 0.05
    output_cost_per_mtoken: 3
    tiers:
      batch: {input_cost_per_mtoken: 0.25, output_cost_per_mtoken: 1.5}
  gemini-3-pro-preview:
    source: genai-prices, models.dev, Catwalk
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 12
    long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, output_cost_per_mtoken: 18}
  gemini-3.1-flash-lite:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 0.25
    cached_input_cost_per_mtoken: 0.025
    output_cost_per_mtoken: 1.5
    tiers:
      batch: {input_cost_per_mtoken: 0.125, cached_input_cost_per_mtoken: 0.0125, output_cost_per_mtoken: 0.75}
  gemini-3.1-flash-lite-preview:
    source: usage trackers
    priced_as: gemini-3.1-flash-lite
  gemini-3.1-pro-preview:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 12
    long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, output_cost_per_mtoken: 18}
    tiers:
      batch: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 6,
        long_context: {input_cost_per_mtoken: 2, output_cost_per_mtoken: 9}}
  gemini-3.5-flash:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 1.5
    cached_input_cost_per_mtoken: 0.15
    output_cost_per_mtoken: 9
  gemini-3.5-flash-lite:
    source: genai-prices, models.dev
    input_cost_per_mtoken: 0.3
    cached_input_cost_per_mtoken: 0.03
    output_cost_per_mtoken: 2.5
    tiers:
      batch: {input_cost_per_mtoken: 0.15, cached_input_cost_per_mtoken: 0.02, output_cost_per_mtoken: 1.25}
  gemini-3.6-flash:
    periods:
      - source: genai-prices, models.dev
        input_cost_per_mtoken: 0.75
        cached_input_cost_per_mtoken: 0.075
        output_cost_per_mtoken: 3.75
        tiers:
          batch: {input_cost_per_mtoken: 0.375, cached_input_cost_per_mtoken: 0.0375, output_cost_per_mtoken: 1.875}
      - from: 2027-01-01
        source: genai-prices
        input_cost_per_mtoken: 1.5
        cached_input_cost_per_mtoken: 0.15
        output_cost_per_mtoken: 7.5
        tiers:
          batch: {input_cost_per_mtoken: 0.75, cached_input_cost_per_mtoken: 0.075, output_cost_per_mtoken: 3.75}
  gemini-3.7-flash:
    periods:
      - source: genai-prices, models.dev, Catwalk
        input_cost_per_mtoken: 0.75
        cached_input_cost_per_mtoken: 0.075
        output_cost_per_mtoken: 3.75
      - from: 2027-01-01
        source: genai-prices
        input_cost_per_mtoken: 1.5
        cached_input_cost_per_mtoken: 0.15
        output_cost_per_mtoken: 7.5
  gemini-3.8-flash:
    periods:
      - source: genai-prices, models.dev, Catwalk
        input_cost_per_mtoken: 0.75
        cached_input_cost_per_mtoken: 0.075
        output_cost_per_mtoken: 3.75
        tiers:
          batch: {input_cost_per_mtoken: 0.375, cached_input_cost_per_mtoken: 0.0375, output_cost_per_mtoken: 1.875}
      - from: 2027-01-01
        source: genai-prices
        input_cost_per_mtoken: 1.5
        cached_input_cost_per_mtoken: 0.15
        output_cost_per_mtoken: 7.5
        tiers:
          batch: {input_cost_per_mtoken: 0.75, cached_input_cost_per_mtoken: 0.075, output_cost_per_mtoken: 3.75}
  gemini-4-argon:
    periods:
      - source: genai-prices, Catwalk
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.1
        output_cost_per_mtoken: 10
        tiers:
          batch: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.05, output_cost_per_mtoken: 5}
      - from: 2026-12-01
        source: genai-prices
        input_cost_per_mtoken: 4
        cached_input_cost_per_mtoken: 0.2
        output_cost_per_mtoken: 20
        tiers:
          batch: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.1, output_cost_per_mtoken: 10}
  gemini-4-carbon:
    periods:
      - source: vendor transcript, cedr
        input_cost_per_mtoken: 2
        cached_input_cost_per_mtoken: 0.1
        output_cost_per_mtoken: 10
      - from: 2026-12-01
        source: vendor transcript, cedr, LaoZhang
        input_cost_per_mtoken: 4
        cached_input_cost_per_mtoken: 0.2
        output_cost_per_mtoken: 20
  gemini-4-hydrogen:
    source: vendor transcript, cedr
    input_cost_per_mtoken: 1.5
    cached_input_cost_per_mtoken: 0.075
    output_cost_per_mtoken: 7.5
    tiers:
      priority: {input_cost_per_mtoken: 2.7, cached_input_cost_per_mtoken: 0.135, output_cost_per_mtoken: 13.5, estimate: true}
  gemini-4-neon:
    source: Gemini note, llm-preflight
    input_cost_per_mtoken: 3
    cached_input_cost_per_mtoken: 0.15
    output_cost_per_mtoken: 15

  # Alibaba, at its international rates.
  qwen3-coder-plus:
    source: LiteLLM excerpt
    note: No rates are known for an input of over 128,000 tokens, which may cost more.
    estimate: true
    input_cost_per_mtoken: 1
    cached_input_cost_per_mtoken: 0.1
    output_cost_per_mtoken: 5
    long_context: {above_input_tokens: 32000, input_cost_per_mtoken: 1.8, cached_input_cost_per_mtoken: 0.18, output_cost_per_mtoken: 9}
  qwen3-coder-next:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 1.2
  qwen3.5-flash:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 0.1
    cached_input_cost_per_mtoken: 0.01
    cache_write_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 0.4
  qwen3.5-plus:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 0.4
    cached_input_cost_per_mtoken: 0.04
    cache_write_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 2.4
    long_context: {above_input_tokens: 256000, input_cost_per_mtoken: 0.5, cached_input_cost_per_mtoken: 0.05, cache_write_cost_per_mtoken: 0.625, output_cost_per_mtoken: 3}
  qwen3.6-plus:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 0.5
    cached_input_cost_per_mtoken: 0.05
    cache_write_cost_per_mtoken: 0.625
    output_cost_per_mtoken: 3
    long_context: {above_input_tokens: 255999, input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, cache_write_cost_per_mtoken: 2.5, output_cost_per_mtoken: 6}
  qwen3.7-max:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 2.5
    cached_input_cost_per_mtoken: 0.5
    cache_write_cost_per_mtoken: 3.125
    output_cost_per_mtoken: 7.5
  qwen3.7-plus:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 0.4
    cached_input_cost_per_mtoken: 0.08
    cache_write_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 1.6
    long_context: {above_input_tokens: 255999, input_cost_per_mtoken: 1.2, cached_input_cost_per_mtoken: 0.24, cache_write_cost_per_mtoken: 1.5, output_cost_per_mtoken: 4.8}
  qwen3.8-flash:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 0.15
    cached_input_cost_per_mtoken: 0.016
    cache_write_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 0.47
  qwen3.8-max:
    source: Pi (Vercel AI Gateway)
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.25
    cache_write_cost_per_mtoken: 2.5
    output_cost_per_mtoken: 6

  # Moonshot AI.
  kimi-k2-0905-preview:
    source: genai-prices
    input_cost_per_mtoken: 0.6
    cached_input_cost_per_mtoken: 0.15
    output_cost_per_mtoken: 2.5
  kimi-k2-thinking:
    source: genai-prices
    input_cost_per_mtoken: 0.6
    cached_input_cost_per_mtoken: 0.15
    output_cost_per_mtoken: 2.5
  kimi-k2.5:
    source: genai-prices
    input_cost_per_mtoken: 0.6
    cached_input_cost_per_mtoken: 0.1
    output_cost_per_mtoken: 3
  kimi-k2.6:
    source: genai-prices, Pi
    input_cost_per_mtoken: 0.95
    cached_input_cost_per_mtoken: 0.16
    output_cost_per_mtoken: 4
  kimi-k2.7-code:
    source: genai-prices, Pi
    input_cost_per_mtoken: 0.95
    cached_input_cost_per_mtoken: 0.19
    output_cost_per_mtoken: 4
  kimi-k2.7-code-highspeed:
    source: genai-prices, Pi
    input_cost_per_mtoken: 1.9
    cached_input_cost_per_mtoken: 0.38
    output_cost_per_mtoken: 8
  kimi-k3:
    source: genai-prices, Pi
    input_cost_per_mtoken: 3
    cached_input_cost_per_mtoken: 0.3
    output_cost_per_mtoken: 15
  kimi-k3.1-pro:
    source: Pi
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 10
  kimi-k3.1-pro-highspeed:
    source: Pi
    input_cost_per_mtoken: 4
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 20

  # Z.ai, at its international rates.
  glm-4.6:
    source: models.dev repository
    input_cost_per_mtoken: 0.6
    cached_input_cost_per_mtoken: 0.11
    output_cost_per_mtoken: 2.2
  glm-4.7:
    source: models.dev repository
    input_cost_per_mtoken: 0.6
    cached_input_cost_per_mtoken: 0.11
    output_cost_per_mtoken: 2.2
  glm-5:
    source: models.dev repository
    input_cost_per_mtoken: 1
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 3.2
  glm-5.1:
    source: models.dev repository
    input_cost_per_mtoken: 1.4
    cached_input_cost_per_mtoken: 0.26
    output_cost_per_mtoken: 4.4
  glm-5.2:
    source: genai-prices
    input_cost_per_mtoken: 1.4
    cached_input_cost_per_mtoken: 0.26
    output_cost_per_mtoken: 4.4
  glm-5.3:
    source: genai-prices, Pi
    input_cost_per_mtoken: 1.4
    cached_input_cost_per_mtoken: 0.26
    output_cost_per_mtoken: 4.4
  glm-5.3-flash:
    source: genai-prices
    periods:
      - input_cost_per_mtoken: 0.075
        cached_input_cost_per_mtoken: 0.015
        output_cost_per_mtoken: 0.25
      - from: 2026-09-10
        input_cost_per_mtoken: 0.15
        cached_input_cost_per_mtoken: 0.03
        output_cost_per_mtoken: 0.5
  glm-5.4:
    source: Pi
    input_cost_per_mtoken: 1.4
    cached_input_cost_per_mtoken: 0.26
    output_cost_per_mtoken: 4.4

  # DeepSeek.
  deepseek-flash:
    source: genai-prices
    note: These are the off-peak rates. They double for seven hours a day.
    estimate: true
    input_cost_per_mtoken: 0.15
    cached_input_cost_per_mtoken: 0.003
    output_cost_per_mtoken: 0.6
  deepseek-v4-flash:
    source: genai-prices
    periods:
      - input_cost_per_mtoken: 0.14
        cached_input_cost_per_mtoken: 0.0028
        output_cost_per_mtoken: 0.28
      - from: 2026-08-17
        note: These are the off-peak rates. They double for seven hours a day.
        estimate: true
        input_cost_per_mtoken: 0.22
        cached_input_cost_per_mtoken: 0.007
        output_cost_per_mtoken: 0.66
      - from: 2026-09-10
        note: These are the off-peak rates. They double for seven hours a day.
        estimate: true
        input_cost_per_mtoken: 0.15
        cached_input_cost_per_mtoken: 0.003
        output_cost_per_mtoken: 0.6
  deepseek-v4-pro:
    source: genai-prices
    periods:
      - input_cost_per_mtoken: 0.435
        cached_input_cost_per_mtoken: 0.003625
        output_cost_per_mtoken: 0.87
      - from: 2026-08-17
        note: These are the off-peak rates. They double for seven hours a day.
        estimate: true
        input_cost_per_mtoken: 0.66
        cached_input_cost_per_mtoken: 0.022
        output_cost_per_mtoken: 1.98

  # MiniMax.
  minimax-m2:
    source: genai-prices
    input_cost_per_mtoken: 0.3
    cached_input_cost_per_mtoken: 0.03
    cache_write_cost_per_mtoken: 0.375
    output_cost_per_mtoken: 1.2
  minimax-m2.1:
    source: genai-prices
    priced_as: minimax-m2
  minimax-m2.5:
    source: genai-prices
    priced_as: minimax-m2
  minimax-m2.7:
    source: genai-prices, Pi
    input_cost_per_mtoken: 0.3
    cached_input_cost_per_mtoken: 0.06
    cache_write_cost_per_mtoken: 0.375
    output_cost_per_mtoken: 1.2
  minimax-m3:
    source: genai-prices, Pi
    input_cost_per_mtoken: 0.3
    cached_input_cost_per_mtoken: 0.06
    output_cost_per_mtoken: 1.2
    long_context: {above_input_tokens: 512000, input_cost_per_mtoken: 0.6, cached_input_cost_per_mtoken: 0.12, output_cost_per_mtoken: 2.4}
  minimax-m3.1-flash:
    source: Pi
    input_cost_per_mtoken: 0.15
    cached_input_cost_per_mtoken: 0.015
    output_cost_per_mtoken: 0.6
  minimax-m4:
    source: Pi
    input_cost_per_mtoken: 0.8
    cached_input_cost_per_mtoken: 0.05
    output_cost_per_mtoken: 3.1
  minimax-m4-highspeed:
    source: Pi
    input_cost_per_mtoken: 1.6
    cached_input_cost_per_mtoken: 0.1
    output_cost_per_mtoken: 6.2

  # xAI.
  grok-4.20:
    source: genai-prices
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 2.5
    long_context: {above_input_tokens: 199999, input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.4, output_cost_per_mtoken: 5}
  grok-4.3:
    source: genai-prices, Pi
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 2.5
    long_context: {above_input_tokens: 199999, input_cost_per_mtoken: 2.5, cached_input_cost_per_mtoken: 0.4, output_cost_per_mtoken: 5}
  grok-4.5:
    source: genai-prices, Pi
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.3
    output_cost_per_mtoken: 6
    long_context: {above_input_tokens: 199999, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.6, output_cost_per_mtoken: 12}
  grok-4.6:
    source: genai-prices, Pi
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 6
    long_context: {above_input_tokens: 199999, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 1, output_cost_per_mtoken: 12}
  grok-4.7:
    source: genai-prices, Pi
    input_cost_per_mtoken: 2
    cached_input_cost_per_mtoken: 0.5
    output_cost_per_mtoken: 6
    long_context: {above_input_tokens: 199999, input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 1, output_cost_per_mtoken: 12}
  grok-build-0.1:
    source: genai-prices
    input_cost_per_mtoken: 1
    cached_input_cost_per_mtoken: 0.2
    output_cost_per_mtoken: 2
    long_context: {above_input_tokens: 199999, input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.4, output_cost_per_mtoken: 4}
  grok-code-fast-1:
    source: genai-prices
    input_cost_per_mtoken: 0.2
    cached_input_cost_per_mtoken: 0.02
    output_cost_per_mtoken: 1.5

  # Names that Codex logs, but that have no API price. A similar model stands in.
  codex-auto-review:
    source: ccusage guide, vendor notes
    note: Free with a ChatGPT sign-in since 2026-10-06.
    estimate: true
    periods:
      - {from: 2026-03-05, priced_as: gpt-5.4}
      - {from: 2026-07-30, priced_as: gpt-5.6-luna}
  gpt-5.3-codex-spark:
    source: models.dev
    estimate: true
    priced_as: gpt-5.3-codex
  gpt-reserve:
    source: ccusage guide
    estimate: true
    priced_as: gpt-5.6-luna
