# Faster R-CNN needs findings or lesion masks. On other data it fails, and the table is made without it.
title: ProstateNet's Tables 2 to 7, by the number of folds
task: detection
baseline: ProstateNet, folds=10
variants:
  Faster R-CNN: {model: faster_rcnn}
  ResNet: {model: resnet}
  EOML: {model: eoml}
  WSUNet: {model: wsunet}
  ProstateNet:
grid: {folds: [2, 4, 6, 8, 10]}
sizes:
  cpu: {seeds: [0]}
  full: {preset: paper, seeds: [0, 1, 2]}
published:  # on images split without regard to patient
  Faster R-CNN, folds=2: {accuracy: 0.7957, precision: 0.7861, recall: 0.7905, specificity: 0.7842, f1: 0.7937, mse: 0.2043}
  ResNet, folds=2: {accuracy: 0.7713, precision: 0.7771, recall: 0.7529, specificity: 0.7647, f1: 0.7595, mse: 0.2287}
  EOML, folds=2: {accuracy: 0.7958, precision: 0.7969, recall: 0.8079, specificity: 0.7994, f1: 0.7814, mse: 0.2042}
  WSUNet, folds=2: {accuracy: 0.8225, precision: 0.8364, recall: 0.8033, specificity: 0.8167, f1: 0.8078, mse: 0.1775}
  ProstateNet, folds=2: {accuracy: 0.8648, precision: 0.8869, recall: 0.8693, specificity: 0.8622, f1: 0.8671, mse: 0.1352}
  Faster R-CNN, folds=4: {accuracy: 0.8229, precision: 0.8092, recall: 0.8268, specificity: 0.8145, f1: 0.7938, mse: 0.1771}
  ResNet, folds=4: {accuracy: 0.8097, precision: 0.8179, recall: 0.7937, specificity: 0.7994, f1: 0.8113, mse: 0.1903}
  EOML, folds=4: {accuracy: 0.8386, precision: 0.8442, recall: 0.8310, specificity: 0.8275, f1: 0.8376, mse: 0.1614}
  WSUNet, folds=4: {accuracy: 0.8587, precision: 0.8581, recall: 0.8441, specificity: 0.8470, f1: 0.8265, mse: 0.1413}
  ProstateNet, folds=4: {accuracy: 0.8787, precision: 0.8969, recall: 0.8792, specificity: 0.8752, f1: 0.8814, mse: 0.1213}
  Faster R-CNN, folds=6: {accuracy: 0.8635, precision: 0.8477, recall: 0.8587, specificity: 0.8449, f1: 0.8565, mse: 0.1365}
  ResNet, folds=6: {accuracy: 0.8569, precision: 0.8388, recall: 0.8366, specificity: 0.8405, f1: 0.8278, mse: 0.1431}
  EOML, folds=6: {accuracy: 0.8480, precision: 0.8563, recall: 0.8607, specificity: 0.8579, f1: 0.8475, mse: 0.1520}
  WSUNet, folds=6: {accuracy: 0.8859, precision: 0.8782, recall: 0.8805, specificity: 0.8882, f1: 0.8827, mse: 0.1141}
  ProstateNet, folds=6: {accuracy: 0.9259, precision: 0.9266, recall: 0.9200, specificity: 0.9185, f1: 0.9222, mse: 0.0741}
  Faster R-CNN, folds=8: {accuracy: 0.8851, precision: 0.8797, recall: 0.8752, specificity: 0.8687, f1: 0.8709, mse: 0.1149}
  ResNet, folds=8: {accuracy: 0.8730, precision: 0.8928, recall: 0.8553, specificity: 0.8492, f1: 0.8531, mse: 0.1270}
  EOML, folds=8: {accuracy: 0.8997, precision: 0.8905, recall: 0.8882, specificity: 0.8925, f1: 0.8839, mse: 0.1003}
  WSUNet, folds=8: {accuracy: 0.9442, precision: 0.9234, recall: 0.9168, specificity: 0.9250, f1: 0.9168, mse: 0.0558}
  ProstateNet, folds=8: {accuracy: 0.9843, precision: 0.9718, recall: 0.9563, specificity: 0.9510, f1: 0.9717, mse: 0.0157}
  Faster R-CNN, folds=10: {accuracy: 0.9068, precision: 0.8984, recall: 0.9138, specificity: 0.9055, f1: 0.8962, mse: 0.0932}
  ResNet, folds=10: {accuracy: 0.9069, precision: 0.8873, recall: 0.8983, specificity: 0.8925, f1: 0.8873, mse: 0.0931}
  EOML, folds=10: {accuracy: 0.9358, precision: 0.9136, recall: 0.9334, specificity: 0.9445, f1: 0.9202, mse: 0.0642}
  WSUNet, folds=10: {accuracy: 0.9581, precision: 0.9443, recall: 0.9465, specificity: 0.9488, f1: 0.9443, mse: 0.0419}
  ProstateNet, folds=10: {accuracy: 0.9896, precision: 0.9905, recall: 0.9751, specificity: 0.9683, f1: 0.9772, mse: 0.0104}
