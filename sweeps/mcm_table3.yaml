# "All" is a module in every decoder stage but the last: six in the paper preset, two in fast.
title: MCM-UNet's Table 3, context modules and bank size
task: segmentation
baseline: all modules, bank_size=64
variants:
  one module: {context_modules: 1}
  all modules:
grid: {bank_size: [32, 64, 128]}
sizes:
  cpu: {settings: {steps: 4000}, fold: [0]}
  full: {preset: paper, fold: [0, 1, 2, 3, 4], seeds: [0, 1, 2]}
published:
  one module, bank_size=32: {dice: 0.8927, hd95_voxels: 3.86}
  all modules, bank_size=32: {dice: 0.9124, hd95_voxels: 1.98}
  one module, bank_size=64: {dice: 0.9032, hd95_voxels: 3.52}
  all modules, bank_size=64: {dice: 0.9171, hd95_voxels: 1.80}
  one module, bank_size=128: {dice: 0.9025, hd95_voxels: 3.14}
  all modules, bank_size=128: {dice: 0.9142, hd95_voxels: 2.82}
