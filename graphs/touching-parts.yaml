# Counts and measures parts that may touch, and gives each one's mean colour. It finds their colour
# and size by itself, in uneven light too. The ground has to show along most of the picture's edge.
#   sgrun graphs/touching-parts.yaml photo.path=coins.jpg
nodes:
  photo:   {type: source, pattern: counters, width: 1280, height: 720}
  bytes:   {type: to-8bit, in: photo}
  mask:    {type: foreground, in: bytes}
  cut:     {type: split, in: mask, neck: 0.75, lobe: 0.5}
  parts:   {type: blobs, in: cut, min-area: 12, measure: shape}
  rgb:     {type: convert, in: bytes, format: rgb}
  colours: {type: stats, in: {image: rgb, table: parts, mask: cut}}
  boxes:   {type: overlay, in: {image: bytes, table: parts}}
  table:   {type: sink, in: colours, path: parts.csv}
  out:     {type: sink, in: boxes, path: parts.png}
