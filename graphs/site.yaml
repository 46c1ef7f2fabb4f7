# Cameras that record for a week, and publish each crossing of a line with a snapshot; see docs/site.md.
#   sgrun graphs/site.yaml gate.video.path=rtsp://gate/live gate.net.model=yolox_nano.onnx \
#                          yard.video.path=rtsp://yard/live yard.net.model=yolox_nano.onnx
nodes:
  gate:
    type: graph
    path: site-camera.yaml
    film.path: "film/gate/{time}.mp4"
    film.keep: 7d
    film.max-size: 100G
    tell.path: mqtt://localhost/site/gate/crossings
    shots.path: mqtt://localhost/site/gate/snapshots
  yard:
    type: graph
    path: site-camera.yaml
    film.path: "film/yard/{time}.mp4"
    film.keep: 7d
    film.max-size: 100G
    tell.path: mqtt://localhost/site/yard/crossings
    shots.path: mqtt://localhost/site/yard/snapshots
