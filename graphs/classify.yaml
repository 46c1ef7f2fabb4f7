# The likeliest classes of each picture, by a neural network.
# A model with no metadata is taken to be like ImageNet's classifiers; see docs/networks.md.
#   sgrun graphs/classify.yaml photo.path=photos net.model=resnet18.onnx best.labels=imagenet.txt
nodes:
  photo: {type: source, pattern: parts, width: 640, height: 360}
  bytes: {type: to-8bit, in: photo}
  input: {type: tensor, in: bytes}
  net:   {type: infer, in: input, assume: imagenet}
  best:  {type: classify, in: net}
  table: {type: sink, in: best, path: "-"}
