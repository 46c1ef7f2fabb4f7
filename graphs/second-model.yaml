# Follows objects with a detector, and has a second model, a classifier, say what kind each one is.
#   sgrun graphs/second-model.yaml video.path=road.mp4 net.model=yolox_nano.onnx second.model=resnet18.onnx kinds.labels=imagenet.txt
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  input:  {type: tensor, in: bytes}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  tracks: {type: track, in: found}
  crops:  {type: tensor, in: {image: bytes, table: tracks}}
  second: {type: infer, in: crops, assume: imagenet}
  kinds:  {type: classify, in: {scores: second, table: tracks}, name: kind}
  drawn:  {type: overlay, in: {image: bytes, table: kinds}, label: kind, keep-yuv: true}
  table:  {type: sink, in: kinds, path: "-"}
  out:    {type: sink, in: drawn}
