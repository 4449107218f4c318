# For `ray job submit --runtime-env`. The nodes have asag's dependencies already (see cluster.yaml).
# Only code is uploaded: answers and models travel through the run folder.
excludes:
  - .git
  - .venv
  - /runs
  - /data
  - "*.zip"
  - "*.csv"
  - "*.tsv"
  - "*.txt"
  - "*.xml"
  - "*.xlsx"
  - "*.ods"
  - "*.json"
  - "*.jsonl"
  - "*.ndjson"
  - "*.html"
  - "*.parquet"
  - "*.safetensors"
  - "*.bin"
  - "!/asag/**"
  - __pycache__
