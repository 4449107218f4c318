# For one exam, with --model a trained grader. With --corrections, it first trains on those few graded answers.
train:
  seed: 1
  # A dev set of a few answers could not choose the epoch.
  epochs: [4]
  learning_rate: 3.0e-5
  batch_size: 8
review: {min_confidence: 0.9}
# Every answer, so that each grade in the gradebook has its rationale.
explain: {methods: [ig], faithfulness: false}
# A gradebook needs no attacks. The limit is for those that are asked for.
attack: {attacks: [], limit: 100}
