# For `ray job submit --runtime-env`. The nodes have asag's dependencies already (see cluster.yaml).
# Only code is uploaded: answers and models travel through the run folder.
#
# This is an allow-list: `!` lets a path in, and the last line that matches decides. Ray cannot tell a folder from a
# file here, so each folder is named, one depth at a time, and the line after them shuts out again all that they hold.
excludes:
  - "*"
  - "!."

  # Name your own package here, and its subfolders at their depths below.
  - "!/plugins"
  - "!/recipes"
  - "!/asag"
  - "!/benchmarks"
  - "!/jobs"
  - "!/tests"
  - "/*/**"

  - "!/asag/attacks"
  - "!/asag/attribution"
  - "!/asag/cli"
  - "!/asag/data"
  - "!/asag/engine"
  - "!/asag/exam"
  - "!/asag/grader"
  - "!/asag/metrics"
  - "!/asag/pipeline"
  - "!/asag/recipes"
  - "!/asag/report"
  - "!/asag/review"
  - "!/asag/runs"
  - "!/asag/text"
  - "!/asag/training"
  - "!/benchmarks/gpu"
  - "!/benchmarks/unseen"
  - "!/tests/cluster"
  - "/*/*/**"

  - "!/asag/data/exports"
  - "!/asag/data/files"
  - "!/asag/engine/cluster"
  - "!/asag/engine/train"
  - "!/asag/exam/gradebook"
  - "!/asag/exam/learning"
  - "!/asag/exam/page"
  - "!/asag/grader/cross_encoder"
  - "!/asag/grader/default"
  - "!/asag/grader/endpoint"
  - "!/asag/grader/prompted"
  - "!/asag/pipeline/stages"
  - "!/asag/recipes/example-course"
  - "!/asag/report/templates"
  - "/*/*/*/**"

  - "!/asag/data/exports/platforms"
  - "!/asag/grader/cross_encoder/fast"
  - "!/asag/report/templates/sections"
  - "/*/*/*/*/**"

  # Code, recipes and prompt templates in those folders, and beside them.
  - "!*.py"
  - "!*.yaml"
  - "!*.yml"
  - "!*.jinja"
  - "!*.j2"

  # The data files that asag and its benchmarks come with.
  - "!/asag/**/*.css"
  - "!/asag/**/*.js"
  - "!/asag/exam/gradebook/student.html"
  - "!/asag/exam/learning/head.json"
  - "!/asag/exam/page/index.html"
  - "!/asag/grader/default/english.json"
  - "!/asag/grader/default/multilingual.json"
  - "!/asag/recipes/example-course/answers.csv"
  - "!/asag/report/templates/**/*.html"
  - "!/benchmarks/unseen/frames.txt"
  - "!/benchmarks/unseen/near_misses.tsv"
