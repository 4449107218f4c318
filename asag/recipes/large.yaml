# For a GPU: the model of `accurate`, which here reads the question too, and trains twice as many layers at a lower rate.
model: MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli
inputs: both
nearest_references: 2
train:
  seed: [1, 2]
  epochs: 3
  learning_rate: 1.0e-5
  frozen_layers: 8
  average_seeds: true
explain: {limit: 200}
attack: {limit: 1000}
