title: ProstateNet's Table 11, each part removed
task: detection
baseline: ProstateNet
variants:
  baseline transformer: {backbone: pixels, bilateral: false, sru: false, selection: false, capsules: false}
  without SRU: {sru: false}
  without ISBO: {selection: false}
  without capsules: {capsules: false}
  ProstateNet:
sizes:
  cpu: {seeds: [0, 1, 2]}
  full: {preset: paper, settings: {folds: 10}, seeds: [0, 1, 2]}
published:  # on images split without regard to patient
  baseline transformer: {accuracy: 0.9214, precision: 0.9288, recall: 0.9073, f1: 0.9179, mse: 0.0632}
  without SRU: {accuracy: 0.9436, precision: 0.9492, recall: 0.9311, f1: 0.9399, mse: 0.0418}
  without ISBO: {accuracy: 0.9548, precision: 0.9602, recall: 0.9427, f1: 0.9514, mse: 0.0325}
  without capsules: {accuracy: 0.9687, precision: 0.9733, recall: 0.9594, f1: 0.9663, mse: 0.0187}
  ProstateNet: {accuracy: 0.9896, precision: 0.9904, recall: 0.9751, f1: 0.9773, mse: 0.0104}
