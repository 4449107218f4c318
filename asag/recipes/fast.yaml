# For a laptop: it trains the small NLI model. docs/results.md says how each setting was chosen.
inputs: reference
nearest_references: 2
train:
  seed: 1
  epochs: 3
explain: {limit: 200}
attack: {limit: 1000}
