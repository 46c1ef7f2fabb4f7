# Follows people, and counts those who cross a line; docs/tracking.md says how to place it.
# A model that is not YOLOX and has no metadata needs net.preset; see docs/networks.md.
#   sgrun graphs/count-people.yaml video.path=hall.mp4 net.model=yolox_nano.onnx out.path=people.mp4
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  input:  {type: tensor, in: bytes}
  net:    {type: infer, in: input, assume: yolo}
  # Faint boxes start no track, but they carry one on while its person is partly hidden.
  found:  {type: detect, in: net, min-score: 0.1}
  people: {type: filter, in: found, where: "class == class_of('person', 0)"}
  tracks: {type: track, in: people}
  door:   {type: zone, in: tracks, line: [[400, 0], [400, 4320]]}
  drawn:  {type: overlay, in: {image: bytes, table: tracks, zone: door.outline, totals: door.totals}, keep-yuv: true}
  totals: {type: sink, in: door.totals, path: "-"}
  table:  {type: sink, in: tracks}
  out:    {type: sink, in: drawn}
