# Finds a part at any angle, measures it along a line in millimetres, and passes or fails it. A
# verdict's value is 0 for a pass, 1 for a size out of tolerance, and 2 if the part or its edges were
# not found. The line is in the template's pixels, and should start and end a little outside the part.
#   sgrun graphs/gauge.yaml part.path=parts find.template=good.png 'span.from=[10,80]' 'span.to=[310,80]' \
#     'mm.value=in.distance * 0.05' 'within.value=abs(in.value - 14) <= 0.1'
nodes:
  part:     {type: source, pattern: plates, width: 640, height: 360}
  find:     {type: locate, in: part, pattern: plate}
  span:     {type: caliper, in: {image: part, pose: find}, from: [60, 180], to: [580, 180]}
  # Millimetres to a pixel, and then the size and its tolerance.
  mm:       {type: expr, in: span, value: "in.distance * 0.25"}
  within:   {type: expr, in: mm, value: "abs(in.value - 120) <= 0.2"}
  verdict:  {type: expr, in: {span: span, within: within}, value: "span.distance == 0 ? 2 : not within.value"}
  picture:  {type: to-8bit, in: part}
  boxes:    {type: overlay, in: {image: picture, table: find}}
  sizes:    {type: sink, in: mm, path: sizes.csv}
  verdicts: {type: sink, in: verdict, path: verdicts.csv}
  out:      {type: sink, in: {value: boxes, when: verdict}, path: reject-%04d.png}
