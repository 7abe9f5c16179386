# Scores are the paper's Tables 8, 14 and 15, paired tests its Table 10, and costs its Tables 13 and 16.
# Faster R-CNN needs findings or lesion masks. On other data it fails, and the table is made without it.
title: ProstateNet's Tables 8, 10 and 13 to 16, the detectors compared
task: detection
baseline: ProstateNet
variants:
  Simple CNN: {model: simple_cnn}
  Faster R-CNN: {model: faster_rcnn}
  ResNet: {model: resnet}
  EOML: {model: eoml}
  WSUNet: {model: wsunet}
  ViT: {model: vit}
  Swin: {model: swin}
  CNN-transformer hybrid: {model: hybrid}
  ProstateNet:
sizes:
  cpu: {seeds: [0, 1, 2]}
  full: {preset: paper, settings: {folds: 10}, seeds: [0, 1, 2]}
published:  # on images split without regard to patient
  Faster R-CNN: {auc: 0.912, accuracy: 0.9068, precision: 0.8984, recall: 0.9138, specificity: 0.9055, f1: 0.8962, mse: 0.0932}
  ResNet: {auc: 0.925, accuracy: 0.9069, precision: 0.8873, recall: 0.8983, specificity: 0.8925, f1: 0.8873, mse: 0.0931}
  EOML: {auc: 0.941, accuracy: 0.9358, precision: 0.9136, recall: 0.9334, specificity: 0.9445, f1: 0.9202, mse: 0.0642}
  WSUNet: {auc: 0.963, accuracy: 0.9581, precision: 0.9443, recall: 0.9465, specificity: 0.9488, f1: 0.9443, mse: 0.0419}
  ProstateNet: {auc: 0.991, accuracy: 0.9896, precision: 0.9905, recall: 0.9751, specificity: 0.9683, f1: 0.9772, mse: 0.0104}
  ViT: {accuracy: 0.9472, precision: 0.9518, recall: 0.9394, f1: 0.9455, mse: 0.0368}
  Swin: {accuracy: 0.9611, precision: 0.9674, recall: 0.9503, f1: 0.9588, mse: 0.0285}
  CNN-transformer hybrid: {accuracy: 0.9703, precision: 0.9722, recall: 0.9641, f1: 0.9681, mse: 0.0219}
