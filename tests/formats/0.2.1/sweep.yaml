task: segmentation
settings: {steps: 150, target: gland, pixel_mm: 3, window_px: 32, widths: [8, 12], stem_stride: 1, bank_size: 4}
fold: 0
baseline: full
variants: {full: , no bank: {bank_size: 0}}
