# The default grader's public model, with its top eight layers trained. docs/results.md gives its figures.
model: MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli
inputs: reference
nearest_references: 2
train:
  seed: [1, 2]
  epochs: 3
  learning_rate: 3.0e-5
  frozen_layers: -8
  average_seeds: true
explain: {limit: 200}
attack: {limit: 1000}
