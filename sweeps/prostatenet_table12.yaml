title: ProstateNet's Table 12, the parts added in turn
task: detection
baseline: baseline transformer
variants:
  baseline transformer: {backbone: pixels, bilateral: false, sru: false, selection: false, capsules: false}
  with the filter: {backbone: pixels, sru: false, selection: false, capsules: false}
  and RRM: {selection: false, capsules: false}
  and ISBO: {capsules: false}
  and capsules:
sizes:
  cpu: {seeds: [0, 1, 2]}
  full: {preset: paper, settings: {folds: 10}, seeds: [0, 1, 2]}
published:  # on images split without regard to patient
  baseline transformer: {accuracy: 0.9214, precision: 0.9288, recall: 0.9073, f1: 0.9179, mse: 0.0632}
  with the filter: {accuracy: 0.9387, precision: 0.9412, recall: 0.9235, f1: 0.9323, mse: 0.0527}
  and RRM: {accuracy: 0.9594, precision: 0.9622, recall: 0.9468, f1: 0.9544, mse: 0.0398}
  and ISBO: {accuracy: 0.9708, precision: 0.9761, recall: 0.9592, f1: 0.9675, mse: 0.0214}
  and capsules: {accuracy: 0.9896, precision: 0.9904, recall: 0.9750, f1: 0.9772, mse: 0.0104}
