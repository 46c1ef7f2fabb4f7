# Where each object is on the ground, and its km/h. The points below suit only OpenCV's vtest.avi, and
# that roughly: give four of your own, in pixels and in metres, as docs/events.md describes.
#   sgrun graphs/speed.yaml video.path=road.mp4 net.model=yolox_nano.onnx 'road.image=[...]' 'road.world=[...]'
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  input:  {type: tensor, in: bytes}
  net:    {type: infer, in: input, assume: yolo}
  found:  {type: detect, in: net, min-score: 0.1}
  tracks: {type: track, in: found}
  road:   {type: ground, in: tracks, image: [[100, 200], [700, 200], [700, 500], [100, 500]],
           world: [[-7.3, 32], [8.1, 32], [3.9, 15.3], [-3.5, 15.3]]}
  kmh:    {type: column, in: road, name: kmh, value: "speed * 3.6"}
  drawn:  {type: overlay, in: {image: bytes, table: kmh}, label: kmh, keep-yuv: true}
  table:  {type: sink, in: kmh, path: "-"}
  out:    {type: sink, in: drawn}
