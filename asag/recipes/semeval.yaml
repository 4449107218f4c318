# Our settings for SemEval-2013 Task 7, two-way. For Beetle, add --set data.corpus=beetle.
title: SemEval-2013, two-way
data: {download: semeval, corpus: scientsbank}
inputs: reference
max_tokens: 256
train:
  seed: [1, 2]
  epochs: 3
  average_seeds: true
  # Every graded answer trains or chooses. The recipes fast and accurate calibrate.
  calibration_share: 0
explain:
  methods: [ig, shap, random]
  splits: [unseen-answers, unseen-questions]
  limit: 100
attack:
  splits: [unseen-answers, unseen-questions]
