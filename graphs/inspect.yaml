# Compares each part with a golden image, and keeps the pictures of rejects with their flaws boxed.
# A verdict's value is 0 for a pass, 1 for a flaw, 2 for a part that could not be aligned, and 3 for
# one that shows less than 80% of the golden image. If the ground has a pattern of its own, crop the
# golden image to the part. It is for exact copies, such as print and boards; for parts that vary, use
# anomaly.yaml.
#   sgrun graphs/inspect.yaml golden.path=good.png part.path=parts 'out.path=rejects/{name}.png'
nodes:
  golden:      {type: source, pattern: plate, width: 640, height: 360, loop: true}
  part:        {type: source, pattern: plates, width: 640, height: 360}
  golden-8bit: {type: to-8bit, in: golden}
  part-8bit:   {type: to-8bit, in: part}
  golden-rgb:  {type: convert, in: golden-8bit, format: rgb}
  part-rgb:    {type: convert, in: part-8bit, format: rgb}
  golden-gray: {type: blur-gray, in: golden-8bit, size: 1}
  part-gray:   {type: blur-gray, in: part-8bit, size: 1}
  match:       {type: corner-match, in: {a: golden-gray, b: part-gray}, model: rigid, max-corners: 1024,
                rough: true}
  aligned:     {type: shift, in: {image: part-rgb, match: match, like: golden-rgb}}
  # Only what the part's picture shows is compared.
  frame:       {type: expr, in: part-gray, value: "min(min(x, width - 1 - x), min(y, height - 1 - y)) > 1"}
  shown:       {type: shift, in: {image: frame, match: match, like: golden-rgb}}
  share:       {type: stats, in: shown}
  # A pixel may be as dark or as bright as its neighbours in the golden image, and 25 levels more.
  golden-soft: {type: blur, in: golden-rgb, size: 3}
  soft:        {type: blur, in: aligned, size: 3}
  low:         {type: morphology, in: golden-soft, op: erode, size: 3}
  high:        {type: morphology, in: golden-soft, op: dilate, size: 3}
  excess:      {type: expr, in: {p: soft, l: low, h: high}, format: gray8,
                value: "max(max(max(l.r - p.r, p.r - h.r), max(l.g - p.g, p.g - h.g)), max(l.b - p.b, p.b - h.b))"}
  mask:        {type: expr, in: {excess: excess, shown: shown}, value: "excess > 25 and shown == 255"}
  flaws:       {type: blobs, in: mask, min-area: 5}
  verdict:     {type: expr, in: {picture: share, match: match, flaws: flaws},
                value: "not match.found ? 2 : picture[0].mean < 0.8 * 255 ? 3 : count(flaws) > 0"}
  boxes:       {type: overlay, in: {image: aligned, table: flaws}}
  verdicts:    {type: sink, in: verdict, path: verdicts.csv}
  table:       {type: sink, in: flaws, path: flaws.csv}
  out:         {type: sink, in: {value: boxes, when: verdict}, path: reject-%04d.png}
