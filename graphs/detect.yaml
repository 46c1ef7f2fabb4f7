# Boxes around the objects that a neural network finds.
# A model that is not YOLOX and has no metadata needs net.preset; see docs/networks.md.
#   sgrun graphs/detect.yaml video.path=street.mp4 net.model=yolox_nano.onnx out.path=found.mp4
nodes:
  video: {type: source, pattern: traffic, width: 640, height: 360}
  bytes: {type: to-8bit, in: video, hold: true}
  input: {type: tensor, in: bytes}
  net:   {type: infer, in: input, assume: yolo}
  found: {type: detect, in: net, min-score: 0.4}
  boxes: {type: overlay, in: {image: bytes, table: found}}
  table: {type: sink, in: found, path: "-"}
  out:   {type: sink, in: boxes}
