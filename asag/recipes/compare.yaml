# Several graders as they are, on the same sample: give --model once for each. It is small enough for a paid endpoint.
data: {limit: 200}
train: {enabled: false}
explain:
  methods: [shap, random]
  limit: 20
  omissions: false
attack:
  attacks: [injections, reference-keywords, shuffled-reference, padding, repeat-1x]
  limit: 60
  explained_answers: 8
