# Follows objects with a network that runs only while something moves, and then on every third frame.
# A model that is not YOLOX and has no metadata needs net.preset; see docs/networks.md.
#   sgrun graphs/detect-on-motion.yaml video.path=yard.mp4 net.model=yolox_nano.onnx out.path=seen.mp4
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  find:   {type: graph, path: motion.yaml, in: {video: video}}
  busy:   {type: expr, in: find.moving, value: "count(in) > 0"}
  input:  {type: tensor, in: {image: find.bytes, when: busy}, every: 3}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  tracks: {type: track, in: found}
  drawn:  {type: overlay, in: {image: find.bytes, table: tracks}, keep-yuv: true}
  table:  {type: sink, in: tracks, path: "-"}
  out:    {type: sink, in: drawn}
