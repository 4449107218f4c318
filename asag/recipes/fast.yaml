# For a laptop: a small NLI model. docs/results.md says how each setting was chosen.
model: cross-encoder/nli-MiniLM2-L6-H768
inputs: reference
nearest_references: 2
train:
  seed: 1
  epochs: 3
explain: {limit: 200}
attack: {limit: 1000}
