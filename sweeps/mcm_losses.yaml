# The paper says that Dice + cross-entropy did best, and gives no figures.
title: MCM-UNet's comparison of losses
task: segmentation
baseline: Dice + cross-entropy
variants:
  Dice + cross-entropy: {loss: dice_ce}
  focal: {loss: focal}
  Tversky: {loss: tversky}
sizes:
  cpu: {settings: {steps: 4000}, fold: [0]}
  full: {preset: paper, fold: [0, 1, 2, 3, 4], seeds: [0, 1, 2]}
