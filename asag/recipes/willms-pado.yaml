# Willms and Padó 2022, "A Transformer for SAG: What Does it Grade?". One model for each corpus:
# for Beetle, add --set data.corpus=beetle.
title: Willms and Padó 2022
study: willms-pado
# The study used RoBERTa base, first tuned on MNLI. This public one was tuned on SNLI as well.
model: cross-encoder/nli-roberta-base
data: {download: semeval, corpus: scientsbank}
inputs: reference
max_tokens: 256
max_windows: 1
text: {tagger: nltk, stop_words: nltk}
train:
  # The study tried three seeds, and names the two that won.
  seed: [1, 42, 100]
  epochs: 6
  learning_rate: 5.0e-5
  adam_epsilon: 1.0e-8
  batch_size: 8
  weight_decay: 0
  warmup: 0
  freeze_embeddings: false
  calibration_share: 0
  robust: false
  dev_share: 0.1
explain:
  methods: []
  omissions: false
attack:
  attacks: [study]
  splits: [unseen-answers, unseen-questions, unseen-domains]
