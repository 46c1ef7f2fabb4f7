# Learns from pictures of good parts, and rejects a part that is unlike them all. It keeps the picture
# of each reject, with the unusual places boxed. A verdict's value is 0 for a pass and 1 for a flaw.
#   sgrun graphs/anomaly.yaml check.good=good-parts part.path=parts 'out.path=rejects/{name}.png'
nodes:
  part:     {type: source, pattern: plates, width: 640, height: 360}
  check:    {type: anomaly, in: part, pattern: clean-plates}
  verdicts: {type: sink, in: check.verdict, path: verdicts.csv}
  # A flaw is boxed with what is nearly one, so that the box holds all of it.
  odd:      {type: expr, in: {map: check.map}, value: "map > 100"}
  flawed:   {type: expr, in: {map: check.map}, value: "map > 120"}
  mask:     {type: hysteresis, in: {weak: odd, strong: flawed}}
  flaws:    {type: blobs, in: mask}
  bytes:    {type: to-8bit, in: part}
  rgb:      {type: convert, in: bytes, format: rgb}
  boxes:    {type: overlay, in: {image: rgb, table: flaws}, color: [255, 0, 0]}
  out:      {type: sink, in: {value: boxes, when: check.verdict}, path: reject-%04d.png}
