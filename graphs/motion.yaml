# Boxes around what moves in front of a fixed camera, whatever the light and the weather do.
# docs/motion.md says what counts, and how to leave out a road or a neighbour's door.
#   sgrun graphs/motion.yaml video.path=yard.mp4 out.path=motion.mp4
nodes:
  video:  {type: source, pattern: traffic, width: 640, height: 360}
  bytes:  {type: to-8bit, in: video, hold: true}
  gray:   {type: blur-gray, in: bytes, size: 3}
  small:  {type: resize, in: gray, max-pixels: 160000, filter: area}
  change: {type: background, in: small, rate: 0.001}
  mask:   {type: binarize, in: change, level: 20}
  moving: {type: movers, in: {mask: mask, image: small, like: bytes}}
  boxes:  {type: overlay, in: {image: bytes, table: moving}}
  table:  {type: sink, in: moving, path: motion.csv}
  out:    {type: sink, in: boxes, path: motion-%04d.png}
