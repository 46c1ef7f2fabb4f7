# A clip around each motion in front of a fixed camera. It holds the camera's own stream, if it has one.
#   sgrun graphs/record-events.yaml video.path=/dev/video0 'out.path=events/{time}.mp4'
nodes:
  video: {type: source, pattern: traffic, width: 640, height: 360}
  find:  {type: graph, path: motion.yaml, in: {video: video}}
  event: {type: expr, in: find.moving, value: "count(in) > 0"}
  out:   {type: sink, in: {value: find.bytes, stream: video.stream, when: event}, path: event-%04d.mp4,
          before: 2, after: 3}
