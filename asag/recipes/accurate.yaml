# For a GPU: a larger NLI model that reads the question too. docs/results.md says how each setting was chosen.
model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
inputs: both
nearest_references: 2
train:
  seed: [1, 2]
  epochs: 3
  learning_rate: 4.0e-5
  frozen_layers: 4
  average_seeds: true
explain: {limit: 200}
attack: {limit: 1000}
