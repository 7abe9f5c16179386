# For the paper's external columns, run it again with --test OTHER and another --out.
title: MCM-UNet's Table 2, the networks compared
task: segmentation
baseline: MCM-UNet
variants:
  U-Net: {model: unet}
  U-Net++: {model: unet_plus_plus}
  3D U-Net: {model: unet3d}
  Swin-UNet: {model: swin_unet}
  TransUNet: {model: transunet}
  nnU-Net backbone: {model: nnunet_backbone}
  MCM-UNet:
sizes:
  cpu: {settings: {minutes: 5}, fold: [0]}
  coarse:  # 1 mm pixels and nnU-Net's decoder, as in docs/results.md
    fold: [0]
    settings: {minutes: 5, pixel_mm: 1, window_px: 128, widths: [24, 48, 96, 128], skips: concatenate,
               gland_share: 0.4, size_weighting: 0, learning_rate: 0.01, weight_decay: 0.15}
    variants:
      U-Net: {model: unet}
      U-Net++: {model: unet_plus_plus}
      3D U-Net: {model: unet3d}
      Swin-UNet: {model: swin_unet, learning_rate: 0.003}
      TransUNet: {model: transunet, learning_rate: 0.003}
      nnU-Net backbone: {model: nnunet_backbone}
      MCM-UNet:
  full: {preset: paper, fold: [0, 1, 2, 3, 4], seeds: [0, 1, 2]}
published:  # on the paper's private test set
  U-Net: {dice: 0.7643, jaccard_pooled: 0.6185, hd95_voxels: 18.86, assd_voxels: 5.07}
  U-Net++: {dice: 0.7863, jaccard_pooled: 0.6479, hd95_voxels: 2.82, assd_voxels: 0.81}
  3D U-Net: {dice: 0.8121, jaccard_pooled: 0.6837, hd95_voxels: 1.41, assd_voxels: 0.79}
  Swin-UNet: {dice: 0.8587, jaccard_pooled: 0.7524, hd95_voxels: 2.23, assd_voxels: 0.85}
  TransUNet: {dice: 0.8305, jaccard_pooled: 0.7101, hd95_voxels: 3.31, assd_voxels: 0.83}
  nnU-Net backbone: {dice: 0.8813, jaccard_pooled: 0.7879, hd95_voxels: 1.73, assd_voxels: 1.01}
  MCM-UNet: {dice: 0.9171, jaccard_pooled: 0.8317, hd95_voxels: 1.80, assd_voxels: 0.58}
