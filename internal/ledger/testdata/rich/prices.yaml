# Made-up rates, so that a change of the built-in table moves no cost.
tier_multipliers: {priority: 2}
models:
  claude-opus-4-6: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, output_cost_per_mtoken: 10}
  claude-sonnet-4-6: {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.2, output_cost_per_mtoken: 20}
  gemini-2.5-pro: {input_cost_per_mtoken: 3, cached_input_cost_per_mtoken: 0.3, output_cost_per_mtoken: 30}
  gpt-5.4: {input_cost_per_mtoken: 4, cached_input_cost_per_mtoken: 0.4, output_cost_per_mtoken: 40}
  gpt-5.5: {input_cost_per_mtoken: 5, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 50}
  gpt-5.6-sol: {input_cost_per_mtoken: 6, cached_input_cost_per_mtoken: 0.6, output_cost_per_mtoken: 60}
  gpt-6.1-sol: {input_cost_per_mtoken: 7, cached_input_cost_per_mtoken: 0.7, output_cost_per_mtoken: 70}
