# A video in which nobody can be recognised whom the detector has found, or has only just missed.
#   sgrun graphs/privacy.yaml video.path=hall.mp4 net.model=yolox_nano.onnx out.path=private.mp4
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  input:  {type: tensor, in: bytes}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  people: {type: filter, in: found, where: "class == class_of('person', 0)"}
  # Even a faint box starts a track, and at once.
  tracks: {type: track, in: people, hidden: true, min-hits: 1, start-score: 0.1, high-score: 0.1}
  safe:   {type: redact, in: {image: bytes, table: tracks}, margin: 0.1}
  out:    {type: sink, in: safe, path: private.mp4}
