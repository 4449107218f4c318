# Our settings for the English part of Short Answer Feedback 2.0, whose answers and references are long.
title: Short Answer Feedback
data: {download: saf}
inputs: reference
max_tokens: 512
train:
  seed: [1, 2]
  epochs: 3
  average_seeds: true
  # Every graded answer trains or chooses. The recipes fast and accurate calibrate.
  calibration_share: 0
explain:
  methods: [ig, shap, random]
  splits: [unseen-answers, unseen-questions]
  limit: 50
  sentences: 2
attack:
  splits: [unseen-answers, unseen-questions]
