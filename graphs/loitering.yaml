# A record and a snapshot for each person who stays in an area for over 30 seconds.
#   sgrun graphs/loitering.yaml video.path=porch.mp4 net.model=yolox_nano.onnx 'area.polygon=[[100, 200], [500, 200], [500, 500]]'
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  input:  {type: tensor, in: bytes}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  people: {type: filter, in: found, where: "class == class_of('person', 0)"}
  tracks: {type: track, in: people, max-age: 3, hidden: true}
  area:   {type: zone, in: tracks, polygon: [[0, 0], [7680, 0], [7680, 4320], [0, 4320]]}
  late:   {type: filter, in: area.inside, where: "dwell > 30 and seen", once: true}
  drawn:  {type: overlay, in: {image: bytes, table: area.inside, zone: area.outline}, keep-yuv: true}
  table:  {type: sink, in: late, path: loitering.csv}
  shots:  {type: sink, in: {value: bytes, table: late}, path: "loitering/{time}-{id}.jpg"}
  out:    {type: sink, in: drawn}
