# One camera of site.yaml. It records all the time, detects while something moves, and reports each crossing of a line.
#   sgrun graphs/site-camera.yaml video.path=rtsp://gate/live net.model=yolox_nano.onnx 'door.line=[[400, 0], [400, 576]]'
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360, overrun: drop}
  find:   {type: graph, path: motion.yaml, in: {video: video}}
  busy:   {type: expr, in: find.moving, value: "count(in) > 0"}
  input:  {type: tensor, in: {image: find.bytes, when: busy}, every: 2}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  tracks: {type: track, in: found}
  door:   {type: zone, in: tracks, line: [[400, 0], [400, 4320]]}
  film:   {type: sink, in: {value: find.bytes, stream: video.stream}, path: "film/{time}.mp4", segment: 600}
  tell:   {type: sink, in: door.events, path: crossings.csv}
  shots:  {type: sink, in: {value: find.bytes, table: door.events}, path: "crossings/{time}-{id}-{event}.jpg"}
