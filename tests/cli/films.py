"""Real video as encoders and cameras make it, and the pictures that ffmpeg finds in a file."""
import struct
import subprocess
from pathlib import Path

from support import ffmpeg, require_ffmpeg

RATE, GOP, FRAMES = 50, 12, 96
KEYS = f"keyint={GOP}:min-keyint={GOP}:scenecut=0:repeat-headers=1:"
X264 = f"libx264 -preset veryfast -x264-params {KEYS}"
X265 = f"libx265 -preset ultrafast -x265-params log-level=none:{KEYS}"
ENCODERS = [("H264", X264 + "bframes=0"), ("H265", X265 + "bframes=0:open-gop=0"),
            ("H264", X264 + "bframes=0:slices=4"), ("H265", X265 + "bframes=0:slices=2:ctu=16"),
            ("H264", X264 + "bframes=2:b-adapt=0:open-gop=1"),
            ("H265", X265 + "bframes=4:open-gop=1"),
            ("H264", X264 + "bframes=0:intra-refresh=1:ref=1"), ("JPEG", "mjpeg -huffman 0 -q:v 6")]


def packets_of(film, encoding, most_bytes):
    """A .mkv file in RTP, as (picture, bytes), in the order of their sending."""
    name = encoding.lower()
    pay = "rtpjpegpay" if name == "jpeg" else f"{name}parse ! rtp{name}pay config-interval=-1"
    stream = subprocess.check_output(
        f"gst-launch-1.0 -q filesrc location={film} ! matroskademux ! {pay} pt=96 mtu={most_bytes} "
        "! rtpstreampay ! fdsink".split())
    packets, picture, start = [], 0, 0
    while start < len(stream):
        end = start + 2 + struct.unpack_from(">H", stream, start)[0]
        packets.append((picture, stream[start + 2:end]))
        picture, start = picture + (stream[start + 3] >> 7), end
    return packets


def rtp_packets(street, encoding, encoder):
    """Writes film.mkv, and gives its packets."""
    ffmpeg(f"-i {street} -pix_fmt yuvj420p -c:v {encoder}", "film.mkv")
    packets = packets_of("film.mkv", encoding, 400)
    assert packets[-1][0] == FRAMES - 1
    return packets


def timed(packets):
    return [((picture - packets[0][0]) / RATE, packet) for picture, packet in packets]


def pictures_of(*paths):
    """For each file by itself: a digest of each picture. ffmpeg must find nothing wrong."""
    require_ffmpeg()
    command = ["ffmpeg", "-v", "error", "-y"]
    for path in paths:
        command += ["-threads", "1", "-i", path]
    for index in range(len(paths)):
        command += f"-map {index}:v -vsync passthrough -enc_time_base 1:90000 -autoscale 0".split()
        command += ["-f", "framemd5", f"{index}.md5"]
    done = subprocess.run(command, capture_output=True, text=True)
    # With no times to go by, it complains of its own output.
    assert not done.returncode and not [line for line in done.stderr.splitlines()
                                        if "framemd5" not in line], done.stderr
    return [[line.split()[-1] for line in Path(f"{index}.md5").read_text().splitlines()
             if line[0] != "#"] for index in range(len(paths))]
