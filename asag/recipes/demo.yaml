title: Example course
note: >-
  A language model wrote and labelled this course. It shows how asag works, and its figures say nothing about
  how well asag grades real students.
data: {path: example-course/answers.csv}
train:
  seed: [1, 2]
  # So few answers give few drills in an epoch.
  epochs: 7
  batch_size: 8
  dev_share: 0.15
explain:
  methods: [ig, shap, random]
  splits: [unseen-answers, unseen-questions]
  limit: 60
attack:
  random_items: 50
  splits: [unseen-answers, unseen-questions]
cluster: {executor: ray}
