# Give any two imaging cohorts of one kind: A as --data and B as --test.
# The paper's own B is gene expression, which an image model cannot read, so only its first row is quoted.
title: ProstateNet's Table 9, across two cohorts
task: detection
paired: false
variants:
  A to A: {test: null}
  A to B: {test: $test}
  B to A: {data: $test, test: $data}
  B to B: {data: $test, test: null}
sizes:
  cpu: {seeds: [0, 1, 2]}
  full: {preset: paper, settings: {folds: 10}, seeds: [0, 1, 2]}
published:  # on images split without regard to patient
  A to A: {accuracy: 0.9896, precision: 0.9904, recall: 0.9751, specificity: 0.9683, f1: 0.9772, mse: 0.0104}
