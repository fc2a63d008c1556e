description: Three classifiers on random splits of the Wisconsin breast cancer data.
problem:
  _target_: rbench.splits.holdout
  data: {_call_: sklearn.datasets.load_breast_cancer, return_X_y: true}
  test_share: 0.2
methods:
  tree: {_target_: sklearn.tree.DecisionTreeClassifier}
  lda: {_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis}
  svm:
    _target_: sklearn.pipeline.Pipeline
    steps:
      - [scale, {_target_: sklearn.preprocessing.StandardScaler}]
      - [svc, {_target_: sklearn.svm.SVC, C: 10}]
metrics:
  accuracy: {_target_: sklearn.metrics.accuracy_score, better: higher, range: [0, 1]}
  f1: {_target_: sklearn.metrics.f1_score, pos_label: 0, better: higher, range: [0, 1]}
realizations: 100
labels: {tree: Decision tree, lda: LDA, svm: SVM, accuracy: Accuracy, f1: F1 (malignant)}
