"""`python -m benchmarks.gpu`: checks and times the model's passes on a randomly initialised RoBERTa-large.

It needs only torch, transformers and pyarrow. So it runs asag's batching and its packed pass on random tokens, without
the settings, the text work and the explainers around them.
"""
