title: MCM-UNet's Table 4, context modules × memory bank
task: segmentation
baseline: backbone
variants:
  backbone: {context_modules: 0, bank_size: 0}
  context: {bank_size: 0}
  bank: {context_modules: 0}
  context+bank:
fold: [0, 1, 2, 3, 4]
sizes:
  cpu: {settings: {steps: 4000}}
  coarse:  # 1 mm pixels and nnU-Net's decoder, as in docs/results.md
    settings: {steps: 4000, pixel_mm: 1, window_px: 128, widths: [24, 48, 96, 128], skips: concatenate,
               gland_share: 0.4, size_weighting: 0, learning_rate: 0.01, weight_decay: 0.15}
  full: {preset: paper, seeds: [0, 1, 2]}
published:
  backbone: {dice: 0.8813}
  context: {dice: 0.8862}
  bank: {dice: 0.8921}
  context+bank: {dice: 0.9171}
