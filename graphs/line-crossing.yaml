# A record and a snapshot for each person who crosses a line; docs/events.md says what they hold.
#   sgrun graphs/line-crossing.yaml video.path=hall.mp4 net.model=yolox_nano.onnx 'door.line=[[400, 0], [400, 576]]'
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  input:  {type: tensor, in: bytes}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  people: {type: filter, in: found, where: "class == class_of('person', 0)"}
  tracks: {type: track, in: people}
  door:   {type: zone, in: tracks, line: [[400, 0], [400, 4320]]}
  drawn:  {type: overlay, in: {image: bytes, table: tracks, zone: door.outline, totals: door.totals}, keep-yuv: true}
  table:  {type: sink, in: door.events, path: crossings.csv}
  shots:  {type: sink, in: {value: bytes, table: door.events}, path: "crossings/{time}-{id}-{event}.jpg"}
  out:    {type: sink, in: drawn}
